"""Stages five incidents and one ordinary event, with real services and the shipped configuration."""

import itertools
import json
import re
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from stack.backends import Backends, free_ports
from tests.stack.drill_gateway import relay
from tests.stack.replay import backfill
from tests.stack.traffic import Phase, story
from tests.support.programs import environment
from tests.support.scripted import HANG, RESET, Script, ScriptedServer, chunk, completion, sse, usage, whole

LIMIT, RETRIES = 100, 30
SUMMARY = """Here is what I found:
The order left the depot on Monday, and the carrier scanned it twice that day. It then waited for two nights
at a sorting centre, because a road was closed. Delivery is now planned for Friday before noon. If nobody is
at home, the driver will leave it with a neighbour or take it to the nearest shop."""
SHARED, STEADY = "127.0.0.1", "localhost"  # two names for loopback, to give the servers an address each
STREAMERS = ("chat", "search", "voice")
# Each service's server, and what it changes.
SERVICES = {
    "shop/checkout": (STEADY, {"max_tokens": 8}),
    "support": (STEADY, {"stop": ["\n"]}),
    "billing": (STEADY, {"model": "gpt-retired"}),
    "healthy": (STEADY, {}),
    "wiki": (STEADY, {"retries": RETRIES}),
    **dict.fromkeys(STREAMERS, (SHARED, {})),
}


@dataclass
class Drill:
    backends: Backends
    pager: ScriptedServer

    def notifications(self):
        return [json.loads(request.body) for request in self.pager.received]


def answer(request, drop=False):
    """Honours the limit and the stops as OpenAI does, with a word for a token."""
    asked = json.loads(request.body)
    question = asked["messages"][0]["content"]
    if asked["model"] == "gpt-retired":
        return whole({"error": {"message": "No such model.", "code": "model_not_found"}}, 404)
    if question == "hang":
        return Script([], before_headers=HANG)
    text = SUMMARY + "".join(f" Note {number}." for number in range(LIMIT) if question == "essay")
    for stop in asked.get("stop", ()):
        text = text.partition(stop)[0]
    words = re.findall(r"\s*\S+", text)
    kept, reason = words[: asked["max_tokens"]], "length" if len(words) > asked["max_tokens"] else "stop"
    if not asked.get("stream"):
        return whole(completion("".join(kept), reason, len(kept)))
    if drop:
        return sse(chunk("".join(kept[:5])), RESET, done=False)
    return sse(
        chunk("".join(kept[:5])), chunk("".join(kept[5:])), chunk(reason=reason, usage=usage(len(kept)))
    )


def overloaded(request, number):
    """After some good replies, two calls in five are turned away, and one is cut."""
    if number > 24 and number % 5 < 2:
        return whole({"error": {"message": "Try again later.", "type": "overloaded"}}, 503)
    return answer(request, drop=number > 24 and number % 5 == 2)


def _past():
    """billing's has no origin, as an old whystop leaves it, so billing takes its service's baseline."""
    usual = Phase(300, rate=5, causes={"max_tokens": 0.02}, lengths={len(SUMMARY.split()): 1})
    phase = usual(300, model="gpt-drill", limit=LIMIT, instance="earlier")
    return {
        labels: values
        for job, (server, _) in SERVICES.items()
        for origin in ["" if job == "billing" else "__main__.<module>"]
        for labels, values in story(job, phase, server=server, origin=origin).items()
    }


def _start_service(job, change, server_url, backends):
    namespace, _, name = job.rpartition("/")
    settings = {"model": "gpt-drill", "max_tokens": LIMIT, "stream": job in STREAMERS}
    return subprocess.Popen(
        [sys.executable, "-m", "tests.stack.drill_service", json.dumps(settings), json.dumps(change)],
        cwd=Path(__file__).parents[2],
        env=environment(
            WHYSTOP_ENABLED=1,
            OTEL_EXPORTER_OTLP_ENDPOINT=backends.url("COLLECTOR_GRPC_PORT"),
            OTEL_EXPORTER_OTLP_PROTOCOL="grpc",
            OTEL_SERVICE_NAME=name,
            OTEL_RESOURCE_ATTRIBUTES=f"service.namespace={namespace}" if namespace else "",
            OPENAI_BASE_URL=server_url,
        ),
    )


@contextmanager
def running_drill(directory):
    with ExitStack() as running:
        calls = itertools.count()
        servers = {
            STEADY: ScriptedServer(answer),
            SHARED: ScriptedServer(lambda request: overloaded(request, next(calls))),
        }
        pager = running.enter_context(ScriptedServer())
        for server in servers.values():
            running.enter_context(server)
        backends = running.enter_context(Backends(directory, free_ports()))
        (directory / "secrets").mkdir()
        (directory / "secrets" / "webhook_url").write_text(pager.url + "\n")
        backfill(backends, _past(), int(time.time()))
        backends.start()
        for job, (host, change) in SERVICES.items():
            service = _start_service(job, change, f"http://{host}:{servers[host].server_port}/v1", backends)
            running.enter_context(service)
            running.callback(service.terminate)
        stop = threading.Event()
        running.enter_context(ThreadPoolExecutor()).submit(relay, backends, stop)
        running.callback(stop.set)
        yield Drill(backends, pager)
