"""What must hold for any bytes at all. The fuzzer and the tests share it."""

import io
import json

from whystop.cli.views import page
from whystop.model.errors import UserError
from whystop.report import compare, document, gate
from whystop.report.inputs import files
from whystop.report.loading import count_calls


def check(data):
    """Returns the report, or None where the file is refused with a message."""
    notes = []
    try:
        run = count_calls(files.read_stream(io.BufferedReader(io.BytesIO(data)), "file", notes), notes, None)
    except UserError:
        return None
    report = document.build(run)
    assert sum(problem["count"] for problem in report["problems"]) == report["suspect"]
    assert run.calls + run.duplicates + run.queued <= run.spans or not run.spans
    if run.calls:
        gate.apply(gate.Gate([]), report, run, run)
        assert not compare.distinct(report["comparisons"], "changed")
    json.dumps(report, allow_nan=False)
    assert page.render(report, "http://j.test/{trace_id}").encode().endswith(b"</html>\n")
    return report
