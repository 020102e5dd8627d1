"""Each benchmark, with each way of judging, through every command that reads the run afterwards."""

import pytest
from helpers import (
    FUNCTIONAL,
    MBPP,
    PROBLEM,
    RIGHT,
    STDIN,
    SUM_FUNCTIONAL,
    SUM_STDIN,
    WRONG,
    fenced,
    write_rows,
)
from servers import Boxer

from human_eval import InputError
from human_eval.checks.reproduction import differences
from human_eval.evaluation import evaluate_functional_correctness
from human_eval.reports import explanation, scores
from human_eval.reports.comparison import compare
from human_eval.reports.loading import Run

SHAPES = {
    "humaneval": (PROBLEM, RIGHT, WRONG),
    "mbpp": (MBPP, MBPP["code"], "def halve(n):\n    return n"),
    "stdin": (STDIN, SUM_STDIN, "print(3)"),
    "functional": (FUNCTIONAL, SUM_FUNCTIONAL, SUM_FUNCTIONAL.replace("+", "-")),
}
WAYS = {
    "plain": {},
    "strict": {"judge": "strict"},
    "extract": {"extract": True},
    "strict extract auto": {"judge": "strict", "extract": True, "timeout": "auto"},
    "strict extract guard": {"judge": "strict", "extract": True, "isolation": "guard"},
    "boxer extract": {"backend": "boxer", "extract": True},
    "boxer strict": {"backend": "boxer", "judge": "strict"},
    "boxer auto": {"backend": "boxer", "timeout": "auto"},
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.slow
def test_a_pairing_works_throughout_or_is_refused_up_front(shape, way, capsys):
    problem, *answers = SHAPES[shape]
    task_id = problem.get("task_id", problem.get("question_id"))
    wrap = fenced if "extract" in way else str
    samples = write_rows("s", [{"task_id": task_id, "completion": wrap(each)} for each in answers])
    settings = {"problem_file": write_rows("p", [problem]), "out_dir": "run", **WAYS[way]}
    with Boxer() as server:
        settings.update({"boxer_url": server.url} if "boxer" in way else {})
        if way in ("boxer strict", "boxer auto") or ("auto" in way and "question_id" in problem):
            with pytest.raises(InputError, match="cannot be used with|needs reference solutions"):
                evaluate_functional_correctness(samples, **settings)
            assert "Running" not in capsys.readouterr().out
            return
        for _ in range(2):
            assert evaluate_functional_correctness(samples, **settings) == {"pass@1": 0.5}
    folder, plain = Run("run"), Run("s_results.jsonl", problem_file="p")
    assert differences(folder) == []
    assert compare([folder, plain])["comparisons"][0]["p_value"] == 1
    for run in (folder, plain):
        assert scores.report(run)["failures"] == {"wrong_answer": 1}
        task, entries = run.entries_of(task_id)
        assert "Expected" in dict(explanation.explain(run, [(task, entries[1])])[0].facts)
