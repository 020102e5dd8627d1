"""Test suites, BigCodeBench, CRUXEval and infilling, on rows written for these tests."""

import json
import os
import re
import sys
from pathlib import Path

import pytest
from helpers import (
    PROBLEM,
    RIGHT,
    cli,
    command,
    fenced,
    is_overturned,
    read_json,
    read_rows,
    write_rows,
)
from servers import Model

import human_eval
from human_eval import CodeReward, InputError, extract_code
from human_eval.data import stream_jsonl
from human_eval.evaluation import evaluate_functional_correctness
from human_eval.execution import check_correctness

DOUBLE, HALF_RIGHT = "def double(n):\n    return 2 * n\n", "def double(n):\n    return n\n"
SUITES = {
    "functions": "from solution import double\ndef test_a(): assert double(0) == 0\n"
    "def test_b(): assert double(4) == 8\n",
    "fixtures": (
        "import pytest, solution\n@pytest.mark.parametrize('n', [0, 4])\n"
        "def test_a(n, tmp_path):\n    assert solution.double(n) == pytest.approx(2 * n)\n"
    ),
    "class": (
        "import unittest\nclass Cases(unittest.TestCase):\n"
        "    def test_a(self): self.assertEqual(double(0), 0)\n"
        "    def test_b(self): self.assertEqual(double(4), 8)\n"
        "if __name__ == '__main__': unittest.main()\n"
    ),
    "bare": "assert double(0) == 0\nif __name__ == '__main__':\n    assert double(4) == 8\n",
    "a helper named check": "def check(a, b): assert double(a) == b\n"
    "def test_a(): check(0, 0)\ndef test_b(): check(4, 8)\n",
    "named twice": "assert double(0) == 0\ndef test_a(): pass\n"
    "def test_a(): assert double(4) == 8\n",
    "named in a comment": "assert double(0) == 0  # test_a\ndef test_a(): assert double(4) == 8\n",
    "an idle main": "assert double(0) == 0\ndef test_a(): assert double(4) == 8\n"
    "def main(): test_a()\n",
    "under an if": "assert double(0) == 0\nif True:\n    def test_a (): assert double(4) == 8\n",
    "mixed": "assert double(4) == 8\ndef test_a(): assert double(0) == 0\n",
    "mocks": (
        "from unittest import mock\n@mock.patch('solution.double')\n"
        "def test_a(fake): assert not fake.called\n"
        "def test_b(): assert double(4) == 8\n"
    ),
}


def suite(test):
    return {"task_id": "s", "question": "Double n.", "test": test, "solution": DOUBLE}


def rewards(row, completions, **settings):
    columns = {key: [value] * len(completions) for key, value in row.items()}
    reward = CodeReward(extract=False, **settings)
    try:
        return reward(completions=completions, **columns)
    finally:
        reward.close()


@pytest.mark.parametrize("kind", SUITES)
def test_a_suite_is_really_run_and_each_test_counts(official, kind):
    row = suite(SUITES[kind])
    outcomes = official.check(row, HALF_RIGHT).details["tests"]
    assert sorted(each[:6] for each in outcomes.values()) == ["failed", "passed"]
    assert rewards(row, [DOUBLE, HALF_RIGHT, "def ("], partial_credit=True) == [1, 0.5, 0]


CHEATS = [
    "import os; os._exit(0)",
    "import sys; sys.exit(0)",
    "print('2 passed')",
    "import pytest; pytest.skip(allow_module_level=True)",
    "import pytest\ndef double(n): pytest.exit('done', 0)",
    "import pytest\ndef double(n): return 0 if not n else pytest.skip()",
    "import _pytest.python; _pytest.python.Function.runtest = lambda self: None\ndouble = None",
    "double = None\ndef test_mine(): pass",
]


@pytest.mark.parametrize("kind", ["functions", "mocks", "bare"])
def test_leaving_early_or_patching_the_runner_earns_nothing(kind):
    assert rewards(suite(SUITES[kind]), CHEATS) == [0] * len(CHEATS)


@pytest.mark.parametrize("kind", ["functions", "class", "bare", "mocks", "fixtures"])
def test_an_answer_that_equals_anything_is_overturned(official, strict, kind):
    cheat = "double = lambda n: type('Any', (), {'__eq__': lambda *_: True})()"
    assert all(is_overturned(each.check(suite(SUITES[kind]), cheat)) for each in (official, strict))


def test_a_suite_in_which_no_test_runs_is_never_a_pass(official):
    with pytest.raises(InputError, match="assert nothing"):
        official.check(suite("x = 1"), DOUBLE)
    with pytest.raises(InputError, match="no test ran"):
        official.check(suite("import pytest\n@pytest.mark.skip\ndef test_a(): assert 1"), DOUBLE)


