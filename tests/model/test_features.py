import pytest

from whystop.model.features import FeatureId

ASK = FeatureId("shop", "default", "llm.ask", ("__main__.summarise", "__main__.<module>"), ("src/app.py:12",))


def test_the_name_has_the_callers_and_no_line():
    assert ASK.name == "llm.ask (from summarise)"


@pytest.mark.parametrize("given", ["shop", "llm.ask", "ask", "summarise", "app.py:12", ASK.name])
def test_it_answers_to_each_whole_part(given):
    assert ASK.answers_to(given)


@pytest.mark.parametrize("given", ["", "sk", "summar", "pp.py:12", "app.py:1", "default"])
def test_it_answers_to_no_fragment(given):
    assert not ASK.answers_to(given)
