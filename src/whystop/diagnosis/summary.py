"""One sentence on what happened and what to do. It quotes no prompt, output or error message."""

from whystop.diagnosis import advice, evidence
from whystop.diagnosis.cause import was_cut_off
from whystop.diagnosis.naming import StopNames, capitalised
from whystop.diagnosis.symptoms import name_loop, symptom
from whystop.model.verdict import ChoiceVerdict
from whystop.model.vocabulary import Cause, Finding, Outcome

_UNREAD = (
    "whystop could not read the whole reply, for its size or a fault of its own; its ending is not known."
)
# Where a complete reply has several, the one that most likely explains the others.
_GRAVEST_FIRST = (
    Finding.REPETITION_LOOP,
    Finding.REASONING_EXHAUSTED,
    Finding.STOP_PREMATURE,
    Finding.STOP_MISSED,
    Finding.STOP_NEAR_MISS,
    Finding.CONTROL_TOKEN_LEAK,
    Finding.TOOL_CALL_MISSING,
    Finding.EMPTY_OUTPUT,
    Finding.MISLABELLED,
    Finding.BROKEN_JSON,
    Finding.LIMIT_IGNORED,
    Finding.REPEATED_TOOL_CALL,
    *(finding for finding in Finding if finding.suspect),
    *(finding for finding in Finding if finding.kind == "output"),
)
_CANNOT_END = (Finding.EOS_MISSING, Finding.STOP_ESCAPED, Finding.STOP_INVISIBLE)


def summarise(choice: ChoiceVerdict, names: StopNames) -> str | None:
    """Say what happened to a choice and what to do, or give None where there is nothing to tell."""
    outcome, findings, cause = choice.outcome, choice.findings, choice.cause
    if not choice.is_notable:
        return None
    gravest = next((finding for finding in _GRAVEST_FIRST if finding in findings), None)
    if outcome in (Outcome.COMPLETE, Outcome.PENDING):
        return _sentence(*_on_finding(gravest or choice.problems[0].finding, choice, names))
    if choice.generation.unread and cause is Cause.UNKNOWN:
        return _UNREAD
    happened, fix = advice.on_ending(choice)
    loop = choice.generation.output.loop
    if cause is Cause.REPETITION and loop is not None:
        return _sentence(f"Ended to break {name_loop(loop)}", fix)
    if gravest is Finding.REASONING_EXHAUSTED:
        return _sentence(*_on_finding(gravest, choice, names))
    happened += _details(choice)
    if gravest is not None and gravest in advice.RAN_ON and outcome not in (Outcome.FAILED, Outcome.FILTERED):
        seen, fix = _on_finding(gravest, choice, names)
        return _sentence(f"{happened}: {seen}", fix)
    causes = _CANNOT_END if outcome is Outcome.TRUNCATED else (Finding.STOP_INVALID,) * (cause is Cause.ERROR)
    if hindrance := next((finding for finding in causes if finding in findings), None):
        seen, fix = _on_finding(hindrance, choice, names)
        return _sentence(f"{happened}, and {seen}", fix)
    if outcome is Outcome.TRUNCATED and Finding.BROKEN_JSON in findings:
        happened += ", which left its JSON broken"
    return _sentence(happened, fix)


def _on_finding(finding: Finding, choice: ChoiceVerdict, names: StopNames) -> tuple[str, str]:
    seen, fix = advice.on_finding(finding, choice)
    problem = next((problem for problem in choice.problems if problem.finding is finding), None)
    return seen or (names.describe(problem) if problem else symptom(finding, choice, names)), fix


def _details(choice: ChoiceVerdict) -> str:
    decision, error, timing = choice.decision, choice.error, choice.timing
    details = ", though the server called it complete" * decision.mislabelled
    status, code = (error.status, error.code) if error is not None else (None, None)
    if choice.cause is not Cause.CANCELLED and (decision.error_type or status):
        # A class's name says less than a status and a code do.
        code = None if code == str(status) else code
        said = (f"HTTP {status}", code) if status else (code or decision.error_type,)
        details += f" ({', '.join(filter(None, said))})"
    elif choice.cause is Cause.ERROR and choice.generation.finish_reason not in (None, "error"):
        details += f" ({choice.generation.finish_reason})"
    if timing is None or timing.age < evidence.NOTABLE_SECONDS:
        return details
    after = f"{details} after {timing.age:.0f} s"
    if not was_cut_off(choice.cause, decision.source):
        return after if evidence.outlasted_a_proxy(choice) else details
    if evidence.only_kept_alive(choice):
        return f"{after}, of which the last {timing.no_output:.0f} s brought keep-alives but no output"
    if timing.silent < evidence.NOTABLE_SECONDS:
        return f"{after}, while data was still coming"
    return f"{after}, of which the last {timing.silent:.0f} s were silent"


def _sentence(happened: str, fix: str) -> str:
    return f"{capitalised(happened)}; {fix}."
