"""A reply that is called complete, and whose text breaks off."""

import pytest

import whystop
from tests.support.explained import verdict
from tests.support.replies import text_completion

STORY = "The parcel left the depot on Monday. It reached the hall by noon.\n\n"
CUT = STORY + "From there a van took it to the"


@pytest.mark.parametrize(
    "text",
    [
        CUT,
        "The parcel left on Monday. It should reach the sorting hall by",
        "Steps:\n\n1. Open the box.\n2. Take out the manual.\n3. Read the first",
        "Here is the code:\n\n```python\ndef main():\n    return",
        "| Depot | Parcels |\n|---|---|\n| North | 12 |\n| South",
        STORY + "It was late (as it",
        STORY + 'The note said "leave',
        STORY + "## What happens next",
        STORY + "However,",
        STORY + "See [the guide](https://exa",
        STORY + "Here are the steps:\n\n1.",
        "1. Open the box.\n2. Take out the manual.\n\n3",
        STORY + 'The label on the box says "',
        STORY + "The template's closing marker is `",
        'Here it is:\n\n```json\n{"depot": "north", "parcels": [1,',
        '{"depot": "north", "parcels": [1, 2',
        "包裹周一离开了仓库。中午到达分拣中心。\n\n之后一辆货车把它送到了城市的",
        "Посылка покинула склад в понедельник. К полудню она прибыла в",
        "पार्सल सोमवार को निकला। दोपहर तक वह पहुँच गया।\n\nउसके बाद एक गाड़ी उसे शहर के",
        "غادر الطرد المستودع يوم الاثنين. ووصل عند الظهر إلى مركز",
        STORY * 60 + "Then a van, which had come from the north, took it to",
    ],
)
def test_a_text_that_breaks_off(text):
    ending = verdict(text)
    assert (ending.outcome, ending.suspect, "unfinished" in ending.findings) == ("complete", True, True)


@pytest.mark.parametrize(
    "text",
    [
        "positive",
        "The Ultimate Guide to Shipping Fragile Parcels Across Northern Europe",
        "logistics, parcel tracking, last mile, depots, sorting halls, customs, returns, vans, drones",
        "SELECT depot, count(*) FROM parcels WHERE shipped_at IS NOT NULL GROUP BY depot ORDER BY depot",
        "Snow on the depot\nvans asleep beneath the lamps\none parcel still waits",
        STORY + "Best regards,\nAnn Example\nHead of Customer Care, Northern Parcels",
        STORY + "Ann Example",
        "Python vs. Rust for the servers of a depot",
        "Acme Inc. quarterly earnings summary",
        "Here is the command.\n\npip install -r requirements.txt",
        "yeah that works. see you at eight",
        STORY + "© 2026 Acme Inc. All rights reserved",
        STORY + "1",
        STORY + "42.",
        'Here it is:\n\n```json\n{"depot": "north"}\n```}',
        '```json\n{"depot": "north", "parcels": [1, 2]}',
        STORY + "Two vans came. So the number of parcels that left is 12 + 30 = 42",
        STORY + "That was easy to find. The number on the parcel's label is 4471009283",
        'Here is one. "A parcel that is late is still a parcel." - An Old Postal Saying',
        STORY + '"A parcel that is late is still a parcel."\n\n- An Old Postal Saying',
        STORY + 'The label says "fragile"',
        STORY + "Run `track`",
        "Thanks for asking about it. It is late again :(",
        STORY + "The answer is 42",
        STORY + "#### 1,042",
        STORY + "Sentiment: mostly positive",
        STORY + "Track it at https://parcels.example/track/4471",
        STORY + "On its way! #parcels #logistics",
        "You will need these things.\n\n- A box\n- Some tape\n- A label with the address",
        "Thought: I should look it up.\nAction: search\nAction Input: where parcel 4471 is at the moment",
        "| Depot | Parcels |\n|---|---|\n| North | 12 |",
        "Run this.\n\n```sh\ntrack 4471\n```",
        "พัสดุออกจากคลังสินค้าเมื่อวันจันทร์และจะถึงศูนย์คัดแยกภายในเที่ยงวัน " * 2 + "ขอบคุณมาก",
    ],
)
def test_what_has_no_reason_to_be_closed(text):
    assert verdict(text).findings == ()


def test_a_completion_that_continues_a_prompt_is_left_alone():
    (ending,) = whystop.explain({"model": "m", "prompt": "Once"}, text_completion(CUT, "stop"))
    assert not ending.suspect


def test_a_stop_that_takes_the_closing_mark_is_meant():
    assert "unfinished" not in verdict("Code:\n```py\nx = 1\n", stop=["```\n"]).findings


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"stop": ["city"]}, 'the stop "city" may have fired'),
        ({"stop": ["city"], "choice": {"stop_reason": "city"}}, 'the stop "city" fired'),
        ({"stop": ["city"], "tokens": 4096}, "at exactly 4096 tokens"),
        ({"tokens": 4096}, "at exactly 4096 tokens"),
        ({"tokens": 4093}, "neither a stop nor a round count"),
    ],
)
def test_the_summary_gives_the_likeliest_reason(options, words):
    assert words in verdict(CUT, **options).summary
