"""What the settings, the counts, the timing and the server's error show. The table of advice asks these."""

import re

from whystop.diagnosis.output_findings import is_round
from whystop.model.verdict import ChoiceVerdict

NOTABLE_SECONDS = 1
_SHORTEST_IDLE_TIMEOUT = 4.5
"""The shortest silence that suggests an idle timeout, in seconds. Proxies' start at 5, and most are 30 or
60."""
_MOST_OF_THE_LIMIT = 0.7
_MOST_OF_THE_WINDOW = 0.9


def words_of_the_server(choice: ChoiceVerdict) -> str:
    said = [choice.generation.finish_reason, choice.decision.error_type]
    if (error := choice.error) is not None:
        said += [str(error.status or ""), error.code, error.topic]
    return " ".join(filter(None, said)).lower()


def is_too_many_bytes(choice: ChoiceVerdict) -> bool:
    """True if the request was refused for its bytes. Groq and GitHub say 413 of too many tokens as well."""
    said = words_of_the_server(choice)
    return "tokens" not in said and re.search(r"\b413\b|request_too_large|\bbytes\b", said) is not None


def outlasted_a_proxy(choice: ChoiceVerdict) -> bool:
    said = words_of_the_server(choice)
    return not choice.request.stream and re.search(r"\b(504|524)\b|gateway_?timeout", said) is not None


def limit_fills_window(choice: ChoiceVerdict) -> bool:
    window = _window_shared_with_limit(choice) or 0
    return prompt_alone_fits(choice) and (choice.request.limit or 0) >= _MOST_OF_THE_WINDOW * window


def prompt_alone_fits(choice: ChoiceVerdict) -> bool:
    window, limit = _window_shared_with_limit(choice), choice.request.limit or 0
    if window is None or choice.error is None:
        return False
    # The message may give the prompt's size, the sum with the limit, or both.
    sizes = [size for size in choice.error.numbers if size not in (window, limit)]
    return all(size < window for size in sizes if size - limit not in sizes)


def _window_shared_with_limit(choice: ChoiceVerdict) -> int | None:
    """Give the context window if the server counts the limit against it, as its message then shows."""
    error, limit = choice.error, choice.request.limit
    if error is None or not limit or error.numbers.count(limit) <= (limit == error.window):
        return None
    return error.window


def ends_at_a_cap(choice: ChoiceVerdict) -> bool:
    """Whether the reply alone has a round count of tokens."""
    return is_round(choice.generation.counted or 1)


def fills_a_window(choice: ChoiceVerdict) -> bool:
    """Whether the prompt and the reply add up to a size that contexts have, give or take one token."""
    prompt, reply = choice.input_tokens, choice.generation.counted
    return bool(prompt and reply and (prompt + reply + 1) % 256 <= 2) and not ends_at_a_cap(choice)


def reasoning_share(choice: ChoiceVerdict) -> float:
    """Give reasoning's share of the limit where the server counts it, or else its share of the characters."""
    generation, output = choice.generation, choice.generation.output
    if generation.reasoning_tokens and choice.request.limit:
        return min(generation.reasoning_tokens / choice.request.limit, 1)
    return output.reasoning_chars / ((output.reasoning_chars + output.chars + len(output.arguments)) or 1)


def mostly_reasoned(choice: ChoiceVerdict) -> bool:
    return reasoning_share(choice) >= _MOST_OF_THE_LIMIT


def is_greedy(choice: ChoiceVerdict) -> bool:
    sampling = dict(choice.request.sampling)
    if choice.request.api == "transformers" and not sampling:
        return True
    return sampling.get("temperature") == 0 or sampling.get("top_k") == 1


def json_ends_at_a_cap(choice: ChoiceVerdict) -> bool:
    """Whether open JSON ends at a round count, or within a few tokens of the limit."""
    left = choice.tokens_remaining
    is_near_limit = bool(choice.generation.counted) and left is not None and left < 8
    return (ends_at_a_cap(choice) or is_near_limit) and choice.generation.output.open_json


def is_reasoning_unseen(choice: ChoiceVerdict) -> bool:
    """Whether the model has begun to reason, and has shown nothing yet."""
    generation, output = choice.generation, choice.generation.output
    return generation.reasoned and not (output.chars or output.reasoning_chars or generation.tool_call)


def was_long_silent(choice: ChoiceVerdict) -> bool:
    return choice.timing is not None and choice.timing.silent >= _SHORTEST_IDLE_TIMEOUT


def has_stalled(choice: ChoiceVerdict) -> bool:
    """Whether a stream brought no output for most of its time, or for longer than any pause."""
    timing = choice.timing
    if timing is None or timing.no_output < NOTABLE_SECONDS or not choice.request.stream:
        return False
    return timing.no_output >= min(timing.age / 2, _SHORTEST_IDLE_TIMEOUT)


def only_kept_alive(choice: ChoiceVerdict) -> bool:
    timing = choice.timing
    return timing is not None and has_stalled(choice) and timing.silent < timing.no_output / 2
