"""All that a call needs, and that exists only while whystop is on."""

from typing import TYPE_CHECKING

from whystop.process import faults
from whystop.process.settings import Settings

if TYPE_CHECKING:  # asking whether whystop is on must not import OpenTelemetry
    from whystop.export.routes import Routes
    from whystop.sinks import SettledCall, Sink


class Runtime:
    def __init__(self, settings: Settings, routes: "Routes", sinks: "dict[str, Sink]") -> None:
        self.settings, self.routes, self.sinks = settings, routes, sinks
        self.may_generate = False
        """A library that generates has been imported, or the application has turned whystop on itself."""

    def record(self, settled: "SettledCall") -> None:
        """Hand a call to every sink. A fault in one does not cost the others their record."""
        for stage, sink in self.sinks.items():
            try:
                sink(settled)
            except Exception:
                faults.report(stage)


active: Runtime | None = None
