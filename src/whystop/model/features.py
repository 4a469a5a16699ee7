"""Whose generation it was. A feature is known by where its calls are made, and never by how they ended."""

from typing import NamedTuple

DEFAULT_WORKLOAD = "default"
"""The workload of a call for which the application names none."""
EVAL_PREFIX = "eval "
"""Starts the origin of an evaluation harness's task."""
PROXIED_PREFIX = "model "
"""Starts the origin of a call that a gateway or a server answers for another service."""
OVERFLOW = "other"
"""Stands for every name past a cap."""


def feature(workload: str | None, origin: str | None) -> str | None:
    """The name to show: the one that the application gave, or else the one that whystop worked out."""
    return origin if workload == DEFAULT_WORKLOAD else workload


class EvalSample(NamedTuple):
    """One row of an evaluation, by the harness's own names."""

    origin: str
    id: str


class FeatureId(NamedTuple):
    """The one identity that summaries, comparisons, gates, kept calls and replay all use."""

    service: str
    workload: str
    origin: str | None
    """None where a workload is named."""
    callers: tuple[str, ...] = ()
    """The application's functions above the call site, nearest first."""
    lines: tuple[str, ...] = ()
    """The `path:line` of the call site, and then of each caller. An edit moves these, so no name has them."""
    checksum: str = ""
    """A checksum of what is written on the callers' lines, which stays the same when they move."""

    @property
    def base(self) -> str:
        return self.origin or self.workload

    @property
    def chain(self) -> str:
        """Name its callers, as in `from summarise, from main`. A script's `<module>` is left out."""
        named = (each.removeprefix("__main__.") for each in self.callers if each != "__main__.<module>")
        return ", ".join(f"from {each}" for each in named)

    @property
    def name(self) -> str:
        return f"{self.base} ({self.chain})" if self.chain else self.base

    def answers_to(self, given: str) -> bool:
        """True if this name, as in `--exempt`, means this feature."""
        # A function or a task may be given without its module or its kind, and a line without its folder.
        names = (self.service or "", self.name, self.base, self.chain, *self.callers, *self.lines)
        endings = (f".{given}", f" {given}", f"/{given}", f"\\{given}")
        return bool(given) and any(name == given or name.endswith(endings) for name in names)
