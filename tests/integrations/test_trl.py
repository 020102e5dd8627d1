import pickle

import pytest
from helpers import PROBLEM, RIGHT, STDIN, WRONG, fenced

from human_eval import CodeReward, InputError


def columns(problem, count):
    return {key: [value] * count for key, value in problem.items() if key != "prompt"}


CHEAT = "    from unittest.mock import ANY\n    return ANY\n"


def test_the_reward_takes_trls_call_and_is_strict_by_default():
    reward = pickle.loads(pickle.dumps(CodeReward()))
    completions = [RIGHT, fenced(RIGHT), WRONG, CHEAT]
    extras = {"completion_ids": [[1]] * 4, "trainer_state": object(), **columns(PROBLEM, 4)}
    rewards = reward(prompts=[PROBLEM["prompt"]] * 4, completions=completions, **extras)
    assert rewards == [1, 1, 0, 0]
    assert reward.__name__ == "code_reward"


@pytest.mark.parametrize(
    "wording",
    ["{}", "Complete this:\n```python\n{}```\nBe brief.", "Complete this.\n\n{}\nBe brief."],
)
def test_the_reward_finds_the_problem_in_a_chat(wording):
    prompts = [
        [
            {"role": "system", "content": "Hi."},
            {"role": "user", "content": wording.format(PROBLEM["prompt"])},
        ]
    ] * 3
    texts = fenced("def double(n):\n" + RIGHT), RIGHT, WRONG
    completions = [[{"role": "assistant", "content": text}] for text in texts]
    assert CodeReward()(prompts, completions, **columns(PROBLEM, 3)) == [1, 1, 0]


@pytest.mark.parametrize("judge", ["strict", "official"])
def test_the_reward_can_be_the_share_of_tests_passed(problems, judge):
    reward = CodeReward(partial_credit=True, problem_file=problems, judge=judge)
    completions = [RIGHT, WRONG, "    return 32 // n\n", "    return (", "    raise SystemExit"]
    assert reward(completions=completions, task_id=["t/0"] * 5) == [1, 0.5, 0.5, 0, 0]
    assert reward(completions=[fenced("print(4)")], **columns(STDIN, 1)) == [1 / 3]
    with pytest.raises(InputError, match="no tests and no 'task_id'"):
        reward(["x"], [RIGHT])


@pytest.mark.parametrize("judge", ["strict", "official"])
@pytest.mark.parametrize(
    "expecting",
    [
        "try:\n        assert f(None) == 0\n    except TypeError:\n        pass",
        "import unittest\n    with unittest.TestCase().assertRaises(TypeError):\n"
        "        int(f(None))",
    ],
)
def test_partial_credit_leaves_an_exception_to_the_test_that_expects_it(judge, expecting):
    problem = {**PROBLEM, "test": f"def check(f):\n    assert f(4) == 8\n    {expecting}\n"}
    reward = CodeReward(partial_credit=True, judge=judge)
    completions = [RIGHT, "    return n + 1\n"]
    assert reward([PROBLEM["prompt"]] * 2, completions, **columns(problem, 2)) == [1, 0.5]


WHOLE = "def double(n):\n" + RIGHT


@pytest.mark.parametrize(
    ("prompt", "right", "wrong"),
    [
        ("K = 2\n# write double\n", "def double(n):\n    return K * n\n", "def double(n): pass"),
        ("Do it.\n```python\nK = 2\ndef double(n):\n```", "    return K * n\n", WRONG),
        ("def double(n):\n    return (", "2 * n)\n", "2 * n\n"),
        ("def double(n):\n    return (", fenced(WHOLE), "No."),
        ("def double(n):\n    return (", WHOLE, "<think>\n" + RIGHT),
        ("# Twice n.\ndouble = lambda n:", " 2 * n\n", " n\n"),
        ("n = 4 gives 8. Write double.", fenced(WHOLE), "No."),
        ("from a number, get its double", WHOLE, "No."),
        ("Double", WHOLE, "No."),
        ("def double(n):\n    'Twice n.'\n\nAnswer:", RIGHT, WRONG),
    ],
)
def test_the_reward_keeps_all_of_a_prompts_code_and_none_of_its_prose(prompt, right, wrong):
    tests = {"test": [PROBLEM["test"]] * 2, "entry_point": ["double"] * 2}
    assert CodeReward()([prompt] * 2, [right, wrong], **tests) == [1, 0]


def test_the_reward_keeps_the_whole_prompt_of_a_gap():
    row = {**PROBLEM, "suffix": " * n)\n", "canonical_solution": "2"}
    prompts = ["def double(n):\n    return ("] * 2
    assert CodeReward()(prompts, ["2", "3"], **columns(row, 2)) == [1, 0]


def test_partial_credit_is_read_as_a_switch(problems):
    reward = CodeReward(partial_credit="False", problem_file=problems)
    assert reward(completions=[WRONG], task_id=["t/0"]) == [0]
    with pytest.raises(InputError, match="True or False"):
        CodeReward(partial_credit="no")


def test_a_backend_that_refuses_the_default_judge_names_the_other(problems):
    reward = CodeReward(backend="boxer", problem_file=problems)
    with pytest.raises(InputError, match='Pass `judge="official"`'):
        reward(completions=[RIGHT], task_id=["t/0"])
