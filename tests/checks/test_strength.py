"""`check-problems --strength`, on small tasks whose weaknesses are known."""

import ast
import json
import random
import signal
import textwrap
from pathlib import Path

import pytest
from helpers import CLI, cli, read_json, read_rows, wait_until, write_rows
from hypothesis import given
from hypothesis import strategies as st

from human_eval import CodeReward, Evaluator
from human_eval.checks.strength.mutants import mutants_of
from human_eval.checks.strength.nearby import Nearby, parts_of
from human_eval.execution import check_correctness

FEE = "def fee(age):\n    if age >= 65:\n        return 5\n    return 10\n"
SCRIPT = "age = int(input())\nprint(5 if age >= 65 else 10)\n"
THOROUGH = [(20, 10), (64, 10), (65, 5), (66, 5), (90, 5)]
NO_BOUNDARY = [(20, 10), (90, 5)]
NO_BRANCH = [(20, 10), (30, 10)]


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def function(cases):
    tests = [f"assert fee({age}) == {fee}" for age, fee in cases]
    return {"text": "Write fee(age).", "code": FEE, "test_list": tests}


def suite(cases):
    test = (
        f"import pytest\nfrom solution import fee\n@pytest.mark.parametrize('age, due', {cases})\n"
        "def test_fee(age, due):\n    assert fee(age=age) == due\n"
    )
    return {"question": "Write fee(age).", "solution": FEE, "test": test}


def contest(cases):
    tests = [{"input": f"{age}\n", "output": f"{fee}\n"} for age, fee in cases]
    return {"question": "Print the fee.", "solutions": [SCRIPT], "tests": tests}


def called(cases):
    tests = {"fn_name": "fee", "inputs": [[a] for a, _ in cases], "outputs": [f for _, f in cases]}
    return {"question": "Write fee(age).", "solutions": [FEE], "input_output": tests}


def survey(rows, *flags, status=1):
    words = "check-problems", write_rows("rows.jsonl", rows), "--strength", "--json", *flags
    return json.loads(cli(*words, status=status).stdout)


def inputs_that_catch(task, change):
    return [p["witness"]["input"] for p in task["programs"] if change in p["change"]]


@pytest.mark.parametrize(
    "shape", [function, contest, called, pytest.param(suite, marks=pytest.mark.slow)]
)
def test_a_missing_branch_and_an_untested_boundary_are_named_and_a_thorough_test_is_not(shape):
    rows = [shape(cases) for cases in (THOROUGH, NO_BOUNDARY, NO_BRANCH)]
    thorough, no_boundary, no_branch = survey(rows, "--output=strong.jsonl")["tasks"]
    assert (thorough["weak"], thorough["programs"]) == (False, [])
    assert no_boundary["weak"] and no_branch["weak"]
    [at_the_boundary] = inputs_that_catch(no_boundary, "age > 65")
    assert at_the_boundary in ("fee(65)", "65\n", "[65]")
    assert inputs_that_catch(no_branch, "if False") and inputs_that_catch(no_branch, "answers `10`")
    assert read_rows("strong.jsonl") == rows[:1]


def test_a_method_of_solution_is_tried_like_a_function():
    code = "class Solution:\n" + textwrap.indent(FEE.replace("(age)", "(self, age)"), "    ")
    tests = [f"assert Solution().fee({age}) == {fee}" for age, fee in NO_BRANCH]
    [task] = survey([{"text": "", "code": code, "test_list": tests}])["tasks"]
    assert inputs_that_catch(task, "age > 65") == ["Solution().fee(65)"]
    assert inputs_that_catch(task, "answers `10`")


def test_a_task_with_no_way_to_a_witness_says_so_and_adds_nothing_to_the_rate():
    code = "def cap(items):\n    items[0] = min(items[0], 10)\n"
    row = {"text": "", "code": code, "test_list": ["items = [3]; cap(items); assert items == [3]"]}
    found = survey([row])
    assert "no inputs" in found["tasks"][0]["remark"] and found["mutants"]["caught"] == 0


def test_the_test_that_is_given_catches_the_program():
    row = function(NO_BOUNDARY)
    [task] = survey([row])["tasks"]
    row["test_list"] += [program["witness"]["test"] for program in task["programs"]]
    assert survey([row], status=0)["mutants"]["missed"] == 0


