"""People's names and addresses in stops, agents' names and models' names stay in the process."""

import json
import sys
import textwrap

import openai
import pytest

import whystop
from tests.support.chat import ask
from tests.support.programs import run, run_whystop
from tests.support.scripted import completion, whole
from whystop.context import origins
from whystop.model import Request
from whystop.sinks import masking

# Reversed, since a word that is written in this file counts as the program's own.
PEOPLE = [
    name[::-1]
    for name in (
        "ecilA",
        "dnuL nröjB",
        ")mih/eh( evaD",
        "ामर्श ायिर्प",
        "ยาชมส",
        "三张",
        "يلع",
        "cuL-naeJ",
        "ojom_kx",
    )
]


def exported(stop, files=()):
    return masking.for_export(Request("chat", "openai", "m", stops=(stop,)), None, "masked", lambda _: files)


@pytest.mark.parametrize("person", PEOPLE)
def test_a_name_in_any_script_is_masked_from_the_first_call(captured, server, person):
    origins.enter(f"agent Concierge for {person}", server)
    ask(server, stop=[f"\n{person}:", "\nShopkeeper:"])
    origins.leave(server)
    attributes = captured.attributes()
    masked, fixed = attributes["gen_ai.request.stop_sequences"]
    assert (set(masked) <= set("\n* (/):"), fixed) == (True, "\nShopkeeper:")
    assert attributes["whystop.origin"].removeprefix("agent Concierge for ") == masked[1:-1]


def test_which_of_two_masked_stops_hit_and_the_application_still_gets_it(captured, server):
    stops = [f"\n{person}:" for person in PEOPLE[:2]]
    with whystop.capture() as endings:
        ask(server, completion("", "stop", 1, stop_reason=stops[1]), stop=stops)
    assert endings[0].stop_sequence == stops[1]
    assert PEOPLE[1] in endings[0].summary
    assert [word for word in (PEOPLE[0], *PEOPLE[1].split()) if word in captured.everything()] == []
    attributes = captured.attributes()
    assert (attributes["whystop.stop.sequence"], attributes["whystop.stop.index"]) == ("\n*:", 1)
    assert attributes["whystop.summary"].startswith('The stop "\\n*:" (number 2 in the list) fired before')


@pytest.mark.parametrize(
    "stop",
    [
        "Question:",
        "\n\n",
        "</s>",
        "\n<|eot_id|>user",
        "\nFinal Answer:",
        "###",
        "\n11.",
        "<end_code>",
        "<|reserved_special_token_0|>",
        "\n用户：",
    ],
)
def test_the_words_of_prompt_formats_need_no_source(stop):
    assert exported(stop).request.stops == (stop,)


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("agent Helper of ana@example.com", "agent Helper of *"),
        ("agent Caller +44 20 7946 0958", "agent Caller *"),
        ("node 8f14e45f-ceea-467f-a0e6-1b2c3d4e5f60", "node *"),
        ("agent Triage v2", "agent Triage v2"),
        ("model ana@example.com", "model *"),
    ],
)
def test_what_is_plainly_personal_is_masked_even_in_the_source(captured, server, name, shown):
    origins.enter(name, server)
    ask(server)
    origins.leave(server)
    assert captured.counts("whystop.origin") == {shown: 1}


@pytest.mark.parametrize(
    ("model", "shown"),
    [
        ("ft:gpt-4o:ana.kim@example.com:x1", "ft:gpt-4o:*:x1"),
        ("claude-3-5-sonnet@20240620", "claude-3-5-sonnet@20240620"),
        ("ft:ana.kim%40example.com", "ft:*"),
        ("sk-proj-0123456789abcdefghij", "*"),
        ("https://ana.kim:secret@host/m?key=secret", "https://*host/m*"),
        ("Tell me where the parcel of ana.kim is right now", "*"),
        ("Llama 3.3 70B Instruct Turbo", "Llama 3.3 70B Instruct Turbo"),
        ("@cf/meta/llama-3.1", "@cf/meta/llama-3.1"),
    ],
)
def test_an_address_in_a_models_name(captured, server, model, shown):
    ask(server, completion("It was", "length") | {"model": model}, model=model)
    assert (captured.span().name, captured.attributes()["gen_ai.response.model"]) == (f"chat {shown}", shown)
    assert "ana.kim" not in captured.everything()


