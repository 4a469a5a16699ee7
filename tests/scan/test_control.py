import pytest

from whystop.scan import control


def test_tokens_are_found_by_where_they_begin():
    text = "a<|im_end|>b[INST]c<|COMPLETE|>"
    assert control.occurrences(text, 0, len(text)) == [(1, "<|im_end|>"), (12, "[INST]")]
    assert control.occurrences(text, 0, 2) == [(1, "<|im_end|>")]
    assert control.occurrences(text, 2, 12) == []


def test_a_familys_name_holds_nothing_of_the_text():
    assert control.name_of("<｜Alice｜>") == "<｜…｜>"
    assert control.name_of("<｜User｜>") == "<｜User｜>"


@pytest.mark.parametrize(
    ("text", "is_mention"),
    [
        ("Done.<|im_end|>\n", False),
        ("好的。<|im_end|>你好", False),
        ("Use `<|im_end|>` last", True),
        ("The token <|im_end|> ends a turn", True),
        ("标记<|im_end|>表示结束", True),
        ("<s>old price</s>\n", True),
    ],
)
def test_a_token_that_is_spoken_of_is_no_leak(text, is_mention):
    ((at, token),) = control.occurrences(text, 0, len(text))
    assert control.is_mention(text, at, token) is is_mention


@pytest.mark.parametrize(
    ("text", "is_call"),
    [
        ("track(number=1)", True),
        ('{"name": "track", "arguments": {}}', True),
        ("You could call track(1) to see it.", False),
        ("track your parcel", False),
    ],
)
def test_a_tools_name_is_a_call_only_on_a_line_of_its_own(text, is_call):
    assert bool(list(control.calls_by_name(text, 0, len(text), ("track",)))) is is_call
