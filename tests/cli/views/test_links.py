import pytest

from whystop.cli.views.links import trace_cell, trace_template
from whystop.model.errors import UserError


@pytest.mark.parametrize(
    ("url", "link"),
    [
        ("http://jaeger:16686/", "http://jaeger:16686/trace/ab"),
        ("https://host/jaeger/trace", "https://host/jaeger/trace/ab"),
        ("https://host/explore?id=", "https://host/explore?id=ab"),
        ("https://host/{trace_id}/view", "https://host/ab/view"),
    ],
)
def test_where_the_id_goes(url, link):
    assert trace_cell("ab", trace_template(url)).link == link


def test_an_id_from_a_file_cannot_change_the_address():
    assert trace_cell("../x?y", trace_template("https://host")).link == "https://host/trace/..%2Fx%3Fy"


@pytest.mark.parametrize("url", ["javascript:alert(1)", "jaeger:16686", "https://host/\x1b"])
def test_what_is_no_web_address_is_refused(url):
    with pytest.raises(UserError, match="--trace-url"):
        trace_template(url)
