"""Regular expressions that are compiled on first use. Most are never needed, and start-up has to be quick."""

import re
from functools import cached_property


class Lazy:
    def __init__(self, source: str) -> None:
        self._source = source

    @cached_property
    def re(self) -> re.Pattern[str]:
        return re.compile(self._source)
