"""A replay sends the bytes that the vendor's own client sent, but for the settings that it names."""

import json

import pytest

from tests.replay.sent import (
    CLIENTS,
    CUT,
    TURNS,
    chat,
)
from tests.support.scripted import whole


@pytest.mark.parametrize("name", CLIENTS)
def test_the_same_bytes_with_only_the_limit_changed(keeping, replay, server, tmp_path, name):
    keeping(*CLIENTS[name])
    replay("--unchanged")
    replay("--max-tokens", 900)
    original, same, changed = server.received
    assert (same.body, same.path) == (original.body, original.path)
    assert (changed.body, changed.path) == (
        original.body.replace(b'tokens":50', b'tokens":900'),
        original.path,
    )
    assert b'tokens":900' in changed.body
    for header in ("anthropic-version", "anthropic-beta"):
        assert same.headers.get(header) == original.headers.get(header)
    assert not {"authorization", "x-api-key", "api-key"} & set(same.headers)
    assert "sk-" not in next(tmp_path.iterdir()).read_text()


def test_the_wire_is_kept_with_the_http_layer_off(keeping, monkeypatch, server):
    monkeypatch.setenv("WHYSTOP_HTTP", "off")
    assert keeping(*CLIENTS["messages"]).request == json.loads(server.received[0].body)


def test_azure_gets_its_own_key_at_its_own_endpoint(keeping, replay, server, monkeypatch):
    keeping(*CLIENTS["azure"])
    monkeypatch.setenv("OPENAI_API_KEY", "sk-openai")
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "of-azure")
    monkeypatch.setenv("AZURE_OPENAI_ENDPOINT", server.url.removesuffix("v1"))
    assert "with the key in AZURE_OPENAI_API_KEY" in replay()
    assert (server.received[1].headers["api-key"], "authorization" in server.received[1].headers) == (
        "of-azure",
        False,
    )


@pytest.mark.parametrize(
    ("extra", "named"),
    [
        (
            {"data_sources": [{"parameters": {"authentication": {"key": "HIDDEN"}}}]},
            "data_sources.parameters.authentication",
        ),
        ({"vendor": {"accessToken": "HIDDEN"}}, "vendor.accessToken"),
        ({"innocent": ["aZ81HIDDENk29sLq0"]}, "innocent"),
        ({"metadata": {"team": "a", "api_key": "HIDDEN"}}, "metadata.api_key"),
        ({"tools": [{"type": "mcp", "server_url": "https://ann:HIDDEN@mcp.test"}]}, "tools.mcp.server_url"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_could_be_a_credential_is_left_out_by_name(keeping, replay, server, tmp_path, extra, named):
    assert keeping(chat, whole(CUT), extra_body=extra, extra_query={"key": "HIDDEN"}).left_out == (named,)
    assert "HIDDEN" not in next(tmp_path.iterdir()).read_text()
    assert f"{named} could hold a credential" in replay("--allow", named.partition(".")[0], status=2)
    assert len(server.received) == 1


MCP = {"type": "additional_tools", "role": "developer", "tools": [{"type": "mcp", "server_label": "shop"}]}


@pytest.mark.parametrize(
    ("name", "more", "field"),
    [
        ("responses", {"input": [*TURNS, MCP]}, "input.additional_tools.tools.mcp"),
        ("responses", {"tools": [{"type": "web_search"}]}, "tools.web_search"),
        ("responses", {"previous_response_id": "resp_68a1f09c2b7d4e55"}, "previous_response_id"),
        ("messages", {"extra_body": {"thread": {"type": "create"}}}, "thread"),
        ("chat", {"extra_body": {"search_parameters": {"mode": "auto"}}}, "search_parameters"),
        ("chat", {"web_search_options": {}}, "web_search_options"),
        ("chat", {"extra_body": {"model": "gpt-4o-search-preview"}}, "model"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_listed_is_named_and_sent_only_if_allowed(keeping, replay, server, name, more, field):
    keeping(*CLIENTS[name], **more)
    assert f"add --allow {field}." in replay(status=2)
    assert len(server.received) == 1
    replay("--unchanged", "--allow", field)
    assert server.received[1].body == server.received[0].body
