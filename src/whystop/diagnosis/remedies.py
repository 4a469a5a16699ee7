"""What to do about each finding, in one sentence."""

from whystop.vocabulary import Finding

REMEDIES = {
    Finding.STOP_INVALID: "Remove empty stops, and send no more than this model and API take.",
    Finding.STOP_TOO_GENERIC: "Use a stop that cannot occur in an ordinary answer.",
    Finding.STOP_SHADOWED: "Remove the stop that can never fire, or lengthen the one that hides it.",
    Finding.STOP_ESCAPED: "Send a real newline, not a backslash and an n.",
    Finding.STOP_INVISIBLE: "Retype the stop without its hidden characters.",
    Finding.STOP_BREAKS_JSON: "Drop the stop when asking for tools or JSON.",
    Finding.STOP_OVERLAPS_CONTROL: "Use the whole control token, or its id.",
    Finding.LIMIT_TOO_SMALL: "Raise the limit, so that there is room to reach the stop.",
    Finding.LIMIT_IMPLICIT: "Set max_new_tokens.",
    Finding.EOS_MISSING: "Set eos_token_id, so that the model can end by itself.",
    Finding.STOP_IN_PROMPT: "Choose a stop that the model has no reason to copy from the prompt.",
    Finding.PROMPT_INVISIBLE: "Remove the hidden characters from the prompt.",
    Finding.MISLABELLED: "Do not trust this server's finish reason; compare its counts with the limit.",
    Finding.EMPTY_OUTPUT: "Check the prompt and the chat template.",
    Finding.REASONING_EXHAUSTED: "Raise the limit or lower the reasoning effort.",
    Finding.BROKEN_JSON: "Validate the JSON before use, and ask for a strict schema.",
    Finding.STOP_PREMATURE: "Use a stop that cannot occur before the answer is over.",
    Finding.STOP_MISSED: "Check that this server applies stop sequences.",
    Finding.STOP_NEAR_MISS: "Add the spelling that the model really writes to the stops.",
    Finding.CONTROL_TOKEN_LEAK: "Check the chat template and the end tokens.",
    Finding.REPETITION_LOOP: "Change the sampling or add a repetition penalty; a higher limit will not help.",
    Finding.LIMIT_IGNORED: "Send the limit under the name that this server reads.",
    Finding.LOW_HEADROOM: "Raise the limit before replies are cut.",
}
