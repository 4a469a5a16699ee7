"""What the proxy refuses, and the few headers that are meant for it alone."""

import gzip
import json
import signal

import pytest

from tests.proxy.wire import BODY, FIRST, LAST, UNTIL_CLOSED, answer, dial, endings, framed, post, take
from whystop.proxy.incoming import LARGEST_BODY

START = b"POST /v1/chat/completions HTTP/1.1\r\nHost: a\r\n"


def test_refusals_are_clear_and_reach_no_server(proxy, listener):
    own = b"127.0.0.1:%d" % listener.getsockname()[1]
    too_much = b"x" * (LARGEST_BODY + 1)
    for sent, status, words in (
        (START + b"Content-Length: %d\r\n\r\n" % len(too_much), 413, "at most 64 MB"),
        (post(body=too_much), 413, "at most 64 MB"),
        (START + b"Transfer-Encoding: chunked\r\n\r\n" + framed(too_much), 413, "at most 64 MB"),
        (START + b"X-Long: " + b"x" * 2**20, 431, "no valid"),
        (post(path=b"http://%s/v1/chat/completions" % own), 400, "only to its upstream"),
        (b"CONNECT %s HTTP/1.1\r\nHost: a\r\n\r\n" % own, 400, "only to its upstream"),
        (post(b"Transfer-Encoding: chunked\r\n"), 400, "either Content-Length or"),
        (b"\x16\x03\x01\x02\x00\x01", 400, "no valid"),
    ):
        with dial(proxy, sent) as caller:
            head, _, body = take(caller).partition(b"\r\n\r\n")
        assert head.startswith(b"HTTP/1.1 %d " % status)
        assert words in json.loads(body)["error"]["message"]
    dial(proxy, post()[:-5]).close()
    assert proxy.finish(signal.SIGTERM) == 0
    listener.setblocking(False)
    with pytest.raises(BlockingIOError):
        listener.accept()
    assert proxy.spans() == []
    assert "refused a call, which is not counted" in proxy.log


def test_unusual_requests_are_forwarded_and_observed(proxy, listener):
    def forwarded(caller, until=BODY):
        upstream, received = answer(listener, until)
        with upstream:
            upstream.sendall(UNTIL_CLOSED + FIRST + LAST)
        assert take(caller) == UNTIL_CLOSED + FIRST + LAST
        return received

    plain = post(host=b"127.0.0.1:%d" % listener.getsockname()[1])
    waiting = dial(proxy, post(b"Expect: 100-continue\r\n").removesuffix(BODY))
    assert take(waiting, b"\r\n\r\n").startswith(b"HTTP/1.1 100")
    waiting.sendall(BODY)
    assert forwarded(waiting) == plain

    of_java = b"Connection: Upgrade, HTTP2-Settings\r\nHTTP2-Settings: AAEAAEAA\r\nUpgrade: h2c\r\n"
    assert forwarded(dial(proxy, post(of_java))) == plain
    assert forwarded(dial(proxy, post().replace(b"1.1", b"1.0", 1))) == plain.replace(b"1.1", b"1.0", 1)

    in_chunks = START + b"Transfer-Encoding: chunked\r\n\r\n" + framed(BODY[:9], BODY[9:], b"")
    assert forwarded(dial(proxy, in_chunks), b"0\r\n\r\n").endswith(framed(BODY, b""))
    zipped = gzip.compress(BODY)
    assert forwarded(dial(proxy, post(b"Content-Encoding: gzip\r\n", body=zipped)), zipped).endswith(zipped)
    assert endings(proxy.spans(5)) == [("end_of_turn", None)] * 5

    assert forwarded(dial(proxy, post(b"Content-Encoding: zstd\r\n"))).endswith(BODY)
    proxy.finish(signal.SIGTERM)
    assert "compressed with zstd is not observed" in proxy.log
