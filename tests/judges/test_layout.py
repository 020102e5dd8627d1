import pytest
from helpers import PROBLEM, read_rows, write_rows

from human_eval.evaluation import evaluate_functional_correctness

NOW = "    import time\n    raise ValueError(time.time_ns())\n"
LINE = "    import sys\n    raise ValueError(sys._getframe().f_lineno)\n"


def results(*completions, **settings):
    rows = [{"task_id": "t/0", "completion": each} for each in completions]
    evaluate_functional_correctness(
        write_rows("s", rows), n_workers=1, problem_file=[PROBLEM], **settings
    )
    return [row["result"] for row in read_rows("s_results.jsonl")]


@pytest.mark.parametrize("dedupe, runs", [(True, 1), (False, 2)])
def test_programs_that_differ_only_in_layout_run_once(dedupe, runs):
    assert (
        len(set(results(NOW, "\n    # A comment.\n" + NOW.replace("(t", "( t"), dedupe=dedupe)))
        == runs
    )


def test_not_where_a_message_could_differ():
    assert results(LINE, "\n" + LINE) == ["failed: 4", "failed: 5"]
    values = "1", "1.0", "True", "0.0", "-0.0"
    assert results(*(f"    raise ValueError({x})" for x in values)) == [
        f"failed: {x}" for x in values
    ]
