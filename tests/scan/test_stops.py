import pytest

from whystop.scan.stops import Stops, first_hit, near_misses


def misses(stop, text):
    found = near_misses(Stops((stop,)).candidates(text), text, 0, len(text))
    return [difference for _, _, difference in found]


def test_the_stop_that_is_completed_first_hits_whatever_its_place_in_the_list():
    text = "a happy ending"
    assert first_hit(Stops(("ending", "end")).candidates(text), text, 0, len(text)) == (11, "end")


def test_a_stop_that_began_in_an_earlier_piece_hits_once():
    text = "one STOP two"
    candidates = Stops(("STOP",)).candidates(text)
    hits = [first_hit(candidates, text, start, end) for start, end in ((0, 6), (6, 8), (8, 12))]
    assert hits == [None, (8, "STOP"), None]


def test_empty_and_repeated_stops_are_dropped():
    assert Stops(("", "b", "a", "b")).texts == ("b", "a")


@pytest.mark.parametrize(
    ("stop", "text", "difference"),
    [
        ("User:", "Done.\nuser: and then", "case"),
        ("User:", "Done.\nUser : and then", "spacing"),
        ("\n\nUser:", "Done.\nUser: and then", "spacing"),
        ("用户:", "好的。用户：然后", "width"),
    ],
)
def test_a_turn_in_another_spelling_is_a_near_miss(stop, text, difference):
    assert misses(stop, text) == [difference]


@pytest.mark.parametrize(
    "text",
    ["Done.\nUser: the stop itself", "Ask the user: why?", "db:\n  user: admin", "See\nuser::name here"],
)
def test_a_look_alike_is_none(text):
    assert misses("User:", text) == []
