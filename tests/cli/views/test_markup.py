from whystop.cli.views.markup import tag, tone_class


def test_only_what_tag_made_is_markup():
    made = tag("p", "<b>", [tag("i", "&"), "<"], class_='" onclick="x', data_id="1", title="")
    assert made == '<p class="&quot; onclick=&quot;x" data-id="1">&lt;b&gt;<i>&amp;</i>&lt;</p>'


def test_an_outcome_from_a_file_cannot_name_a_class():
    assert (tone_class("truncated"), tone_class("hidden")) == ("truncated", "unknown")
