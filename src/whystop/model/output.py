from typing import Literal, NamedTuple

Channel = Literal["text", "reasoning", "arguments"]
Unclosed = Literal["reasoning", "json", "fence", "number", "lead_in", "field"]
BreaksOff = Literal["fence", "bracket", "row", "item", "sentence", "quote"]
Difference = Literal["case", "width", "spacing"]


class Loop(NamedTuple):
    """A repetition that runs to the very end of the output."""

    kind: Literal["token", "character", "word", "phrase", "block", "whitespace", "counter", "call"]
    repeats: int
    """The number of repeats in the scanned tail. For whitespace, it is the length."""
    span: int
    """The loop's length: in characters, in tokens where it was found on ids, or in calls."""
    runaway: bool
    """Too long for a refrain, a rule or a row of zeros: a guard may step in."""
    certain: bool
    """A fault even if the model then ended by itself."""
    channel: Channel = "text"


class Output(NamedTuple):
    """What the scanners saw in one choice. The default says that nothing was read."""

    scanned: bool = False
    chars: int = 0
    reasoning_chars: int = 0
    ending_stop: str | None = None
    """The requested stop that the text ends in."""
    finished: bool = False
    """It ends in a closed sentence, or is valid and non-empty JSON."""
    blank: bool = False
    """The text holds nothing but whitespace, `ending_stop`, and reasoning between tags."""
    unclosed: Unclosed | None = None
    """What the output ends inside. But for reasoning, it is looked for only where stops were sent."""
    loop: Loop | None = None
    missed_stop: str | None = None
    """A requested stop that is in the text, with more text after it."""
    near_miss: tuple[str, Difference] | None = None
    """A requested stop that the text holds in another spelling, with more text after it."""
    control_token: str | None = None
    """The leaked token. It is from a fixed list, and so never the user's own words."""
    broken_text: bool = False
    """JSON was asked for, and the text does not parse."""
    call_in_text: bool = False
    """Tools were sent, and the text holds a call in a model's own markup."""
    breaks_off: BreaksOff | None = None
    """What the text breaks off inside: a sentence, a list item, a fence, a bracket, a quote or a row."""
    text: str = ""
    """The last few thousand characters. The text, the reasoning and the arguments are never exported."""
    reasoning: str = ""
    arguments: str = ""
    broken_arguments: bool = False
    doubled_arguments: bool = False
    """They are one whole object, and then another."""
    open_json: bool = False
    """The arguments, or the JSON that was asked for, end inside a string, an object or an array."""
    call_in_reasoning: bool = False
    """Tools were sent, and all that came is reasoning that holds a call."""
    end_probability: float | None = None
    """The probability of the end token where the text ended, if log probabilities came."""
    end_chosen: bool = False
    """True if log probabilities show that the last token is an end token."""
    end_passed: bool = False
    """True if log probabilities show that an end token was chosen, and text followed."""
