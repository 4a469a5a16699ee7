"""A fault in our own code, or in the application's telemetry, never reaches the application."""

import signal
import sys
from functools import partial
from pathlib import Path

import pytest
import requests
from opentelemetry.sdk.trace import SpanProcessor

import whystop
from tests.support import paths, replies
from tests.support.apis import Api
from tests.support.chat import ask_and_be_cut
from tests.support.tiny_model import tiny
from whystop.process import faults
from whystop.runtime import calls

SOURCE = Path(whystop.__file__).parent
# All that a call passes through, but for the guard itself and the hooks that hold it.
STAGES = (
    "formats",
    "scan",
    "diagnosis",
    "sinks",
    "context/callsite.py",
    "model/fields.py",
    "runtime/encodings.py",
)
STAGE_PATHS = tuple(str(SOURCE / stage) for stage in STAGES)
GUARDS = set()


class InjectedError(Exception):
    pass


def traced(action, on_call):
    def profile(frame, event, argument):
        if event == "call" and frame.f_code.co_filename.startswith(STAGE_PATHS):
            on_call(frame.f_code)

    sys.setprofile(profile)
    try:
        return action()
    finally:
        sys.setprofile(None)


def survives_a_fault_in_every_function(action):
    expected, functions = action(), {}
    traced(action, functions.setdefault)
    assert len(functions) > 20
    for function in functions:
        if (Path(function.co_filename).name, function.co_name) in GUARDS or function.co_name == "<genexpr>":
            continue
        raised = []

        def fail(code, function=function, raised=raised):
            if code is function:
                raised.append(code)
                raise InjectedError

        assert traced(action, fail) == expected, function
        assert bool(faults.counts) == bool(raised), function
        assert not calls.unsettled, function
        faults.counts.clear()


@pytest.mark.parametrize(
    "path",
    [
        *(path for path in paths.paths(paths.stream) if not path.is_async),
        *paths.paths(paths.create, paths.streaming_response_bytes, api=Api.CHAT),
    ],
    ids=str,
)
def test_a_fault_in_any_stage_of_an_api_call(captured, server, path):
    server.default = replies.script(path.api, path.streamed, reason="limit")

    def call():
        return [repr(item) for item in path.call(server.url, limit=3) if "Stream" not in type(item).__name__]

    survives_a_fault_in_every_function(call)


def test_a_fault_in_any_stage_of_generate(captured):
    import torch

    model, prompt = tiny().model, torch.tensor([[3, 4, 5]])
    survives_a_fault_in_every_function(lambda: model.generate(prompt, max_new_tokens=4).tolist())


def test_it_is_counted_each_time_and_logged_once_without_its_message(captured, server, monkeypatch, caplog):
    def diagnose(*arguments, **options):
        raise InjectedError("-".join(["a", "prompt"]))

    monkeypatch.setattr(calls, "judge", diagnose)
    for _ in range(3):
        ask_and_be_cut(server)
    assert captured.counts("whystop.stage", "whystop.internal.errors") == {"diagnose": 3}
    assert captured.counts() == {"unknown": 3}
    assert caplog.text.count("internal error in diagnose (InjectedError)") == 1
    assert "a-prompt" not in caplog.text
    faults.counts.clear()


@pytest.mark.parametrize("method", ["on_start", "on_end"])
def test_a_span_processor_that_throws(captured, server, method):
    def throw(*arguments, **options):
        raise InjectedError

    captured.tracer_provider.add_span_processor(type("Throwing", (SpanProcessor,), {method: throw})())
    assert ask_and_be_cut(server).choices[0].message.content == "It was a"
    assert captured.counts() == {"max_tokens": 1}
    assert faults.counts in ({}, {"span": 1}), "newer SDKs catch it themselves"
    faults.counts.clear()


def test_ctrl_c_inside_our_code_is_not_swallowed(captured, server, monkeypatch):
    def diagnose(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr(calls, "judge", diagnose)
    with pytest.raises(KeyboardInterrupt):
        ask_and_be_cut(server)


class TimeLimitError(Exception):
    pass


def plain_handler(number, frame):
    del number, frame
    raise TimeLimitError


def one_shot_handler(*arguments):
    signal.signal(signal.SIGUSR1, signal.SIG_IGN)
    raise TimeLimitError


@pytest.mark.parametrize("handler", [plain_handler, partial(plain_handler), one_shot_handler])
@pytest.mark.parametrize("library", ["openai", "requests"])
def test_what_a_signal_handler_raises_in_any_of_our_functions_reaches_the_application(
    captured, server, handler, library
):
    def call():
        if library == "openai":
            return ask_and_be_cut(server)
        return requests.post(f"{server.url}/chat/completions", json={"model": "m", "messages": [{}]})

    call()
    functions = {}
    traced(call, functions.setdefault)
    previous, reached = signal.getsignal(signal.SIGUSR1), 0
    for function in functions:
        sent = []

        def interrupt(code, function=function, sent=sent):
            if code is function and not sent:
                sent.append(code)
                signal.raise_signal(signal.SIGUSR1)

        signal.signal(signal.SIGUSR1, handler)
        try:
            traced(call, interrupt)
            assert not sent or function.co_name == "<genexpr>", function
        except TimeLimitError:
            reached += 1
        finally:
            signal.signal(signal.SIGUSR1, previous)
        calls.unsettled.clear()
    assert reached > 20
