"""The limits and stops that were sent lately, so that a page can say what changed."""

from time import time_ns

from whystop.model import Request, names
from whystop.runtime.settings import Settings
from whystop.sinks.labels import OVERFLOW, Labels, quote, shorten

_KEPT_SECONDS = 300
# Per model and workload, so that one which works out a new limit for each call cannot crowd out the rest.
_MOST_EACH = 10
_TOO_MANY = (OVERFLOW, OVERFLOW)


class SentSettings:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._sent_at: dict[tuple[str, ...], dict[tuple[int | str | None, tuple[str, ...] | str], int]] = {}

    def note(self, base: Labels, request: Request, now_ns: int) -> None:
        """`base` holds provider, model and workload, already capped."""
        who = tuple(base.values())
        sent_at = self._sent_at.get(who) or self._sent_at.setdefault(who, {})
        hidden = request.stops and not self._settings.export_stops
        sent = (request.limit, OVERFLOW if hidden else request.stops)
        sent_at[sent if sent in sent_at or len(sent_at) < _MOST_EACH else _TOO_MANY] = now_ns

    def lately(self) -> list[Labels]:
        oldest = time_ns() - _KEPT_SECONDS * 10**9
        found = []
        for (provider, model, workload), sent_at in self._sent_at.copy().items():
            for (limit, stops), when in sent_at.copy().items():
                if when < oldest:
                    sent_at.pop((limit, stops), None)
                    continue
                found.append(
                    {
                        names.PROVIDER: provider,
                        names.REQUEST_MODEL: model,
                        names.WORKLOAD: workload,
                        names.TOKEN_LIMIT: str(limit or "none"),
                        names.SETTINGS_STOPS: stops if isinstance(stops, str) else shorten(quote(stops)),
                    }
                )
        return found[: self._settings.max_series]
