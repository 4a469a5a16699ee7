import json

import pytest

import whystop
from tests.support.explained import calling, cut, verdict
from tests.support.texts import LOOPS, ORDINARY, prose
from whystop.model.vocabulary import SUSPECT_FINDINGS

JSON = {"response_format": {"type": "json_object"}}


def faults(ending):
    return [finding for finding in ending.findings if finding in SUSPECT_FINDINGS]


@pytest.mark.parametrize("name", LOOPS)
@pytest.mark.parametrize("channel", ["text", "reasoning", "arguments"])
def test_truncated_loop_never_advises_a_higher_limit(name, channel):
    text = LOOPS[name][0]
    message = {"reasoning": {"reasoning_content": text}, "arguments": calling(text)}.get(channel)
    ending = cut(None if message else text, message=message)
    assert "repetition_loop" in ending.findings
    assert channel in ending.summary
    assert "raise" not in ending.summary.lower()


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_text_has_no_finding(name):
    assert cut(ORDINARY[name]).findings == ()
    assert verdict(ORDINARY[name], stop=["\nUser:", "END"]).findings == ()


def test_reply_that_ends_by_itself_needs_a_longer_loop():
    assert faults(verdict("Never gonna stop. " * 8)) == []
    assert faults(verdict("Never gonna stop. " * 80)) == ["repetition_loop"]
    assert faults(verdict("Paris.", message={"reasoning": "Wait, let me check. " * 8})) == []


def test_loop_of_whole_sentences_at_the_limit_is_cut_whatever_the_label():
    ending = verdict("A dragon lived in a cave. " * 7, tokens=49, max_tokens=49)
    assert (ending.cause, faults(ending)) == ("max_tokens", ["mislabelled", "repetition_loop"])


def test_same_call_over_and_over():
    assert faults(cut(None, message=calling(*['{"city": "Paris"}'] * 60))) == ["repetition_loop"]
    assert faults(verdict(None, "tool_calls", message=calling(*['{"sides": 6}'] * 10))) == []


@pytest.mark.parametrize(
    ("text", "stop", "place"),
    [
        ("", "\n", "before anything was said"),
        (" \n", "END", "before anything was said"),
        ("END", "END", "before anything was said"),
        ("<think>The user wants", "\n\n", "inside the reasoning"),
        ('{"name": "Ann",', "\n", "inside open JSON"),
        ('[{"城市": "北京', "。", "inside open JSON"),
        ("Try this:\n```python\nimport os", "\n\n", "inside a code fence"),
        ("Pi is about 3", ".", "inside a number"),
        ("Pi is about 3.", ".", "inside a number"),
        ("It costs $1", ",", "inside a number"),
        ("圆周率约为3", ".", "inside a number"),
        ("Here are the steps:", "\n\n", "right after a lead-in"),
        ("**Here are the steps:**\n", "1.", "right after a lead-in"),
        ("Voici le re\u0301sume\u0301 :", "\n", "right after a lead-in"),
        ("步骤如下：", "\n", "right after a lead-in"),
        ("Here is a dialogue:", "\nUser:", "right after a lead-in"),
        ("Action Input:", "\n", "right after a lead-in"),
        ("<think>Easy.</think>", "\n\n", "before anything was said"),
    ],
)
def test_stop_premature(text, stop, place):
    ending = verdict(text, stop=[stop])
    assert faults(ending) == ["stop_premature"]
    assert f"fired {place}" in ending.summary


def test_stop_in_reasoning_or_in_arguments():
    assert faults(verdict(None, message={"reasoning": "First, the"}, stop="END")) == ["stop_premature"]
    ending = verdict(None, message=calling('{"text": "one'), stop="\n")
    assert faults(ending) == ["broken_json", "stop_premature"]


