import pytest

from tests.export.programs import START, run


@pytest.mark.parametrize(
    ("name", "value"),
    [("HEADERS", "Authorization: s3cret"), ("TIMEOUT", "s3cret"), ("COMPRESSION", "s3cret")],
)
def test_a_malformed_setting_is_named_once_and_never_shown(receiver, name, value):
    variables = {f"OTEL_EXPORTER_OTLP_{name}": value, **receiver.variables("http/protobuf")}
    (warning,) = run(START, "generate(); assert whystop.flush(timeout=60)", **variables).splitlines()
    assert (f"OTEL_EXPORTER_OTLP_{name}" in warning, "s3cret" in warning) == (True, False)
    assert receiver.counts() == {"max_tokens": 1}


def test_a_flush_fails_where_the_endpoint_is_malformed():
    run(START, "generate(); assert not whystop.flush()", OTEL_EXPORTER_OTLP_ENDPOINT="http://no where")
