from whystop.model import names
from whystop.sinks.labels import LabelCaps, shorten


def test_a_value_that_was_admitted_stays_past_the_cap():
    caps = LabelCaps(max_values=2, max_series=100)
    seen = [caps.apply("m", {names.WORKLOAD: name})[names.WORKLOAD] for name in "abcab"]
    assert seen == ["a", "b", "other", "a", "b"]


def test_each_metric_has_its_own_room_and_keeps_its_closed_labels():
    caps = LabelCaps(max_values=100, max_series=1)
    caps.apply("full", {names.WORKLOAD: "a"})
    labels = {names.WORKLOAD: "b", names.CAUSE: "max_tokens"}
    assert caps.apply("full", labels) == {names.WORKLOAD: "other", names.CAUSE: "max_tokens"}
    assert caps.apply("empty", labels) == labels


def test_a_label_is_short_and_can_be_encoded():
    assert shorten("\ud83d" + "x" * 500) == "?" + "x" * 199