@pytest.mark.parametrize(
    ("text", "stop"),
    [
        ("Paris", "\n"),
        ("42", "\n"),
        ("42", "."),
        ("The answer is 42", "\n"),
        ("It opened in 1969", "."),
        ("Pi is about 3.14", ","),
        ("北京", "\n"),
        ("Paris\n", "\n"),
        ("It is Paris.\nUser:", "\nUser:"),
        ("It is Paris.\nUser: ", "\nUser:"),
        ("It is Paris", "Par"),
        ("It is Paris.<|im_end|>", "<|im_end|>"),
        ("好的。用户：", "用户："),
        ('{"a": 1}', "END"),
        ('{"a": 1}END', "END"),
        ("[1] Smith, 2004", "END"),
        ("```python\nx = 1\n```\nDone.", "END"),
        ("```python\nx = 1", "\n```"),
        ("    return x\n```", "END"),
        ("Let me look that up:", "<tool_call>"),
        ("Action: clock\nAction Input: ", ["\nObservation:", "\n\tObservation:"]),
        ("Let me run it:", "Observation"),
        ("行动：时钟\n行动输入：", "\n结果："),
        ("Aktion: Uhr\nEingabe:", "\nBeobachtung:"),
        ("<think>Two and two", "\n</think>"),
        ("<think>Two and two</think>", "</think>"),
        ("[THINK]Two and two", "[/THINK]"),
        ("Well done :tada:", "END"),
        ("In the end, the user: happy. Ending now.", ["END", "User:"]),
        ("End of story.\nend users agree.", "END"),
        ("User: is how a turn starts.", "\nUser:"),
        ("```yaml\nuser: ann\n```\nDone.", "User:"),
        ("    def inner():\n        # note\n        print(1)\n    pass", ["\ndef", "\n#", "\nprint("]),
        ("这个用户:很满意。", "用户："),
    ],
)
def test_ordinary_ending_under_a_stop(text, stop):
    assert faults(verdict(text, stop=stop)) == []


def test_server_that_names_its_stop_is_believed():
    stops = {"stop": [".", "\n"]}
    assert faults(verdict("Pi is about 3", choice={"stop_reason": "\n"}, **stops)) == []
    assert faults(verdict("Here are the steps:", choice={"stop_reason": None}, **stops)) == []
    assert faults(verdict("3", choice={"stop_reason": "."}, **stops)) == ["stop_premature"]


@pytest.mark.parametrize(
    ("text", "stop"),
    [("Paris.\nUser: thanks", "\nUser:"), ("a\nb", "\n"), ("好的。用户：你好", "用户："), ("One. Two.", ".")],
)
def test_stop_missed(text, stop):
    ending = verdict(text, stop=stop)
    assert (faults(ending), ending.stop_sequence) == (["stop_missed"], None)
    assert "raise" not in cut(text, stop=stop).summary


@pytest.mark.parametrize(
    ("text", "stop", "difference"),
    [
        ("Paris.\nuser: thanks", "User:", "case"),
        ("Paris.\n**USER:** thanks", "\nUser:", "case"),
        ("Paris.\nEnd\nAnd more.", "END", "case"),
        ("Paris. <end> And more.", "<END>", "case"),
        ("Париж.\nвопрос: ещё", "Вопрос:", "case"),
        ("好的。\n用户:你好", "用户：", "width"),
        ("好的。用户：你好", "用户:", "width"),
        ("はい。\nＵｓｅｒ：ありがとう", "User:", "width"),
        ("はい。\nﾕｰｻﾞｰ:どうも", "ユーザー:", "width"),
        ("你好吗?我很好", "？", "width"),
        ("Paris.\nUser : thanks", "User:", "spacing"),
        ("Paris.\nHuman: thanks", "\n\nHuman:", "spacing"),
        ("好的。\n用户 ：你好", "用户：", "spacing"),
    ],
)
def test_stop_near_miss(text, stop, difference):
    ending = verdict(text, stop=stop)
    assert faults(ending) == ["stop_near_miss"]
    assert f"in another {difference}" in ending.summary


