"""What to do about each finding, in one sentence."""

from collections.abc import Container

from whystop.model.vocabulary import Finding

REMEDIES = {
    Finding.STOP_INVALID: "Send only the stops that this model and API take.",
    Finding.STOP_TOO_GENERIC: "Unless you want to end at the first one, use a stop that no answer holds.",
    Finding.STOP_SHADOWED: "Remove the stop that can never fire, or lengthen the one that hides it.",
    Finding.STOP_ESCAPED: "Send the real character, and look for a second round of escaping.",
    Finding.STOP_INVISIBLE: "Retype the stop without its hidden characters.",
    Finding.STOP_BREAKS_JSON: "Drop that stop when asking for tools or JSON.",
    Finding.STOP_OVERLAPS_CONTROL: "Use the whole control token, or its id.",
    Finding.LIMIT_TOO_SMALL: "Raise the limit, or drop the stop.",
    Finding.LIMIT_IMPLICIT: "Set max_new_tokens.",
    Finding.EOS_MISSING: "Set eos_token_id, so that the model can end by itself.",
    Finding.STOP_IN_PROMPT: "Unless it separates your examples, choose a stop that is not in the prompt.",
    Finding.PROMPT_INVISIBLE: "Remove the hidden characters from the prompt.",
    Finding.MISLABELLED: "Compare this server's counts with the limit, and do not trust its finish reason.",
    Finding.EMPTY_OUTPUT: "Check the prompt's last turn and the chat template.",
    Finding.REASONING_EXHAUSTED: "Raise the limit or lower the reasoning effort.",
    Finding.BROKEN_JSON: "Ask for a strict schema, and validate the JSON before use.",
    Finding.STOP_PREMATURE: "Use a stop that cannot occur before the answer is over.",
    Finding.STOP_MISSED: "Check that the server and any gateway apply stops and know the model's end tokens.",
    Finding.STOP_NEAR_MISS: "Add the spelling that the model really writes to the stops.",
    Finding.CONTROL_TOKEN_LEAK: "Check that the chat template and the end tokens are the model's own.",
    Finding.REPETITION_LOOP: "Add a repetition penalty or change the prompt, as more tokens will not help.",
    Finding.LIMIT_IGNORED: "Send the limit under the name that this server reads.",
    Finding.LOW_HEADROOM: "Raise the limit before replies are cut.",
}

_ASK_FOR_TOKENS = (Finding.LIMIT_TOO_SMALL, Finding.REASONING_EXHAUSTED, Finding.LOW_HEADROOM)


def remedy(finding: Finding, beside: Container[str] = ()) -> str:
    """The remedy for one of an ending's findings. Beside a loop, none asks for a higher limit."""
    if finding in _ASK_FOR_TOKENS and Finding.REPETITION_LOOP in beside:
        return REMEDIES[Finding.REPETITION_LOOP]
    return REMEDIES[finding]
