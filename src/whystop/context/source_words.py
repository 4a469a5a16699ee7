"""The words that are written in the program's own source, which are therefore nobody's data.

A file's words include those of the application's modules that it imports at its top, since stops and agents
are often declared apart from the call. Comments are left out, because they name their authors.
"""

import linecache
import os
import re
import sys
from collections.abc import Iterator
from functools import lru_cache

from whystop.context import installs
from whystop.scan.patterns import Lazy

# `\w` would end a Hindi or Thai word at each vowel sign, so a word is whatever is no space or punctuation.
_NOT_IN_A_WORD = (
    r"\s\x00-/:-@\[-`{-\xa9\xab\xbb\xbf\u0964\u0965\u060c\u061f\u2000-\u200b\u200e-\u206f\u2190-\u21ff"
    r"\u2500-\u25ff\u3000-\u3004\u3008-\u301f\ufeff\uff01-\uff0f\uff1a-\uff20\uff3b-\uff40\uff5b-\uff65"
)
WORD = Lazy(f"[^{_NOT_IN_A_WORD}]+")

_LARGEST_FILE = 2**20
_MOST_IMPORTS = 50
_STRING_OR_COMMENT = Lazy(
    r'''("""[\s\S]*?"""|\'\'\'[\s\S]*?\'\'\'|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')|#.*'''
)
_IMPORT = Lazy(r"(?m)^(?:from +([\w.]+) +)?import +(\([^)]*\)|.*)")


@lru_cache(maxsize=256)
def of_file(path: str, module: str) -> frozenset[str]:
    """Give the words of the file that runs as `module`, and of the modules that it imports."""
    words, seen, waiting = set[str](), {path}, [(path, module)]
    while waiting:
        file, name = waiting.pop(0)
        source = _source(file, name)
        words.update(WORD.re.findall(source), WORD.re.findall(re.sub(r"\\[nrt]", " ", source)))
        # A package's `__init__` only hands on what its modules declare.
        if file == path or os.path.basename(file) == "__init__.py":
            for imported in _imports(source, name):
                if imported[0] not in seen and len(seen) <= _MOST_IMPORTS:
                    seen.add(imported[0])
                    waiting.append(imported)
    return frozenset(words)


def _source(path: str, module: str) -> str:
    """Read a source without its comments. `linecache` also has notebooks' cells and zipped modules."""
    names = getattr(sys.modules.get(module), "__dict__", None)
    source = "".join(linecache.getlines(path, names))[:_LARGEST_FILE]
    return _STRING_OR_COMMENT.re.sub(lambda found: found[1] or "", source)


def _imports(source: str, module: str) -> Iterator[tuple[str, str]]:
    """The file and the name of each of the application's modules that this source imports."""
    package = getattr(sys.modules.get(module), "__package__", None) or ""
    for parent, listed in _IMPORT.re.findall(source):
        if dots := len(parent) - len(parent.lstrip(".")):
            parent = f"{package.rsplit('.', dots - 1)[0]}.{parent[dots:]}".strip(".")
        members = re.findall(r"(?:^|[,(])\s*([\w.]+)", listed)
        for name in (parent, *(f"{parent}.{member}".strip(".") for member in members)):
            names = getattr(sys.modules.get(name), "__dict__", {})
            is_sibling = name.partition(".")[0] == module.partition(".")[0]
            if isinstance(file := names.get("__file__"), str) and (
                is_sibling or installs.owner(names) is installs.Owner.APPLICATION
            ):
                yield file, name