def test_endless_whitespace_after_a_stop_is_not_hidden_by_it():
    assert faults(cut("The end." + "\n" * 400, stop="\n\n")) == ["stop_missed", "repetition_loop"]


def test_near_miss_that_does_not_run_on_is_harmless():
    assert faults(verdict("Paris.\nuser:", stop="\nUser:", choice={"stop_reason": None})) == []


@pytest.mark.parametrize(
    "text",
    [
        "Paris<|im_end|>",
        "Paris.<|eot_id|><|start_header_id|>assistant",
        "Paris. </s>",
        "Paris.<|endoftext|>The next document",
        "Paris.\n[INST] And Spain? [/INST] Madrid.",
        "<|channel|>final<|message|>Paris.",
        "北京。<｜end▁of▁sentence｜>",
        "北京<|im_end|>",
        "Paris.<turn|>",
        "<|tool_call>call:clock{}<tool_call|>",
        '<｜DSML｜invoke name="clock">',
        "<｜hy_Assistant｜>Paris.",
        "It is <unused3><unused49>",
        "<|reserved_special_token_7|>",
        *("Paris.<|extra_0|>", "Paris.<|dummy_12|>", "<SPECIAL_12>", "[control_8]", "[PAD151933]"),
        "Here it is:\n\n    return x<|endoftext|>",
        "## Paris<|im_end|>",
    ],
)
def test_control_token_leak(text):
    assert faults(verdict(text)) == ["control_token_leak"]


@pytest.mark.parametrize(
    "text",
    [
        "Use `<|im_end|>` to close a turn.",
        'Set it to "<|endoftext|>"',
        'Write "<|im_start|>system" first.',
        "The <|endoftext|> token ends a text.",
        "The last token is <|eot_id|>",
        "- <|im_start|>: opens a turn\n- **<|im_end|>**\n| </s> | Llama |",
        "Like this:\n```\n<|im_start|>user\nHi<|im_end|>\n```",
        "模型用<|im_end|>表示结束，也就是「<|im_end|>」。",
        "It was <s>10</s> 8 dollars.",
        "<think>Easy.</think>Paris.",
        "### <|eot_id|>\nIt ends a turn.",
        "Like so:\n\n" + "\t<|im_start|>user\n\tHi<|im_end|>\n" * 3 + f"\t{prose(400)}.<|im_end|>\n\nSee?",
        "Gemma keeps <unused0> for you.",
        "(entity<|>Paris)<|COMPLETE|>",
    ],
)
def test_control_token_that_is_only_spoken_of(text):
    assert faults(verdict(text)) == []


def test_empty_output_needs_no_other_explanation():
    assert faults(verdict("")) == faults(verdict(None)) == faults(verdict(" \n")) == ["empty_output"]
    assert faults(verdict(None, message={"reasoning": "Hm."})) == ["empty_output"]
    assert faults(verdict(None, "tool_calls", message=calling(""))) == []
    assert faults(verdict(None, message={"refusal": "No."})) == []
    assert faults(verdict(None, message={"audio": {"id": "a"}})) == []
    assert faults(verdict(None, "content_filter")) == faults(cut("")) == []


@pytest.mark.parametrize(
    "text",
    [
        "<think>Hm.</think>",
        "<think>Hm, and",
        "Hm.\n</think>\n\n",
        "[THINK]Hm.[/THINK]",
        pytest.param(f"<thinking>{prose(20_000)}</thinking>\n", id="long"),
    ],
)
def test_reasoning_between_tags_is_no_answer(text):
    assert (faults(verdict(text)), faults(cut(text))) == (["empty_output"], ["reasoning_exhausted"])
    assert faults(verdict(f"{text}</think>Paris." if text.endswith("and") else f"{text}Paris.")) == []


