"""What providers accept as stops, and what makes one stop a mistake whoever serves it."""

import unicodedata

from whystop.model import Request
from whystop.scan.control import CONTROL_TOKENS
from whystop.scan.patterns import Lazy

MOST_STOPS = {
    "openai": 4,
    "azure.ai.openai": 4,
    "groq": 4,
    "x_ai": 4,
    "gcp.gemini": 5,
    "deepseek": 16,
}
PROVIDERS = (*MOST_STOPS, "anthropic", "other")
"""The providers that have rules of their own, and a name for all the rest."""

_OPENAI_MODEL = Lazy(r"gpt-\d|chatgpt-|o\d(?:-|\Z)|ft:gpt-|davinci-|babbage-")
OPENAI = ("openai", "azure.ai.openai")
# Only those that their makers list, or that are known to refuse. For the rest, the server's error tells.
_OF_OPENAI = Lazy(
    r"(?:o3|o3-pro|o4-mini|gpt-5(?:\.[12])?(?:-mini|-nano|-pro)?|gpt-6\.3-astra|gpt-6-luna)(?:-\d{4}-\d\d-\d\d)?"
)
_OF_XAI = Lazy(r"grok-(?:3-mini|4|code)(?!.*non-reasoning).*")
_TAKES_NO_STOPS = {**dict.fromkeys(OPENAI, _OF_OPENAI), "x_ai": _OF_XAI}
_STOP_PARAMETER = Lazy(r"stop(?:_sequences|Sequences)?\b")

_INVISIBLE = Lazy(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\xad\u061c\u180e\u200b-\u200f\u2028-\u202e\u2060-\u2064"
    "\u2066-\u206f\ufeff\U000e0000-\U000e007f]"
)
# Joiners belong in emoji and in Arabic and Indic scripts, and tags in the flags of regions.
VISIBLE_USE = Lazy(
    "(?<=[\u0600-\u0dff\u2190-\u2bff\ufe0f\U0001f000-\U0001faff])[\u200c\u200d]"
    "|(?<=\U0001f3f4)[\U000e0061-\U000e007a]{2,7}\U000e007f"
)
_ESCAPED = Lazy(r"\\n(?!ew[a-z]|oindent|abla|eq?\b|ode\b|ormalsize)|\A(?:\\[rt])+\Z")
_JSON_SYNTAX = Lazy(r'(?:[\s{}\[\]",:\d]|true|false|null)+')
_PART_OF_CONTROL = Lazy(r"[|｜_▁]|[<\[]/?\w|\w[>\]]|endoftext")
_TOKEN_AT_LEAST = Lazy(r"[^\W\d]+|\d{1,3}|[^\w\s]+")


def maker(request: Request) -> str | None:
    """Whose rules hold. A client library's name says little: any compatible server may be behind it."""
    if request.provider not in ("openai", "anthropic"):
        return request.provider
    if request.server_address == "api.openai.com" or _OPENAI_MODEL.re.match(request.model):
        return "openai"
    if request.server_address == "api.anthropic.com" or request.model.startswith("claude-"):
        return "anthropic"
    return "x_ai" if request.model.startswith("grok-") else None


def takes_no_stops(provider: str | None, model: str) -> bool:
    models = _TAKES_NO_STOPS.get(provider or "")
    return models is not None and models.re.fullmatch(model) is not None


def is_stop_parameter(name: str | None) -> bool:
    return name is not None and _STOP_PARAMETER.re.match(name) is not None


def first_invisible(text: str) -> str | None:
    found = _INVISIBLE.re.search(text) and _INVISIBLE.re.search(VISIBLE_USE.re.sub("", text))
    return f"U+{ord(found[0]):04X}" if found else None


def is_generic(stop: str) -> bool:
    if stop in (" ", "\n", "\r\n", "\r", "\t", "\u3000"):
        return True
    mark = stop.strip(" ")
    return len(mark) == 1 and unicodedata.category(mark)[0] in ("PS" if mark.isascii() else "P")


def is_escaped(stop: str) -> bool:
    return _ESCAPED.re.search(stop) is not None


def breaks_json(stop: str) -> bool:
    """True if this stop would cut JSON short."""
    # Any word could be inside a JSON string, so only JSON's own syntax and lone marks count.
    return _JSON_SYNTAX.re.fullmatch(stop) is not None or is_generic(stop)


def overlaps_control(stop: str) -> bool:
    part = stop.strip()
    if len(part) < 2 or part in CONTROL_TOKENS or not _PART_OF_CONTROL.re.search(part):
        return False
    return any(part in token for token in CONTROL_TOKENS) or (part.startswith("<|") and "|>" not in part)


def fewest_tokens(stop: str) -> int:
    """Give a floor on a stop's tokens without a tokenizer: words, digits and marks seldom share a token."""
    return 1 if stop.strip() in CONTROL_TOKENS else max(len(_TOKEN_AT_LEAST.re.findall(stop)), 1)