def test_an_input_that_may_break_the_conditions_does_not_count():
    code = "def half(n):\n    return (n if n * 2 >= n else -n) // 2\n"
    tests = [f"assert half({n}) == {n // 2}" for n in (1, 2, 7, 12)]
    found = survey([{"text": "Halve n.", "code": code, "test_list": tests}], status=0)
    doubts = {program["witness"]["doubt"] for program in found["tasks"][0]["programs"]}
    assert (doubts, found["mutants"]["missed"]) == ({"a negative number"}, 0)


def test_a_contract_limits_the_inputs():
    row = {**function(NO_BRANCH + [(21, 10)]), "contract": "    assert age < 60"}
    [task] = survey([row])["tasks"]
    assert [program["kind"] for program in task["programs"]] == ["cheap"]


def test_a_checker_decides_whether_a_mutant_differs():
    tests = [{"input": f"{n}\n", "output": f"{n + 5}\n"} for n in (1, 50, 900)]
    checker = "def check(input, output, answer):\n    return 2 < int(output) - int(input) < 9\n"
    row = {"tests": tests, "solutions": ["print(int(input()) + 5)"], "checker": checker}
    found = survey([row], status=0)["mutants"]
    assert (found["tried"], found["caught"], found["missed"]) == (3, 1, 0)


def test_a_task_with_no_solution_gets_the_cheap_answers_alone():
    table = {
        "text": "fee(20) is 10, and fee(90) is 5.",
        "test_list": function(NO_BOUNDARY)["test_list"],
    }
    echo = {"question": "Sort them.", "tests": [{"input": n, "output": n} for n in ("1 2", "3")]}
    tasks = survey([table, echo])["tasks"]
    changes = [[program["change"] for program in task["programs"]] for task in tasks]
    assert changes == [["knows only the statement's examples"], ["answers with its input"]]
    assert all("no solution" in task["remark"] for task in tasks)


@pytest.mark.parametrize(
    ("body", "tested", "untested"),
    [
        ("return 20 if kind == 'express' else 5", ["normal", "economy"], "express"),
        ("return 20 if kind in ('Sun day', 'Holiday') else 5", ["a", "b"], "Sun day"),
        ("return {'add': 5, 'sub': 5, 'multiply': 20}[kind]", ["add", "sub"], "multiply"),
        ("return 5 if kind == '+' else 20 if kind == '*' else 5", ["+", "-"], "*"),
    ],
)
def test_a_text_that_the_solution_compares_with_is_tried_whole(body, tested, untested):
    code = f"def fee(kind):\n    {body}\n"
    exec(code, names := {})
    tests = [f"assert fee({kind!r}) == {names['fee'](kind)}" for kind in tested]
    [task] = survey([{"text": "Write fee(kind).", "code": code, "test_list": tests}])["tasks"]
    witnesses = [program["witness"] for program in task["programs"] if program["witness"]]
    assert f"fee({untested!r})" in [each["input"] for each in witnesses if not each["doubt"]]


def test_a_constant_that_only_the_checker_accepts_is_cheap():
    checker = "def check(given, output, answer):\n    return int(given) % int(output) == 0\n"
    tests = [{"input": f"{2 * n}\n", "output": f"{n}\n"} for n in (3, 5, 7)]
    [task] = survey([{"question": "A divisor?", "tests": tests, "checker": checker}])["tasks"]
    assert any("`2`" in program["change"] for program in task["programs"])


CLAMP = "def f(x, lo, hi):\n    if x < lo:\n        return lo\n    return min(x, hi)\n"
STREAK = """def f(items):
    best = length = 1
    for one, other in zip(items, items[1:]):
        if one < other:
            length += 1
        else:
            length = 1
        best = max(best, length)
    return best
"""


@pytest.mark.parametrize(
    ("code", "calls"),
    [
        (CLAMP, ["5, 1, 9", "12, 2, 8", "4, 3, 7", "20, 1, 5"]),
        (STREAK, ["[1, 2, 3]", "[4, 5]"]),
        ("def f(word):\n    return sum(c in 'aeiou' for c in word)\n", ["'cat'", "'banana'"]),
    ],
)
def test_a_branch_or_a_letter_that_no_test_reaches_makes_a_task_weak(code, calls):
    exec(code, names := {})
    tests = [f"assert f({call}) == {eval(f'f({call})', names)}" for call in calls]
    [task] = survey([{"text": "It is increasing.", "code": code, "test_list": tests}])["tasks"]
    assert task["weak"] and task["missed"]


