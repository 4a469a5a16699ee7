"""A format and an integration that live outside the package get all that its own do."""

import json
import sys
import types
from urllib.request import Request as HttpRequest
from urllib.request import urlopen

import pytest

import whystop
from tests.support.captured import Captured
from tests.support.chat import ask
from tests.support.scripted import whole
from whystop import formats, integrations
from whystop.cli import checkup
from whystop.formats import Fit, Format, Reader, Server
from whystop.formats.choice import TEXT
from whystop.formats.format import Keys
from whystop.formats.reasons import read_reason
from whystop.formats.requests import Layout
from whystop.integrations.clients.api_call import ApiCall, wrappers
from whystop.integrations.integration import Integration, Patch, before
from whystop.process import settings
from whystop.runtime import calls, core, nesting
from whystop.runtime.nesting import Layer

ASKED = {"model": "toy", "riddle": "Why?", "budget": 5, "halt": ["\\n"]}
REPLY = {"said": "Because", "why": "length"}


class ToyReader(Reader):
    def feed(self, chunk):
        self._choice(0).write(TEXT, chunk["said"])
        self._choice(0).end(read_reason(chunk["why"]))


TOY = Format(
    name="toy",
    path="/riddles",
    is_request=lambda body: "riddle" in body,
    fit=lambda body: Fit.CERTAIN if "riddle" in body else Fit.NONE,
    is_reply=lambda body: "said" in body,
    read_request=Layout("toy", ("budget",), "halt").read,
    reader=ToyReader,
    stop_name="halt",
    keys=Keys(prompts=("riddle",), limits=("budget",)),
)


def open_call(instance, args, kwargs):
    pending = ApiCall(formats.at_path(args[0]), args[1], Server("toy"))
    return pending if calls.wanted(Layer.CLIENT) and pending.begin(Layer.CLIENT) else None


def toy_integration(*more):
    return Integration("toy", "toy", (Patch("toy", "post", wrappers(open_call)[0]), *more), generates=True)


@pytest.fixture
def toy(monkeypatch, server):
    def post(url, body):
        with urlopen(HttpRequest(url, json.dumps(body).encode())) as response:
            return json.load(response)

    module = types.ModuleType("toy")
    module.post, module.__spec__ = post, types.SimpleNamespace()
    monkeypatch.setitem(sys.modules, "toy", module)
    server.default = whole(REPLY)
    formats.register(TOY)
    yield module
    formats.unregister(TOY.name)
    integrations.known.cache_clear()


def test_a_live_call_and_uninstrument(toy, server):
    original = toy.post
    integrations.register(toy_integration())
    captured = Captured().instrument()
    assert toy.post(f"{server.url}/riddles", ASKED) == REPLY
    attributes = captured.attributes()
    assert (attributes["whystop.cause"], attributes["whystop.token.limit"]) == ("max_tokens", 5)
    assert captured.counts("gen_ai.provider.name") == {"toy": 1}
    whystop.uninstrument()
    assert toy.post is original


def test_check_explain_and_the_guard(toy):
    assert whystop.check(ASKED) == ("stop_escaped",)
    assert [ending.cause for ending in whystop.explain(ASKED, REPLY)] == ["max_tokens"]
    guarded = whystop.guards.guard_stream({"said": "and again, ", "why": None} for _ in range(5000))
    assert len(list(guarded)) < 5000
    assert guarded.tripped == "repetition_loop"


def test_check_searches_its_prompt_and_holds_its_settings_to_their_types(toy):
    assert whystop.check({**ASKED, "riddle": "Say FINIS", "halt": ["FINIS"]}) == ("stop_in_prompt",)
    with pytest.raises(ValueError, match='"budget" takes a whole number'):
        whystop.check({**ASKED, "budget": "5"})
    with pytest.raises(ValueError, match='"halt" takes a string'):
        whystop.check({**ASKED, "halt": 5})


@pytest.mark.parametrize(
    ("more", "detail"),
    [
        ((), "patched"),
        (
            (Patch("toy", "retry", before(print), "the retries"),),
            "degraded; lost: the retries (no toy.retry)",
        ),
        ((Patch("toy.inner", "send", before(print)),), "unsupported; it has no toy.inner.send"),
    ],
)
def test_doctor(toy, more, detail):
    integrations.known().clear()
    integrations.register(toy_integration(*more))
    (line,) = checkup._libraries(settings.Settings())
    assert (line.topic, line.detail.partition(", ")[2], line.problem) == ("toy", detail, bool(more))


def test_a_sink_gets_one_frozen_record(captured, server):
    settled = []
    core.active.sinks["toy"] = settled.append
    ask(server)
    assert [call.verdict.leading.cause for call in settled] == ["end_of_turn"]
    with pytest.raises(AttributeError):
        settled[0].retries = 1


@pytest.mark.parametrize(
    ("outer", "inner", "same"),
    [
        ((Layer.CLIENT, 1), (Layer.CLIENT, 1), True),
        ((Layer.CLIENT, 1), (Layer.CLIENT, 2), False),
        ((Layer.CLIENT, 1), (Layer.HTTP, None), True),
        ((Layer.HTTP, None), (Layer.HTTP, None), True),
        ((Layer.CLIENT, 1), (Layer.ENGINE, None), False),
        ((Layer.ENGINE, None), (Layer.ENGINE, None), True),
        ((Layer.ENGINE, 1), (Layer.ENGINE, None), False),
        ((Layer.ENGINE, None), (Layer.HTTP, None), False),
    ],
)
def test_the_nesting_rule(captured, outer, inner, same):
    call = ApiCall(TOY, ASKED, Server("toy"))
    assert call.begin(*outer)
    with call:
        assert nesting.is_already_seen(*inner) is same
    assert not nesting.is_already_seen(*inner)


def test_an_ending_takes_only_its_own_fields():
    with pytest.raises(TypeError):
        whystop.Ending(typo=1)
