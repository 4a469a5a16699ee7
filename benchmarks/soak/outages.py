"""A service with whystop's own pipeline, while the real Collector is absent, hangs, refuses and restarts."""

import gc
import json
import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from stack.paths import tool
from tests.support.captured import eventually
from tests.support.programs import environment, free_port

EXIT_SECONDS = 5
SPANS_QUEUED = 512
MOST_GROWTH = 0.08
"""A batch in flight is 4% of the live blocks. Keeping every span would add 15%."""


class Collector:
    def __init__(self, protocol):
        self.protocol = protocol
        self.ports = {"grpc": free_port(), "http/protobuf": free_port(), "prometheus": free_port()}

    @contextmanager
    def running(self, memory_mib=1024):
        grpc, http, prometheus = ({"endpoint": f"127.0.0.1:{port}"} for port in self.ports.values())
        steps = {"receivers": ["otlp"], "processors": ["memory_limiter"]}
        config = {
            "receivers": {"otlp": {"protocols": {"grpc": grpc, "http": http}}},
            "processors": {"memory_limiter": {"check_interval": "100ms", "limit_mib": memory_mib}},
            "exporters": {"prometheus": prometheus, "file": {"path": "/dev/null", "append": True}},
            "service": {
                "telemetry": {"metrics": {"level": "none"}},
                "pipelines": {
                    "metrics": {**steps, "exporters": ["prometheus"]},
                    **{signal: {**steps, "exporters": ["file"]} for signal in ("traces", "logs")},
                },
            },
        }
        with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
            print(json.dumps(config), file=file, flush=True)
            with subprocess.Popen(
                [tool("otelcol"), "--config", file.name], stderr=subprocess.DEVNULL
            ) as process:
                try:
                    eventually(lambda: self.status() == (200 if memory_mib > 1 else 503), 120)
                    yield process
                finally:
                    process.kill()

    def status(self):
        spans = {"resourceSpans": [{"scopeSpans": [{"spans": [{"traceId": "1" * 32, "spanId": "1" * 16}]}]}]}
        url = f"http://127.0.0.1:{self.ports['http/protobuf']}/v1/traces"
        try:
            with urlopen(
                Request(url, json.dumps(spans).encode(), {"Content-Type": "application/json"})
            ) as reply:
                return reply.status
        except HTTPError as refusal:
            return refusal.code
        except OSError:
            return None

    def generations(self):
        with urlopen(f"http://127.0.0.1:{self.ports['prometheus']}/metrics") as page:
            return sum(
                map(int, re.findall(r"^whystop_generations_total\{.*\} (\d+)", page.read().decode(), re.M))
            )

    @contextmanager
    def state(self, name):
        if name == "absent":
            yield
            return
        with self.running(1 if name == "refusing" else 1024) as process:
            if name == "hanging":
                process.send_signal(signal.SIGSTOP)
            yield


class Service:
    def __init__(self, url, collector):
        variables = environment(
            WHYSTOP_ENABLED=1,
            OPENAI_BASE_URL=url,
            OTEL_EXPORTER_OTLP_ENDPOINT=f"http://127.0.0.1:{collector.ports[collector.protocol]}",
            OTEL_EXPORTER_OTLP_PROTOCOL=collector.protocol,
            OTEL_METRIC_EXPORT_INTERVAL=500,
            OTEL_BSP_SCHEDULE_DELAY=200,
            OTEL_BSP_MAX_QUEUE_SIZE=SPANS_QUEUED,
        )
        self._log = tempfile.TemporaryFile("w+")  # noqa: SIM115
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": self._log}
        self._process = subprocess.Popen([sys.executable, "-m", __name__], env=variables, text=True, **pipes)

    def call(self, times):
        """Median latency over that of unobserved calls made in between, and the live blocks."""
        print(times, file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())

    def exit(self):
        started = time.monotonic()
        self._process.communicate(timeout=120)
        self._log.seek(0)
        clean = self._process.returncode == 0 and "whystop: internal error" not in self._log.read()
        return time.monotonic() - started, clean


def run(url, calls, judge_time):
    """Yields (check, what was seen, whether it passed)."""
    for protocol in ("http/protobuf", "grpc"):
        collector, usual = Collector(protocol), None
        for state in ("healthy", "absent", "hanging", "refusing"):
            with collector.state(state):
                service = Service(url, collector)
                _, queue_full = service.call(max(calls, 2 * SPANS_QUEUED + 100) if judge_time else calls)
                latency, blocks = service.call(calls)
                seconds, clean = service.exit()
            usual = usual or latency
            growth = blocks / queue_full - 1
            seen = f"latency {latency / usual:.2f}x, {growth:+.1%} live blocks, exit in {seconds:.1f} s"
            within = latency / usual < 1.1 and growth < MOST_GROWTH and seconds < EXIT_SECONDS
            yield f"Collector {state}, {protocol}", seen, clean and (within or not judge_time)

        with collector.running():
            service = Service(url, collector)
            service.call(100)
            eventually(lambda: collector.generations() == 100)  # noqa: B023
        service.call(100)
        with collector.running():
            service.call(100)
            with suppress(AssertionError):
                eventually(lambda: collector.generations() == 300, 60)  # noqa: B023
            counted = collector.generations()
            clean = service.exit()[1]
        yield f"Collector restarted, {protocol}", f"{counted} of 300 counted", clean and counted == 300


def serve():
    import openai
    from opentelemetry.instrumentation.utils import suppress_instrumentation

    create = openai.OpenAI(api_key="key").chat.completions.create

    def timed():
        started = time.perf_counter()
        create(model="limit", messages=[], max_tokens=3)
        return time.perf_counter() - started

    unobserved = suppress_instrumentation()(timed)
    for line in sys.stdin:
        on, off = map(
            statistics.median, zip(*[(timed(), unobserved()) for _ in range(int(line))], strict=True)
        )
        gc.collect()  # the SDK's exporters leave each batch that failed in a reference cycle
        print(json.dumps([on / off, sys.getallocatedblocks()]), flush=True)


if __name__ == "__main__":
    serve()
