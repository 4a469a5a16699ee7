"""Exchanges with real servers. They belong to others, and so live outside the project."""

import json
from pathlib import Path
from typing import NamedTuple

from tests.support.apis import Api
from whystop.integrations.body_reader import BodyReader

FOLDER = Path(__file__).parents[2].parent / "shared" / "recordings"


class Recording(NamedTuple):
    name: str
    source: str
    api: Api
    host: str
    request: dict
    status: int
    content_type: str
    body: str

    @property
    def streamed(self):
        """By the reply: a few were edited to hold a stream that the request did not ask for."""
        return self.body.lstrip().startswith(("data:", "event:", ":"))

    def values(self):
        """The decoded reply, or its events."""
        values = []
        reader = BodyReader(values.append, self.streamed)
        reader.take(self.body.encode())
        reader.end()
        return [value for value in values if isinstance(value, dict)]


def recordings():
    return [
        Recording(name=f"{file.stem}:{number}", **{**(record := json.loads(line)), "api": Api(record["api"])})
        for file in sorted(FOLDER.glob("*.jsonl"))
        for number, line in enumerate(file.read_bytes().splitlines(), 1)
    ]
