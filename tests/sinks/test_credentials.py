import pytest

from whystop.sinks import credentials


@pytest.mark.parametrize(
    ("url", "kept"),
    [
        ("https://ann:hunter2@host.test:8443/v1", "https://host.test:8443/v1"),
        ("https://ann:a@b@host.test/v1#secret", "https://host.test/v1"),
        ("https://host.test/v1?key=plain&alt=sse", "https://host.test/v1?alt=sse"),
        ("https://host.test/v1?code=aB3xK9mQ2zL7pW4v==", "https://host.test/v1"),
        ("https://host.test/v1?api-version=2024-10-21", "https://host.test/v1?api-version=2024-10-21"),
    ],
)
def test_an_address_loses_its_password_and_whatever_could_be_a_key(url, kept):
    assert credentials.address(url) == kept


def test_only_the_headers_that_change_a_meaning_are_kept_and_as_text():
    sent = {"Anthropic-Version": b"2023-06-01", "X-Api-Key": b"secret", "Cookie": "a=b"}
    assert credentials.meaningful(sent) == {"anthropic-version": "2023-06-01"}


@pytest.mark.parametrize(
    ("path", "is_key"),
    [
        ("/bot/sk-abc/v1", True),
        ("/bot/x9Tq2LmZ81vBc0RtYw4Kd7/v1", True),
        ("/v1/0123456789abcdef0123456789abcdef/gateway", False),
        ("/openai/deployments/GPT4oProductionEastUS2/chat", False),
        ("/v1beta/models/gemini-2.5%3AstreamGenerateContent", False),
    ],
)
def test_a_key_in_the_path_is_hidden_and_an_id_is_not(path, is_key):
    assert credentials.address(f"http://host{path}") == f"http://host{'/bot/*/v1' if is_key else path}"
