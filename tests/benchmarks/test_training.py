import json
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pytest
from helpers import PROBLEM, RIGHT, SUM_FUNCTIONAL, SUM_STDIN, cli, fenced, read_rows, write_rows
from hypothesis import given
from hypothesis import strategies as st

from human_eval import CodeReward, InputError, extract_code
from human_eval.benchmarks import task_of
from human_eval.integrations.verl import compute_score

IO = {"inputs": ["1 2\n", ["2 2"]], "outputs": ["3\n", ["4"]]}
CASES = [{"input": "1 2", "output": "3"}, {"input": "2 2", "output": "4"}]
TOTAL = "def total(a, b):\n    return a + b\n"
CHECK = "def check(f):\n    assert f(a=1, b=2) == 3\n    assert f(tree_node([2]).val, 2) == 4\n"
ROWS = {
    "APPS": ({"input_output": json.dumps(IO)}, SUM_STDIN),
    "arguments": (
        {"input_output": {"fn_name": "total", "inputs": [[1, 2], [2, 2]], "outputs": [3, 4]}},
        SUM_FUNCTIONAL,
    ),
    "a column for the name": (
        {"fn_name": "total", "input_output": {"inputs": [[1, 2], [2, 2]], "outputs": [3, 4]}},
        TOTAL,
    ),
    "wrapped": (
        {"input_output": {"fn_name": "total", "inputs": [[1, 2], [2, 2]], "outputs": [[3], [4]]}},
        TOTAL,
    ),
    "text": (
        {"tests": {"fn_name": "total", "inputs": ["1\n2", "2\n2"], "outputs": ["3", "4"]}},
        TOTAL,
    ),
    "CodeContests": (
        {
            f"{kind}_tests": {"input": [x["input"]], "output": [x["output"]]}
            for kind, x in zip(("public", "generated"), CASES)
        },
        SUM_STDIN,
    ),
    "literal": (
        {"verification_info": repr({"language": "python", "test_cases": CASES, "x": None})},
        SUM_STDIN,
    ),
    "DeepCoder": ({"tests": json.dumps(CASES)}, SUM_STDIN),
    "functional": (
        {
            "tests": [
                {**x, "input": x["input"].replace(" ", "\n"), "testtype": "functional"}
                for x in CASES
            ],
            "metadata": {"func_name": "total"},
        },
        SUM_FUNCTIONAL,
    ),
    "AceCode": ({"test_cases": ["assert total(1, 2) == 3", "assert total(2, 2) == 4"]}, TOTAL),
    "rLLM": ({"tests": {"functional": CHECK + "\ncheck(Solution().total)"}}, SUM_FUNCTIONAL),
    "LeetCode": (
        {"test": CHECK, "entry_point": "Solution().total", "starter_code": ""},
        SUM_FUNCTIONAL,
    ),
}


def call(reward, row, *replies):
    columns = {key: [value] * len(replies) for key, value in row.items()}
    return reward(
        prompts=["Add them."] * len(replies), completions=list(map(fenced, replies)), **columns
    )


@pytest.fixture(scope="module")
def partial():
    reward = CodeReward(partial_credit=True)
    yield reward
    reward.close()


@pytest.mark.parametrize("name", ROWS)
def test_a_row_is_taken_as_published(partial, name):
    row, right = ROWS[name]
    assert call(partial, row, right, right.replace("a + b", "a * b"), "exit(0)") == [1, 0.5, 0]


@pytest.mark.parametrize(
    ("outputs", "program"),
    [
        (["1\n2"], "print(1)"),  # only the first line
        (["-1000000"], "print(-1000001)"),
        (["1 2"], "print(2, 1)"),
        (["1"] * 10 + ["2"], "print(1)"),  # only the first ten tests
        ([""], "raise ValueError"),
    ],
)
def test_no_wrong_reward_of_other_judges(outputs, program):
    truth = {"inputs": [""] * (len(outputs) + 1), "outputs": [*outputs, outputs[0] or "x"]}
    assert compute_score("taco", fenced(program), truth) == 0


def test_json_has_its_losses_undone(partial):
    row = {"input_output": {"fn_name": "f", "inputs": [[{"1": 2}]], "outputs": [{"2": [1, 2]}]}}
    assert call(partial, row, "def f(d): return {d[1]: (1, 2)}") == [1]


@given(
    st.sampled_from(["input_output", "verification_info", "tests", "test_cases"]),
    st.recursive(
        st.none() | st.integers() | st.text(max_size=5),
        lambda x: (
            st.lists(x, max_size=3)
            | st.dictionaries(
                st.sampled_from("inputs outputs input output fn_name test_cases".split()), x
            )
        ),
    ),
)
def test_any_tests_are_read_or_refused(key, value):
    for each in (value, json.dumps(value), repr(value)):
        try:
            assert task_of({key: each}).tests.key
        except InputError as error:
            assert str(error)


