from enum import Enum

import pytest

from tests.support.apis import Api, read_request


def request(api="chat", address=None, **body):
    return read_request(Api(api), body, "openai", address)


@pytest.mark.parametrize(
    ("api", "body", "limit"),
    [
        ("chat", {"max_tokens": 5, "max_completion_tokens": 7}, 7),
        ("chat", {"max_tokens": 5, "max_completion_tokens": None}, 5),
        ("chat", {"max_tokens": 5, "n_predict": 2}, 2),
        ("chat", {"max_tokens": -1}, None),
        ("chat", {"max_tokens": True}, None),
        ("chat", {"max_tokens": 10**400}, None),
        ("completions", {"max_tokens": 0}, 0),
        ("responses", {"max_output_tokens": 5, "max_tokens": 7}, 5),
        ("messages", {"max_tokens": 1}, 1),
    ],
)
def test_the_limit_in_force(api, body, limit):
    assert request(api, **body).limit == limit


def test_only_openai_is_known_to_have_a_default_limit_for_legacy_completions():
    default = request("completions", "api.openai.com")
    assert (default.limit, default.limit_implicit) == (16, True)
    assert request("completions", "api.openai.com", max_tokens=None).limit is None
    assert request("completions", "localhost").limit is None
    assert request("chat", "api.openai.com").limit is None


@pytest.mark.parametrize(
    ("prompt", "choices"), [("a", 2), (["a", "b", "c"], 6), ([1, 2, 3], 2), ([[1], [2]], 4), ([], 2)]
)
def test_each_prompt_has_its_choices(prompt, choices):
    assert request("completions", prompt=prompt, n=2).choices == choices


@pytest.mark.parametrize(
    ("address", "provider"),
    [
        ("mine.openai.azure.com", "azure.ai.openai"),
        ("api.groq.com", "groq"),
        ("europe-west1-aiplatform.googleapis.com", "gcp.vertex_ai"),
        ("api.groq.com.example.org", "openai"),
    ],
)
def test_the_provider(address, provider):
    assert request(address=address).provider == provider


def test_stops():
    stop = Enum("Stop", {"END": "end"}, type=str).END
    assert request(stop="a").stops == ("a",)
    assert request(stop=["a", None, 3, stop, ""]).stops == ("a", "end", "")
    assert type(request(stop=stop).stops[0]) is str
    assert request("messages", stop_sequences=("a",), stop="b").stops == ("a",)


@pytest.mark.parametrize(
    ("api", "body", "wanted"),
    [
        ("chat", {"response_format": {"type": "json_schema"}}, True),
        ("chat", {"response_format": {"type": "text"}}, False),
        ("chat", {"structured_outputs": {"json": {}}}, True),
        ("chat", {"structured_outputs": {"choice": ["a"]}}, False),
        ("responses", {"text": {"format": {"type": "json_object"}}}, True),
        ("messages", {"output_config": {"format": {"type": "json_schema"}}}, True),
    ],
)
def test_json_output(api, body, wanted):
    assert request(api, **body).wants_json is wanted


def test_sampling_holds_only_numbers_that_telemetry_can_carry():
    sampling = request(temperature=0.5, top_p=float("nan"), seed=2**70, top_k="3").sampling
    assert sampling == (("temperature", 0.5),)


def test_neither_the_prompt_nor_an_iterator_is_read():
    class Untouchable(list):
        def __iter__(self):
            raise AssertionError("read")

    stops = iter(["a"])
    assert (
        request("completions", messages=Untouchable("a"), prompt=Untouchable("ab"), stop=stops).choices == 2
    )
    assert list(stops) == ["a"]
