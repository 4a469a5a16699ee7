"""Finds the command, and turns expected failures into one line and an exit status."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from whystop import __version__
from whystop.cli import commands
from whystop.cli.terminal import visible
from whystop.model.errors import UserError


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="whystop", description="See why LLM generations end.")
    parser.add_argument("--version", action="version", version=f"whystop {__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    argv = sys.argv[1:] if argv is None else argv
    for name, purpose in commands.HELP.items():
        subparser = subparsers.add_parser(name, help=purpose, description=purpose)
        if name in argv[:1]:  # only the command that is asked for is imported
            module = import_module(f"{commands.__name__}.{name}")
            subparser.set_defaults(execute=module.execute)
            module.add_arguments(subparser)
    arguments = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status: int = arguments.execute(arguments)
        sys.stdout.flush()
    except UserError as error:
        print(f"whystop: {visible(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # Otherwise the interpreter's flush at exit would fail too, and print an error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return status
