"""The page of `whystop report --html`, in real Chromium."""

import io
import json
from collections import Counter
from contextlib import redirect_stdout
from datetime import datetime
from urllib.parse import quote

import pytest

from tests.browser.chromium import chromium
from tests.report.spans import causes, ending, fleet_lines, line, span, traffic_lines, write
from whystop.cli.main import main

# The lowest contrast of any text against what lies behind it, as WCAG defines it.
LOWEST_CONTRAST = """() => {
    const paint = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
    const luminance = (colour) => {
        paint.fillStyle = colour;
        paint.fillRect(0, 0, 1, 1);
        const [r, g, b] = [...paint.getImageData(0, 0, 1, 1).data]
            .map((v) => v / 255).map((v) => (v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4));
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const behind = (element) => {
        const colour = getComputedStyle(element).backgroundColor;
        return colour === "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : colour;
    };
    const texts = [...document.querySelectorAll("body *")].filter((e) => e.firstChild?.nodeType === 3);
    return Math.min(...texts.map((element) => {
        const ratio = luminance(getComputedStyle(element).color) / luminance(behind(element));
        return Math.max(ratio, 1 / ratio);
    }));
}"""

# Whatever sticks out of the page, its section or its cell, and any two pieces of text that touch.
FAULTS = """() => {
    const faults = [];
    const root = document.documentElement;
    if (root.scrollWidth > root.clientWidth) faults.push(`the page is ${root.scrollWidth} wide`);
    const lines = [];
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
        const node = walker.currentNode, range = new Range();
        if (!node.data.trim() || !node.parentElement.checkVisibility()) continue;
        range.selectNode(node);
        const frame = node.parentElement.closest("td, th, figure, section, body").getBoundingClientRect();
        for (const box of range.getClientRects()) {
            if (box.left < frame.left - 1 || box.right > frame.right + 1) faults.push(`out: ${node.data}`);
            lines.push({ node, box, gap: node.parentElement.matches(".tick") ? 4 : -1 });
        }
    }
    lines.sort((a, b) => a.box.top - b.box.top);
    lines.forEach((a, index) => {
        for (let next = index + 1; lines[next]?.box.top < a.box.bottom - 3; next++) {
            const b = lines[next], apart = Math.max(a.box.left - b.box.right, b.box.left - a.box.right);
            if (a.node !== b.node && apart < a.gap) faults.push(`together: ${a.node.data} | ${b.node.data}`);
        }
    });
    for (const element of document.querySelectorAll("body *")) {
        const clips = getComputedStyle(element).overflowX !== "visible" && element.innerText;
        if (clips && element.scrollWidth > element.clientWidth) faults.push(`clipped: ${element.innerText}`);
    }
    return faults;
}"""
A4 = round((210 - 2 * 14) / 25.4 * 96)
"""Pixels between the margins."""


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def show(browser):
    """Opens a page, and fails the test if it loads anything else or Chromium complains."""
    events = []

    def open_page(path, width=1120, **options):
        page = browser.new_page(viewport={"width": width, "height": 900}, **options)
        page.on("request", lambda request: request.url == path.as_uri() or events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.goto(path.as_uri())
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert events == []


def make_page(folder, entries, *options):
    spans, path = write(folder / "spans.jsonl", *entries), folder / "report.html"
    with redirect_stdout(io.StringIO()) as out:
        assert main(["report", *map(str, (spans, "--html", path, "--json", *options))]) == 0
    return path, json.loads(out.getvalue())


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    return make_page(tmp_path_factory.mktemp("day"), traffic_lines(3000), "--by", "service.version")


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    return make_page(tmp_path_factory.mktemp("fleet"), fleet_lines(5000), "--trace-url", "http://j.test")


@pytest.fixture(scope="module")
def long_names(tmp_path_factory):
    """Over several days, which makes the labels of time long too."""
    folder = tmp_path_factory.mktemp("long")
    baseline = write(folder / ("baseline" * 12), *fleet_lines(300, hours=1, long_names=True), ending())
    return make_page(folder, fleet_lines(2000, hours=80, long_names=True), "--baseline", baseline)


def test_it_opens_with_what_to_fix(show, fleet):
    path, report = fleet
    page, worst = show(path), report["problems"][0]
    first = page.locator("article").first
    assert first.bounding_box()["y"] + first.bounding_box()["height"] < 600
    facts = dict(
        zip(first.locator("dt").all_inner_texts(), first.locator("dd").all_inner_texts(), strict=True)
    )
    assert "raise max_tokens" in first.locator("p").inner_text()
    assert facts["Line"] == "digest/summary.py:48 in summary.write"
    assert (
        facts["Cost"]
        == f"{worst['wasted_tokens']:,} tokens (${worst['wasted_tokens'] / 1e5:.2f}) thrown away"
    )
    assert "At 17:00 the limit changed from 600 to 200." in facts["When"]
    assert (
        first.get_by_role("link").first.get_attribute("href")
        == f"http://j.test/trace/{worst['trace_ids'][0]}"
    )
    # It throws no tokens away.
    assert page.locator("article", has_text="RateLimitError").count() == 1


def test_a_stop_of_spaces_shows_them_all(show, tmp_path):
    stopped = ending("stop_sequence", whystop__stop__sequence="    ")
    assert '"    "' in show(make_page(tmp_path, [stopped])[0]).locator("body").inner_text()


def test_each_service_and_workload_has_its_own_time(show, fleet):
    figures = show(fleet[0]).locator(".series figure")
    names = ["digest · summarise", "search · agent Triage", "chat · POST /chat/{room}", "digest · titles"]
    assert figures.locator("figcaption").all_inner_texts() == names
    assert "% failed (RateLimitError) from 15:00 to 15:30" in figures.nth(1).inner_text()
    change, stretch = (figures.first.locator(mark).bounding_box()["x"] for mark in (".change", ".stretch"))
    tick = figures.first.get_by_text("17:00", exact=True).first.bounding_box()
    assert [change, stretch] == pytest.approx([tick["x"] + tick["width"] / 2] * 2, abs=1)


def test_a_complete_reply_with_a_finding_is_drawn_as_suspect(show, tmp_path):
    page = show(make_page(tmp_path, [ending(findings=["broken_json"])] * 3)[0])
    assert page.locator(".bars .suspect").count() == 2
    assert page.locator("i.complete").count() == 0


@pytest.mark.parametrize("by", ["keyboard", "touch", "print"])
def test_values_show_without_a_mouse(show, fleet, by):
    page = show(fleet[0], has_touch=True)
    values = page.locator("details").first
    assert not values.locator("li").first.is_visible()
    if by == "print":
        page.emulate_media(media="print")
    elif by == "touch":
        values.locator("summary").tap()
    else:
        values.locator("summary").press("Enter")
    assert values.locator("li").first.evaluate("item => item.checkVisibility()")
    counts = [int(n) for text in values.locator("li span").all_text_contents() for n in text.split(" / ")]
    assert sum(counts) == fleet[1]["timeline"]["series"][0]["generations"]


def test_every_section_is_there(show, day):
    assert show(day[0]).locator("h2").all_inner_texts() == [
        "Fix these first",
        "service.version: 1.10 against 1.9",
        "Endings over time",
        "Other suspect endings",
        "Output length against the limit",
        "Causes for shop",
        "Token limits",
        "Stops",
        "Cancellations",
        "Worst call sites",
    ]


def test_bars_stand_as_high_as_their_counts_on_the_axis(show, day):
    path, report = day
    plot = show(path).get_by_role("img", name="Endings over time for shop · summarise")
    per_pixel = int(plot.locator(".rule").last.inner_text()) / plot.bounding_box()["height"]
    heights = plot.locator(".bars .truncated").evaluate_all(
        "all => all.map(e => e.getBoundingClientRect().height)"
    )
    assert plot.page.get_by_text("Generations per 3 minutes").count() == 1
    by_bar = Counter()
    for bucket in report["timeline"]["series"][0]["buckets"]:
        start = datetime.fromisoformat(bucket["start"])
        by_bar[start.hour, start.minute // 3] += causes(bucket).get("max_tokens", 0)
    # The least of bars is drawn 1.5 pixels high.
    expected = [max(count / per_pixel, 1.5) for count in by_bar.values() if count]
    assert heights == pytest.approx(expected, abs=0.1)


def test_cut_replies_pile_up_at_the_limit(show, day):
    plot = show(day[0]).get_by_role("img", name="against the limit for summarise")
    limit, pile = plot.locator(".mark.limit"), plot.locator(".bars > div:has(.truncated)")
    assert limit.inner_text() == "limit 256"
    assert 0 <= limit.bounding_box()["x"] - pile.bounding_box()["x"] <= pile.bounding_box()["width"]


@pytest.mark.parametrize(("scheme", "dark"), [("light", False), ("dark", True)])
def test_readable_in_light_and_dark(show, day, scheme, dark):
    page = show(day[0], color_scheme=scheme)
    red = page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
    assert (int(red) < 128) == dark
    assert page.evaluate(LOWEST_CONTRAST) >= 4.5


def test_a_dark_theme_prints_light(show, day):
    page = show(day[0], color_scheme="dark")
    page.emulate_media(media="print")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"
    assert page.evaluate(LOWEST_CONTRAST) >= 4.5


@pytest.mark.parametrize("name", ["day", "fleet", "long_names"])
def test_nothing_is_clipped_or_runs_together(show, request, name):
    page = show(request.getfixturevalue(name)[0])
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    for width, media in [(360, "screen"), (390, "screen"), (650, "screen"), (1120, "screen"), (A4, "print")]:
        page.set_viewport_size({"width": width, "height": 900})
        page.emulate_media(media=media)
        assert page.evaluate(FAULTS) == [], width


def test_the_measure_of_overflow_can_fail(show, long_names):
    page = show(long_names[0], width=390)
    page.evaluate("document.querySelector('figcaption').style.whiteSpace = 'nowrap'")
    page.evaluate("document.querySelectorAll('.tick').forEach(tick => tick.style.left = '50%')")
    assert {fault.split()[0] for fault in page.evaluate(FAULTS)} == {"the", "out:", "together:"}


def test_users_text_stays_text(show, tmp_path):
    odd = '"></style><img src=x><script>document.title="ran"</script>&amp;'
    names = "gen_ai.request.model whystop.workload whystop.stop.sequence whystop.cancellation.source"
    more = ["whystop.summary", "code.file.path", "whystop.outcome", f"whystop.finding.{odd}"]
    attributes = {**ending("cancelled"), **dict.fromkeys(names.split() + more, odd)}
    entries = [line(span(attributes, traceId=odd), service__name=odd), ending(model="x" * 5000)]
    url = 'https://j.test/"><img>/{trace_id}'
    page = show(make_page(tmp_path, entries, "--by", "workload", "--trace-url", url)[0])
    assert (page.title(), page.locator("img, script").count()) == ("whystop report", 0)
    assert page.get_by_text(odd).count() >= 10
    assert page.get_by_role("cell", name=json.dumps(odd), exact=True).count() == 1
    assert page.locator("a").first.get_attribute("href") == url.format(trace_id=quote(odd[:32], safe=""))
    assert page.evaluate(FAULTS) == []


@pytest.mark.parametrize(
    ("count", "heading"), [(0, "No generations were found"), (1, "1 generation, none suspect")]
)
def test_next_to_nothing(show, tmp_path, count, heading):
    page = show(make_page(tmp_path, [ending(tokens=0, limit=None)] * count)[0])
    assert page.locator("h1").inner_text() == heading
    assert page.get_by_text("whystop run --out").count() == (count == 0)