def test_raw_exports_them_as_they_are(captured, server, monkeypatch):
    monkeypatch.setenv("WHYSTOP_EXPORT_STOPS", "raw")
    captured.instrument()
    openai.OpenAI(base_url=server.url, api_key="key").chat.completions.create(
        model="m", messages=[], stop=PEOPLE[0]
    )
    assert captured.attributes()["gen_ai.request.stop_sequences"] == (PEOPLE[0],)


PROGRAM = {
    "shop/__init__.py": "from .words import CLERK",
    "shop/words.py": "CLERK = '\\nClerk:'  # named by Zebedee",
    "llm.py": """
        import openai
        def ask(stops):
            openai.OpenAI(api_key="key").chat.completions.create(model="m", messages=[], stop=stops)
    """,
    "app.py": """
        import sys, llm
        from shop import CLERK
        for name in sys.argv[1:]:
            llm.ask([f"\\nVisitor {name}:", CLERK])
    """,
}


def test_every_process_exports_a_string_in_one_way_and_a_run_shows_it_as_it_is(tmp_path, server, receiver):
    (tmp_path / "shop").mkdir()
    for name, source in PROGRAM.items():
        (tmp_path / name).write_text(textwrap.dedent(source))
    server.default = whole(completion())
    options = {"cwd": tmp_path, "OPENAI_BASE_URL": server.url, **receiver.variables()}
    run(sys.executable, "app.py", "Zebedee", *PEOPLE[:2], WHYSTOP_ENABLED=1, **options)
    run_whystop("run", "--out", "run.jsonl", "--", sys.executable, "app.py", PEOPLE[3], **options)
    sent = [span.attributes["gen_ai.request.stop_sequences"] for span in receiver.spans()]
    assert sent == [["\nVisitor *:", "\nClerk:"]] * 4
    (group,) = json.loads(run_whystop("report", tmp_path / "run.jsonl", "--json").stdout)["groups"]
    assert f"\nVisitor {PEOPLE[3]}:" in [each["stop"] for each in group["stops"]]


def test_the_scripts_words_pass_from_any_thread_task_or_worker(tmp_path, server, receiver):
    script = """
        import asyncio, multiprocessing, threading, llm
        if __name__ == "__main__":
            stops = (["\\nPorter:"],)
            asyncio.run(asyncio.to_thread(llm.ask, *stops))
            for kind in (threading.Thread, multiprocessing.get_context("spawn").Process):
                (worker := kind(target=llm.ask, args=stops)).start()
                worker.join()
    """
    for name, source in (("llm.py", PROGRAM["llm.py"]), ("app.py", script)):
        (tmp_path / name).write_text(textwrap.dedent(source))
    server.default = whole(completion())
    variables = {"WHYSTOP_ENABLED": 1, "OPENAI_BASE_URL": server.url, **receiver.variables()}
    run(sys.executable, "app.py", cwd=tmp_path, **variables)
    sent = [span.attributes["gen_ai.request.stop_sequences"] for span in receiver.spans()]
    assert sent == [["\nPorter:"]] * 3


def test_a_name_beside_control_tokens_is_masked_and_they_are_not():
    person = PEOPLE[0]
    assert exported(f"{person}<|im_end|>{person}</s>{person}").request.stops == ("*<|im_end|>*</s>*",)
    assert exported(f"[INST] {person}").request.stops == ("[INST] *",)


def test_an_items_number_passes_and_a_longer_one_does_not():
    assert [exported(stop).request.stops for stop in ("\n12.", "\n123.")] == [("\n12.",), ("\n*.",)]
