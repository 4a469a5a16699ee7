"""All that exists only while whystop is on."""

from collections.abc import Callable

from whystop import sinks
from whystop.integrations.patcher import Patcher
from whystop.runtime import faults
from whystop.runtime.settings import Settings
from whystop.sinks import SettledCall
from whystop.sinks.routes import Routes


class Runtime:
    """Owns the settings, the sinks and the patches."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.routes = Routes(settings)
        self.sinks = sinks.for_runtime(settings, self.routes)
        self.patcher = Patcher()
        self.may_generate = False
        """A library that generates has been imported, or the application has turned whystop on itself."""
        self.before_call: Callable[[], None] | None = None

    def record(self, settled: SettledCall) -> None:
        """A fault in one sink does not cost the others their record."""
        for stage, sink in self.sinks.items():
            try:
                sink(settled)
            except Exception:
                faults.report(stage)


active: Runtime | None = None
