"""Encodings are used from disk alone."""

import socket
import threading

import pytest
import tiktoken
import tiktoken.load

from tests.support import gpt2_encoding
from tests.support.chat import ask
from tests.support.scripted import chunk, completion, sse
from whystop.process import background
from whystop.runtime import encodings

TEXT = "Tokenization isn't word counting <|endoftext|>"
TOKENS = 13


@pytest.fixture(scope="module")
def contents():
    return gpt2_encoding.contents()


@pytest.fixture(autouse=True)
def cache(contents, tmp_path, monkeypatch):
    """An empty cache, and no way to reach any host but loopback."""
    resolve = socket.getaddrinfo

    def loopback_only(host, *args, **options):
        assert host == "127.0.0.1", "something tried to download"
        return resolve(host, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(tiktoken.registry, "ENCODINGS", {})
    encodings.counter.cache_clear()
    yield tmp_path
    encodings.counter.cache_clear()


@pytest.fixture
def seeded(cache):
    gpt2_encoding.put_on_disk(cache)


def estimate(captured, server):
    ask(server, sse(chunk(TEXT, "stop")), model="gpt2", stream=True)
    attributes = captured.spans()[-1].attributes
    assert attributes["whystop.token.estimated"]
    return attributes["whystop.token.generated"]


@pytest.mark.parametrize("name", encodings._constructors())
def test_the_table_has_the_files_that_tiktoken_asks_for(monkeypatch, contents, name):
    asked = []

    def read(url, expected_hash):
        asked.append((url, expected_hash))
        return contents[len(asked) - 1] if name == "gpt2" else b""

    monkeypatch.setattr(tiktoken.load, "read_file_cached", read)
    encodings._constructors()[name]()
    assert encodings._files(name) == asked


def test_the_common_encodings_exist():
    assert set(encodings.COMMON) < set(encodings._constructors())


def test_names():
    assert [encodings.name_for(m) for m in ("gpt-4o", "openai/gpt-4", "llama")] == [
        "o200k_base",
        "cl100k_base",
        None,
    ]


@pytest.mark.usefixtures("seeded")
def test_no_call_waits_for_the_encoding_and_later_ones_use_it(captured, server):
    assert encodings.on_disk() == ["gpt2"]
    free = threading.Event()
    background.start()
    background.submit(free.wait)
    ask(server, sse(chunk(TEXT, "stop")), model="gpt2", stream=True)
    assert not tiktoken.registry.ENCODINGS
    free.set()
    assert captured.attributes()["whystop.token.generated"] != TOKENS
    assert estimate(captured, server) == TOKENS


@pytest.mark.usefixtures("seeded")
def test_a_reply_with_usage_loads_nothing(captured, server):
    ask(server, completion(), model="gpt2")
    assert "whystop.token.estimated" not in captured.attributes()
    assert not tiktoken.registry.ENCODINGS


@pytest.mark.usefixtures("seeded")
def test_awkward_text_is_counted():
    count = encodings.counter("gpt2", wait=True)
    assert count("\ud800") == 1
    assert count(" " * 50_000) == 50_000


def test_a_missing_encoding_is_not_downloaded(captured, server, cache):
    assert estimate(captured, server) == estimate(captured, server) != TOKENS
    assert (encodings.load("gpt2"), list(cache.iterdir())) == (None, [])


@pytest.mark.usefixtures("seeded")
def test_a_damaged_encoding_is_neither_downloaded_nor_removed(cache):
    damaged = next(cache.iterdir())
    damaged.write_bytes(b"damaged")
    assert (encodings.load("gpt2"), encodings.on_disk(), damaged.read_bytes()) == (None, [], b"damaged")
