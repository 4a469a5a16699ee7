"""Continuous batching, which uses no stopping criteria: only an end token or the limit ends a request.

`generate_batch` is one call with a row for each prompt. A request added to a manager directly is a call
of its own, which ends in the manager's thread.
"""

import weakref
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from time import time_ns
from typing import Any

from whystop.integrations.errors import interruption_of
from whystop.integrations.integration import Args, Kwargs, Original, Patch
from whystop.integrations.transformers import describe, text
from whystop.integrations.transformers.foreign import BatchOutput, GenerationConfig, Model
from whystop.integrations.transformers.rows import Rules
from whystop.model import Generation, Interruption, Reply
from whystop.model.vocabulary import Cause, Source
from whystop.process import background, faults
from whystop.runtime import calls
from whystop.runtime.nesting import Layer

_FAILED = Generation(claim=Cause.ERROR, exact=True)
_LOST = Interruption(Cause.ERROR)


class _Batch:
    """The requests of one call, by their ids."""

    call: calls.Call

    def __init__(self, model: Model, tokenizer: object = None) -> None:
        self.rules = Rules(describe.request_for(model), text.tokenizer_among(tokenizer))
        self.rows: dict[str, Generation | None] = {}
        self.unfinished = 0
        self._context = describe.context_of(model)
        self._input_tokens = 0

    def add(self, config: GenerationConfig, state: Any) -> None:
        """Add a row from the manager's own record of a request, which holds the settings in force."""
        copies = [f"{state.request_id}__child#{index}" for index in range(getattr(state, "num_children", 0))]
        self.rows.update(dict.fromkeys((*copies, state.request_id)))
        self.unfinished += len(copies) + 1
        self._input_tokens += len(getattr(state, "initial_tokens", None) or getattr(state, "prompt_ids", ()))
        self.rules.end_tokens = describe.token_ids(state.eos_token_id)
        self.rules.request = self.rules.request._replace(
            stream=getattr(state, "streaming", False),
            choices=len(copies) + 1,
            limit=state.max_new_tokens,
            stops=describe.stops_of(config.stop_strings),
            eos_missing=not self.rules.end_tokens,
            sampling=describe.sampling_of(config, getattr(state, "logit_processor_kwargs", {})),
        )

    def end(self, output: BatchOutput) -> None:
        room = None if self._context is None else self._context - len(output.prompt_ids)
        rules = replace(self.rules, context_full=room)
        self.rows[output.request_id] = _FAILED if output.error else rules.unwatched(output.generated_tokens)
        self.unfinished -= 1

    def finish(self) -> Reply:
        # A manager reorders prompts to share their prefixes, but numbers them as they were given.
        ordered = sorted(self.rows, key=_place)
        rows = tuple(self.rows[request_id] or Generation() for request_id in ordered)
        counts = [row.tokens for row in rows if row.tokens is not None]
        return Reply(
            rows or (Generation(),),
            input_tokens=self._input_tokens or None,
            output_tokens=sum(counts) if counts else None,
        )


def _place(request_id: str) -> tuple[int, str]:
    """Sorts `req_9` before `req_10`, and a request's copies with it."""
    name = str(request_id).partition("__child")[0]
    return len(name), name


_batch: ContextVar[_Batch | None] = ContextVar("whystop.generate_batch", default=None)
_on_state: ContextVar[Callable[[Any], None] | None] = ContextVar("whystop.add_request", default=None)
_open: "weakref.WeakKeyDictionary[object, dict[str, _Batch]]" = weakref.WeakKeyDictionary()
"""The directly added requests, by the router that will deliver them."""


def _generate_batch(wrapped: Original, model: Model, args: Args, kwargs: Kwargs) -> object:
    call = None
    try:
        if calls.wanted(Layer.ENGINE) and len(args[0] if args else kwargs.get("inputs", ())):
            batch = _Batch(model, kwargs.get("tokenizer"))
            call = calls.begin(batch.rules.request, batch, Layer.ENGINE)
    except TypeError:  # no list of prompts, as the library is about to say
        pass
    except Exception:
        faults.report("transformers")
    if call is None:
        return wrapped(*args, **kwargs)
    token = _batch.set(batch)
    try:
        with call:
            outputs = wrapped(*args, **kwargs)
    except BaseException as error:
        call.request = batch.rules.request
        call.settle(interruption_of(error))
        raise
    finally:
        _batch.reset(token)
    try:
        for output in outputs.values():
            batch.end(output)
    except Exception:
        faults.report("transformers")
    call.request = batch.rules.request
    # When its thread dies, `generate_batch` returns without the requests that were left.
    call.settle(_LOST if batch.unfinished or not batch.rows else None)
    return outputs


