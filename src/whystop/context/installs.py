"""Tells the application's code from its libraries, by where each file is installed."""

import os
import re
import sysconfig
from collections.abc import Iterable, Mapping
from enum import Enum, auto
from functools import cache
from pathlib import PurePath

_PACKAGE_FOLDERS = ("site-packages", "dist-packages")
_STANDARD_LIBRARY = os.path.dirname(os.__file__) if hasattr(os, "__file__") else sysconfig.get_path("stdlib")
_WHYSTOP = os.path.dirname(os.path.dirname(__file__))
_REQUIREMENT = re.compile(r"^Requires-Dist: *([\w.-]+)", re.M)
_NAME = re.compile(r"^Name: *([\w.-]+)", re.M)
_TOP_LEVEL = re.compile(r"\n(\w+)(?:/|\.py,)")

_application: frozenset[str] = frozenset()
_libraries: frozenset[str] = frozenset()


class Owner(Enum):
    APPLICATION = auto()
    LIBRARY = auto()
    INSTALLED = auto()
    """A library, or else an application that was installed like one: see `may_be_application`."""


def declare(application: Iterable[str], libraries: Iterable[str]) -> None:
    """Installed top-level packages whose owner is known."""
    global _application, _libraries
    _application, _libraries = frozenset(application), frozenset(libraries)


def owner(names: Mapping[str, object]) -> Owner:
    """Tell who owns the module that has these globals."""
    package, path = str(names.get("__name__")).partition(".")[0], names.get("__file__")
    package = "__main__" if package == "__mp_main__" else package  # the script, in a spawned worker
    if not isinstance(path, str):  # a notebook's cell, `python -c`, or code that a library has generated
        return Owner.APPLICATION if package == "__main__" else Owner.LIBRARY
    installed_as = _place(path)[1]
    if (installed_as or package) in _application:
        return Owner.APPLICATION
    if path.startswith(_WHYSTOP + os.sep) or installed_as in _libraries:
        return Owner.LIBRARY
    if installed_as is not None:
        return Owner.INSTALLED
    if path.startswith(_STANDARD_LIBRARY + os.sep) or (package == "__main__" and _is_launcher(path)):
        return Owner.LIBRARY
    # `pip install --target` puts libraries beside the application, as for AWS Lambda.
    folder = _folder_above(package, path)
    return Owner.LIBRARY if folder and package in _distributions(folder) else Owner.APPLICATION


def may_be_application(path: str) -> bool:
    """True if this file is in an installed package that no other distribution requires."""
    folder, package = _place(path)
    return package is not None and not _distributions(folder).get(package)


def _place(path: str) -> tuple[str, str | None]:
    """The folder of packages that holds a file, and its top-level package there."""
    parts = PurePath(path).parts
    for index in range(len(parts) - 2, -1, -1):
        if parts[index] in _PACKAGE_FOLDERS:
            return os.path.join(*parts[: index + 1]), parts[index + 1].removesuffix(".py")
    return "", None


def _folder_above(package: str, path: str) -> str | None:
    file = PurePath(path)
    return next((str(each.parent) for each in (*file.parents, file) if each.stem == package), None)


def _is_launcher(path: str) -> bool:
    """A script that an installer wrote, such as `bin/uvicorn`. pipx and uv start it through a link."""
    folder = os.path.dirname(os.path.realpath(path))
    return folder == os.path.realpath(sysconfig.get_path("scripts")) or ".exe" + os.sep in path


@cache
def _distributions(folder: str) -> dict[str, bool]:
    """Map each top-level package that is installed in a folder to whether another there requires it."""
    from importlib import metadata

    required: set[str] = set()
    packages: list[tuple[str, set[str]]] = []
    for distribution in metadata.distributions(path=[folder]):
        # The headers alone, and unparsed: the email parser takes a second over a large environment.
        headers = (distribution.read_text("METADATA") or "").partition("\n\n")[0]
        if named := _NAME.search(headers):
            name = _normal(named[1])
            required |= {_normal(each) for each in _REQUIREMENT.findall(headers)} - {name}
            packages.append((name, set(_TOP_LEVEL.findall(f"\n{distribution.read_text('RECORD')}"))))
    found = {package: False for _, its in packages for package in its}
    return found | {package: True for name, its in packages if name in required for package in its}


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
