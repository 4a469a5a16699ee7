"""examples/chain, on a real model: the outer service times out, and one trace tells both sides."""

from tests.support.real_server import real_server_url
from tests.support.services import ROOT, started


def test_one_trace_shows_the_deadline_outside_and_the_disconnect_inside(receiver):
    with started("-m", "examples.chain", real_server_url(), **receiver.variables()) as process:
        printed = process.stdout.read()
        assert process.finish() == 0, process.log
    spans = {span.resource["service.name"]: span for span in receiver.spans()}
    outer, inner = spans["shop"], spans["gateway"]
    assert len(receiver.spans()) == 2
    assert outer.proto.trace_id == inner.proto.trace_id
    assert outer.attributes["whystop.cancellation.source"] == "deadline"
    assert inner.attributes["whystop.cancellation.source"] == "caller_disconnect"
    assert inner.attributes["whystop.caller"] == "shop"
    answer, trace, tree = printed.split("\n", 2)
    assert (answer, trace) == ("The shop answered 504.", f"Trace 0x{outer.proto.trace_id.hex()}")
    assert tree in (ROOT / "docs" / "cancellation.md").read_text(encoding="utf-8"), tree
