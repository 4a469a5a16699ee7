from whystop.scan.arguments import Arguments


def fed(*pieces):
    arguments = Arguments(0)
    for call, piece in pieces:
        arguments.feed(call, piece)
    return arguments


def test_an_earlier_broken_call_is_remembered():
    assert fed((0, '{"a": 1,}'), (1, '{"a": 1}')).states() == {"malformed", "valid"}


def test_arguments_that_are_encoded_twice_are_malformed():
    assert "malformed" in fed((0, '"{\\"a\\": 1}"')).states()


def test_the_final_arguments_replace_the_streamed_ones():
    arguments = fed((0, '{"a"'), (1, '{"b": 2}'))
    assert "open" in arguments.states()
    arguments.restate(0, '{"a": 1}')
    assert arguments.states() == {"valid"}