@pytest.mark.parametrize("gap", [{"suffix": ""}, {"prompt": "<|fim_prefix|>a<|fim_suffix|>b<|fim_middle|>"}])
@pytest.mark.parametrize("text", ["if ready:", "", '{"a": [', "x = 3"])
def test_an_infill_may_end_anywhere(gap, text):
    asked = {"model": "local", "prompt": "def f():", "stop": ["\n", ","]}
    reply = {"choices": [{"text": text, "finish_reason": "stop"}]}
    assert faults(whystop.explain(asked, reply)[0]) == ["stop_premature"]
    assert faults(whystop.explain(asked | gap, reply)[0]) == []


def test_reasoning_exhausted():
    assert faults(cut(None, message={"reasoning": "First, the"})) == ["reasoning_exhausted"]
    assert faults(cut("<think>First, the")) == ["reasoning_exhausted"]
    assert faults(cut("It is", message={"reasoning": "Easy."})) == []


def test_broken_json():
    assert faults(verdict('{"a": 1,}', **JSON)) == faults(cut('{"a": ', **JSON)) == ["broken_json"]
    assert faults(verdict('```json\n{"a": 1}\n```', **JSON)) == ["broken_json"]
    assert faults(verdict(None, "tool_calls", message=calling("{}", "{'a': 1}"))) == ["broken_json"]
    assert faults(verdict(json.dumps({"a": "}"}), **JSON)) == faults(verdict('{"a": 1,}')) == []
    assert faults(verdict("One moment.", "tool_calls", message=calling("{}"), **JSON)) == []
    assert faults(verdict('{"a": ', "content_filter", **JSON)) == []


@pytest.mark.parametrize(
    ("tokens", "limit", "findings"),
    [
        (101, 100, ("limit_ignored",)),
        (91, 100, ("low_headroom",)),
        (90, 100, ()),
        (25, 32, ("low_headroom",)),
        (24, 32, ()),
        (30, 31, ()),
    ],
)
def test_counts(tokens, limit, findings):
    assert verdict("Done.", tokens=tokens, max_tokens=limit).findings == findings


def entries(*tokens, last=-0.1, top=()):
    """As llama-server sends them: the end token has no text and no bytes."""

    def entry(token, logprob):
        return {"token": token, "bytes": list(token.encode()), "logprob": logprob}

    content = [entry(token, -0.1) for token in tokens[:-1]]
    content.append(entry(tokens[-1], last) | {"top_logprobs": [entry(*each) for each in top]})
    return {"logprobs": {"content": content}}


@pytest.mark.parametrize(
    ("text", "choice", "stop", "findings"),
    [
        ("It is", entries("It", " is", "", last=-11.7), None, ["stop_premature"]),
        ("It", entries("It", " is", top=[("", -9.0)]), " is", ["stop_premature"]),
        ("It is.", entries("It", " is", ".", "", last=-11.7), None, []),
        ("Paris", entries("Paris", "", last=-1.0), None, []),
        ("Paris", entries("Paris", "\n", top=[("", -9.0)]), "\n", []),
        # Without the end token's own entry, the last one is about the step before the ending.
        ("Paris", entries("Paris", top=[("", -11.7)]), "END", []),
        # The end token came, so no stop fired.
        ("Steps:", entries("Steps", ":", ""), "\n\n", []),
        ("Paris.Rome", entries("Paris", ".", "", "Rome"), None, ["stop_missed"]),
        ("Paris.Rome", entries("Paris", ".", "<|im_end|>", "Rome"), None, ["stop_missed"]),
        ("Paris.", entries("", "Paris", "."), None, []),
        (
            "Paris.",
            {"logprobs": {"content": [None, {"token": 3}, {"token": "</s>", "logprob": "x"}]}},
            None,
            [],
        ),
    ],
)
def test_log_probabilities(text, choice, stop, findings):
    assert faults(verdict(text, choice=choice, stop=stop, logprobs=True)) == findings


def test_ignore_eos_asks_to_run_past_the_end_token():
    assert faults(verdict("A.B", choice=entries("A.", "</s>", "B"), ignore_eos=True)) == []
