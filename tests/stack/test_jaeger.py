"""`make incident`, and then what the engineer does: from the page to the trace, in Jaeger's own web page."""

import re

import pytest

from tests.browser.chromium import chromium
from tests.stack.jaeger import open_first_trace, open_tags


@pytest.mark.timeout(1200)
def test_the_pages_link_leads_to_the_ending_its_summary_and_its_call_site(incident):
    backends, running = incident
    printed, _ = running.communicate()
    assert running.returncode == 0
    assert "PAGE: checkout" in printed
    assert re.search(r"Changed: limit 8 at \S+ \(was 100\); version 2 at \S+ \(was 1\)", printed)
    link = re.search(r"^Traces +http://localhost:16686(\S+)", printed, re.MULTILINE)[1]
    with chromium() as browser:
        page = open_first_trace(browser, backends.url("JAEGER_PORT") + link)
        names = page.locator(".endpoint-name").all_inner_texts()
        assert names == ["GET /orders/{id}/summary", "SELECT orders", "truncated:max_tokens | chat gpt-demo"]
        tags = open_tags(page, "chat gpt-demo")
    assert (tags["whystop.cause"], tags["whystop.token.limit"]) == ("max_tokens", "8")
    assert next(iter(tags)) == "whystop.summary"
    assert "limit" in tags["whystop.summary"]
    assert tags["code.file.path"].endswith("checkout.py")
    assert tags["code.function.name"].endswith("summarise_order")