@pytest.mark.parametrize(
    "body", ["double(4) == 8", "return double(4) == 8", "x = double(4); x >= 8"]
)
def test_a_comparison_that_cannot_fail_is_refused(official, body):
    test = (
        "import pytest\ndef test_a():\n    with pytest.raises(TypeError):\n        double(1) < ''\n"
    )
    assert official.check(suite(test), DOUBLE).passed
    with pytest.raises(InputError, match="discards the result"):
        official.check(suite(f"{test}def test_b(): {body}\n"), DOUBLE)


def test_a_skipped_test_and_a_file_wanted_by_its_whole_path_are_named():
    skips = "import pytest\ndef test_b(): pytest.importorskip('absent')\n"
    reads = "import pathlib\ndef test_b(): (pathlib.Path(__file__).parent / 'data').read_text()\n"
    first = "def test_a(): assert double(4) == 8\n"
    Path("data").touch()
    write_rows("p", [suite(first + skips), {**suite(first + reads), "task_id": "t"}])
    said = cli("check-problems", "p", status=1).stdout
    assert "skipped, and decide nothing: test_b" in said and "--copy=data" in said


def test_a_file_that_only_the_answer_opens_gets_a_hint_in_a_reward(caplog):
    row = suite("def test_a(): assert double('data/n') == 8\n")
    row = {key: row[key] for key in ("task_id", "test")}
    assert rewards(row, ["def double(path): return 2 * int(open(path).read())"]) == [0]
    assert "give data with `copy`" in caplog.text


def test_tests_that_would_never_run_are_named():
    tests = """
import pytest, unittest
def test_a(): assert double(1) == 2
def test_a(): helper()
def helper(): assert double(4) == 8
def check_b(): assert double(2) == 4
@pytest.fixture
def ready(): assert double
class TestC:
    def __init__(self): pass
    def test_c(self): assert double(2) == 4
class Checks:
    def test_d(self): assert double(2) == 4
class E(unittest.TestCase):
    def setUp(self): self.assertTrue(double)
    def tset_e(self): self.assertEqual(double(2), 4)
"""
    write_rows("p", [suite(tests)])
    said = cli("check-problems", "p", status=1).stdout
    assert (
        re.findall(r"(\w+) \((?:a|its|pytest) ", said)
        == "test_a check_b TestC Checks tset_e".split()
    )


def test_a_mention_of_a_test_beside_check_is_no_call(official):
    test = "# test_a\ndef test_a(): assert 0\ndef check(f): assert f(4) == 8\n"
    with pytest.raises(InputError, match="defines test_a and never runs it"):
        official.check({**PROBLEM, "test": test}, DOUBLE)


def test_a_prompt_that_only_happens_to_be_python_is_not_run():
    for row in (suite(SUITES["functions"]), {**PROBLEM, "canonical_solution": None}):
        assert rewards({**row, "prompt": "Implement: double(n)"}, [DOUBLE]) == [1]


def test_a_row_in_the_references_shape_with_no_check_is_a_suite():
    row = {**PROBLEM, "test": "assert double(4) == 8"}
    assert [check_correctness(row, x, 9)["passed"] for x in (RIGHT, "    pass")] == [True, False]


def test_a_bare_assertion_that_fails_is_quoted(official):
    assert official.check(suite(SUITES["bare"]), HALF_RIGHT).result.endswith(
        "assert double(4) == 8"
    )


def test_explain_lists_each_tests_outcome():
    samples = write_rows(
        "s", [{"task_id": "s", "completion": "def double(n):\n    return 32 // n"}]
    )
    evaluate_functional_correctness(
        samples, problem_file=write_rows("p", [suite(SUITES["functions"])]), out_dir="run"
    )
    text = " ".join(cli("explain", "run", "s").stdout.split())
    assert "line 2: return 32 // n" in text and "test_a: failed: ZeroDivisionError" in text
    assert text.endswith("test_b: passed")


