"""Ollama's server on loopback, with its cloud features off, running the model of `llama_server`."""

import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.captured import eventually
from tests.support.llama_server import CONTEXT, answers, conda_program, model_file
from tests.support.programs import environment, free_port

MODEL = "small"
_VERSION = "0.24.0"
_MODELFILE = '''FROM {model}
TEMPLATE """{{{{ range .Messages }}}}<|im_start|>{{{{ .Role }}}}
{{{{ .Content }}}}<|im_end|>
{{{{ end }}}}<|im_start|>assistant
"""
SYSTEM You are a helpful AI assistant named SmolLM, trained by Hugging Face
PARAMETER temperature 0
PARAMETER repeat_penalty 1
PARAMETER num_thread 1
PARAMETER num_ctx {context}
'''


@contextmanager
def ollama_server():
    """Yields the base URL, once the model is imported."""
    program, url = server_program(), f"http://127.0.0.1:{free_port()}"
    with tempfile.TemporaryDirectory() as home:
        variables = environment(HOME=home, OLLAMA_HOST=url, OLLAMA_NO_CLOUD=1)
        with subprocess.Popen([program, "serve"], env=variables) as server:
            try:
                eventually(lambda: server.poll() is not None or answers(url), 120)
                assert server.poll() is None, "Ollama did not start"
                recipe = Path(home, "Modelfile")
                recipe.write_text(_MODELFILE.format(model=model_file(), context=CONTEXT))
                subprocess.run([program, "create", MODEL, "--file", recipe], env=variables, check=True)
                yield url
            finally:
                server.terminate()


def server_program():
    return conda_program("ollama", _VERSION, "ollama")
