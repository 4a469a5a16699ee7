"""The limits and stops that were sent lately, so that a page can say what changed.

The SDK never frees a label set, so each one that the gauge shows is charged to the life of the process.
"""

from collections import Counter
from time import time_ns

from whystop.model import Request, names
from whystop.model.features import OVERFLOW
from whystop.process.settings import Settings
from whystop.sinks.labels import Labels, quote, shorten

_KEPT_SECONDS = 300
# For each model and workload, the first pairs are shown as they come. After those, a pair must be steady,
# so that one which works out a new limit for each call cannot use up the room that a real change needs.
_FIRST_PAIRS = 10
_MOST_PAIRS = 30
_STEADY_CALLS, _OUT_OF_CALLS = 10, 50
_MOST_IN_ALL = 1900
"""This is under the SDK's own limit of 2,000, past which it shows nothing but an overflow value."""

_Pair = tuple[int | str | None, tuple[str, ...] | str]
_TOO_MANY: _Pair = (OVERFLOW, OVERFLOW)


class _Sender:
    def __init__(self, labels: Labels) -> None:
        self.labels = labels
        self.sent_at: dict[_Pair, int] = {}
        self.candidates: Counter[_Pair] = Counter()

    def is_steady(self, pair: _Pair) -> bool:
        if self.candidates.total() >= _OUT_OF_CALLS:
            self.candidates.clear()
        self.candidates[pair] += 1
        return self.candidates[pair] >= _STEADY_CALLS


class SentSettings:
    def __init__(self, settings: Settings) -> None:
        self._export_stops = settings.export_stops != "off"
        self._room = self._most = min(settings.max_series, _MOST_IN_ALL)
        self._senders: dict[tuple[object, ...], _Sender] = {}

    def note(self, base: Labels, request: Request, now_ns: int) -> None:
        """Note a request's limit and stops. `base` has the labels that say who sent it, already capped."""
        who = tuple(base.items())
        sender = self._senders.get(who) or self._senders.setdefault(who, _Sender(base))
        pair = (request.limit, OVERFLOW if request.stops and not self._export_stops else request.stops)
        if shown_as := (pair if pair in sender.sent_at else self._admit(sender, pair)):
            sender.sent_at[shown_as] = now_ns

    def _admit(self, sender: _Sender, pair: _Pair) -> _Pair | None:
        shown = len(sender.sent_at)
        # Half of all the room is kept for each sender's first pair, and for steady ones.
        as_it_comes = not shown or (shown < _FIRST_PAIRS and self._room > self._most // 2)
        if not (self._room > 0 and (as_it_comes or (shown < _MOST_PAIRS and sender.is_steady(pair)))):
            pair = _TOO_MANY
        if pair not in sender.sent_at:
            if self._room <= 0:
                return None
            self._room -= 1
        return pair

    def lately(self) -> list[Labels]:
        oldest = time_ns() - _KEPT_SECONDS * 10**9
        return [
            {
                **sender.labels,
                names.TOKEN_LIMIT: str(limit or "none"),
                names.SETTINGS_STOPS: stops if isinstance(stops, str) else shorten(quote(stops)),
            }
            for sender in self._senders.copy().values()
            for (limit, stops), when in sender.sent_at.copy().items()
            if when >= oldest
        ]
