"""What it means when a stopping criterion fires. Classes are told by name, so that none is imported."""

from collections.abc import Iterable
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from whystop.integrations.integration import Args, Kwargs, Original, Patch
from whystop.model.vocabulary import OUTCOME_OF, PRECEDENCE, Cause, Outcome, Source

_CAUSES = {
    "MaxLengthCriteria": Cause.MAX_TOKENS,
    "MaxTimeCriteria": Cause.TIME_LIMIT,
    "StopStringCriteria": Cause.STOP_SEQUENCE,
    "EosTokenCriteria": Cause.END_OF_TURN,
}

_tokenizers: "WeakKeyDictionary[object, object]" = WeakKeyDictionary()


class Meaning(NamedTuple):
    cause: Cause
    source: str | None = None
    name: str | None = None
    """The name of a criterion that is not the library's own."""


def built_in_cause(criterion: object) -> Cause | None:
    for kind in type(criterion).__mro__:
        if kind.__name__ in _CAUSES and kind.__module__.startswith("transformers."):
            return _CAUSES[kind.__name__]
    return None


def with_cause(criteria: Iterable[Any], cause: Cause) -> list[Any]:
    return [criterion for criterion in criteria if built_in_cause(criterion) is cause]


def of_lm_eval(criteria: Iterable[Any]) -> list[Any]:
    """Pick out lm-eval's stopping criteria."""
    # Each answers for the whole batch, so a row runs on past its stop, and the harness trims it later.
    return [
        each
        for each in criteria
        if type(each).__name__ == "MultiTokenEOSCriteria" and hasattr(each, "sequence")
    ]


def show_in_tokens(criteria: Iterable[object]) -> bool:
    """Whether a row's tokens alone tell which of these ended it."""
    return {built_in_cause(criterion) for criterion in criteria} <= {Cause.END_OF_TURN, Cause.MAX_TOKENS}


def meaning_of(criterion: object) -> Meaning:
    name = _name_of(criterion)
    declared = getattr(criterion, "whystop_cause", None)
    if isinstance(declared, Cause):
        source = getattr(criterion, "whystop_source", None)
        return Meaning(declared, str.__str__(source) if isinstance(source, str) else None, name)
    if name == "stop_if_cancelled" and from_serve(criterion):
        return Meaning(Cause.CANCELLED, Source.CALLER_DISCONNECT.value)
    cause = built_in_cause(criterion)
    if cause is None:
        return Meaning(Cause.CUSTOM_CRITERIA, name=name)
    return Meaning(cause, name=None if name in _CAUSES else name)


def deciding(meanings: Iterable[Meaning]) -> Meaning:
    """Choose among criteria that fired at one step. A row that was finished anyway lost nothing."""
    return min(
        meanings, key=lambda each: (OUTCOME_OF[each.cause] is not Outcome.COMPLETE, PRECEDENCE[each.cause])
    )


def from_serve(thing: object) -> bool:
    """Whether `transformers serve` defined it. That server cancels a generation when its client leaves."""
    return str(getattr(thing, "__module__", "")).startswith("transformers.cli.serving")


def _name_of(criterion: object) -> str:
    function = getattr(criterion, "func", criterion)  # inside a partial
    name = getattr(function, "__name__", None)
    return name if isinstance(name, str) else type(criterion).__name__


def tokenizer_of(criterion: object) -> object:
    """The one that a `StopStringCriteria` was built with."""
    return _tokenizers.get(criterion) if type(criterion).__hash__ is not None else None


def _keep_tokenizer(wrapped: Original, criterion: object, args: Args, kwargs: Kwargs) -> None:
    """The criterion drops its tokenizer, without which nothing tells which of its stops matched."""
    wrapped(*args, **kwargs)
    try:
        _tokenizers[criterion] = args[0] if args else kwargs.get("tokenizer")
    except TypeError:  # a subclass that cannot be a key
        pass


PATCHES = (
    Patch(
        "transformers.generation.stopping_criteria",
        "StopStringCriteria.__init__",
        _keep_tokenizer,
        "which stop matched",
    ),
)
