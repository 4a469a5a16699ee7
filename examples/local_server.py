"""A real OpenAI-compatible server on loopback: `transformers serve`, running a small model."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager

from huggingface_hub import snapshot_download

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_START_SECONDS = 400


def download_model() -> None:
    snapshot_download(MODEL, allow_patterns=["*.json", "*.txt", "model.safetensors"])


@contextmanager
def local_server(**variables: str) -> Iterator[str]:
    """Yields the server's base URL, once it is listening. `variables` go into its environment."""
    download_model()
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        host, port = probe.getsockname()
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", MODEL]
    command += ["--host", host, "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    environment = {
        **os.environ,
        "HF_HUB_OFFLINE": "1",
        "HF_HUB_DISABLE_UPDATE_CHECK": "1",
        # It stands for a remote provider. Observed too, each call would show twice.
        "WHYSTOP_ENABLED": "0",
        **variables,
    }
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(command, env=environment, stdout=log, stderr=log) as server,
    ):
        try:
            deadline = time.monotonic() + _START_SECONDS
            while not _listening(host, port):
                if server.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"`transformers serve` did not start:\n{log.read()}")
                time.sleep(0.2)
            yield f"http://{host}:{port}/v1"
        finally:
            server.kill()


def _listening(host: str, port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((host, port)) == 0
