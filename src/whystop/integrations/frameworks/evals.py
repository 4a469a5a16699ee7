"""Evaluation harnesses. Inspect can be asked for its sample, and lm-evaluation-harness is followed.

lm-eval's models get a request's prompt and settings and nothing else, and they sort and batch the requests of
all tasks together. Each request has its own copy of the settings, so that object tells whose row it is.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from whystop.context import origins
from whystop.integrations.integration import Args, Integration, Kwargs, Original, Patch, PrivateState
from whystop.model.features import EVAL_PREFIX, EvalSample
from whystop.process import faults

_LOST = "the task's name as origin"

_samples: dict[str, dict[int, tuple[object, EvalSample]]] = {}
"""The samples by task, then by the id of a request's settings, which each entry keeps from being reused."""
_in_batch: dict[int, EvalSample] = {}
"""The rows of the batch that is being generated, by the id of their prompts."""


def _build_requests(wrapped: Original, task: Any, args: Args, kwargs: Kwargs) -> object:
    """Whether they were built or read from the cache, the task has its requests after this."""
    result = wrapped(*args, **kwargs)
    try:
        _samples[task.config.task] = {
            id(each.args[1]): (each.args[1], EvalSample(f"{EVAL_PREFIX}{each.task_name}", str(each.doc_id)))
            for each in task.instances
            if each.request_type == "generate_until"
        }
    except Exception:
        faults.report("origin")
    return result


def _sample_of(row: object) -> EvalSample | None:
    settings = id(row[1]) if isinstance(row, tuple) and len(row) > 1 else 0
    return next((of_task[settings][1] for of_task in _samples.values() if settings in of_task), None)


def _known(rows: Sequence[EvalSample | None]) -> tuple[str | None, tuple[EvalSample, ...]]:
    """The origin and the samples of a batch whose rows are all known."""
    samples = tuple(filter(None, rows))
    return (samples[0].origin, samples) if samples and len(samples) == len(rows) else (None, ())


def _batches(wrapped: Original, _: object, args: Args, kwargs: Kwargs) -> Iterator[object]:
    """The model generates for each batch before it asks for the next."""
    for batch in wrapped(*args, **kwargs):
        origin, samples = None, tuple[EvalSample, ...]()
        try:
            origin, samples = _known(list(map(_sample_of, batch)))
            _in_batch.clear()
            _in_batch.update((id(row[0]), sample) for row, sample in zip(batch, samples, strict=False))
        except Exception:
            faults.report("origin")
        with origins.inside(origin, samples):
            yield batch


async def _call_api(wrapped: Original, _: object, args: Args, kwargs: Kwargs) -> object:
    """Name one of the requests into which `num_concurrent` splits a batch, by the prompts in its keys."""
    keys = [key for key in kwargs.get("cache_keys") or () if isinstance(key, tuple) and key]
    with origins.inside(*_known([_in_batch.get(id(key[0])) for key in keys])):
        return await wrapped(*args, **kwargs)


INTEGRATIONS = (
    Integration(
        "lm-eval",
        "lm_eval",
        (
            Patch("lm_eval.api.task", "Task.build_all_requests", _build_requests, _LOST),
            Patch("lm_eval.models.utils", "Collator.get_batched", _batches, _LOST),
            Patch("lm_eval.models.api_models", "TemplateAPI.amodel_call", _call_api, optional=True),
        ),
    ),
    Integration(
        "inspect-ai",
        "inspect_ai",
        (),
        private_state=(PrivateState(lambda package: package.log._samples, ("sample_active",), _LOST),),
    ),
)
