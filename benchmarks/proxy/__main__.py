"""The ways take turns, so that each meets the same load on the machine. The sidecar exports all along."""

import argparse
import http.client
import json
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

import psutil
import trustme

from tests.proxy.wire import dial, post, take
from tests.support import litellm_proxy
from tests.support.captured import eventually
from tests.support.otlp import Receiver
from tests.support.programs import free_port, listening
from tests.support.services import started
from tests.support.sidecar import sidecar

CHUNKS, OPEN_STREAMS, MOST_MB, MOST_GROWTH_MB = 500, 1000, 300, 2
NGINX = """
user root; daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
http {
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    upstream model { server 127.0.0.1:UPSTREAM; keepalive 8; }
    server {
        listen 127.0.0.1:PORT;
        location / {
            proxy_pass http://model; proxy_http_version 1.1; proxy_set_header Connection "";
            proxy_buffering off;
        }
    }
}
"""


def body(chunks, pause):
    """With about 2 KB of prompt."""
    messages = [
        {"role": "system", "content": "Be brief. " * 200},
        {"role": "user", "content": f"{chunks} {pause}"},
    ]
    return json.dumps({"model": "m", "stream": True, "messages": messages}).encode()


def stream(connection, chunks, pause=0):
    """The seconds until the first byte of the reply's body."""
    headers = {
        "content-type": "application/json",
        "authorization": "Bearer sk-shared",
        "x-calling-service": "shop",
    }
    sent = body(chunks, pause)
    began = time.perf_counter()
    connection.request("POST", "/v1/chat/completions", sent, headers)
    reply = connection.getresponse()
    first = reply.read(1)
    seconds = time.perf_counter() - began
    assert (first + reply.read()).count(b"data: {") >= chunks
    return seconds


def cpu_seconds(pid):
    """Of all its threads, to the nanosecond."""
    return (
        sum(int(file.read_text().split()[0]) for file in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9
    )


def megabytes(process):
    return psutil.Process(process.pid).memory_info().rss / 2**20


@contextmanager
def serving(port, *command):
    with subprocess.Popen([str(part) for part in command], stdout=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: process.poll() is not None or listening(port), 300)
            assert process.poll() is None, f"{command[0]} did not start"
            process.port = port
            yield process
        finally:
            process.kill()


def speed(ways, rounds):
    samples = {name: ([], [], []) for name in ways}
    for _ in range(rounds):
        for name, way in ways.items():
            connection = http.client.HTTPConnection("127.0.0.1", way.port)
            stream(connection, 2)
            first_bytes, paced, at_once = samples[name]
            for _ in range(10):
                time.sleep(0.05)  # LiteLLM does the last call's logging after its reply
                first_bytes.append(stream(connection, 2, 0.005))
            for pause, costs in ((0.002, paced), (0, at_once)):
                time.sleep(0.1)
                before = cpu_seconds(way.pid)
                stream(connection, CHUNKS, pause)
                time.sleep(0.1)
                costs.append(cpu_seconds(way.pid) - before)
            connection.close()
    direct = median(samples.pop("direct")[0])
    figures = {
        name: (median(first) - direct, *map(median, costs)) for name, (first, *costs) in samples.items()
    }
    print(
        f"{'ms':10}{'first byte':>12}{'CPU, paced':>12}{'CPU, at once':>14}   (direct: {direct * 1000:.2f})"
    )
    for name, (first, paced, at_once) in figures.items():
        print(f"{name:10}{first * 1000:+12.2f}{paced * 1000:12.1f}{at_once * 1000:14.1f}")
    ratios = [ours / theirs for ours, theirs in zip(figures["whystop"], figures["LiteLLM"], strict=True)]
    print("whystop / LiteLLM:", ", ".join(f"{ratio:.3f}" for ratio in ratios), "(target: 0.1)")
    return max(ratios) <= 0.1


def open_streams(proxy):
    callers = [dial(proxy, post(body=body(CHUNKS, 0.2))) for _ in range(OPEN_STREAMS)]
    time.sleep(30)  # by then, each has filled the batch that its reader gathers
    held = megabytes(proxy)
    for caller in callers:
        assert b"finish_reason" in take(caller, b"\n\n\r\n")
        caller.close()
    print(f"{OPEN_STREAMS} open streams, over TLS: {held:.0f} MB (target: {MOST_MB})")
    return held < MOST_MB


def growth(proxy, calls):
    sizes = []
    for _ in range(10):
        for _ in range(calls // 100):
            connection = http.client.HTTPConnection("127.0.0.1", proxy.port)
            for _ in range(10):
                stream(connection, 5)
            connection.close()
        sizes.append(megabytes(proxy))
    print(f"MB after each tenth of {calls} calls:", *(f"{size:.1f}" for size in sizes))
    return sizes[-1] - sizes[0] < MOST_GROWTH_MB


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--nginx", required=True)
    parser.add_argument("--litellm", required=True, help="a Python that has litellm[proxy]")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--calls", type=int, default=100_000, help="0 leaves out the parts on memory")
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    with ExitStack() as stack:
        enter = stack.enter_context
        folder, authority = Path(enter(tempfile.TemporaryDirectory())), trustme.CA()
        authority.cert_pem.write_to_path(folder / "ca.pem")
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
        plain, secure, of_nginx, of_litellm = (free_port() for _ in range(4))
        upstream = enter(started("-m", f"{__package__}.upstream", plain, secure, folder / "server.pem"))
        upstream.port, url = plain, f"http://127.0.0.1:{plain}"
        receiver = enter(Receiver())
        exporting = {**receiver.variables(), "WHYSTOP_RUN_FILE": "", "SSL_CERT_FILE": folder / "ca.pem"}
        (folder / "nginx.conf").write_text(
            NGINX.replace("UPSTREAM", str(plain)).replace("PORT", str(of_nginx))
        )
        of_python = litellm_proxy.arguments(folder, of_litellm, f"{url}/v1", ["m"])
        proxy = enter(sidecar(url, **exporting))
        with (
            serving(of_nginx, options.nginx, "-p", folder, "-e", "stderr", "-c", "nginx.conf") as nginx,
            serving(of_litellm, options.litellm, *of_python) as litellm,
        ):
            met = [
                speed(
                    {"direct": upstream, "nginx": nginx, "whystop": proxy, "LiteLLM": litellm}, options.rounds
                )
            ]
        if options.calls:
            with sidecar(f"https://127.0.0.1:{secure}", **exporting) as over_tls:
                met.append(open_streams(over_tls))
            met.append(growth(proxy, options.calls))
        proxy.terminate()
        proxy.finish()
        print("Endings exported:", receiver.counts())
    sys.exit(0 if all(met) else "A target is missed.")


main()
