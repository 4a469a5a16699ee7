"""`whystop proxy` in a process of its own, and the spans that it or `whystop run` has written."""

import json
import re
import signal
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.captured import eventually
from tests.support.services import started


def spans_in(path):
    """The attributes of each span in a run file."""

    def plain(value):
        ((kind, held),) = value.items()
        if kind == "arrayValue":
            return tuple(map(plain, held["values"]))
        return int(held) if kind == "intValue" else held

    batches = map(json.loads, Path(path).read_bytes().split(b"\n")[:-1])
    spans = (batch["resourceSpans"][0]["scopeSpans"][0]["spans"][0] for batch in batches)
    return [{pair["key"]: plain(pair["value"]) for pair in span["attributes"]} for span in spans]


def said_by(process, pattern):
    def search():
        assert process.poll() is None, (process.finish(), process.log)
        return re.search(pattern, Path(f"/proc/{process.pid}/fd/2").read_text())

    return eventually(search, 120)


@contextmanager
def sidecar(upstream, *options, program=("-m", "whystop"), **variables):
    """The process, with its `port`, its `url`, and `spans(count)`, which waits for that many."""
    with tempfile.NamedTemporaryFile() as run_file:
        command = (*program, "proxy", "--upstream", upstream, "--port", 0, *options)
        with started(*command, **{"WHYSTOP_RUN_FILE": run_file.name, **variables}) as process:

            def spans(count=0):
                eventually(lambda: Path(run_file.name).read_bytes().count(b"\n") >= count)
                return spans_in(run_file.name)

            process.url, port = said_by(process, r"forwarding (http://\S+:(\d+)) to").groups()
            process.port, process.spans = int(port), spans
            yield process
            if process.poll() is None:
                assert process.finish(signal.SIGTERM) == 0
            assert "Traceback" not in process.log, process.log
