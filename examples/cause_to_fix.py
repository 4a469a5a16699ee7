"""What `make demo` runs: finds why a program's replies end badly, and proves each fix by a replay."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from small_server import small_server

WHYSTOP = [sys.executable, "-m", "whystop"]


def show(*arguments: str) -> None:
    print(f"\n$ whystop {' '.join(arguments)}", flush=True)
    subprocess.run(
        [*WHYSTOP, *(sys.executable if each == "python" else each for each in arguments)],
        cwd=folder,
        env=environment,
        check=True,
    )


with small_server() as url, tempfile.TemporaryDirectory() as folder:
    environment = {**os.environ, "DEMO_SERVER": url}
    # A copy, so that the commands are short and nothing is written into the checkout.
    shutil.copytree(Path(__file__).parent, Path(folder, "examples"))
    show("run", "--keep", "kept", "--", "python", "examples/demo.py")
    show("replay", "kept", "--yes")
