"""Writes a site's files beside a record of its settings, from which a later version writes them again.

The record has each file's checksum. So an upgrade can tell the user's edits from its own changes, and has to
ask only about a file that has both.
"""

from collections.abc import Mapping
from dataclasses import asdict
from hashlib import sha256
from pathlib import Path

from whystop import __version__
from whystop.deploy.site import Site
from whystop.deploy.yaml_text import dump
from whystop.model.errors import UserError

RECORD = "whystop-init.yaml"
WRITTEN = "written"
"""The record's one key that is no setting."""
_HEADING = "`whystop init` on this folder reads these settings. Run it after an edit here, or an upgrade."
_NAMED_AT_MOST = 5


def write(folder: Path, site: Site, texts: Mapping[str, str], before: object, force: bool) -> int:
    """Write every file that changed, or none. `before` is what the last record had under `WRITTEN`."""
    earlier = before if isinstance(before, dict) else {}
    wanted = {name: _checksum(text.encode()) for name, text in texts.items()}
    found = {name: _checksum((folder / name).read_bytes()) for name in texts if (folder / name).is_file()}
    changed = [name for name in texts if found.get(name) != wanted[name]]
    if not force:
        edited = [name for name in changed if name in found and found[name] != earlier.get(name)]
        edited += [name for name in changed if name not in found and (folder / name).is_symlink()]
        if in_the_way := [str(folder / name) for name in edited if wanted[name] != earlier.get(name)]:
            why = "edits would be lost" if earlier else "there is no record that rules out edits"
            raise UserError(f"nothing was written, as {why} in {listed(in_the_way)}. --force replaces them")
        changed = [name for name in changed if name not in edited]
    record = dump({**asdict(site), WRITTEN: {"version": __version__, **wanted}}, _HEADING)
    for name, text in (*((name, texts[name]) for name in changed), (RECORD, record)):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return len(changed)


def listed(names: list[str]) -> str:
    more = len(names) - _NAMED_AT_MOST
    return ", ".join(names[:_NAMED_AT_MOST]) + (f" and {more} more" if more > 0 else "")


def _checksum(data: bytes) -> str:
    """Give a checksum that ignores line ends, since git may have checked a file out with Windows's."""
    return sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:16]