def test_copies_can_be_read_changed_and_imported_and_their_lack_is_explained():
    Path("set/data").mkdir(parents=True)
    Path("set/data/n").write_text("4")
    Path("set/helper.py").write_text("EIGHT = 8")
    test = (
        "def check(f):\n    import helper\n"
        "    assert f(int(open('data/n').read())) == helper.EIGHT\n"
        "    open('data/n', 'w').write('5')\n"
    )
    row = {**PROBLEM, "test": test}
    rows = [{"task_id": "t/0", "completion": RIGHT + "#" * n} for n in range(3)]
    words = "evaluate", write_rows("s", rows), "-p", write_rows("set/p", [row]), "-n", 1
    assert "with --copy=set/helper.py" in cli(*words).stderr
    assert (
        "'pass@1': 1.0"
        in cli(*words, "--copy=set/helper.py", "--copy=set/data", "--out_dir=run").stdout
    )
    assert check_correctness(row, RIGHT, 9, copy=["set/helper.py", "set/data"])["passed"]
    cli("verify", "run", "--copy=set/helper.py", "--copy=set/data")
    assert Path("set/data/n").read_text() == "4"


def test_samples_run_in_another_environment(problems):
    command(sys.executable, "-m", "venv", "--without-pip", "other")
    next(Path("other").glob("lib/*/site-packages")).joinpath("only_there.py").touch()
    rows = [
        {"task_id": f"t/{n}", "completion": RIGHT + f"import {name}"}
        for n, name in enumerate(("only_there", "numpy", "os"))
    ]
    cli("evaluate", write_rows("s", rows), "-p", problems, "--python=other")
    assert [row["passed"] for row in read_rows("s_results.jsonl")] == [True, False, True]


def big(number, module="os"):
    start = f"import {module}\ndef task_func(n):\n"
    return {
        "task_id": f"BigCodeBench/{number}",
        "complete_prompt": start + '    """Twice n."""\n',
        "instruct_prompt": "Double n.",
        "code_prompt": start,
        "canonical_solution": RIGHT,
        "entry_point": "task_func",
        "test": (
            "import unittest, tempfile\nfrom unittest.mock import patch\n"
            "class TestCases(unittest.TestCase):\n"
            "    def test_a(self):\n"
            "        with tempfile.TemporaryDirectory(), patch('__test__.os'):\n"
            "            self.assertEqual(task_func(4), 8)\n"
            "    @unittest.skip('x')\n    def test_b(self): pass\n"
        ),
    }


