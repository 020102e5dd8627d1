"""A log is scored by the tests that it was made for, or the user is told."""

import csv
import hashlib
import json
from pathlib import Path

import pytest
from helpers import CLI, ROOT, cli, command, read_json, read_rows, script, write_rows
from servers import Files

from human_eval import CodeReward, InputError
from human_eval.data import read_problems
from human_eval.evaluation import evaluate_functional_correctness

LOGS = ROOT / "tests/cases/logs"
OWN = {"problem_file": LOGS / "problems.jsonl"}
CRUX = {"problem_file": LOGS / "crux_problems.jsonl", "benchmark": "cruxeval-output"}
MBPP = {"problem_file": LOGS / "mbpp_problems.jsonl"}
EXTRACT = {"extract": True}


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path, humaneval):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("HUMAN_EVAL_DATA", str(humaneval.parent))


def score(path, **settings):
    return evaluate_functional_correctness(path, [1], output="out", **settings)["pass@1"]


@pytest.mark.parametrize(
    ("name", "settings", "expected", "note"),
    [
        (
            "inspect_mbpp.json",
            {**EXTRACT, **MBPP},
            0.5,
            "other tests than those in use here, for 1",
        ),
        ("inspect_mbpp.json", EXTRACT, 1, "by its own 2 problems"),
        ("inspect_mbpp.json", {**EXTRACT, "ignore_incomplete": True}, 1, "by its own 2 problems"),
        ("crux_generations.json", CRUX, 1, ""),
        ("lm_eval_cruxeval.jsonl", CRUX, 1, ""),
        ("think_cut_off.jsonl", {**EXTRACT, **OWN}, 0, "inside their reasoning"),
        ("evalscope_old.jsonl", {**EXTRACT, **OWN}, 0.5, "constant"),
        ("evalscope_new.jsonl", {**EXTRACT, **OWN}, 0.5, "constant"),
        ("evalscope_new.jsonl", EXTRACT, 0.5, "by its own 2 problems"),
        ("summary_last.jsonl", {**OWN, "ignore_incomplete": True}, 0.5, "1 rows are skipped"),
    ],
)
def test_a_log_gets_its_right_score(caplog, name, settings, expected, note):
    assert score(LOGS / name, **settings) == expected
    assert note in caplog.text if note else not caplog.text


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("inspect_mbpp.json", {"benchmark": "humaneval", "ignore_incomplete": True}, "other prob"),
        ("lm_eval_cruxeval.jsonl", {}, "Say what the samples predict"),
        ("summary_last.jsonl", OWN, "line 3: the row is no sample.*ignore_incomplete"),
        ("x_js_samples.jsonl", {"problem_file": LOGS / "x_js_problems.jsonl"}, "in JavaScript"),
        ("x_js_samples.jsonl", {"problem_file": LOGS / "go_problems.jsonl"}, "go_test.go"),
    ],
)
def test_a_refusal_names_the_real_cause(name, settings, cause):
    with pytest.raises(InputError, match=cause):
        score(LOGS / name, **settings)


def test_a_run_on_a_logs_own_tests_verifies_and_another_models_log_has_the_same_set():
    log = read_json(LOGS / "inspect_mbpp.json")
    log["samples"].reverse()
    Path("other.json").write_text(json.dumps(log))
    for name, path in (("one", LOGS / "inspect_mbpp.json"), ("two", "other.json")):
        score(path, out_dir=name, overwrite=True, **EXTRACT)
        cli("verify", name)
    assert len({read_json(f"{name}/results.json")["datasetHash"] for name in ("one", "two")}) == 1


def test_a_log_of_the_default_set_is_scored_as_that_set():
    problem = read_problems()["HumanEval/53"]
    whole = problem["prompt"] + "    return x + y"
    path = write_rows("log", [{"doc": problem, "filtered_resps": [[whole]]}])
    assert score(path, ignore_incomplete=True, out_dir="run") == 1
    assert read_json("run/summary.json")["benchmark"] == "humaneval"
    harder = {**problem, "test": problem["test"] + "    assert candidate(1, 1) == 3\n"}
    assert score(write_rows("log", [{"doc": harder, "filtered_resps": [[whole]]}])) == 0


def test_a_log_of_our_own_lm_eval_task_names_its_set(public_sets):
    doc = {"task_id": "HumanEval/22", "benchmark": "humaneval+"}
    weak = "    return [x for x in values if isinstance(x, int)]"  # which takes True for a number
    assert score([{"doc": doc, "filtered_resps": [[weak]]}], ignore_incomplete=True) == 0


