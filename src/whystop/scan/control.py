"""Chat-template and end tokens, and whether one in a text is leaked or only spoken of."""

import re
from collections.abc import Iterator

from whystop.scan.patterns import Lazy

_END = """
<|endoftext|> <|im_end|> <|eot_id|> <|end_of_text|> <|eot|> <|return|> <|END_OF_TURN_TOKEN|>
<｜end▁of▁sentence｜> <end_of_turn> <eos> </s> <turn|> <|end_of_turn|> <|endofturn|> <|EOT|>
<|eos|> <seed:eos> <|role_end|> [e~[
"""
# `<think>` and `<tool_call>` are left out: many servers pass them on by design.
_OTHER = """
<|im_start|> <|im_sep|> <|endofprompt|> <|begin_of_text|> <|start_header_id|> <|end_header_id|> <|eom_id|>
<|python_tag|> <|header_start|> <|header_end|> <|system|> <|user|> <|assistant|> <|observation|> <|start|>
<|end|> <|channel|> <|message|> <|constrain|> <|call|> <|fim_prefix|> <|fim_middle|> <|fim_suffix|>
<|fim_pad|> <|file_sep|> <|START_OF_TURN_TOKEN|> <|CHATBOT_TOKEN|> <|USER_TOKEN|> <|tool_call_begin|>
<|tool_calls_section_begin|> <｜begin▁of▁sentence｜> <｜User｜> <｜Assistant｜> <｜tool▁calls▁begin｜>
<｜tool▁call▁begin｜> <start_of_turn> <bos> <<SYS>> <</SYS>> [INST] [/INST] [TOOL_CALLS] [ARGS] [CALL_ID]
[TOOL_RESULTS] [/TOOL_RESULTS] [AVAILABLE_TOOLS] [/AVAILABLE_TOOLS] [SYSTEM_PROMPT] [/SYSTEM_PROMPT]
<|turn> <|channel> <channel|> <|tool_call> <tool_call|> <|tool_response> <tool_response|> <|think|> <|"|>
<|tool_call_end|> <|tool_call_argument_begin|> <|tool_calls_section_end|> <|tool_call_start|> <|tool_call|>
<|im_middle|> <|im_user|> <|im_assistant|> <|im_system|> <|start_of_role|> <|end_of_role|> <|startoftext|>
<|python_start|> <|python_end|> <|START_RESPONSE|> <|END_RESPONSE|> <|START_THINKING|> <|END_THINKING|>
<|START_ACTION|> <|END_ACTION|> <｜tool▁sep｜> <｜tool▁call▁end｜> <｜tool▁calls▁end｜> <seed:bos> [gMASK]
<pad> <|pad|> <｜▁pad▁｜> <|finetune_right_pad_id|> <|vision_pad|> <|START_TEXT|> <|END_TEXT|>
<|SYSTEM_TOKEN|> <|START_TOOL_RESULT|> <|END_TOOL_RESULT|> <BOS_TOKEN> <EOS_TOKEN> <|end_of_box|>
<|file_separator|> <|ipython|> [|endofturn|]
"""
END_TOKENS = frozenset(_END.split())
CONTROL_TOKENS = END_TOKENS | frozenset(_OTHER.split())

# Families of tokens, each under the name by which it is reported. Not any `<|word|>` will do: applications
# ask for markers of that shape, such as `<|COMPLETE|>`.
FAMILIES = {
    "<｜DSML｜…>": r"</?[｜|]{1,2}DSML[｜|][^<>\n]{0,80}>",  # DeepSeek
    "<｜…｜>": r"<｜[\w▁]{1,40}｜>",  # DeepSeek, Hunyuan
    "<unused…>": r"<unused\d{1,6}>",  # Gemma
    "<ctrl…>": r"<ctrl\d{1,3}>",  # Gemini
    "<|reserved…|>": r"<\|reserved_(?:special_token_|token_)?\d{1,6}\|>",  # Llama, Harmony, Kimi
    "<|extra…|>": r"<\|extra_\d{1,6}\|>",  # Qwen
    "<|placeholder…|>": r"<\|(?:placeholder|dummy_)\d{1,6}\|>",  # Phi
    "<SPECIAL…>": r"<SPECIAL_\d{1,6}>",  # Mistral
    "[control…]": r"\[control_\d{1,6}\]",  # Mistral
    "[PAD…]": r"\[PAD\d{1,6}\]",  # llama.cpp
}
# How models write a call for the server's parser. A tag with no call after it is only spoken of.
_CALL_MARKUP = Lazy(
    r"<(?:(?:\w{1,12}[:_])?tool_calls?|function_calls?|tool_use|TOOLCALL)>\s{0,16}(?:[{\[<]|[\w.-]{1,64}[\n<({])"
    r"|<function=[\w.-]{1,64}>|<invoke name=\""
)
# What stands before and after a declared tool's name where the text calls it, in any notation.
_CALLS_BY_NAME = (
    # track(number=1), [track(1)], default_api:track{number:1}, "Tool call: track(1)"
    (
        Lazy(r"""\A\s*(?:\S*[^\w\s`*'"“]|\W?(?i:[\w ]{0,9}(?:call|tool|function|action)[\w ]{0,9}): ?)?\Z"""),
        Lazy(r"""(?:\(\s*(?:\w+ ?=|["'{\d)])|\s?\{\s*["'\w}])(?:[^\n]*[)\]}>,;\"])?[ \t]*(?:\n|\Z)|[({]\n"""),
    ),
    # {"name": "track", "arguments": ...}
    (
        Lazy(r"""\A[\s\[{]*(?:"\w+": ?(?:\{|"\w+",) ?)*"(?:name|tool|tool_name|function|action)": ?"\Z"""),
        Lazy(r'",\s*"\w*(?:arguments|args|parameters|params|input)"'),
    ),
    # Kimi's functions.track:0{...}, with its special tokens or without
    (Lazy(r"(?<![`'\"])functions\.\Z"), Lazy(r":\d+\s*[{<]")),
    # <track>, and Harmony's to=functions.track
    (Lazy(r"\A\s*<\Z|to=functions\.\Z"), Lazy(r"[> <]")),
)

