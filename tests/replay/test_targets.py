"""A key goes only where the user's own set-up sends it. These make plans, and send nothing."""

import pytest

from whystop.offline.kept import read_kept
from whystop.replay.changes import Changes
from whystop.replay.plan import Options, make_plan
from whystop.replay.targets import Routing

CHAT = "/v1/chat/completions"
LOCAL = "http://127.0.0.1:1"


@pytest.fixture
def goes(keep, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", "of-openai")
    monkeypatch.setenv("OTHER_KEY", "other")

    def goes(url, *routing, **members):
        """The address and the key, or else why nothing is sent."""
        for file in tmp_path.iterdir():
            file.unlink()
        plan = make_plan(read_kept(keep(url=url, **members)), Options(routing=Routing(*routing)))
        return next(
            ((each.target.url, *each.target.key_header.values()) for each in plan.replays), None
        ) or next(iter(plan.left_out))

    return goes


def test_a_vendors_key_goes_to_its_own_host(goes):
    assert goes(f"https://api.openai.com{CHAT}") == (f"https://api.openai.com{CHAT}", "Bearer of-openai")
    assert goes(f"https://api.together.xyz{CHAT}") == "TOGETHER_API_KEY is not set"


@pytest.mark.parametrize(
    "origin",
    [
        "http://api.openai.com",
        "https://api.openai.com:8443",
        "https://api.openai.com.other.test",
        "https://shop.openai.azure.com",
    ],
)
def test_another_host_has_to_be_named_and_gets_no_vendors_key(goes, origin):
    server = origin.partition("//")[2]
    assert f"add --host {server}," in goes(origin + CHAT)
    assert "add --host" in goes(origin + CHAT, None, "OTHER_KEY")
    assert goes(origin + CHAT, None, None, (server,)) == (origin + CHAT,)
    assert goes(origin + CHAT, None, "OTHER_KEY", (server,)) == (origin + CHAT, "Bearer other")


@pytest.mark.parametrize(
    "url",
    [
        "https://api.openai.com@other.test",
        "https://other.test\\@api.openai.com",
        "https://api.openai.com/a/..",
    ],
)
def test_an_address_that_could_be_read_in_two_ways_is_not_used(goes, url):
    assert goes(url + CHAT).startswith("give the address")


def test_a_variable_vouches_only_for_its_own_vendors_calls(goes, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "of-anthropic")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", LOCAL)
    assert goes(LOCAL + CHAT) == (LOCAL + CHAT,)


def test_a_base_url_gets_a_key_only_by_its_variable_or_by_name(goes, monkeypatch):
    kept = f"https://api.openai.com{CHAT}"
    assert goes(kept, f"{LOCAL}/v1") == goes(LOCAL + CHAT) == (LOCAL + CHAT,)
    assert goes(kept, f"{LOCAL}/v1", "OTHER_KEY") == (LOCAL + CHAT, "Bearer other")
    monkeypatch.setenv("OPENAI_BASE_URL", "https://gateway.test/shop/v1")
    assert goes(f"https://gateway.test/shop{CHAT}") == (
        f"https://gateway.test/shop{CHAT}",
        "Bearer of-openai",
    )
    assert "add --host" in goes(f"https://gateway.test/shop/v1-other{CHAT}")
    monkeypatch.setenv("OPENAI_BASE_URL", "https://api.together.xyz/v1")
    assert goes(f"https://api.together.xyz{CHAT}")[1] == "Bearer of-openai"


def test_version_1_still_replays(goes):
    old = {"version": 1, "request": {"thread": {}, "temperature": {}}}
    assert goes(None, host="api.openai.com", **old) == (f"https://api.openai.com{CHAT}", "Bearer of-openai")
    assert goes(None, host="127.0.0.1", **old) == "give the address of 127.0.0.1 with --base-url"
    assert goes(None, f"{LOCAL}/v1", api="messages", **old) == (f"{LOCAL}/v1/messages",)


def test_calls_from_several_hosts_go_to_one_only_if_picked(keep, replay, server):
    keep(url=f"https://one.test{CHAT}", host="one.test"), keep(url=f"https://two.test{CHAT}", host="two.test")
    assert "several servers (one.test, two.test); pick with --host" in replay(
        "--base-url", server.url, status=2
    )
    replay("--base-url", server.url, "--host", "two.test")
    assert len(server.received) == 1


def test_a_bad_key_or_address_gets_a_plain_message_that_repeats_no_secret(keep, replay, monkeypatch):
    keep()
    monkeypatch.setenv("OTHER_KEY", "“HIDDEN”")
    for options, said in (
        (("--base-url", "http://ann:HIDDEN@127.0.0.1:1"), "takes no user or password"),
        (("--base-url", "http://[HIDDEN"), "takes an address such as"),
        (("--key-env", "sk-HIDDEN"), "and not the key itself"),
        (("--key-env", "OTHER_KEY"), "OTHER_KEY holds a character that no key has"),
    ):
        printed = replay(*options, status=2)
        assert (said in printed, "HIDDEN" in printed) == (True, False)


def test_a_variable_vouches_for_one_port(goes, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{LOCAL}/v1")
    assert goes(LOCAL + CHAT) == (LOCAL + CHAT, "Bearer of-openai")
    assert goes(f"http://127.0.0.1:2{CHAT}") == (f"http://127.0.0.1:2{CHAT}",)
    monkeypatch.setenv("OPENAI_BASE_URL", "http://gateway.test/v1")
    assert goes(f"http://gateway.test:80{CHAT}")[1] == goes(f"https://api.openai.com:443{CHAT}")[1]
    assert "add --host" in goes(f"http://gateway.test:443{CHAT}")


@pytest.mark.parametrize("url", ["https://api.openai.com/a/%2E%2e", "ftp://api.openai.com", "https://"])
def test_an_escaped_detour_or_another_scheme_is_not_used(goes, url):
    assert goes(url + CHAT).startswith("give the address")


def test_naming_a_files_host_does_not_pick_another_address_in_it(goes):
    url = f"https://other.test:8443{CHAT}"
    assert goes(url, None, "OTHER_KEY", ("mine.test",), host="mine.test").startswith("--host does not name")
    assert goes(url, None, "OTHER_KEY", ("mine.test",), host="other.test").startswith("--host does not name")
    assert goes(url, None, "OTHER_KEY", ("other.test",), host="other.test") == (url, "Bearer other")


def test_a_deployment_gets_azures_key_where_two_variables_name_its_host(goes, monkeypatch):
    for name in ("AZURE_OPENAI_ENDPOINT", "OPENAI_BASE_URL"):
        monkeypatch.setenv(name, LOCAL)
    monkeypatch.setenv("AZURE_OPENAI_AD_TOKEN", "of-azure")
    assert goes(f"{LOCAL}/openai/deployments/d/chat/completions")[1] == "Bearer of-azure"
    assert goes(LOCAL + CHAT)[1] == "Bearer of-openai"


DEPLOYED = "/openai/deployments/d/chat/completions?api-version=1"
GEMINI = "/v1beta/models/g:streamGenerateContent?alt=sse"


@pytest.mark.parametrize(
    ("path", "base", "sent"),
    [
        (DEPLOYED, "", DEPLOYED),
        (DEPLOYED, "/openai", DEPLOYED),
        (DEPLOYED, "/v1", f"{CHAT}?api-version=1"),
        (CHAT, "/gateway/v1/", f"/gateway{CHAT}"),
        (f"{CHAT}?a=1", "/v1?b=2", f"{CHAT}?b=2"),
    ],
)
def test_the_path_at_another_base_url(goes, path, base, sent):
    assert goes(f"https://one.test{path}", LOCAL + base) == (LOCAL + sent,)


def test_a_deployment_takes_its_key_in_azures_header(goes):
    assert goes(LOCAL + DEPLOYED, None, "OTHER_KEY") == (LOCAL + DEPLOYED, "other")


def test_gemini_and_ollama_keep_their_method(goes):
    bare = {"request": dict.fromkeys(("messages", "max_tokens", "model"))}
    gemini = {"api": "gemini", "request": {**bare["request"], "contents": [{"parts": [{"text": "Hi"}]}]}}
    assert goes(f"https://one.test{GEMINI}", LOCAL, **gemini) == (LOCAL + GEMINI,)
    old = goes(None, LOCAL, version=1, ending={"model": "g"}, **gemini)
    assert old == (f"{LOCAL}/v1beta/models/g:generateContent",)
    whole = "/v1beta/models/g:generateContent"
    assert goes(f"https://one.test{whole}", LOCAL, **gemini) == (LOCAL + whole,)
    ollama = {"api": "ollama", "host": "127.0.0.1", "request": {"max_tokens": None}}
    assert goes(None, version=1, **ollama) == ("http://127.0.0.1:11434/api/chat",)


def test_what_is_left_out_is_counted_once_with_its_reason(keep):
    keep(2, url="https://one.test/no/such/api")
    keep(request={"model": "gpt-4o-search-preview"})
    left_out = make_plan(read_kept(keep(0))).left_out
    assert [(reason[:29], count) for reason, count in left_out.most_common()] == [
        ("replay does not speak the cha", 2),
        ("model may make the server act", 1),
    ]


def test_a_protective_limit_leaves_room_above_the_thinking_budget(keep):
    thinking = {
        "max_tokens": None,
        "stop_sequences": ["END"],
        "thinking": {"type": "enabled", "budget_tokens": 2000},
    }
    kept = read_kept(keep(url=f"{LOCAL}/v1/messages", api="messages", request=thinking))
    (replay,) = make_plan(kept, Options(Changes(stops=()))).replays
    assert replay.after.limit == 6096


def test_an_address_that_lost_a_key_has_to_be_given(goes):
    assert "with --base-url" in goes(f"{LOCAL}/bot/*{CHAT}")
    assert goes(f"{LOCAL}/bot/*{CHAT}", f"{LOCAL}/bot/key/v1") == (f"{LOCAL}/bot/key{CHAT}",)


def test_openais_project_goes_with_openais_key_alone(goes, monkeypatch):
    monkeypatch.setenv("OPENAI_PROJECT_ID", "proj_1")
    assert goes(f"https://api.openai.com{CHAT}")[1:] == ("Bearer of-openai", "proj_1")
    assert goes(LOCAL + CHAT, None, "OTHER_KEY")[1:] == ("Bearer other",)
