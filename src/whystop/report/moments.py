"""Reads the times that `--since` and `--until` take."""

import re
from datetime import datetime, timezone

from whystop.model.errors import UserError
from whystop.report.inputs.documents import nanoseconds

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_PART = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?)([smhdw])")


def read(option: str, text: str, now_ns: int) -> int:
    """Nanoseconds since 1970, from a time ago (`2h`, `1h30m`) or from ISO 8601, in UTC unless it says."""
    ago = text.lower().replace(" ", "")
    if ago and not _PART.sub("", ago):
        seconds = sum(float(amount) * _SECONDS[unit] for amount, unit in _PART.findall(ago))
        return max(now_ns - int(seconds * 1e9), 0)
    try:
        moment = datetime.fromisoformat(text.strip().replace("Z", "+00:00"))
    except ValueError:
        raise UserError(f"{option} {text}: expected a time ago, as in 2h, or 2026-09-21T14:00Z") from None
    return max(nanoseconds(moment.replace(tzinfo=moment.tzinfo or timezone.utc)), 0)
