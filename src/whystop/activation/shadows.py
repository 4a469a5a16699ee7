"""Keeps whystop's own imports from running a file of the program's.

A script's folder comes first on `sys.path`, so a `platform.py` there answers anyone's `import platform`. If
whystop or OpenTelemetry asked, it would run code that the program itself may never have imported.
"""

import os
import sys
from _thread import get_ident


class StandardLibraryOnly:
    """Inside this block, on this thread, importing a module that the program hides raises `ImportError`."""

    def __enter__(self) -> None:
        self._thread: int | None = get_ident()
        self._hidden = _hidden_modules()
        # It stays there, switched off, since removing it could make another thread skip a finder.
        if self._hidden:
            sys.meta_path.insert(0, self)

    def __exit__(self, *exc_info: object) -> None:
        self._thread = None

    def find_spec(self, name: str, *args: object) -> None:
        if name in self._hidden and get_ident() == self._thread:
            raise ImportError(f"{self._hidden[name]} hides Python's own module {name}")


def _hidden_modules() -> dict[str, str]:
    """The files that come before the standard library's modules of the same names, and are not loaded."""
    library = os.path.dirname(getattr(os, "__file__", ""))
    hidden = {}
    for folder in sys.path[: sys.path.index(library)] if library in sys.path else ():
        try:
            entries = os.listdir(folder or ".")
        except OSError:
            continue
        for entry in entries:
            name, path = entry.removesuffix(".py"), os.path.join(folder, entry)
            if name not in sys.stdlib_module_names or name in sys.modules or name in sys.builtin_module_names:
                continue
            if entry != name or os.path.exists(os.path.join(path, "__init__.py")):
                hidden[name] = path
    return hidden
