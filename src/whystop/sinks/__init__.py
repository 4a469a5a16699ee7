"""What is done with a settled call."""

from collections.abc import Callable
from functools import partial

from whystop.export.routes import Routes
from whystop.process.settings import Settings
from whystop.sinks import listeners, run_file, spans
from whystop.sinks.logs import SuspectLog
from whystop.sinks.metrics import MetricsSink
from whystop.sinks.settled import SettledCall

__all__ = ["SettledCall", "Sink", "for_runtime"]

Sink = Callable[[SettledCall], None]


def for_runtime(settings: Settings, routes: Routes, metrics: MetricsSink) -> dict[str, Sink]:
    """Give the sinks, by the stage under which a fault in each is counted."""
    sinks: dict[str, Sink] = {
        "span": spans.end,
        "metrics": metrics.record,
        "export": lambda call: routes.note_ending(),
        # `whystop run` prints a report of its own.
        "log": SuspectLog(routes, warn_without_provider=not settings.run_file).write,
    }
    if settings.keep:  # before the run file, since `--live` looks here for each span that it reads
        from whystop.sinks.kept import Keeper

        sinks["keep"] = Keeper(settings.keep, routes, settings.run_notes or settings.run_file).keep
    if settings.run_file:
        sinks["run_file"] = partial(run_file.write, settings.run_file, routes)
    # Last, so that a slow callback delays no telemetry.
    sinks["listeners"] = listeners.tell
    return sinks
