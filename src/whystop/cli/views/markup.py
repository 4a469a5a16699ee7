"""Builds HTML. Whatever `tag` did not make is text, and is escaped."""

from collections.abc import Iterable
from html import escape

from whystop.model.vocabulary import Outcome

_TONES = frozenset({"", "suspect", "code", "quiet", *(outcome.value for outcome in Outcome)})


class Html(str):
    """Markup that is safe as it stands."""


def tag(name: str, /, *content: str | Iterable[str], **attributes: str) -> Html:
    """Make an HTML element. In an attribute's name, `class_` is `class`, and `_` is a hyphen."""
    opening = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(value)}"'
        for key, value in attributes.items()
        if value
    )
    pieces = (piece for part in content for piece in ([part] if isinstance(part, str) else part))
    inside = "".join(piece if isinstance(piece, Html) else escape(piece) for piece in pieces)
    return Html(f"<{name}{opening}>{inside}</{name}>")


def tone_class(tone: str) -> str:
    """Give the CSS class of a tone. An outcome comes from a file, so it may be any text."""
    return tone if tone in _TONES else "unknown"
