"""The hooks on `generate()`, and on the steps inside it that show the settings in force."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import partial

from whystop.integrations.integration import Args, Kwargs, Original, Patch
from whystop.integrations.transformers import streamers
from whystop.integrations.transformers.describe import writes_text
from whystop.integrations.transformers.foreign import Model
from whystop.integrations.transformers.run import GenerateCall
from whystop.integrations.transformers.watch import Decoding
from whystop.process import faults
from whystop.runtime import calls
from whystop.runtime.nesting import Layer

_IGNORED = object()
_running: ContextVar[object] = ContextVar("whystop.generate", default=None)
"""The innermost `GenerateCall`, or `_IGNORED` inside a call that is no generation."""


def _generate(wrapped: Original, model: Model, args: Args, kwargs: Kwargs) -> object:
    call = partial(wrapped, *args, **kwargs)
    outer = _running.get()
    if isinstance(outer, GenerateCall) and outer.hands_over(kwargs):
        return call()
    if outer is _IGNORED:
        return call()
    implementation = kwargs.get("cache_implementation")
    if isinstance(implementation, str) and implementation == "paged":  # it becomes `generate_batch`
        return call()
    return _observed(model, args, kwargs, call)


def _observed(model: Model, args: Args, kwargs: Kwargs, generate: Callable[[], object]) -> object:
    run = _start(model, args, kwargs)
    if run is None:
        return _inside(_IGNORED, generate)
    with streamers.made_under(run.streamer):
        call = calls.begin(run.request, run, Layer.ENGINE)
        if call is None:
            return _inside(_IGNORED, generate)
        run.call = call
        try:
            with call:
                result = _inside(run, generate)
        except BaseException as error:
            call.settle(run.interruption(error))
            raise
        run.read(result)
        call.settle()
        return result


def _start(model: Model, args: Args, kwargs: Kwargs) -> GenerateCall | None:
    try:
        if calls.wanted(Layer.ENGINE) and writes_text(model):
            return GenerateCall(model, args, kwargs)
    except Exception:
        faults.report("transformers")
    return None


def _inside(run: object, call: Callable[[], object]) -> object:
    token = _running.set(run)
    try:
        return call()
    finally:
        _running.reset(token)


def _run_of(model: Model) -> GenerateCall | None:
    """A run that has yet to decode on this model. A logits processor may use another one meanwhile."""
    run = _running.get()
    return run if isinstance(run, GenerateCall) and run.model is model and run.decoding is None else None


def _prepare_length(wrapped: Original, model: Model, args: Args, kwargs: Kwargs) -> object:
    run = _run_of(model)
    asked = getattr(kwargs.get("generation_config"), "max_length", None)
    config = wrapped(*args, **kwargs)
    if run is not None and "input_ids_length" in kwargs:
        try:
            defaulted = bool(kwargs.get("has_default_max_length")) and config.max_length != asked
            run.configure(config, kwargs["input_ids_length"], defaulted)
        except Exception:
            faults.report("transformers")
    return config


def _get_criteria(wrapped: Original, model: Model, args: Args, kwargs: Kwargs) -> object:
    """Watch the criteria of an application's or a model's own decoding loop, which `_decode` does not see."""
    criteria = wrapped(*args, **kwargs)
    run = _run_of(model)
    if run is not None:
        try:
            return run.watch(criteria)
        except Exception:
            faults.report("transformers")
    return criteria


def _decode(decoding: Decoding, wrapped: Original, model: Model, args: Args, kwargs: Kwargs) -> object:
    if _running.get() is None:  # a model whose own `generate` goes straight to the loop
        known = {name: kwargs.get(name) for name in ("streamer", "tokenizer")}
        return _observed(model, (), known, partial(_decode, decoding, wrapped, model, args, kwargs))
    run = _run_of(model)
    if run is None:
        return wrapped(*args, **kwargs)
    try:
        kwargs = {**kwargs, **run.decode(decoding, args[0] if args else kwargs["input_ids"], kwargs)}
    except Exception:
        faults.report("transformers")
    result = wrapped(*args, **kwargs)
    run.read(result)
    return result


_MIXIN = partial(Patch, "transformers.generation.utils")
PATCHES = (
    _MIXIN("GenerationMixin.generate", _generate),
    _MIXIN("GenerationMixin._prepare_generated_length", _prepare_length, "whether a limit was implicit"),
    _MIXIN("GenerationMixin._get_stopping_criteria", _get_criteria, "causes in custom decoding loops"),
    _MIXIN("GenerationMixin._sample", partial(_decode, Decoding.ROWS), "the time to the first token"),
    _MIXIN(
        "GenerationMixin._beam_search", partial(_decode, Decoding.CANDIDATES), "the time to the first token"
    ),
    _MIXIN(
        "GenerationMixin._assisted_decoding",
        partial(_decode, Decoding.ASSISTED),
        "exact causes with an assistant",
    ),
)
