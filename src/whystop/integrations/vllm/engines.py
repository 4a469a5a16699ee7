"""`LLMEngine`, which `LLM.generate` and `LLM.chat` drive, and `AsyncLLM`. Every name here is public."""

import sys
import weakref
from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

from whystop.context import origins
from whystop.formats import read_error
from whystop.integrations.errors import interruption_of
from whystop.integrations.integration import Args, Kwargs, Original, Patch, before
from whystop.integrations.streams import StreamWatch
from whystop.integrations.vllm import server
from whystop.integrations.vllm.outputs import OutputReader, generates
from whystop.model import Interruption
from whystop.model.vocabulary import Source
from whystop.process import faults
from whystop.runtime import calls
from whystop.runtime.nesting import Layer


class _Prompt(NamedTuple):
    call: calls.Call
    reader: OutputReader

    def take(self, output: Any) -> None:
        try:
            self.reader.feed(output)
        except Exception:
            self.call.report_fault("vllm")
        if getattr(output, "finished", False):
            self.call.settle()


_running: "weakref.WeakKeyDictionary[object, dict[str, tuple[str, _Prompt]]]" = weakref.WeakKeyDictionary()
"""For each engine, by the application's id: the engine's own id for the prompt, and the prompt."""


def _begin(engine: object, params: object) -> _Prompt | None:
    try:
        if not (calls.wanted(Layer.ENGINE) and generates(params)):
            return None
        reader = OutputReader(engine, params)
        reader.aborted_by = Source.CONSUMER_CLOSED  # the engine is the application's own
        with origins.of_next_sample():
            call = calls.begin(reader.request, reader, Layer.ENGINE)
        return None if call is None else _Prompt(call, reader)
    except Exception:
        faults.report("vllm")
        return None


def _interruption_of(error: BaseException) -> Interruption:
    said = interruption_of(error)
    if type(error).__name__ != "VLLMValidationError":
        return said
    return said._replace(cause=read_error(400, {"message": str(error)}).cause)


def _add_request(wrapped: Original, engine: object, args: Args, kwargs: Kwargs) -> object:
    given = dict(zip(("request_id", "prompt", "params"), args, strict=False)) | kwargs
    prompt = _begin(engine, given.get("params")) if "request_id" in given else None
    if prompt is None:
        return wrapped(*args, **kwargs)
    try:
        own_id = wrapped(*args, **kwargs)
    except BaseException as error:
        prompt.call.settle(_interruption_of(error))
        raise
    _running.setdefault(engine, {})[given["request_id"]] = own_id, prompt
    return own_id


def _step(wrapped: Original, engine: object, args: Args, kwargs: Kwargs) -> object:
    running = _running.get(engine, {})
    try:
        outputs = wrapped(*args, **kwargs)
    except Exception as error:  # the engine has died. After Ctrl-C it lives, and may be stepped again
        while running:
            running.popitem()[1][1].call.settle(interruption_of(error))
        raise
    try:
        for output in outputs:
            if found := (running.pop if output.finished else running.get)(output.request_id, None):
                found[1].take(output)
    except Exception:
        faults.report("vllm")
    return outputs


def _aborts(engine: object, request_ids: Iterable[str], internal: bool = False) -> None:
    running = _running.get(engine, {})
    # Any other iterable may be one that can be read only once, and is vLLM's to read.
    ids = set(request_ids) if isinstance(request_ids, (list, tuple, set)) else set()
    for each in [name for name, (own_id, _) in running.items() if own_id in ids] if internal else ids:
        if found := running.pop(each, None):
            if internal and sys.exc_info()[1] is not None:  # `LLM` has refused a later prompt of the batch
                found[1].reader.aborted_by = Source.SIBLING_FAILED
            found[1].reader.aborted()
            found[1].call.settle()


class _PromptWatch(StreamWatch):
    """The engine does nothing before the first read, so that is where it refuses a prompt."""

    __slots__ = ()

    def ended(self, error: BaseException) -> None:
        if type(error).__name__ == "VLLMValidationError":
            self.call.settle(_interruption_of(error))
        super().ended(error)


def _generate(wrapped: Original, engine: object, args: Args, kwargs: Kwargs) -> object:
    outputs = wrapped(*args, **kwargs)
    try:
        params = args[1] if len(args) > 1 else kwargs["sampling_params"]
        if (served := server.call_being_served()) is not None:
            return served.follow(outputs, OutputReader(engine, params)) if generates(params) else outputs
        if (prompt := _begin(engine, params)) is not None:
            return _PromptWatch(prompt.call).follow(outputs, prompt.take)
    except Exception:
        faults.report("vllm")
    return outputs


_of_llm = partial(Patch, "vllm.v1.engine.llm_engine", loses="the endings of `LLM`")
PATCHES = (
    _of_llm("LLMEngine.add_request", _add_request),
    _of_llm("LLMEngine.step", _step),
    _of_llm("LLMEngine.abort_request", before(_aborts, "vllm"), loses="aborts"),
    Patch("vllm.v1.engine.async_llm", "AsyncLLM.generate", _generate, "what the asynchronous engine knows"),
)
