import os
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CONFIG = ROOT / "collector-config"
RULES = CONFIG / "rules"
RUNBOOKS = ROOT / "docs" / "runbooks"
# The Makefile sets this. The default is the same, for commands that are run without make.
CACHE = Path(os.environ.get("STACK_CACHE") or Path.home() / ".cache" / "whystop" / "stack")
JAEGER_PAGE = CACHE / "bin" / "jaeger-page"


def tool(name: str) -> Path:
    path = CACHE / "bin" / name
    if not path.exists():
        raise FileNotFoundError(f"{path} is not built: run `make stack-build`")
    return path
