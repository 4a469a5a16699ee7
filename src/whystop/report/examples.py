"""Finds a problem's last words among the kept calls. The folder may hold other runs' calls too."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from whystop.offline.kept import KeptCall
from whystop.report.problems import ProblemKind

_MILLISECOND = 10**6
"""Jaeger keeps times less exactly than a kept call does."""


class Examples:
    def __init__(self, kept: Sequence[KeptCall] = ()) -> None:
        self._by_end: defaultdict[int, list[KeptCall]] = defaultdict(list)
        self.suggestions: list[tuple[KeptCall, int]] = []
        """Each kept call of the report that has a suggested limit, with that limit."""
        for call in kept:
            self._by_end[call.end_ns // _MILLISECOND].append(call)

    def last_words(self, kind: ProblemKind, ends_ns: Iterable[int], suggested: int | None) -> str | None:
        """Give the last words of the newest kept call among the generations that ended at these times."""
        moments = {end_ns // _MILLISECOND for end_ns in ends_ns} & self._by_end.keys() if self._by_end else ()
        calls = [call for moment in sorted(moments) for call in self._by_end[moment] if _is_of(call, kind)]
        if suggested is not None:
            self.suggestions += [(call, suggested) for call in calls]
        return next((call.reply.last_words for call in reversed(calls) if call.reply.last_words), None)


def _is_of(call: KeptCall, kind: ProblemKind) -> bool:
    site = kind.site and f"{kind.site[0]}:{kind.site[1]}"
    is_alike = (call.ending.call_site, call.ending.cause, call.findings) == (site, kind.cause, kind.findings)
    return is_alike and f"/{kind.group.service}".endswith(f"/{call.feature.service}")