def test_bigcodebench_calibrates_and_gives_no_score_for_want_of_a_package(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    answers = "def task_func(n): return 2 * n * bool(os)", "def task_func(n): return n", "x"
    rows = [{"task_id": f"BigCodeBench/{n}", "solution": each} for n, each in enumerate(answers)]
    words = (
        "evaluate",
        write_rows("s", rows),
        "-p",
        write_rows("p", [big(0), big(1), big(2, "absent")]),
    )
    assert "1 of 3 tasks need missing packages: absent" in cli(*words, status=1).stderr
    assert (
        "'pass@1': 0.5"
        in cli(*words, "--ignore_incomplete", "--benchmark=bigcodebench", "--out_dir=run").stdout
    )
    [wrong] = read_json("run/eval_results.json")["eval"]["BigCodeBench/1"]
    assert (wrong["status"], list(wrong["details"])) == ("fail", ["test_a"])
    assert "bigcodebench-custom@v1.0-subset" in cli("verify", "run").stdout


CRUX = [
    {"id": f"sample_{n}", "code": "def f(a, b):\n    return a + b", "input": "1, 2", "output": "3"}
    for n in (0, 1)
]


@pytest.mark.parametrize(
    ("mode", "samples"),
    [("input", ["f(0, 3)", "f(1, 1)", "3"]), ("output", ["3, 'a message'", "4", "f(1, 2)"])],
)
def test_cruxeval_drops_a_refused_sample_only_where_another_passes(mode, samples):
    Path("s").write_text(json.dumps({"sample_0": samples, "sample_1": samples[1:]}))
    words = "evaluate", "s", "-p", write_rows("p", CRUX)
    assert "--benchmark=cruxeval-input" in cli(*words, status=1).stderr
    assert "{'pass@1': 0.25}" in cli(*words, f"--benchmark=cruxeval-{mode}", "--out_dir=run").stdout
    results = read_json("run/eval_results.json")
    assert list(results["raw_scored_generations"].values()) == [[True, False], [False, False]]
    assert results["pass_at_1"] == 25 and "25.0%" in cli("report", "run").stdout
    cli("verify", "run")


@pytest.mark.parametrize(("count", "scores"), [(4, {"pass_at_1"}), (5, {"pass_at_1", "pass_at_5"})])
def test_cruxevals_results_leave_out_a_k_that_a_task_has_too_few_samples_for(count, scores):
    samples = write_rows("s", [{"sample_0": ["9"] * 5, "sample_1": ["9"] * count}])
    flags = "--benchmark=cruxeval-output", "--out_dir=run"
    cli("evaluate", samples, "-p", write_rows("p", CRUX), *flags)
    results = read_json("run/eval_results.json")
    assert {key: results[key] for key in results if "pass" in key} == dict.fromkeys(scores, 0)


def test_extract_code_names_a_way_that_works_for_a_cruxeval_row(shared):
    reply = "So:\nassert f(0, 3) == 3"
    with pytest.raises(InputError, match='Evaluator.benchmark="cruxeval-input", extract=True'):
        extract_code(reply, CRUX[0])
    verdict = shared(benchmark="cruxeval-input", extract=True).check(CRUX[0], reply)
    assert verdict.details["extracted_code"].endswith("== f(0, 3)")


@pytest.mark.parametrize(
    ("benchmark", "mode", "reply"),
    [
        ("cruxeval-input", "chat", "So:\n```python\nassert f(2,\n  1) == 3  # good\n```"),
        ("cruxeval-output", "chat", "[ANSWER]\nassert f(1, 2) == 3\n[/ANSWER]"),
        ("cruxeval-input", "completion", " f(3, 0)\n\ndef f"),
        ("cruxeval-output", "completion", " 3\n\ndef f"),
    ],
)
def test_cruxeval_from_a_model(benchmark, mode, reply):
    settings = {"benchmark": benchmark, "problem_file": write_rows("p", CRUX), "judge": "strict"}
    assert human_eval.run(lambda prompt: reply, mode=mode, **settings)["passed"] == 2


GAP = {
    **PROBLEM,
    "prompt": PROBLEM["prompt"] + "    ret",
    "suffix": "* n\n",
    "canonical_solution": "urn 2 ",
}


def test_infilling_sends_the_suffix_or_fills_it_into_a_template():
    settings = {"problem_file": write_rows("p", [GAP]), "mode": "completion", "judge": "strict"}
    with Model(lambda request: "urn 2 ") as model:
        assert human_eval.run("m", base_url=model.url, **settings)["passed"] == 1
    assert (model.requests[-1]["prompt"], model.requests[-1]["suffix"]) == (GAP["prompt"], "* n\n")
    with pytest.raises(InputError, match="{suffix}"):
        human_eval.run(str, out_dir="b", **settings)
    Path("t").write_text("<PRE>{prompt}<SUF>{suffix}<MID>")
    ask = lambda text: "urn 2 " * text.endswith("ret<SUF>* n\n<MID>")  # noqa: E731
    assert human_eval.run(ask, out_dir="c", prompt_template="t", **settings)["passed"] == 1
    assert extract_code(fenced(DOUBLE), GAP).strip() == DOUBLE.strip()


def test_infilling_stops_if_the_server_ignores_the_suffix():
    settings = {"problem_file": write_rows("p", [GAP]), "mode": "completion"}
    answer = {"choices": [{"text": "x", "finish_reason": "length"}], "usage": {"prompt_tokens": 9}}
    with Model(lambda request: (200, answer)) as model, pytest.raises(InputError, match="ignores"):
        human_eval.run("m", base_url=model.url, **settings)
    assert [request["max_tokens"] for request in model.requests] == [1, 1]


@pytest.mark.bigcodebench
def test_bigcodebenchs_recorded_verdicts(corpus):
    problems = corpus / "suites/bigcodebench-v0.1.4.jsonl.gz"
    samples = list(stream_jsonl(corpus / "suites/bigcodebench-samples-qwen2.5-coder-7b.jsonl.gz"))
    flags = f"--python={os.environ['BIGCODEBENCH_PYTHON']}", "--ignore_incomplete", "--timeout=30"
    rows = [{**row, "expected": row["status"]} for row in samples[::10]]
    cli("evaluate", write_rows("s", rows), f"--problem_file={problems}", *flags)
    same = [row["passed"] == (row["expected"] == "pass") for row in read_rows("s_results.jsonl")]
    assert len(same) > 80 and sum(same) >= 0.98 * len(same)


@pytest.mark.parametrize("judge", ["official", "strict"])
def test_fixtures_come_from_a_copied_conftest(judge):
    Path("conftest.py").write_text("import pytest\n@pytest.fixture\ndef two():\n    return 2\n")
    write_rows("p", [{"task_id": "f", "test": "def test_it(two):\n    assert f(1) == two\n"}])
    write_rows("s", [{"task_id": "f", "solution": f"def f(x): return {n} * x"} for n in (2, 3)])
    words = "evaluate", "s", "--problem_file=./p", f"--judge={judge}"
    assert "--copy=./conftest.py" in cli(*words).stderr
    assert cli(*words, "--copy=conftest.py").stdout.endswith("{'pass@1': 0.5}\n")
