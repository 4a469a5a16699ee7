"""`whystop run --live`: follows the run file, and prints each suspect ending that is added to it.

The program prints nothing itself, so its workers' lines never mix, and its logging set-up hides none.
"""

import time
from contextlib import suppress
from io import BufferedReader, BytesIO
from pathlib import Path

from rich.text import Text

from whystop.cli.terminal import console, short_path, visible
from whystop.diagnosis.naming import quoted
from whystop.model import features
from whystop.model.errors import UserError
from whystop.model.vocabulary import name_ending
from whystop.offline.kept import read_kept
from whystop.report.inputs import files
from whystop.report.inputs.spans import ResourceSpans
from whystop.report.recognise import SpanReader
from whystop.report.rows import Profile
from whystop.report.table import GenerationTable


class LivePrinter:
    def __init__(self, file: BufferedReader, kept_in: Path | None) -> None:
        self._file, self._kept_in = file, kept_in
        self._torn = b""

    def print_new(self) -> None:
        # The program must stay supervised, and the report at the end says what is wrong.
        with suppress(OSError, UserError):
            table = self._read_new()
            leads = table.read([each for each in table.profiles if each.is_first and each.ending.suspect])
            calls = [(end_ns, profile) for profile, rows in leads for end_ns in rows.ends_ns]
            for end_ns, profile in sorted(calls, key=lambda call: call[0]):
                self._print(profile, end_ns)

    def _read_new(self) -> GenerationTable:
        earlier, self._torn = self._torn, b""
        data, table, damage = earlier + self._file.read(), GenerationTable(), list[str]()
        if not data:  # most looks find nothing, and a reader is costly to set up
            return table
        spans = SpanReader(table, None)
        for batch in files.read_stream(BufferedReader(BytesIO(data)), "the run file", damage):
            if isinstance(batch, ResourceSpans):
                spans.add(batch)
        if damage and not earlier:  # a write was under way, and will be whole at the next look
            self._torn = data
            return GenerationTable()
        return table

    def _print(self, profile: Profile, end_ns: int) -> None:
        ending, group = profile.ending, profile.group
        clock = time.strftime("%H:%M:%S", time.localtime(end_ns // 10**9))
        site = profile.site and f"at {short_path(profile.site[0])}:{profile.site[1]}"
        whose = ", ".join(filter(None, (features.feature(group.workload, group.origin), group.model, site)))
        text = Text.assemble(
            (f"whystop {clock} ", "dim"),
            (name_ending(*ending.kind), "bold yellow"),
            f" {visible(whose)}\n  {visible(ending.summary or '')}",
        )
        for file in self._kept_in.glob(f"*-{end_ns}-*.json") if self._kept_in else ():
            if last_words := read_kept(file)[0].reply.last_words:
                text.append(f"\n  ends: {quoted(last_words)}")
        console(stderr=True).print(text, soft_wrap=True)
