"""Fetches and builds, into the cache, all that the clients in other languages need."""

import os
import subprocess
from pathlib import Path

from tests.support import llama_server

HERE = Path(__file__).parent
FROM_NPM = (
    "openai@7.82.1",
    "@anthropic-ai/sdk@1.25.0",
    "@google/genai@3.12.0",
    "ollama@0.6.4",
    "@openai/codex@0.177.4",
)
FOLDER = llama_server.CACHE / "languages"
NODE_MODULES, GO_CLIENT = FOLDER / "node_modules", FOLDER / "client"

if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    installed = FOLDER / "installed.txt"
    if not installed.exists() or installed.read_text() != " ".join(FROM_NPM):
        quietly = ("--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error")
        subprocess.run(
            ["npm", "install", "--prefix", FOLDER, "--ignore-scripts", *quietly, *FROM_NPM], check=True
        )
        installed.write_text(" ".join(FROM_NPM))
    environment = {**os.environ, "CGO_ENABLED": "0", "GOTOOLCHAIN": "local"}
    subprocess.run(["go", "build", "-o", GO_CLIENT, HERE / "client.go"], env=environment, check=True)
    llama_server.server_program()
    llama_server.model_file()