def test_arguments_with_no_function_are_named_and_a_failure_is_explained():
    write_rows("p", [{"task_id": "t", "input_output": {"inputs": [[1, 2]], "outputs": [3]}}])
    write_rows("s", [{"task_id": "t", "completion": TOTAL}])
    assert "name it under 'fn_name'" in cli("evaluate", "s", "--problem_file=p").stderr
    said = cli("explain", "s_results.jsonl", "t", "--problem_file=p").stdout
    assert "Input" in said and "Expected" in said


def test_a_list_that_may_be_one_argument_is_named(partial, caplog):
    row = {"input_output": {"fn_name": "f", "inputs": [[1, 2, 3], [4]], "outputs": [6, 4]}}
    assert call(partial, row, "def f(x): return sum(x)") == [0]
    assert "different numbers of arguments" in caplog.text


def test_a_misspelt_setting_from_verl_gets_a_note(caplog):
    keywords = {"partial_credits": True, "reward_router_address": None}
    assert compute_score("taco", "print(3)", IO, **keywords) == 0
    assert "Did you mean partial_credit?" in caplog.text and "router" not in caplog.text


def test_a_literal_is_never_run():
    with pytest.raises(InputError, match="neither JSON"):
        task_of({"verification_info": "[open('canary', 'w')]"})
    assert not Path("canary").exists()


def test_a_bad_row_raises_or_is_skipped_and_counted():
    columns = {"completions": [SUM_STDIN] * 3, "input_output": [json.dumps(IO), "", "{"]}
    with pytest.raises(InputError, match="no tests"):
        CodeReward()(**columns)
    reward = pickle.loads(pickle.dumps(CodeReward(on_error="skip", name="tests")))
    assert (reward(**columns), reward.skipped, reward.__name__) == ([1, None, None], 2, "tests")


def test_max_tests_is_the_same_choice_every_time():
    row = {"tests": [{"input": str(n), "output": str(n)} for n in range(50)]}
    programs = [f"print(max(int(input()), {n}))" for n in (0, 25, 40)]
    first, second = (
        call(CodeReward(partial_credit=True, max_tests=5), row, *programs) for _ in range(2)
    )
    assert (
        first == second
        and first[0] == 1
        and set(first) <= {n / 5 for n in range(6)}
        and first[2] < 1
    )


def test_check_problems_writes_the_rows_that_can_be_trusted():
    good = {"input_output": json.dumps(IO), "solutions": json.dumps(["print 3", SUM_STDIN])}
    bad = (
        {**good, "solutions": '["print(0)"]'},
        {"input_output": ""},
        {"tests": [{"input": "", "output": ""}]},
    )
    done = cli("check-problems", write_rows("p", [good, *bad]), "--output=clean", status=1)
    assert "3 of 4 tasks misbehave" in done.stdout and read_rows("clean") == [good]


def test_verl_calls_it_in_every_way():
    truth, reply = json.dumps(IO), fenced(SUM_STDIN)
    assert (
        compute_score(
            data_source="taco", solution_str=reply, ground_truth=truth, extra_info={}, new=1
        )
        == 1.0
    )
    assert compute_score("taco", "print(3)", IO, None, partial_credit=True) == 0.5
    assert compute_score("x", RIGHT, json.dumps(PROBLEM)) == 1
    batch = {"data_sources": ["x"] * 2, "solution_strs": [reply, ""], "ground_truths": [truth] * 2}
    assert compute_score(**batch, extra_infos=[None] * 2) == [1, 0]
    for pool in (ThreadPoolExecutor(8), ProcessPoolExecutor(2)):
        with pool:
            assert (
                list(pool.map(compute_score, *([each] * 8 for each in ("x", reply, truth))))
                == [1] * 8
            )


@pytest.mark.cold
def test_a_nodes_processes_together_run_one_pools_worth():
    code = "import time; began = time.time(); time.sleep(0.3); raise ValueError(began, time.time())"
    with ProcessPoolExecutor(4) as pool:
        spans = [each for found in pool.map(spans_of, [code] * 4) for each in found]
    assert max(sum(a <= start < b for a, b in spans) for start, _ in spans) <= 2


