"""The hooks on `generate()`, and on the steps inside it that show the settings in force."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from typing import Any

from whystop.integrations.patcher import Patch
from whystop.integrations.transformers import streamers
from whystop.integrations.transformers.describe import writes_text
from whystop.integrations.transformers.run import Run
from whystop.integrations.transformers.watch import Decoding
from whystop.runtime import faults, observe

_Args = tuple[Any, ...]
_Kwargs = dict[str, Any]

_IGNORED = object()
_running: ContextVar[object] = ContextVar("whystop.generate", default=None)
"""The innermost `Run`, or `_IGNORED` inside a call that is no generation."""


def _generate(wrapped: Any, model: Any, args: _Args, kwargs: _Kwargs) -> Any:
    call = partial(wrapped, *args, **kwargs)
    outer = _running.get()
    if isinstance(outer, Run) and outer.hands_over(kwargs):
        return call()
    if outer is not None and not (isinstance(outer, Run) and outer.may_nest()):
        return _inside(_IGNORED, call)  # a draft, or token healing
    implementation = kwargs.get("cache_implementation")
    if isinstance(implementation, str) and implementation == "paged":  # it becomes `generate_batch`
        return call()
    return _observed(model, args, kwargs, call)


def _observed(model: Any, args: _Args, kwargs: _Kwargs, call: Callable[[], Any]) -> Any:
    run = _start(model, args, kwargs)
    if run is None:
        return _inside(_IGNORED, call)
    with streamers.origin_of(run.streamer) as site:
        observation = observe.begin(run.request, run)
        if observation is None:
            return _inside(_IGNORED, call)
        run.call = observation.call
        run.call.site = run.call.site or site
        try:
            with observation:
                result = _inside(run, call)
        except BaseException as error:
            observation.settle(run.interruption(error))
            raise
        run.read(result)
        observation.settle()
        return result


def _start(model: Any, args: _Args, kwargs: _Kwargs) -> Run | None:
    try:
        if observe.wanted() and writes_text(model):
            return Run(model, args, kwargs)
    except Exception:
        faults.report("transformers")
    return None


def _inside(run: object, call: Callable[[], Any]) -> Any:
    token = _running.set(run)
    try:
        return call()
    finally:
        _running.reset(token)


def _run_of(model: Any) -> Run | None:
    """A run that has yet to decode on this model. A logits processor may use another one meanwhile."""
    run = _running.get()
    return run if isinstance(run, Run) and run.model is model and run.decoding is None else None


def _prepare_length(wrapped: Any, model: Any, args: _Args, kwargs: _Kwargs) -> Any:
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


def _get_criteria(wrapped: Any, model: Any, args: _Args, kwargs: _Kwargs) -> Any:
    """For decoding loops of the application's or the model's own, which `_decode` does not see."""
    criteria = wrapped(*args, **kwargs)
    run = _run_of(model)
    if run is not None:
        try:
            return run.watch(criteria)
        except Exception:
            faults.report("transformers")
    return criteria


def _decode(decoding: Decoding, wrapped: Any, model: Any, args: _Args, kwargs: _Kwargs) -> Any:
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
    _MIXIN("GenerationMixin._prepare_generated_length", _prepare_length),
    _MIXIN("GenerationMixin._get_stopping_criteria", _get_criteria),
    _MIXIN("GenerationMixin._sample", partial(_decode, Decoding.ROWS)),
    _MIXIN("GenerationMixin._beam_search", partial(_decode, Decoding.CANDIDATES)),
    _MIXIN("GenerationMixin._assisted_decoding", partial(_decode, Decoding.ASSISTED)),
)
