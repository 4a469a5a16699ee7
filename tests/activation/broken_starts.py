import sys

from tests.support.programs import run

WAYS = {
    "variable": ("", {"WHYSTOP_ENABLED": 1}),
    "auto": ("import whystop.auto", {}),
    "instrument": ("import whystop; whystop.instrument(); whystop.instrument()", {}),
    # The launcher itself cannot start in these set-ups, so its entry point is loaded as it would load it.
    "entry point": ("from whystop.activation import Instrumentor; Instrumentor().instrument(a=1)", {}),
}
PROGRAM = """
import urllib3, whystop
with whystop.workload("w"), whystop.capture() as endings:
    whystop.on_ending(print)()
    whystop.cancel((each for each in "ab"), source="me")
print(hasattr(urllib3.HTTPConnectionPool.urlopen, "__wrapped__"), whystop.flush(), endings)
whystop.uninstrument()
"""


def start(folder, way, **variables):
    first, switch = WAYS[way]
    (folder / "app.py").write_text(first + PROGRAM)
    done = run(sys.executable, folder / "app.py", **switch, **variables)
    assert done.stdout == "False False []\n"
    (warning,) = done.stderr.splitlines()
    assert warning.startswith("whystop: could not start, and stays off")
    return warning
