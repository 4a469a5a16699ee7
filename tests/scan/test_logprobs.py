from math import log

import pytest

from whystop.scan.logprobs import EndTokens


def fed(*entries):
    tokens = EndTokens()
    tokens.feed([{"token": entry} if isinstance(entry, str) else entry for entry in entries])
    return tokens


def test_text_after_an_end_token_has_passed_it():
    assert fed("Hi", "<|im_end|>", "More").passed_named
    assert not fed("Hi", "<|im_end|>", "\n").passed_named


def test_part_of_a_character_is_no_end_token():
    assert fed("Hi", {"token": "", "bytes": []}).chosen
    assert not fed("Hi", {"token": "", "bytes": [228]}).chosen


def test_the_end_tokens_chance_tells_only_at_a_stop_that_is_a_word():
    others = [{"token": "<|im_end|>", "logprob": log(0.25)}]
    assert fed({"token": " and", "top_logprobs": others}).probability((" and",)) == pytest.approx(0.25)
    assert fed({"token": ".", "top_logprobs": others}).probability((".",)) is None
