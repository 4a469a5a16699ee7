from tests.export.programs import START, run
from tests.export.protocols import PROTOCOLS


@PROTOCOLS
def test_a_collector_that_wants_a_key(receiver, protocol):
    receiver.trouble = "unauthorised"
    program = """
        for _ in range(20):
            generate()
            assert not whystop.flush(timeout=60)
    """
    (warning,) = run(START, program, **receiver.variables(protocol)).splitlines()
    assert ("UNAUTHENTICATED" if protocol == "grpc" else "HTTP 401") in warning
    assert "OTEL_EXPORTER_OTLP_HEADERS" in warning


@PROTOCOLS
def test_exporting_imports_no_http_library_of_the_applications(receiver, protocol):
    program = """
        import sys
        generate()
        assert whystop.flush(timeout=60)
        assert not {"urllib3", "requests", "httpx"} & set(sys.modules)
    """
    run(START, program, **receiver.variables(protocol))


def test_a_credential_provider_gives_the_session(tmp_path, receiver):
    (tmp_path / "badge.py").write_text(
        "import requests\ndef session():\n    made = requests.Session()\n"
        "    made.headers['x-badge'] = 'seen'\n    return made"
    )
    (installed := tmp_path / "badge-1.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: badge\nVersion: 1")
    (installed / "entry_points.txt").write_text(
        "[opentelemetry_otlp_credential_provider]\nbadge = badge:session"
    )
    variables = {"OTEL_PYTHON_EXPORTER_OTLP_HTTP_CREDENTIAL_PROVIDER": "badge", "PYTHONPATH": tmp_path}
    run(START, "generate()", **variables, **receiver.variables())
    assert ({each["x-badge"] for each in receiver.headers}, len(receiver.spans())) == ({"seen"}, 1)
