"""Starts the installed Chromium. Set CHROMIUM where it is not on the PATH."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

NO_CALL_OUTS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextmanager
def chromium():
    path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "install Chromium, or set CHROMIUM to its path"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=NO_CALL_OUTS)
