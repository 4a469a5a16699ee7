"""Turns trace ids into links to wherever the traces are kept."""

import re
from urllib.parse import quote

from whystop.cli.views.wording import Cell, shown
from whystop.model.errors import UserError

_PLACEHOLDER = "{trace_id}"
_ADDRESS = re.compile(r"https?://[^/?#\s]+(?P<rest>\S*)", re.IGNORECASE)


def trace_template(url: str | None) -> str | None:
    """Give the address a place for a trace id, by default its end. A bare host is taken for Jaeger."""
    if not url:
        return None
    address = _ADDRESS.fullmatch(url)
    if address is None or not url.isprintable():
        raise UserError(f"--trace-url {url}: expected an address such as https://host/trace/{_PLACEHOLDER}")
    if _PLACEHOLDER in url:
        return url
    if address["rest"] in ("", "/"):
        return f"{url.rstrip('/')}/trace/{_PLACEHOLDER}"
    return url + "/" * (not url.endswith(("/", "="))) + _PLACEHOLDER


def trace_cell(trace_id: str, template: str | None) -> Cell:
    link = template.replace(_PLACEHOLDER, quote(trace_id, safe="")) if template else ""
    return Cell(shown(trace_id), "code", link=link)
