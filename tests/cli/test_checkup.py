from importlib import metadata

import pytest

from tests.support.programs import free_port, run_python, run_whystop
from tests.support.scripted import whole

# Importing the real libraries takes many seconds, so one test alone does.
WITHOUT_LIBRARIES = """
    import sys
    from whystop import integrations
    from whystop.cli import main
    integrations.known().clear()
    sys.exit(main.main(["doctor"]))
"""


def lines(done):
    return [" ".join(line.split()) for line in done.stdout.splitlines()]


def text(done):
    return " ".join(done.stdout.split())


def test_names_each_library_as_patched_and_exports_nothing_of_its_own(receiver):
    done = run_whystop("doctor", WHYSTOP_ENABLED=1, **receiver.variables())
    for library in ("openai", "anthropic", "transformers"):
        assert f"ok {library} {metadata.version(library)}, patched" in lines(done)
    assert text(done).count("over http/protobuf, which answers") == 3
    assert receiver.points("whystop.active") == []


def test_grpc_endpoint_answers(receiver):
    assert text(run_python(WITHOUT_LIBRARIES, **receiver.variables("grpc"))).count("grpc, which answers") == 3


def test_nothing_configured_is_no_problem():
    assert "else warnings on the `whystop` logger" in text(run_python(WITHOUT_LIBRARIES))


def test_endpoint_that_is_down_and_no_secret_is_shown():
    url = f"http://user:secret@127.0.0.1:{free_port()}/v1/traces"
    done = run_python(WITHOUT_LIBRARIES, status=1, OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=url)
    assert "takes no export: it refuses connections" in text(done)
    assert "secret" not in done.stdout + done.stderr


def test_endpoint_that_is_no_collector(server):
    server.default = whole({}, 404)
    done = run_python(WITHOUT_LIBRARIES, status=1, OTEL_EXPORTER_OTLP_ENDPOINT=server.url)
    assert text(done).count("it answers HTTP 404; check the endpoint") == 3


@pytest.mark.parametrize(
    ("name", "value"), [("WHYSTOP_ENABLED", "[bold]maybe"), ("OTEL_EXPORTER_OTLP_ENDPOINT", "nonsense")]
)
def test_bad_setting_is_a_problem(name, value):
    (problem,) = [
        line for line in lines(run_python(WITHOUT_LIBRARIES, status=1, **{name: value})) if "problem" in line
    ]
    assert name in problem


def test_lists_other_instrumentations(tmp_path):
    record = tmp_path / "openinference_instrumentation_openai-0.1.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Name: openinference-instrumentation-openai\nVersion: 0.1\n")
    assert "openinference-instrumentation-openai 0.1" in text(
        run_python(WITHOUT_LIBRARIES, PYTHONPATH=tmp_path)
    )


def test_the_applications_own_package_called_agents_is_no_problem(tmp_path):
    (tmp_path / "agents").mkdir()
    keep = "[each for each in integrations.known() if each.name == 'openai-agents']"
    program = WITHOUT_LIBRARIES.replace("known().clear()", f"known()[:] = {keep}")
    assert "agents" not in run_python(program, PYTHONPATH=tmp_path).stdout
