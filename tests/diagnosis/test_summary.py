import re
from itertools import product
from pathlib import Path

import pytest

from tests.support.apis import Api
from tests.support.chat import ask
from tests.support.explained import calling, cut, verdict
from tests.support.scripted import chunk, sse
from tests.support.verdicts import diagnose
from whystop.diagnosis import judge
from whystop.diagnosis.advice import on_finding
from whystop.diagnosis.naming import AS_SENT, HIDDEN
from whystop.diagnosis.summary import summarise
from whystop.diagnosis.symptoms import symptom
from whystop.model import Generation, Reply, Request
from whystop.model.exchange import Exchange
from whystop.model.vocabulary import Cause, Finding
from whystop.scan import ChoiceScanner

STOPS = [
    ("SECRET:",),
    ("SECRET", "SECRETS"),
    ("\\nSECRET",),
    ("SECRET\u200b",),
    ("<|SECRET",),
    ("", "{SECRET}"),
]
TEXTS = ["", "PRIVATE:", "PRIVATE\nSECRET: PRIVATE", "PRIVATE\nsecret: x", "PRIVATE.</s>", "PRIVATE " * 99]


def test_every_summary_is_one_sentence_with_no_output_and_on_request_no_stop():
    seen = set()
    for stops, text, cause, tokens in product(STOPS, TEXTS, Cause, (3, 39, 40, 41)):
        request = Request(Api.CHAT, "openai", "local", limit=40, stops=stops, wants_json=tokens == 3)
        scanner = ChoiceScanner(request)
        scanner.text(text)
        stop = stops[-1] if cause is Cause.STOP_SEQUENCE else None
        generation = Generation("x", cause, matched_stop=stop, tokens=tokens, output=scanner.finish())
        (quoting,) = diagnose(request, Reply((generation,)))
        silent = summarise(judge(Exchange(request, Reply((generation,)))).leading, HIDDEN)
        seen.update(quoting.findings)
        assert "PRIVATE" not in repr(quoting)
        assert "SECRET" not in repr(silent).upper()
        if quoting.suspect or quoting.findings:
            assert re.fullmatch(r"[A-Z][^.;]+; [a-z][^.;]+\.", silent), silent
    assert len(seen) >= 15


@pytest.mark.parametrize(
    ("ending", "summary"),
    [
        (
            lambda: cut("请稍等" * 50),
            "Cut at the limit of 500 tokens: it ends in a loop in the text (one phrase, 50 times or more); "
            "add a repetition penalty or change the prompt, as more tokens will not help.",
        ),
        (
            lambda: cut(None, message=calling('{"a": ')),
            "Cut at the limit of 500 tokens, which left its JSON broken; raise max_tokens.",
        ),
        (
            lambda: cut("One\ntwo", stop="\\n"),
            'Cut at the limit of 500 tokens, and the stop "\\\\n" holds a backslash and a letter, not a line '
            "break; send the real character, and look for a second round of escaping.",
        ),
        (
            lambda: verdict("Steps:", stop="\n\n"),
            'The stop "\\n\\n" may have fired right after a lead-in; '
            "use a stop that cannot occur before the answer is over.",
        ),
    ],
)
def test_wording(ending, summary):
    assert ending().summary == summary


def test_a_finding_with_no_wording_of_its_own_is_named():
    choice = judge(Exchange(Request(Api.CHAT, "openai", "m"), Reply((Generation(),)))).leading
    assert symptom("newly_added", choice, AS_SENT) == "the reply has the finding newly_added"


def test_no_remedy_beside_a_loop_asks_for_a_higher_limit():
    choice = judge(Exchange(Request(Api.CHAT, "openai", "m"), Reply((Generation(),)))).leading
    looping = choice._replace(findings={Finding.REPETITION_LOOP: 9})
    assert [each for each in Finding if "raise" in on_finding(each, looping)[1]] == []


def test_every_finding_has_its_remedy_in_the_docs():
    page = (Path(__file__).parents[2] / "docs" / "findings.md").read_text(encoding="utf-8")
    for finding in Finding:
        section = page.partition(f"### `{finding}`\n")[2].partition("\n#")[0]
        assert finding.remedy in " ".join(section.split()), finding


@pytest.mark.parametrize(
    ("text", "finding"),
    [
        ("好的。用户：你好", "stop_missed"),
        ("好的。用户:你好", "stop_near_miss"),
        ("好的。<|im_end|>\n", "control_token_leak"),
        ("请稍等" * 200, "repetition_loop"),
    ],
)
def test_live_stream_of_single_characters(captured, server, text, finding):
    ask(server, sse(*map(chunk, text), chunk(reason="stop")), stream=True, stop=["用户：", "\\n"])
    found = {name for name in captured.attributes() if name.startswith("whystop.finding.")}
    assert found == {f"whystop.finding.{finding}", "whystop.finding.stop_escaped"}
