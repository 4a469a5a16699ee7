"""The examples in the docs, to be run as tests."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def examples(page):
    """Each block of Python on a page, by its path in the project."""
    return re.findall("```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.S)


def example(page, heading, language="python"):
    """The first block of code under a heading."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.search(f"```{language}\n(.*?)```", text.split(f"## {heading}\n")[1], re.S)[1]
