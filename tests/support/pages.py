"""The examples in the docs, to be run as tests."""

import re
from pathlib import Path


def example(page, heading, language="python"):
    """The first block of code under a heading."""
    text = (Path(__file__).parents[2] / "docs" / page).read_text(encoding="utf-8")
    return re.search(f"```{language}\n(.*?)```", text.split(f"## {heading}\n")[1], re.S)[1]
