import sys
import textwrap

from tests.support.programs import run_whystop

APP = """
import openai, whystop
client = openai.OpenAI(api_key="key")

def ask():
    return client.chat.completions.create(model="[red]m", messages=[], max_tokens=3)
"""
RUN = [sys.executable, "-m", "whystop", "run", "--"]


def run_app(tmp_path, server, source, *options, **more):
    (tmp_path / "app.py").write_text(APP + textwrap.dedent(source))
    command = ("run", *options, "--", sys.executable, "app.py")
    return run_whystop(*command, cwd=tmp_path, OPENAI_BASE_URL=server.url, **more)
