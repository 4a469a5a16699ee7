from tests.support.scripted import completion
from tests.support.verdicts import read
from whystop.diagnosis import judge
from whystop.diagnosis.naming import HIDDEN, StopNames, quoted
from whystop.diagnosis.summary import summarise
from whystop.model.exchange import Exchange


def test_what_does_not_print_is_spelled_as_json_spells_it():
    assert quoted("a\u200bb\n") == r'"a\u200bb\n"'


def test_a_stops_place_is_given_only_where_two_are_masked_alike():
    names = StopNames(("Ann:", "Bo:", "END"), ("*:", "*:", "END"))
    assert [names.phrase(stop) for stop in ("Bo:", "END")] == [
        'the stop "*:" (number 2 in the list)',
        'the stop "END"',
    ]


def test_with_stops_hidden_a_control_token_is_not_named_since_a_stop_may_be_part_of_it():
    leaked = judge(Exchange(*read("chat", completion("Hello.<|im_end|> More."))))
    assert summarise(leaked.leading, HIDDEN).startswith("A control token is in the text")
