"""Sends one request through shop, gateway and a real model, and prints its trace.

python -m examples.chain [BASE_URL_OF_A_MODEL_SERVER]
"""

import http.client
import json
import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from examples.local_server import MODEL, local_server

Span = dict[str, Any]
SHOWN = ("whystop.cause", "whystop.cancellation.source", "whystop.caller")


@contextmanager
def service(name: str, upstream: str, spans: list[Span]) -> Iterator[int]:
    """Yields the port. Neither service imports whystop: one variable turns it on."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port, descriptor = listener.getsockname()[1], listener.fileno()
        command = [sys.executable, "-m", "uvicorn", f"examples.chain.{name}:app", "--fd", str(descriptor)]
        process = subprocess.Popen(
            [*command, "--log-level", "warning"],
            env={**os.environ, "WHYSTOP_ENABLED": "1", "OPENAI_BASE_URL": upstream},
            pass_fds=[descriptor],
            stdout=subprocess.PIPE,
        )
    try:
        yield port
    finally:
        process.terminate()
        spans.extend(map(json.loads, process.communicate()[0].splitlines()))


def show(spans: list[Span], parent: str | None = None, depth: int = 1) -> None:
    for span in spans:
        if span["parent_id"] == parent:
            facts = [f"{name}={span['attributes'][name]}" for name in SHOWN if name in span["attributes"]]
            if facts or span["kind"] == "SpanKind.SERVER":
                print(f"{'  ' * depth}[{span['resource']['attributes']['service.name']}] {span['name']}")
                print(*(f"{'  ' * depth}    {fact}\n" for fact in facts), sep="", end="")
                show(spans, span["context"]["span_id"], depth + 1)
            else:
                show(spans, span["context"]["span_id"], depth)


def main() -> None:
    spans: list[Span] = []
    with ExitStack() as running:
        print("Starting the services...", file=sys.stderr)
        model_server = sys.argv[1] if sys.argv[1:] else running.enter_context(local_server())
        gateway = running.enter_context(service("gateway", model_server, spans))
        shop = running.enter_context(service("shop", f"http://127.0.0.1:{gateway}/v1", spans))
        with closing(http.client.HTTPConnection("127.0.0.1", shop)) as connection:
            connection.request("GET", f"/story?model={MODEL}")
            print(f"The shop answered {connection.getresponse().status}.")
    for trace_id in {span["context"]["trace_id"] for span in spans}:
        print(f"Trace {trace_id}")
        show([span for span in spans if span["context"]["trace_id"] == trace_id])


if __name__ == "__main__":
    main()
