"""What can be anywhere in a text, not just at its end: stops, control tokens and code fences."""

from bisect import bisect

from whystop.model import Request
from whystop.model.output import Difference
from whystop.scan import control
from whystop.scan.patterns import Lazy
from whystop.scan.stops import Stops, first_hit, near_misses

CONTEXT = 320
"""Characters that `scan` must be given on each side of a block, where the text has them."""

_OPENING = 48
_FENCE = Lazy(r"```(?<!````)`*(?=([^`\n]{0,80})(?:\n|\Z))")
_STARTS_LINE = Lazy(r"(?:\A|\n)[ \t>]*(?:[-*] |\d+\. )?\Z")


class Marks:
    """The first mark of each kind in a text. Positions count from the start of the whole text."""

    hit: tuple[int, str] | None = None
    """Where a stop ends, and which."""
    near_miss: tuple[int, str, Difference] | None = None
    control_token: str | None = None
    call_markup = False
    fence = 0
    """The length of the fence that is open."""
    _shows_template = False

    def __init__(self, request: Request | None = None) -> None:
        self._tool_names = () if request is None else request.tool_names

    def scan(self, stops: Stops | None, text: str, start: int, end: int, offset: int) -> None:
        """Look at `text[start:end]`, where `text` begins at `offset`."""
        candidates = stops.candidates(text) if stops and self.hit is None else None
        tokens = None if self.control_token else control.occurrences(text, start, end)
        places, fences = [start], [self.fence]
        if "`" in text:
            self._follow_fences(text, start, end, places, fences)
        if candidates:
            if hit := first_hit(candidates, text, start, end):
                self.hit = (offset + hit[0], hit[1])
            if self.near_miss is None:
                for at, stop, difference in sorted(near_misses(candidates, text, start, end)):
                    if not fences[bisect(places, at) - 1]:
                        self.near_miss = (offset + at, stop, difference)
                        break
        if self._tool_names and not self.call_markup:
            calls = control.call_markup(text, start, end)
            calls += control.calls_by_name(text, start, end, self._tool_names)
            # A call in a fence is an example, unless the answer opens with it.
            opening = _OPENING if offset == 0 and text.startswith("```") else 0
            self.call_markup = any(at < opening or not fences[bisect(places, at) - 1] for at in calls)
        for at, token in sorted(tokens) if tokens else ():
            if fences[bisect(places, at) - 1] or control.is_mention(text, at, token):
                continue
            if control.is_indented_code(text, at, token, self._shows_template):
                self._shows_template = True
                continue
            # One that is a requested stop is judged as a stop.
            if not (stops and any(token in stop for stop in stops.texts)):
                self.control_token = control.name_of(token)
                break

    def _follow_fences(self, text: str, start: int, end: int, places: list[int], fences: list[int]) -> None:
        for match in _FENCE.re.finditer(text, start):
            at = match.start()
            if at >= end:
                break
            if self.fence:
                if len(match[0]) >= self.fence and not match[1].strip():
                    self.fence = 0
            elif _STARTS_LINE.re.search(text[max(at - 24, 0) : at]):
                self.fence = len(match[0])
            places.append(at)
            fences.append(self.fence)


def fences_of(text: str) -> Marks:
    """Follow the code fences of a whole text that had no other reason to be scanned."""
    marks = Marks()
    if "```" in text:
        marks._follow_fences(text, 0, len(text), [], [])
    return marks