_PATTERNS = (*map(re.escape, sorted(CONTROL_TOKENS)), *FAMILIES.values())
# A pattern that starts with one fixed character is searched for far faster than one that starts with either.
_FINDERS = tuple(
    (first, Lazy("|".join(each for each in _PATTERNS if each.lstrip("\\")[0] == first))) for first in "<["
)
_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_PAIRS = frozenset(('""', "''", "“”", "‘’", "「」", "『』", "()", "（）", "**", "«»", "><"))
_LEADS_TO_MENTION = Lazy(r"(?:(?:[^\W\d]|[,|]) |^ *(?:(?:[-*]|#{1,6}|\d{1,2}[.)]) ){1,2}|[、，])\Z")
_GOES_ON_FROM_MENTION = Lazy(rf"[,:;，、：。]|\.(?:\s|\Z)| (?:[a-z(|–—{_CJK}]|- )")
_INDENT = r"(?: {4}|\t)[^\n]*"
# Markdown's: a line of prose, a blank one, and indented ones.
_INDENTED_BLOCK = Lazy(rf"(?:\A|\n)(?!class |\s)[^\n(=]+\n\n(?:(?:{_INDENT})?\n)*{_INDENT}\Z")
_IS_CJK = Lazy(f"[{_CJK}]")


def occurrences(text: str, start: int, end: int) -> list[tuple[int, str]]:
    """Find the control tokens that begin in `text[start:end]`."""
    found = []
    for first, pattern in _FINDERS:
        at = text.find(first, start, end)
        if at >= 0:
            found += [
                (match.start(), match[0]) for match in pattern.re.finditer(text, at) if match.start() < end
            ]
    return found


def name_of(token: str) -> str:
    """A name from a fixed list, since a family's pattern could match the user's own words."""
    if token in CONTROL_TOKENS:
        return token
    return next(name for name, pattern in FAMILIES.items() if re.fullmatch(pattern, token))


def call_markup(text: str, start: int, end: int) -> list[int]:
    """Find the tool calls in a model's own tags that begin in `text[start:end]`."""
    places = (match.start() for match in _CALL_MARKUP.re.finditer(text, start))
    lines = ((at, _line_before(text, at)) for at in places if at < end)
    return [at for at, line in lines if line.count("`") % 2 == 0 and not line.endswith(('"', "'", "“"))]


def calls_by_name(text: str, start: int, end: int, names: tuple[str, ...]) -> Iterator[int]:
    """Find the lines that call one of the request's tools. A call inside a sentence is only spoken of."""
    for name in filter(None, names):
        at = text.find(name, start)
        while 0 <= at < end:
            line, after = _line_before(text, at), text[at + len(name) : at + 300]
            if any(left.re.search(line) and right.re.match(after) for left, right in _CALLS_BY_NAME):
                yield at
            at = text.find(name, at + len(name))


def _line_before(text: str, at: int) -> str:
    return text[max(at - 200, 0) : at].rpartition("\n")[2]


def is_indented_code(text: str, at: int, token: str, block_seen: bool) -> bool:
    """True if the token stands in an indented block of code."""
    # A long block's beginning is out of sight, so after one such block any indented line will do.
    before = text[max(at - 300, 0) : at]
    if not before.rpartition("\n")[2].startswith(("    ", "\t")):
        return block_seen and "\n" not in before  # a long line's beginning is out of sight too
    if block_seen:
        return True
    # Code that the model wrote, and then its end token, is a leak like any other.
    is_last = not text[at + len(token) : at + len(token) + 16].strip()
    return not is_last and _INDENTED_BLOCK.re.search(before) is not None


def is_mention(text: str, at: int, token: str) -> bool:
    """Whether the token is quoted, or stands in a sentence as a word would."""
    before, after = text[max(at - 200, 0) : at], text[at + len(token) : at + len(token) + 4]
    if token == "</s>" and ("<s>" in before or "<s " in before):  # HTML's strike-through
        return True
    line = before.rpartition("\n")[2]
    if line.count("`") % 2:
        return True
    if token not in CONTROL_TOKENS and after == token[:4]:  # nobody speaks of reserved tokens in a row
        return False
    if line[-1:] + after[:1] in _PAIRS or _GOES_ON_FROM_MENTION.re.match(after):
        return True
    if line.count('"') % 2 and '"' in text[at : at + 200].partition("\n")[0]:
        return True
    if _IS_CJK.re.match(line[-1:]):  # with no spaces to go by, it takes a letter on both sides
        return bool(_IS_CJK.re.match(after))
    return _LEADS_TO_MENTION.re.search(line[-12:]) is not None