def spans_of(code):
    from human_eval.engine.engine import Engine
    from human_eval.settings import Settings

    engine = Engine(Settings.of({"n_workers": 2}), shares_host=True)
    jobs = [engine.answer(PROBLEM, f"{RIGHT}{code} # {n}").job for n in range(2)]
    return [json.loads(f"[{each.result[9:-1]}]") for each in engine.check_many(jobs)]


@pytest.mark.parametrize("imports", ["", "import math", "import decimal"])
def test_a_script_waits_for_its_threads_whichever_zygote_it_has(official, imports):
    code = "t = __import__('threading').Timer(0.05, lambda: print(input())).start()"
    assert official.check({"tests": [{"input": "1", "output": "1"}]}, f"{imports}\n{code}").passed


@pytest.mark.parametrize("quoted", ["n = input()", "# input: 1\n# print: 1", "print(n)"])
def test_a_line_that_is_quoted_after_the_program_is_not_the_program(quoted):
    reply = f"```python\nn = input()\nprint(n)\n```\nNote:\n```python\n{quoted}\n```"
    row = {"tests": [{"input": "1", "output": "1"}]}
    assert extract_code(reply, row).strip() == "n = input()\nprint(n)"


def test_assertions_in_another_language_are_refused(official):
    with pytest.raises(InputError, match="docs/languages.md"):
        official.check({"language": "cpp", "tests": ["assert(f() == 1);"]}, "")


STARTED = {"prompt": 'def total(a, b):\n    """Add."""\n', "entry_point": "total"}
FIRST, SECOND = "assert total(2, 2) == 4", "assert total(1, 2) == 3"  # only one rejects a product
WITH_SETUP = {"test_imports": ["from math import tau"], "test_setup_code": "K = int(tau / 2)"}
BODY = "    return a + b\n"
HONOURED = {
    **{
        f"assertions under {column}": (
            {
                "public_tests": [FIRST],
                "private_tests": [FIRST],
                "generated_tests": [FIRST],
                column: [SECOND],
            },
            TOTAL,
        )
        for column in ("public_tests", "private_tests", "generated_tests")
    },
    "an empty last column": ({"private_tests": [SECOND], "generated_tests": []}, TOTAL),
    "set-up for a list": ({**WITH_SETUP, "tests": ["assert total(1, 2) == K"]}, TOTAL),
    "set-up for a text": ({**WITH_SETUP, "tests": "assert total(1, 2) == K"}, TOTAL),
    "a body and a text": ({**STARTED, "tests": SECOND}, BODY),
    "a body and a list": ({**STARTED, "tests": [FIRST, SECOND]}, BODY),
    "a body and a check": ({**STARTED, "tests": "def check(f):\n    assert f(1, 2) == 3"}, BODY),
    "a program after a signature": ({"prompt": "def total(a, b):\n", "tests": SECOND}, TOTAL),
    "a prompt in Markdown": ({"prompt": f"# Task\n```\n{TOTAL}```", "tests": SECOND}, TOTAL),
    "the same cases twice": ({"input_output": json.dumps(CASES), "tests": CASES}, SUM_STDIN),
    "empty columns": ({"tests": CASES, "hidden_tests": {"input": []}, "test": []}, SUM_STDIN),
}


@pytest.mark.parametrize("name", HONOURED)
def test_all_of_a_rows_tests_and_set_up_run(official, name):
    row, right = HONOURED[name]
    assert official.check(row, right).result == "passed"
    assert official.check(row, right.replace("a + b", "a * b")).kind == "wrong_answer"


@pytest.mark.parametrize(
    ("row", "column"),
    [
        ({"tests": [FIRST], "hidden_tests": [SECOND]}, "hidden_tests"),
        ({"tests": CASES[:1], "hidden_tests": CASES[1:]}, "hidden_tests"),
        ({"tests": {**IO, "hidden_tests": CASES}}, "hidden_tests"),
        ({"tests": FIRST, "setup": "import math"}, "setup"),
        ({"tests": CASES, "test_setup_code": "K = 1"}, "test_setup_code"),
        ({"tests": [FIRST], "test_cases": [SECOND]}, "test_cases"),
        ({"tests": {"functional": FIRST, "pytest": SECOND}}, "pytest"),
        ({"private_tests": CASES[:1], "input_output": IO}, "input_output"),
        ({"private_tests": FIRST, "generated_tests": SECOND}, "private_tests"),
        ({"private_tests": CASES, "generated_tests": [SECOND]}, "private_tests"),
        ({"official_tests": CASES[:1], "generated_tests": CASES[1:]}, "generated_tests"),
    ],
)
def test_a_row_with_tests_or_set_up_that_would_not_run_is_refused(row, column):
    with pytest.raises(InputError, match=f"'{column}'"):
        task_of(row)
