"""Turns a saved request or response into text and JSON, and says where and why it cannot."""

import codecs
import json
from typing import Any, Literal

LARGEST = 64 * 2**20
"""Bytes, or characters, in one request or one response."""

Part = Literal["request", "response"]


class InputError(ValueError):
    """The request or the response cannot be read."""

    def __init__(self, part: Part, cause: str, line: int | None = None, column: int | None = None) -> None:
        super().__init__(part, cause, line, column)
        self.part, self.cause, self.line, self.column = part, cause, line, column

    def __str__(self) -> str:
        return self.naming(self.part)

    def naming(self, name: str) -> str:
        place = "".join(f":{number}" for number in (self.line, self.column) if number is not None)
        return f"{name}{place}: {self.cause}"


def refuse_too_large(part: Part, document: str | bytes | bytearray) -> None:
    if len(document) > LARGEST:
        raise InputError(part, f"larger than the limit of {LARGEST // 2**20} MB")


def as_text(part: Part, document: str | bytes | bytearray) -> str:
    """Decode UTF-8, or UTF-16 as Windows PowerShell saves it, and make all line ends `\\n`."""
    refuse_too_large(part, document)
    if not isinstance(document, str):
        encoding = json.detect_encoding(document)
        try:
            # An incremental decoder holds back a character that a broken stream ends inside.
            document = codecs.getincrementaldecoder(encoding)().decode(document)
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            name = encoding.upper().removesuffix("-SIG")
            raise InputError(part, f"not {name} text; save it uncompressed, as UTF-8", line) from None
    text = document.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if not text or text.isspace():
        raise InputError(part, "it is empty")
    return text


def as_json(part: Part, text: str, first_line: int = 1) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        cause = f"not valid JSON: {_cause(text, error)}"
        raise InputError(part, cause, first_line + error.lineno - 1, error.colno) from None
    except RecursionError:
        raise InputError(part, "the JSON is nested too deeply", first_line) from None
    except ValueError:
        raise InputError(part, "a number in the JSON is too long", first_line) from None


def _cause(text: str, error: json.JSONDecodeError) -> str:
    before, found = text[: error.pos].rstrip()[-1:], text[error.pos : error.pos + 2]
    if not found.strip() and not text[error.pos :].strip():
        return "it ends too soon"
    if (before == "," and found[0] in "}]") or "trailing comma" in error.msg:
        return "a comma comes before a closing bracket"
    if found == "``":
        return "remove the Markdown fence around it"
    if found in ("//", "/*") or found[0] == "#":
        return "JSON has no comments"
    if found[0] in "'“”‘’" and error.msg.startswith("Expecting"):
        return 'strings take straight double quotes (")'
    if error.msg.startswith("Invalid control"):
        return "a string is not closed, or holds a raw line break or tab"
    if error.msg == "Extra data":
        return "more follows the first value; give one at a time"
    cause = error.msg.removesuffix(" at").removesuffix(" starting")
    return cause[0].lower() + cause[1:]
