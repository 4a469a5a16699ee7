"""The page of `whystop report --html`, in real Chromium."""

import json

import pytest

from tests.browser.chromium import chromium
from tests.report.spans import ending, line, span, traffic_lines, write
from tests.support.programs import run_whystop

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
    assert events == []


def make_page(folder, entries, *options):
    spans, path = write(folder / "spans.jsonl", *entries), folder / "report.html"
    return path, json.loads(run_whystop("report", spans, "--html", path, "--json", *options).stdout)


@pytest.fixture(scope="module")
def day(tmp_path_factory):
    return make_page(tmp_path_factory.mktemp("day"), traffic_lines(3000), "--by", "service.version")


def test_every_section_is_there(show, day):
    assert show(day[0]).locator("h2").all_inner_texts() == [
        "service.version: 1.10 against 1.9",
        "Causes over time",
        "Output length against the limit",
        "Suspect endings",
        "Causes for shop",
        "Token limits",
        "Findings",
        "Stops",
        "Cancellations",
        "Worst call sites",
    ]


def test_bars_stand_as_high_as_their_counts_on_the_axis(show, day):
    path, report = day
    plot = show(path).get_by_role("img", name="Causes over time")
    top = int(plot.locator(".rule").last.inner_text())
    per_pixel = top / plot.bounding_box()["height"]
    heights = plot.locator(".bars .truncated").evaluate_all(
        "all => all.map(e => e.getBoundingClientRect().height)"
    )
    causes = [entry for bucket in report["timeline"]["buckets"] for entry in bucket["causes"]]
    counts = [entry["count"] for entry in causes if entry["outcome"] == "truncated"]
    assert [height * per_pixel for height in heights] == pytest.approx(counts, abs=0.1)


def test_cut_replies_pile_up_at_the_limit(show, day):
    plot = show(day[0]).get_by_role("img", name="for large-2 · summarise")
    limit, pile = plot.locator(".mark.limit"), plot.locator(".bars > div:has(.truncated)")
    assert limit.inner_text() == "limit 256"
    assert 0 <= limit.bounding_box()["x"] - pile.bounding_box()["x"] <= pile.bounding_box()["width"]


@pytest.mark.parametrize(("scheme", "dark"), [("light", False), ("dark", True)])
def test_readable_in_light_and_dark(show, day, scheme, dark):
    page = show(day[0], color_scheme=scheme)
    red = page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
    assert (int(red) < 128) == dark
    assert page.evaluate(LOWEST_CONTRAST) >= 4.5


def test_fits_a_phone(show, day):
    assert show(day[0], width=375).evaluate("document.documentElement.scrollWidth") == 375


def test_users_text_stays_text(show, tmp_path):
    odd = '"></style><img src=x><script>document.title="ran"</script>&amp;'
    names = "gen_ai.request.model whystop.workload whystop.stop.sequence whystop.cancellation.source"
    more = ["whystop.summary", "code.file.path", "whystop.outcome", f"whystop.finding.{odd}"]
    attributes = {**ending("cancelled"), **dict.fromkeys(names.split() + more, odd)}
    entries = [line(span(attributes, traceId=odd), service__name=odd), ending(model="x" * 5000)]
    page = show(make_page(tmp_path, entries, "--by", "workload")[0])
    assert (page.title(), page.locator("img, script").count()) == ("whystop report", 0)
    assert page.get_by_role("cell", name=odd, exact=True).count() >= 6
    assert page.get_by_role("cell", name=json.dumps(odd), exact=True).count() == 1
    assert page.evaluate("document.documentElement.scrollWidth") == 1120


@pytest.mark.parametrize(
    ("count", "heading"), [(0, "No generations were found"), (1, "1 generation, none suspect")]
)
def test_next_to_nothing(show, tmp_path, count, heading):
    page = show(make_page(tmp_path, [ending(tokens=0, limit=None)] * count)[0])
    assert page.locator("h1").inner_text() == heading