def test_samples_that_pass_and_differ_are_shown_and_the_page_keeps_text_as_text():
    wrong = "def fee(age):\n    return '<b>' if age == 65 else 5 if age > 65 else 10"
    codes = FEE, wrong, "fee = None", None
    write_rows("samples.jsonl", [{"task_id": 0, "completion": code} for code in codes])
    found = survey([function(NO_BOUNDARY)], "--samples=samples.jsonl", "--html=page.html")
    assert (found["samples"]["pass@1"], found["samples"]["pass@1_without"]) == (0.5, 0.25)
    assert inputs_that_catch(found["tasks"][0], "sample 2") == ["fee(65)"]
    assert "&lt;b&gt;" in Path("page.html").read_text()
    text = cli("check-problems", "rows.jsonl", "--strength", status=1).stdout
    assert "Test:     assert fee(65) == 5" in text and "1 of 1 tasks are weak" in text


@pytest.mark.slow
def test_an_interrupted_survey_resumes_to_the_same_result(start):
    rows = [contest([*NO_BOUNDARY, (n, 10)]) for n in range(1, 30)]
    whole = survey(rows)
    process = start([*CLI, "check-problems", "rows.jsonl", "--strength"])
    wait_until(lambda: any(p.stat().st_size > 5000 for p in Path("cache").rglob("*.journal")))
    process.send_signal(signal.SIGINT)
    assert process.wait(60) != 0
    done = cli("check-problems", "rows.jsonl", "--strength", "--json", status=1)
    assert "resuming" in done.stderr and json.loads(done.stdout) == whole


@pytest.mark.parametrize("shape", [function, contest, called])
def test_a_constant_that_passes_is_a_note_and_a_finding_and_no_refusal(caplog, shape):
    row = {**shape(NO_BRANCH), "task_id": "fee"}
    code = row.get("code") or row["solutions"][0]
    assert Evaluator().check(shape(NO_BOUNDARY), code).passed and "constant" not in caplog.text
    columns = {name: [value] for name, value in row.items()}
    assert CodeReward()(completions=[code], **columns) == [1] and "one constant" in caplog.text
    done = cli("check-problems", write_rows("rows.jsonl", [row]), "--output=kept")
    assert "one constant" in done.stderr and read_rows("kept") == [row]
    write_rows("s", [{"task_id": "fee", "completion": code}])
    cli("evaluate", "s", "-p", "rows.jsonl", "--out_dir=run")
    assert "constant_passes" in [
        found["kind"] for found in read_json("run/summary.json")["findings"]
    ]


def test_the_references_call_says_nothing_of_a_constant(caplog):
    test = "def check(candidate):\n    assert candidate(20) == 10\n"
    row = {"task_id": "t", "prompt": "def fee(age):\n", "test": test, "entry_point": "fee"}
    assert check_correctness(row, "    return 10", 3)["passed"] and not caplog.text
    assert Evaluator().check(row, "    return 10").passed and "one constant" in caplog.text


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:invalid escape")
def test_every_mutant_of_real_solutions_compiles_and_differs(corpus):
    for row in read_rows(corpus / "problems/mbpp.jsonl"):
        original = ast.dump(ast.parse(row["code"]))
        for mutant in mutants_of(row["code"], 1, only_functions=True):
            assert ast.dump(ast.parse(mutant.code)) != original


LEAVES = st.integers() | st.booleans() | st.text(max_size=4) | st.floats(-9, 9)
VALUES = (
    LEAVES
    | st.lists(st.integers(), max_size=3)
    | st.dictionaries(st.text(max_size=2), st.integers(), max_size=2)
)


@given(st.tuples(VALUES, VALUES))
def test_a_nearby_input_keeps_the_types(arguments):
    types = {(place, type(part)) for place, part in parts_of(arguments)}
    for made in Nearby([arguments], ast.parse("3"), random.Random(0), keeps_sizes=False).inputs(10):
        assert repr(made) != repr(arguments)
        assert {(place, type(part)) for place, part in parts_of(made)} <= types