def _add_request(wrapped: Original, manager: Any, args: Args, kwargs: Kwargs) -> object:
    # A request may end before `add_request` has returned its id, so it is noted as its state is built.
    opened: list[str] = []
    token = _on_state.set(partial(_note_request, manager, opened))
    try:
        return wrapped(*args, **kwargs)
    except BaseException as error:
        for request_id in opened:
            _settle(manager.output_router, request_id, interruption_of(error))
        raise
    finally:
        _on_state.reset(token)


def _build_state(wrapped: Original, state: Any, args: Args, kwargs: Kwargs) -> None:
    wrapped(*args, **kwargs)
    note = _on_state.get()
    if note is not None:
        try:
            note(state)
        except Exception:
            faults.report("transformers")


def _note_request(manager: Any, opened: list[str], state: Any) -> None:
    batch = _batch.get()
    if batch is not None:
        batch.add(manager.generation_config, state)
        return
    router = getattr(manager, "output_router", None)
    if router is None or not calls.wanted(Layer.ENGINE):
        return
    batch = _Batch(manager.model)
    batch.add(manager.generation_config, state)
    call = calls.begin(batch.rules.request, batch, Layer.ENGINE)
    if call is None:
        return
    batch.call = call
    fresh: dict[str, _Batch] = {}
    requests = _open.setdefault(router, fresh)
    if requests is fresh:
        weakref.finalize(router, background.submit, partial(_abandon, requests)).atexit = False
    _settle(router, state.request_id, _LOST)  # an id that is used again displaces its first request
    requests.update(dict.fromkeys(batch.rows, batch))
    opened.append(state.request_id)


def _deliver(wrapped: Original, router: object, args: Args, kwargs: Kwargs) -> object:
    try:
        if requests := _open.get(router):
            (given,) = (*args, *kwargs.values())
            _note_outputs(router, requests, given if isinstance(given, list) else (given,))
    except Exception:
        faults.report("transformers")
    return wrapped(*args, **kwargs)


def _note_outputs(router: object, requests: dict[str, _Batch], outputs: Iterable[BatchOutput]) -> None:
    for output in outputs:
        batch = requests.get(output.request_id)
        if batch is None or batch.rows[output.request_id] is not None:
            continue
        call = batch.call
        if call.request.stream and call.first_chunk_ns is None and output.generated_tokens:
            call.first_chunk_ns = time_ns()
        if output.is_finished():
            batch.end(output)
            if not batch.unfinished:
                _settle(router, output.request_id, None)


def _cancel_request(wrapped: Original, manager: Any, args: Args, kwargs: Kwargs) -> object:
    if hasattr(manager, "output_router"):
        closed = Interruption(Cause.CANCELLED, Source.CONSUMER_CLOSED.value)
        _settle(manager.output_router, args[0] if args else kwargs.get("request_id"), closed)
    return wrapped(*args, **kwargs)


def _settle(router: object, request_id: object, interruption: Interruption | None) -> None:
    try:
        requests = _open.get(router, {})
        batch = requests.get(str(request_id))
        if batch is not None:
            for each in batch.rows:
                requests.pop(each, None)
            batch.call.settle(interruption)
    except Exception:
        faults.report("transformers")


def _abandon(requests: dict[str, _Batch]) -> None:
    for batch in requests.values():
        batch.call.settle(Interruption(Cause.CANCELLED, Source.ABANDONED.value))


_API = partial(Patch, "transformers.generation.continuous_batching.continuous_api", optional=True)
PATCHES = (
    _API("ContinuousMixin.generate_batch", _generate_batch),
    _API("ContinuousBatchingManager.add_request", _add_request),
    _API("ContinuousBatchingManager.cancel_request", _cancel_request),
    _API("RequestState.__init__", _build_state),
    _API("OutputRouter.deliver", _deliver),
    _API("OutputRouter.deliver_batch", _deliver),
)
