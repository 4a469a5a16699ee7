from whystop.scan.counters import counted_repeats


def steps(*numbers):
    return "".join(f"Step {number}. " for number in numbers)


def test_a_counter_moves_by_a_fixed_step():
    assert counted_repeats(steps(*range(0, 60, 5)), 1, 8) == 8
    assert counted_repeats(steps("八", "九", "十", "十一", "十二", "十三"), 1, 5) == 5


def test_data_ends_the_count():
    assert counted_repeats(steps(31, 4, 15, 92, 1, 2, 3, 4), 1, 7) == 3


def test_numbers_that_stand_still_are_no_counter():
    assert counted_repeats(steps(*[7] * 10), 1, 8) == 0
