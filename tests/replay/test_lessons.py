from tests.replay.replies import AT_A_STOP, LONG
from tests.support.explained import calling
from tests.support.scripted import completion, whole


def test_it_counts_generations(server, keep, replay):
    keep(request={"n": 2})
    choices = [
        completion(text, reason)["choices"][0] | {"index": at}
        for at, (text, reason) in enumerate([("Done.", "stop"), ("It", "length")])
    ]
    server.default = whole(completion() | {"choices": choices})
    said = replay()
    assert ("Partly healthy: 1 of 2 generations" in said, "Write" in said) == (True, False)


def test_text_that_runs_on_is_no_lost_answer(server, keep, replay):
    keep(request={"stop": ["\nQ:"], "max_tokens": 200}, ending=AT_A_STOP)
    server.default = whole(completion("Paris" + "\nQ: And then? A: And then." * 40, "length", 200))
    said = replay()
    assert ("Not healthy" in said, "runs on" in said, "throws away" in said, "Remove" in said) == (
        True,
        True,
        False,
        False,
    )


def test_what_follows_another_stop_is_no_lost_answer(server, keep, replay):
    keep(request={"stop": ["\n\n", "User:"], "max_tokens": 200}, ending=AT_A_STOP)
    server.default = whole(completion("Steps:\n\nOne.User: And what comes after that, and why?"))
    said = replay()
    assert "throws away 50% of the answer" in said
    assert '"User:" fires in 0 of 1 (and would in 1 more, but for an earlier stop)' in said


def test_a_mistyped_stop_is_not_endorsed(server, keep, replay):
    keep(request={"stop": ["."], "max_tokens": 200}, ending=AT_A_STOP)
    server.default = whole(completion(LONG))
    said = replay("--stop", "\\nUser:")
    assert ("Do not write these stops" in said, "Write the stops" in said) == (True, False)


def test_a_stuck_agent_that_gets_the_same_reply_is_still_stuck(server, keep, replay):
    step = [{"role": "assistant", **calling('{"city": "Oslo"}')}, {"role": "tool", "content": "Nothing."}]
    stuck = {"outcome": "complete", "cause": "tool_call", "findings": ["repeated_tool_call"]}
    keep(request={"messages": step * 4, "max_tokens": 99}, ending=stuck)
    server.default = whole(completion() | {"choices": [{"message": step[0], "finish_reason": "tool_calls"}]})
    assert "(repeated_tool_call) is not for a limit or a stop to mend" in replay(status=2)
    assert "Not healthy: 0 of 1" in replay("--unchanged")


def test_a_reply_that_fits_the_old_limit_proves_nothing(server, keep, replay):
    keep()
    said = replay()
    assert ("prove nothing" in said, "Write" in said) == (True, False)


def test_a_reply_that_runs_on_is_judged_as_the_other_stop_would_end_it(server, keep, replay):
    keep(request={"stop": ["\n\n", "\nUser:"], "max_tokens": 200}, ending=AT_A_STOP)
    server.default = whole(completion("Steps:\n\nOpen it." + "\nUser: And then?" * 40, "length", 200))
    said = replay()
    assert ("Healthy: 1 of 1" in said, 'Remove the stop "\\n\\n" at' in said) == (True, True)


def test_a_limit_of_one_is_no_fix(server, keep, replay):
    keep()
    server.default = whole(completion("It", "length", 1))
    assert "Not healthy" in replay("--max-tokens", 1)


def test_each_model_is_named_where_there_are_several(keep, replay):
    keep(ending={"model": "small"}), keep(ending={"model": "large"})
    said = replay()
    assert (" on small: was" in said, " on large: was" in said) == (True, True)
