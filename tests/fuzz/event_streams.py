"""Fuzzes the cutting of a body's bytes into values. Keep each crash in tests/formats/test_framing.py."""

import atheris

with atheris.instrument_imports(include=["whystop.formats", "whystop.integrations.clients"]):
    from tests.formats.any_input import check_stream

from tests.fuzz.driver import fuzz
from tests.support.native import WIRES


def seeds():
    for wire in WIRES:
        body = b"".join(wire.script(True).steps)
        yield from (body, body.replace(b"\n", b"\r\n"), b"\xef\xbb\xbf: ping\r\r" + body)


if __name__ == "__main__":
    fuzz(check_stream, seeds())
