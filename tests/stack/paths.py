"""Real services on every path to one real Prometheus, while each part is restarted."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import dataclass, field

import yaml

from stack.backends import Backends
from stack.paths import CONFIG, ROOT
from stack.ports import free_ports
from tests.stack.balancer import Balancer
from tests.stack.queries import until, values
from tests.support.programs import environment
from tests.support.scripted import ScriptedServer, completion, whole

TOKENS = {"stop": 16, "length": 3}
DELTA = {"OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE": "delta"}
EXPONENTIAL = {
    "OTEL_EXPORTER_OTLP_METRICS_DEFAULT_HISTOGRAM_AGGREGATION": "base2_exponential_bucket_histogram"
}
# Each service's path, environment, settings and number of processes.
SERVICES = {
    ("scraped", "production"): ("scrape", {}, 1),
    ("scraped", "staging"): ("scrape", EXPONENTIAL, 1),
    ("scraped-deltas", "production"): ("scrape", DELTA, 2),
    ("scraped-deltas", "staging"): ("scrape", DELTA | EXPONENTIAL, 1),
    ("written", "production"): ("remote-write", {}, 1),
    ("written-deltas", "production"): ("remote-write", DELTA, 2),
    ("pushed", "production"): ("otlp", {}, 1),
    ("pushed-deltas", "production"): ("otlp", DELTA, 2),
    ("merged", "production"): ("fragment", {}, 1),
    ("merged-deltas", "production"): ("fragment", DELTA, 1),
    ("direct", "production"): ("direct", {}, 1),
}
_LATE = {"remote-write": 40, "otlp": 20}
_OWN_COLLECTOR = """
extensions:
  health_check: {endpoint: "${env:LISTEN_HOST}:${env:COLLECTOR_HEALTH_PORT}"}
receivers:
  otlp: {protocols: {http: {endpoint: "${env:LISTEN_HOST}:${env:COLLECTOR_HTTP_PORT}"}}}
exporters:
  file: {path: own.jsonl}
service:
  extensions: [health_check]
  pipelines:
    metrics: {receivers: [otlp], processors: [filter/whystop_left_out], exporters: [file]}
  telemetry: {metrics: {level: none}}
