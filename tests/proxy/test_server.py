"""The sidecar as a service: where it listens, what it exports, and how it stops."""

import signal
import socket

import psutil
import pytest
import requests

from tests.proxy.wire import BODY, CHUNKED, FIRST, LAST, answer, crosses, dial, endings, framed, post, take
from tests.support.native import root
from tests.support.programs import run_python, run_whystop
from tests.support.scripted import completion, whole
from tests.support.sidecar import sidecar

TRACE, PARENT = "0af7651916cd43dd8448eb211c80319c", "b7ad6b7169203331"


def test_it_listens_on_loopback_alone(proxy):
    listening = [each for each in psutil.Process(proxy.pid).net_connections() if each.status == "LISTEN"]
    assert [tuple(each.laddr) for each in listening] == [("127.0.0.1", proxy.port)]


def test_it_exports_in_the_callers_trace_and_under_the_callers_name(server, receiver):
    server.default = whole(completion("It was a", "length", 3))
    variables = {"WHYSTOP_RUN_FILE": "", "OTEL_SERVICE_NAME": "sidecar", **receiver.variables()}
    headers = {"traceparent": f"00-{TRACE}-{PARENT}-01", "x-calling-service": "shop"}
    with sidecar(root(server), **variables) as proxy:
        for sent in ({**headers, "authorization": "Bearer sk-a-secret"}, {}):
            body = {"model": "m", "max_tokens": 3, "messages": [{"role": "user", "content": "Hi"}]}
            requests.post(f"{proxy.url}/v1/chat/completions", json=body, headers=sent).raise_for_status()
    named, unnamed = receiver.spans()
    assert (named.proto.trace_id.hex(), named.proto.parent_span_id.hex()) == (TRACE, PARENT)
    assert server.received[0].headers["traceparent"] == headers["traceparent"]
    assert (named.resource["service.name"], named.attributes["whystop.relayed_for"]) == ("sidecar", "shop")
    assert (unnamed.proto.parent_span_id, unnamed.attributes.get("whystop.relayed_for")) == (b"", None)
    assert receiver.counts("whystop.relayed_for") == {"shop": 1, None: 1}
    assert receiver.counts() == {"max_tokens": 2}
    assert "a-secret" not in str(receiver.requests) + proxy.log


@pytest.mark.parametrize("is_patient", [True, False])
def test_a_signal_lets_open_streams_finish_and_a_second_cuts_them(proxy, listener, is_patient):
    idle = dial(proxy, b"")
    caller, (upstream, _) = dial(proxy, post()), answer(listener, BODY)
    assert crosses(upstream, caller, CHUNKED + framed(FIRST))
    proxy.send_signal(signal.SIGTERM)
    assert take(idle) == b""
    with pytest.raises(ConnectionRefusedError):
        dial(proxy, b"")
    assert crosses(upstream, caller, framed(FIRST))
    if is_patient:
        assert crosses(upstream, caller, framed(LAST, b""))
    assert proxy.finish(None if is_patient else signal.SIGINT) == 0
    assert take(caller) == take(upstream) == b""
    assert endings(proxy.spans()) == [("end_of_turn", None) if is_patient else ("cancelled", "shutdown")]


def test_mistakes_get_one_line():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for upstream, port, words in (
            ("api.example.test", 0, "starts with http:// or https://"),
            ("https://me:a-secret@127.0.0.1", 0, "holds no key"),
            ("http://127.0.0.1/?key=a-secret", 0, "holds no key"),
            ("http://localhost:9", 9, "own address"),
            ("http://127.0.0.1:9", taken.getsockname()[1], "cannot listen on port"),
        ):
            said = run_whystop("proxy", "--upstream", upstream, "--port", port, status=2).stderr
            assert words in said
            assert (said.count("\n"), "a-secret" in said) == (1, False)


@pytest.mark.parametrize(
    "command", [["proxy", "--upstream", "http://127.0.0.1:9"], ["run", "--proxy", "true"]]
)
def test_without_the_extra_it_says_what_to_install(command):
    program = f"""
        import sys
        sys.modules["h11"] = None
        from whystop.cli.main import main
        sys.exit(main({command}))
    """
    assert 'pip install ".[proxy]"' in run_python(program, status=2).stderr
