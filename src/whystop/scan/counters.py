"""Tells a counter from data: in a loop, each number stays as it is or moves by a fixed step."""

import re

_DIGITS = {char: value for value, char in enumerate("零一二三四五六七八九")}
_SCALES = {"十": 10, "百": 100, "千": 1000}

NUMBER = re.compile(r"\d{1,18}|[零一二三四五六七八九十百千]{1,8}")


def counted_repeats(text: str, per_round: int, rounds: int) -> int:
    """Count the last rounds, at most `rounds`, whose `per_round` numbers each move by a fixed step."""
    # The last number may have been cut short.
    values = [_value(number) for number in NUMBER.findall(text)[-rounds * per_round - 1 : -1]]
    steps = [after - before for before, after in zip(values, values[per_round:], strict=False)][::-1]
    if not any(steps[:per_round]):
        return 0
    steady = next((at for at in range(per_round, len(steps)) if steps[at] != steps[at - per_round]), None)
    return rounds if steady is None else steady // per_round + 1


def _value(number: str) -> int:
    if number.isdecimal():
        return int(number)
    total = digit = 0
    for char in number:
        if char in _SCALES:
            total, digit = total + (digit or 1) * _SCALES[char], 0
        else:
            digit = _DIGITS[char]
    return total + digit
