import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.repetitive import HEALTHY, KINDS
from tests.support.texts import LOOPS, ORDINARY, prose
from whystop.scan import scan_tokens
from whystop.scan.loops import find_loop


@pytest.mark.parametrize("name", LOOPS)
def test_loop_is_found_with_its_kind(name):
    text, kind = LOOPS[name]
    assert find_loop(text).kind == kind
    assert find_loop(prose(20_000, 9) + " " + text).kind == kind


@pytest.mark.parametrize("name", ORDINARY)
def test_ordinary_text_is_no_loop_wherever_it_is_cut(name):
    text = ORDINARY[name]
    assert [end for end in range(len(text) + 1) if find_loop(text[:end])] == []


@pytest.mark.parametrize("name", LOOPS)
def test_loop_that_the_model_got_out_of_is_none(name):
    assert find_loop(LOOPS[name][0] + " And so the answer is Paris.") is None


@given(st.integers(5, 4000), st.floats(0, 1), st.integers(0, 99))
def test_block_of_any_length_is_found_wherever_it_is_cut(period, part, seed):
    block = prose(period - 1, seed) + "."
    loop = find_loop(prose(300, 100) + block * (9000 // period + 1) + block[: int(part * period)])
    assert loop.certain
    assert loop.repeats == loop.span // period


@pytest.mark.parametrize("kind", KINDS)
def test_no_guard_would_end_a_healthy_output(kind):
    for name, text in HEALTHY.items():
        if name.startswith(kind):
            loops = (find_loop(text[:end]) for end in range(len(text), 0, -397))
            assert not any(loop and loop.runaway for loop in loops), name


@pytest.mark.parametrize("row", ["7,ann,active\n", '{"a": 1}, ', "Thank you\n", "0, ", "👩‍💻"])
def test_one_row_without_end_is_ended(row):
    assert find_loop(row * 2100)[3:5] == (True, True)


def test_levels_grow_with_the_repeats():
    levels = [find_loop("I am not sure that this is the case. " * times) for times in (3, 4, 9, 21)]
    assert [loop and (loop.runaway, loop.certain) for loop in levels] == [
        None,
        (False, False),
        (True, False),
        (True, True),
    ]


@pytest.mark.parametrize(
    ("ids", "kind"),
    [
        ([5, 6] + [0] * 40, "token"),
        ([1, *[0xD800, 0xDC00, 250_000, 7] * 12], "phrase"),
        (list(range(900)) * 2 + [0, 1], "block"),
        (list(range(5000)), None),
        ([3, 4] * 40 + [9], None),
        ([], None),
    ],
)
def test_loop_on_token_ids(ids, kind):
    output = scan_tokens(ids)
    assert (output.loop and output.loop.kind, output.scanned, output.blank) == (kind, False, False)
