import pytest

from tests.report.calls import calls


def test_a_new_workload_that_is_cut_fails_unless_it_is_exempt(says):
    old = calls(20, 1980, workload="old")
    run = old + calls(20, 0, workload="new")
    assert "in the new workload new" in says(run, "--fail-on", "regression", baseline=old, status=1)
    says(run, "--fail-on", "regression", "--exempt", "new", baseline=old)


def test_a_renamed_workload_is_held_to_its_old_self(says):
    steady = calls(0, 1000, workload="steady")
    says(
        steady + calls(30, 70, workload="b"),
        "--fail-on",
        "regression",
        baseline=steady + calls(30, 70, workload="a"),
    )


def test_two_lines_of_one_function_are_two_features(says):
    def run(first, second, shift):
        def at(number):
            return {
                "whystop__callers": "__main__.<module>",
                "whystop__lines": ["llm.py:5", f"app.py:{number + shift}"],
            }

        return calls(*first, whystop__origin="llm.ask", **at(8)) + calls(
            *second, whystop__origin="llm.ask", **at(9)
        )

    said = says(
        run((0, 20), (20, 0), 1), "--fail-on", "regression", baseline=run((20, 0), (0, 20), 0), status=1
    )
    assert "rose from 0.0% to 100.0% (+100.0 points) in llm.ask (at app.py:10)" in said


def test_a_rename_far_up_the_chain_loses_no_baseline(says):
    def run(top):
        return [
            each
            for name, cut in (("preview", 40), ("title", 0))
            for each in calls(
                cut, 40 - cut, whystop__origin="app.ask", whystop__callers=f"app.{name} app.{top}"
            )
        ]

    assert "New and vanished" not in says(run("start"), "--fail-on", "regression", baseline=run("main"))


def test_a_feature_that_made_no_call_is_named(says):
    kept, both = calls(0, 500, workload="a"), calls(0, 500, workload="a") + calls(0, 500, workload="b")
    assert "Not compared: this run has no call of b" in says(kept, "--fail-on", "regression", baseline=both)
    assert "Failed: this run has no call of b" in says(
        kept, "--fail-on", "inconclusive", baseline=both, status=1
    )


def of_lines(*lines):
    """Each is the text of a line in `main`, with its cut and its whole replies."""
    return [
        each
        for number, (written, cut, whole) in enumerate(lines, 3)
        for each in calls(
            cut,
            whole,
            whystop__origin="llm.ask",
            whystop__callers="__main__.main",
            whystop__lines=["llm.py:5", f"app.py:{number}"],
            whystop__lines_checksum=written,
        )
    ]


BUSY, SMALL, HALF_CUT = ("busy", 0, 600), ("small", 0, 10), ("half", 30, 30)


@pytest.mark.parametrize(
    ("before", "after", "broken_line"),
    [
        ([BUSY, SMALL], [("added", 0, 1), BUSY, ("small", 10, 0)], 5),
        ([BUSY, SMALL], [BUSY, SMALL, ("added", 10, 0)], 5),
        ([BUSY, SMALL], [BUSY, ("edited", 10, 0)], 4),
        ([HALF_CUT, BUSY], [BUSY, HALF_CUT], None),
        ([BUSY, HALF_CUT], [HALF_CUT], None),
        ([BUSY, HALF_CUT], [("added", 0, 5), ("busy", 0, 60), ("half", 300, 300)], None),
    ],
)
def test_lines_are_paired_however_they_move(says, before, after, broken_line):
    gate = ("--fail-on", "regression")
    said = says(of_lines(*after), *gate, baseline=of_lines(*before), status=int(bool(broken_line)))
    assert (
        f"llm.ask (from main at app.py:{broken_line})" if broken_line else "no regression"
    ) in said.lower()
