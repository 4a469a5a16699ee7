import pytest

import whystop

JSON = {"response_format": {"type": "json_object"}}
FIVE = ["A1", "B2", "C3", "D4", "E5"]


def check(stop=None, provider=None, **body):
    body |= {} if stop is None else {"stop": stop}
    return list(whystop.check({"model": "local", "messages": [], **body}, provider=provider))


def saying(text):
    return {"messages": [{"role": "user", "content": [{"type": "text", "text": text}]}]}


@pytest.mark.parametrize(
    ("finding", "stop", "body"),
    [
        ("stop_invalid", [""], {}),
        ("stop_invalid", "", {}),
        ("stop_invalid", FIVE, {"model": "gpt-4o"}),
        ("stop_invalid", FIVE, {"provider": "groq"}),
        ("stop_invalid", FIVE, {"provider": "openai"}),
        ("stop_invalid", "END", {"model": "o3-2025-04-16"}),
        ("stop_invalid", "END", {"model": "gpt-5-mini"}),
        ("stop_invalid", None, {"model": "claude-sonnet-4-5", "stop_sequences": ["\n\n"]}),
        ("stop_invalid", None, {"model": "gpt-4o", "stop_sequences": ["END"]}),
        ("stop_invalid", "END", {"model": "claude-sonnet-4-5", "system": "Be brief."}),
        *(("stop_too_generic", stop, {}) for stop in (" ", "\n", ".", ". ", "。", "，", "|", "\u3000")),
        ("stop_shadowed", ["ending", "end"], {}),
        ("stop_shadowed", ["\n\n", "\n\nHuman:"], {}),
        ("stop_shadowed", ["用户", "用户："], {}),
        *(("stop_escaped", stop, {}) for stop in ("\\n", "\\n\\n", "\\nUser:", "\\ndef", "\\t")),
        *(("stop_invisible", f"EN{char}D", {}) for char in "\u200b\u200d\u202e\ufeff\x1b\x00\xad"),
        ("stop_invisible", "用\u200d户", {}),
        ("stop_breaks_json", "}\n", JSON),
        ("stop_breaks_json", "\n\n", {"tools": [{"type": "function"}]}),
        *(("stop_overlaps_control", stop, {}) for stop in ("<|eot", "<|", "im_end", "</s", "<|my_end")),
        ("limit_too_small", "\n\nHuman:", {"max_tokens": 2}),
        ("stop_in_prompt", "用户：", saying("用户：你好")),
        ("prompt_invisible", None, saying("pass\u200bword")),
        ("prompt_invisible", None, {"system": "\U000e0041\U000e0042"}),
    ],
)
def test_fires_alone(finding, stop, body):
    assert check(stop, **body) == [finding]


@pytest.mark.parametrize(
    ("stop", "body"),
    [
        (None, {"max_tokens": 1}),
        ([], {"model": "o3"}),
        (FIVE, {}),
        (FIVE, {"model": "gpt-oss-120b"}),
        (FIVE, {"model": "gpt-4o", "provider": "other"}),
        (FIVE[:4], {"model": "gpt-4o"}),
        ("END", {"model": "o3-mini"}),
        (None, {"model": "claude-sonnet-4-5", "stop_sequences": FIVE}),
        (["\n\n", "###", "\tEND\r\n"], {}),
        (["User:", "\nUser:", "User:"], {}),
        (["\\newpage", "\\end{document}"], {}),
        (["👩\u200d💻", "می\u200cشود"], {}),
        ("\nObservation:", JSON),
        (["<|eot_id|>", "</s>", "<|custom|>", "user", "</answer>"], {}),
        ("\n\nHuman:", {"max_tokens": 5}),
        ("END", saying("A flag 🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f\tand a tab")),
        ("\n\n", saying("One.\n\nTwo.")),
    ],
)
def test_sound_request_has_none(stop, body):
    assert check(stop, **body) == []


@pytest.mark.parametrize(
    ("config", "findings"),
    [
        ({"eos_token_id": 0, "max_new_tokens": 50}, ()),
        ({"eos_token_id": [1, 2], "max_length": 50}, ("limit_implicit",)),
        ({"transformers_version": "5.0.0"}, ("limit_implicit", "eos_missing")),
        ({"eos_token_id": 2, "max_new_tokens": 50, "stop_strings": "\\n"}, ("stop_escaped",)),
        ({"eos_token_id": 2, "max_new_tokens": 50, "stop_sequences": ["END"]}, ("stop_invalid",)),
    ],
)
def test_generation_config(config, findings):
    assert whystop.check(config) == findings


def test_arguments_of_a_client_call():
    import openai

    arguments = {
        "model": "local",
        "messages": iter(()),
        "stop": openai.NOT_GIVEN,
        "max_tokens": openai.NOT_GIVEN,
    }
    assert whystop.check({**arguments, "extra_body": {"stop": ["\\n"]}}) == ("stop_escaped",)
