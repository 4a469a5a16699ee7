"""The real clients against llama.cpp, which speaks all four formats."""

import sys

import pytest

from tests.support.apis import Api
from tests.support.llama_server import llama_server
from tests.support.paths import create, paths, stream
from tests.support.programs import run_whystop

PATHS = [path for path in paths(create, stream) if path.is_async == path.streamed]
QUESTION = "What is the capital of France?"
# The model's own chat template. Without its system turn, the model runs on.
TEMPLATE = (
    "<|im_start|>system\nYou are a helpful AI assistant named SmolLM, trained by Hugging Face<|im_end|>\n"
    "<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n"
)


@pytest.fixture(scope="module")
def url():
    with llama_server() as running:
        yield running


@pytest.fixture
def ask(captured, url, path):
    def ask(question, limit, **body):
        prompt = {
            Api.COMPLETIONS: {"prompt": TEMPLATE.format(question)},
            Api.RESPONSES: {"input": question},
        }.get(path.api, {"messages": [{"role": "user", "content": question}]})
        path.call(url, limit=limit, extra_body={"temperature": 0, **body}, **prompt)
        return captured.spans()[-1].attributes

    return ask


@pytest.mark.parametrize("path", PATHS, ids=str)
def test_endings(ask, path):
    natural = ask(QUESTION, 60)
    assert (natural["whystop.cause"], natural["whystop.suspect"]) == ("end_of_turn", False)
    assert "whystop.token.estimated" not in natural

    cut = ask(QUESTION, 3)
    assert cut["whystop.cause"] == "max_tokens"
    assert ("whystop.finding.mislabelled" in cut) is (path.api is Api.RESPONSES)

    assert ask("word " * 400, 5)["whystop.cause"] == "prompt_too_long"


@pytest.mark.parametrize("path", [path for path in PATHS if path.api is not Api.RESPONSES], ids=str)
def test_a_stop_is_named_only_in_messages(ask, path):
    stopped = ask(QUESTION, 60, **{"stop_sequences" if path.api is Api.MESSAGES else "stop": [" is"]})
    expected = ("stop_sequence", " is") if path.api is Api.MESSAGES else ("end_or_stop", None)
    assert (stopped["whystop.cause"], stopped.get("whystop.stop.sequence")) == expected


@pytest.mark.parametrize("path", [path for path in PATHS if path.api is Api.CHAT], ids=str)
def test_a_full_context_is_not_the_limit(ask, path):
    assert ask("word " * 215, 200, ignore_eos=True)["whystop.cause"] == "server_limit"


def test_a_replay_shows_the_stop_that_the_server_hides_and_proves_a_limit(url, tmp_path):
    program = """
import openai
def ask(question, **settings):
    messages = [{"role": "user", "content": question}]
    client = openai.OpenAI(api_key="k")
    client.chat.completions.create(model="m", messages=messages, temperature=0, **settings)
ask("Give me a numbered list of three fruits.", stop=["\\n"], max_tokens=80)
ask("What is the capital of France?", max_tokens=3)
"""
    run_whystop("run", "--keep", tmp_path, "--", sys.executable, "-c", program, OPENAI_BASE_URL=url)
    said = run_whystop("replay", tmp_path, "--yes").stdout
    assert '"\\n" fires in 1 of 1, and throws away' in said
    assert said.count("Healthy: 1 of 1 generation ended well") == 2
    assert ('Remove the stop "\\n" at' in said, "Write max_tokens=" in said) == (True, True)