def test_a_reward_does_not_take_a_bare_number_for_humanevals():
    columns = {"completions": ["def add(x, y): return x + y"], "task_id": [53]}
    with pytest.raises(InputError, match="which benchmark"):
        CodeReward()(**columns)
    assert CodeReward(benchmark="humaneval")(**columns) == [1]


def test_a_log_in_a_pipe_is_not_scored_by_other_tests():
    words = "evaluate", "/dev/stdin", "--output=out", "--ignore_incomplete"
    done = command(*CLI, *words, input=(LOGS / "inspect_mbpp.json").read_text(), status=1)
    assert "not as a pipe" in done.stderr


@pytest.mark.parametrize(
    "row",
    [
        {"task_id": 53, "completion": "    return x + y"},
        {"gold": 53, "prediction": "    return x + y"},
        {"doc": {"task_id": "53"}, "filtered_resps": ["    return x + y"]},
    ],
)
def test_a_bare_number_is_humanevals_only_if_the_user_says_so(row):
    with pytest.raises(InputError, match="do not say which benchmark"):
        score([row], ignore_incomplete=True)
    assert score([row], ignore_incomplete=True, benchmark="humaneval") == 1


def test_a_list_is_one_answer_of_cruxeval_in_any_form(caplog):
    problems = read_rows(CRUX["problem_file"])
    rows = [
        {**problem, "task_id": problem["id"], "guess": problem["output"]} for problem in problems
    ]
    with open("table.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    for samples in (rows, "table.csv"):
        settings = {**CRUX, "problem_file": "table.csv", "completion_key": "guess"}
        assert score(samples, **settings) == 1
        assert len(read_rows("out")) == 2
    assert not caplog.text


def test_lm_evals_predictions_of_inputs():
    problem = read_rows(CRUX["problem_file"])[0]
    programs = [f"{problem['code']}\nassert f({text!r})==['a', 'b']" for text in (" a b", "ab")]
    log = [{"doc": problem, "filtered_resps": [programs]}]
    assert score(log, problem_file=[problem], benchmark="cruxeval-input") == 0.5
    with pytest.raises(InputError, match="predicts no output"):
        score(log, problem_file=[problem], benchmark="cruxeval-output")


def test_a_failed_request_in_evalscopes_log_is_no_wrong_answer():
    record = read_rows(LOGS / "evalscope_new.jsonl")[0]
    with pytest.raises(InputError, match="quota"):
        score([{**record, "model_output": {"choices": [], "error": "quota"}}])


def test_a_file_of_the_hub_comes_from_hf_endpoint():
    content = b"problems"
    sha256 = hashlib.sha256(content).hexdigest()
    path = f"/datasets/some/set/resolve/{'0' * 40}/data"
    fetching = f"""
        from human_eval.inputs.datasets import Source, obtain
        print(obtain(Source("a.parquet", "https://huggingface.co{path}", "{sha256}")).read_text())
    """
    headers = {"X-Repo-Commit": "0" * 40, "ETag": sha256}
    with Files({f"{path}/a.parquet": content}, lambda data: headers) as hub:
        done = script(fetching, env={"HF_ENDPOINT": hub.url, "HF_HOME": "hub"})
    assert done.stdout == "problems\n"


def test_a_cache_that_cannot_hold_a_logs_problems_is_named():
    Path("cache").touch()
    with pytest.raises(InputError, match="Not a directory.*XDG_CACHE_HOME"):
        score(LOGS / "inspect_mbpp.json")


@pytest.mark.parametrize(
    ("mode", "question", "wrong"),
    [
        ("input", "f(??) == {output}", "f('')=={output}"),
        ("output", "f({input}) == ??", "f({input})==0"),
    ],
)
def test_lm_evals_log_shows_what_its_cruxeval_samples_predict(mode, question, wrong):
    first, last = read_rows(LOGS / "lm_eval_cruxeval.jsonl")
    start = f"{last['doc']['code']}\nassert "
    asked = {"arguments": {"gen_args_0": {"arg_0": start + question.format(**last["doc"])}}}
    answered = {"filtered_resps": [[start + wrong.format(**last["doc"])]]}
    for sign, expected in ((asked, 1), (answered, 0.5)):
        log = write_rows("log", [first, {**last, **sign}])
        assert score(log, out_dir="run", overwrite=True) == expected
        assert read_json("run/summary.json")["benchmark"] == f"cruxeval-{mode}-custom"
    cli("verify", "run")
