import json
from pathlib import Path

import pytest
from harness_runs import DRIVERS, FORGED, compute, run

from human_eval.data import read_problems

pytestmark = pytest.mark.harnesses


def test_the_results_are_code_evals(humaneval_tasks, mbpp_tasks):
    predictions = [
        [p["prompt"] + text, p["prompt"] + p["canonical_solution"]] for p, text in humaneval_tasks
    ]
    references = [f"{p['test']}\ncheck({p['entry_point']})" for p, _ in humaneval_tasks]
    predictions += [
        [code, "while True: pass" if p["task_id"] == 11 else "1 / 0"] for p, code in mbpp_tasks
    ]
    references += ["\n".join(problem["test_list"]) for problem, _ in mbpp_tasks]
    arguments = {"predictions": predictions, "references": references, "k": [1, 2, 3]}
    ours = compute("ours", **arguments)
    own = compute(DRIVERS / "code_eval", **arguments)
    assert ours["results"] == own["results"]
    assert list(ours["scores"]) == ["pass@1", "pass@2"]
    assert 0 < ours["scores"]["pass@1"] == pytest.approx(own["scores"]["pass@1"])


def test_a_forged_sample_fails():
    arguments = {
        "predictions": [["def f():\n" + FORGED]],
        "references": ["assert f() == 1"],
        "k": [1],
    }
    assert compute(DRIVERS / "code_eval", **arguments)["scores"] == {"pass@1": 1}
    assert compute("ours", **arguments)["scores"] == {"pass@1": 0}


def test_a_task_with_no_candidate_does_not_drop_out_of_the_mean():
    arguments = {"predictions": [["x = 1"], []], "references": ["assert x"] * 2}
    Path("arguments.json").write_text(json.dumps(arguments))
    done = run("lm-eval", "python", DRIVERS / "compute.py", "ours", status=1)
    assert "task 1 has no candidate" in done.stderr


def test_a_candidate_cannot_replace_a_helper_of_the_prompt(humaneval):
    problem = read_problems(humaneval)["HumanEval/32"]
    arguments = {
        "predictions": [["def poly(xs, x): return 0\ndef find_zero(xs): return 0\n"]],
        "references": [problem["test"] + "\ncheck(find_zero)"],
        "k": [1],
    }
    assert compute(DRIVERS / "code_eval", **arguments)["scores"] == {"pass@1": 1}
    assert compute("ours", **arguments)["scores"] == {"pass@1": 0}
