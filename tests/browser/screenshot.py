"""Remakes docs/images/report.png from simulated traffic: python -m tests.browser.screenshot"""

import tempfile
from pathlib import Path

from tests.browser.chromium import chromium
from tests.report.spans import fleet_lines, report_of
from whystop.cli.views.page import render

PICTURE = Path(__file__).parents[2] / "docs" / "images" / "report.png"

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        report = report_of(Path(folder), *fleet_lines(30_000))
        report["notes"].append("This is simulated traffic.")
        page = browser.new_page(viewport={"width": 1080, "height": 1600}, device_scale_factor=1.5)
        page.set_content(render(report, "http://localhost:16686/trace/{trace_id}"))
        bottom = page.locator("figure").nth(1).bounding_box()["y"]
        page.screenshot(path=PICTURE, clip={"x": 0, "y": 0, "width": 1080, "height": bottom})
