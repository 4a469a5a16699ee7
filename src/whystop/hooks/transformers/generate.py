"""`generate()`, which pipelines call too. The limits in force are known only once it has prepared them."""

from contextvars import ContextVar
from typing import Any

from whystop import faults, observe
from whystop.hooks.errors import interruption_of
from whystop.hooks.patcher import Patch
from whystop.records import Generation, Reply, Request
from whystop.vocabulary import Api, Cause

_running: ContextVar["_Run | None"] = ContextVar("whystop.generate", default=None)


class _Run:
    def __init__(self) -> None:
        self.config: Any = None
        self.prompt_length = 0
        self.tokenizer: Any = None
        self.rows: list[list[int]] = []

    def describe(self, request: Request) -> Request:
        stops = self.config.stop_strings or ()
        return request._replace(
            limit=self.config.max_length - self.prompt_length,
            stops=(stops,) if isinstance(stops, str) else tuple(stops),
        )

    def finish(self) -> Reply:
        generations = tuple(self._row(row) for row in self.rows)
        return Reply(generations or (Generation(),))

    def _row(self, tokens: list[int]) -> Generation:
        ends = self.config._eos_token_tensor
        end_tokens = [] if ends is None else ends.flatten().tolist()
        stops = self.config.stop_strings or ()
        for length, token in enumerate(tokens, 1):
            if token in end_tokens:
                return Generation("stop", Cause.END_OF_TURN, exact=True, tokens=length)
            text = self.tokenizer.decode(tokens[:length]) if stops else ""
            for stop in (stops,) if isinstance(stops, str) else stops:
                if stop in text:
                    return Generation(
                        "stop", Cause.STOP_SEQUENCE, exact=True, matched_stop=stop, tokens=length
                    )
        return Generation("length", Cause.MAX_TOKENS, exact=True, tokens=len(tokens))


def _generate(wrapped: Any, model: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if _running.get() is not None or not observe.wanted():
        return wrapped(*args, **kwargs)
    run = _Run()
    run.tokenizer = kwargs.get("tokenizer")
    request = Request(Api.TRANSFORMERS, "transformers", getattr(model, "name_or_path", None) or "unknown")
    observation = observe.begin(request, run)
    if observation is None:
        return wrapped(*args, **kwargs)
    token = _running.set(run)
    try:
        with observation:
            result = wrapped(*args, **kwargs)
    except BaseException as error:
        observation.settle(interruption_of(error))
        raise
    finally:
        _running.reset(token)
    try:
        observation.call.request = run.describe(request)
        run.rows = getattr(result, "sequences", result)[:, run.prompt_length :].tolist()
    except Exception:
        faults.report("transformers")
    observation.settle()
    return result


def _note_lengths(wrapped: Any, model: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    run = _running.get()
    if run is not None and run.config is None and len(args) > 1:
        run.config, run.prompt_length = args[:2]
    return wrapped(*args, **kwargs)


PATCHES = (
    Patch("transformers.generation.utils", "GenerationMixin.generate", _generate),
    Patch("transformers.generation.utils", "GenerationMixin._validate_generated_length", _note_lengths),
)
