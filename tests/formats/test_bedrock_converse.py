import whystop
from tests.formats.wires import ending
from tests.support import native
from tests.support.native import CLAUDE, CONVERSE


def test_a_guardrail_overrules_the_models_own_reason():
    reply = CLAUDE.values(False, "end") | {"amazon-bedrock-guardrailAction": "INTERVENED"}
    assert ending(CLAUDE, reply, limit=500).cause == "content_filter"


def test_an_exception_inside_bedrocks_stream():
    steps = [*CONVERSE.script(True).steps[:2], native.aws_event("throttlingException", {}, "exception")]
    (failed,) = whystop.explain(CONVERSE.ask(), b"".join(steps))
    assert (failed.cause, "throttling_exception" in failed.summary) == ("error", True)
