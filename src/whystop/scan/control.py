"""Chat-template and end tokens, and whether one in a text is leaked or only spoken of."""

import re

from whystop.scan.patterns import Lazy

_END = """
<|endoftext|> <|im_end|> <|eot_id|> <|end_of_text|> <|eot|> <|return|> <|END_OF_TURN_TOKEN|>
<｜end▁of▁sentence｜> <end_of_turn> <eos> </s>
"""
# `<think>` and `<tool_call>` are left out: many servers pass them on by design.
_OTHER = """
<|im_start|> <|im_sep|> <|endofprompt|> <|begin_of_text|> <|start_header_id|> <|end_header_id|> <|eom_id|>
<|python_tag|> <|header_start|> <|header_end|> <|system|> <|user|> <|assistant|> <|observation|> <|start|>
<|end|> <|channel|> <|message|> <|constrain|> <|call|> <|fim_prefix|> <|fim_middle|> <|fim_suffix|>
<|fim_pad|> <|file_sep|> <|START_OF_TURN_TOKEN|> <|CHATBOT_TOKEN|> <|USER_TOKEN|> <|tool_call_begin|>
<|tool_calls_section_begin|> <｜begin▁of▁sentence｜> <｜User｜> <｜Assistant｜> <｜tool▁calls▁begin｜>
<｜tool▁call▁begin｜> <start_of_turn> <bos> <<SYS>> <</SYS>> [INST] [/INST] [TOOL_CALLS]
"""
END_TOKENS = frozenset(_END.split())
CONTROL_TOKENS = END_TOKENS | frozenset(_OTHER.split())

# A pattern that starts with one fixed character is searched for far faster than one that starts with either.
_FINDERS = tuple(
    (first, Lazy("|".join(re.escape(token) for token in sorted(CONTROL_TOKENS) if token[0] == first)))
    for first in "<["
)
_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_PAIRS = frozenset(('""', "''", "“”", "‘’", "「」", "『』", "()", "（）", "**", "«»", "><"))
_LEADS_TO_MENTION = Lazy(r"(?:(?:[^\W\d]|[,|]) |^ *[-*] |[、，])\Z")
_GOES_ON_FROM_MENTION = Lazy(rf"[,:;，、：。]|\.(?:\s|\Z)| (?:[a-z(|–—{_CJK}]|- )")
_IS_CJK = Lazy(f"[{_CJK}]")


def occurrences(text: str, start: int, end: int) -> list[tuple[int, str]]:
    """Where each control token that begins in `text[start:end]` does."""
    found = []
    for first, pattern in _FINDERS:
        at = text.find(first, start, end)
        if at >= 0:
            found += [
                (match.start(), match[0]) for match in pattern.re.finditer(text, at) if match.start() < end
            ]
    return found


def is_mention(text: str, at: int, token: str) -> bool:
    """Whether the token is quoted, or stands in a sentence as a word would."""
    before, after = text[max(at - 200, 0) : at], text[at + len(token) : at + len(token) + 4]
    if token == "</s>" and ("<s>" in before or "<s " in before):  # HTML's strike-through
        return True
    line = before.rpartition("\n")[2]
    if line.count("`") % 2 or line[-1:] + after[:1] in _PAIRS or _GOES_ON_FROM_MENTION.re.match(after):
        return True
    if line.count('"') % 2 and '"' in text[at : at + 200].partition("\n")[0]:
        return True
    if _IS_CJK.re.match(line[-1:]):  # with no spaces to go by, it takes a letter on both sides
        return bool(_IS_CJK.re.match(after))
    return _LEADS_TO_MENTION.re.search(line[-8:]) is not None