"""


@dataclass
class Paths:
    """Leaving `running` stops everything."""

    directory: object
    running: ExitStack
    made: dict = field(default_factory=dict)
    """By service and environment, the calls of each finish reason."""

    def play(self):
        self._start()
        scraped, written, pushed = (self.collectors[path] for path in ("scrape", "remote-write", "otlp"))
        self._until('count(whystop:generations:noted{job="scraped"})')

        for collector in (written[0], pushed[0]):
            collector.stop("otelcol")
            collector.start("otelcol")
        self._replace(scraped[0], "replacement")

        self.store.stop("prometheus")
        time.sleep(61)  # so that an evaluation is missed
        self.store.start("prometheus")

        # A Collector that is killed loses the deltas since its last scrape, so those services end first.
        self._end(name for name in self._processes if name.startswith("scraped-deltas"))
        time.sleep(5)
        self._until_scraped(scraped[1])
        scraped[1].running["otelcol"].kill()
        scraped[1].stop("otelcol")
        scraped[1].start("otelcol")
        time.sleep(5)
        self._end(list(self._processes))
        return self

    def _start(self):
        self.store = self._backends("prometheus")
        prometheus = self.store.url("PROMETHEUS_PORT")
        own = self.directory / "own.yaml"
        own.write_text(_OWN_COLLECTOR)
        self.collectors = {
            "scrape": [self._backends(f"scrape-{n}", "replica") for n in range(2)],
            "remote-write": [self._backends(f"write-{n}", "push") for n in range(2)],
            "otlp": [self._backends(f"otlp-{n}", "push") for n in range(2)],
            "fragment": [self._backends("own")],
        }
        for collector in self.collectors["remote-write"]:
            collector.variables["METRICS_ENDPOINT"] = f"{prometheus}/api/v1/write"
        for collector in self.collectors["otlp"]:
            collector.variables["METRICS_ENDPOINT"] = f"{prometheus}/api/v1/otlp/v1/metrics"
            collector.variables["METRICS_EXPORTER"] = "otlp_http"
        self.collectors["fragment"][0].collector_configs = [own, CONFIG / "fragments" / "collector.yaml"]
        self._pods = {
            one: one.directory.name for path in ("scrape", "fragment") for one in self.collectors[path]
        }
        self._start_prometheus()

        self._balancers = {}
        for path, collectors in self.collectors.items():
            for collector in collectors:
                collector.start("otelcol")
            targets = [one.url("COLLECTOR_HTTP_PORT") for one in collectors]
            self._balancers[path] = self.running.enter_context(Balancer(targets, _LATE.get(path, 0)))
        endpoints = {path: balancer.address for path, balancer in self._balancers.items()}
        self._start_services(endpoints | {"direct": f"{prometheus}/api/v1/otlp"})

    def _backends(self, name, *overlays):
        return self.running.enter_context(Backends(self.directory / name, free_ports(), overlays))

    def _start_prometheus(self):
        parts = (CONFIG / "prometheus.yaml", CONFIG / "fragments" / "prometheus-otlp.yaml")
        merged = self.store.directory / "prometheus.yaml"
        merged.unlink()
        merged.write_text(
            yaml.safe_dump({k: v for part in parts for k, v in yaml.safe_load(part.read_text()).items()})
        )
        for name in ("alertmanager", "collector"):
            (self.store.directory / "targets" / f"{name}.yaml").write_text("[]")
        self._discover()
        self.store.prometheus_flags = ["--web.enable-remote-write-receiver", "--web.enable-otlp-receiver"]
        self.store.start("prometheus")

    def _discover(self):
        """As a ServiceMonitor does, with the pod's name as a label."""
        targets = [
            {"targets": [collector.address("COLLECTOR_METRICS_PORT")], "labels": {"pod": pod}}
            for collector, pod in self._pods.items()
        ]
        (self.store.directory / "targets" / "metrics.yaml").write_text(json.dumps(targets))

    def _start_services(self, endpoints):
        model = self.running.enter_context(ScriptedServer(_answer))
        variables = {
            f"{job} {stage} {number}": {
                "OTEL_SERVICE_NAME": job,
                "OTEL_RESOURCE_ATTRIBUTES": "service.version=7,"
                + (f"environment={stage}" if path == "direct" else f"deployment.environment.name={stage}"),
                "OTEL_EXPORTER_OTLP_ENDPOINT": endpoints[path],
                **settings,
            }
            for (job, stage), (path, settings, count) in SERVICES.items()
            for number in range(count)
        }
        self._processes = set(variables)
        self._services = self.running.enter_context(
            subprocess.Popen(
                [sys.executable, "-m", "tests.stack.paths_service", json.dumps(variables)],
                cwd=ROOT,
                env=environment(
                    OPENAI_BASE_URL=model.url,
                    OTEL_TRACES_EXPORTER="none",
                    OTEL_LOGS_EXPORTER="none",
                    OTEL_METRIC_EXPORT_INTERVAL=5000,
                ),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=(self.directory / "services.log").open("w"),
                text=True,
            )
        )
        self.running.callback(self._services.stdin.close)

    def _end(self, names):
        names = list(names)
        print(*names, sep="\n", file=self._services.stdin, flush=True)
        for _ in names:
            name, calls = json.loads(self._services.stdout.readline())
            self._processes.remove(name)
            total = self.made.setdefault(tuple(name.split()[:2]), dict.fromkeys(TOKENS, 0))
            for reason, count in calls.items():
                total[reason] += count

    def _replace(self, collector, pod):
        """As the Deployment does: out of the balancer, one more scrape, and then a pod with another name."""
        balancer, address = self._balancers["scrape"], collector.url("COLLECTOR_HTTP_PORT")
        with balancer.passing:
            balancer.targets.remove(address)
        self._until_scraped(collector)
        collector.stop("otelcol")
        self._pods[collector] = pod
        self._discover()
        collector.start("otelcol")
        balancer.targets.append(address)
        self._until(f'whystop_generations_total{{job="scraped", pod="{pod}"}}')

    def _until_scraped(self, collector):
        up = f'up{{pod="{self._pods[collector]}"}}'
        self._until(f"timestamp({up}) > {time.time() + 2} and {up} == 1")

    def _until(self, query):
        until(lambda: values(self.store, query), 300)


def _answer(request):
    reason = "length" if json.loads(request.body)["max_tokens"] == TOKENS["length"] else "stop"
    return whole(completion("It was a fine day.", reason, TOKENS[reason]))
