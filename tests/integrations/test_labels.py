"""What a trainer sends beside a label counts as the row's columns."""

import json

import pytest
from helpers import PROBLEM, RIGHT, fenced

from human_eval import InputError
from human_eval.integrations.verl import compute_score

THIRDS = {"inputs": ["1", "2"], "outputs": ["0.33", "0.67"]}
THIRD = "print(int(input()) / 3)"


@pytest.mark.parametrize(
    "label",
    [
        {"ground_truth": THIRDS, "tolerance": 0.01},
        {"ground_truth": {**THIRDS, "tolerance": None}, "tolerance": 0.01},
        {"reward_model": {"ground_truth": json.dumps(THIRDS), "style": "rule"}, "tolerance": 0.01},
        {"reward_model": {"ground_truth": THIRDS}, "extra_info": {"tolerance": 0.01}},
        {"ground_truth": THIRDS, "output_format": "An error of 0.01 is allowed."},
    ],
)
def test_a_rule_beside_the_ground_truth_is_honoured(label):
    assert compute_score("", THIRD, {"ground_truth": THIRDS}) == 0
    assert compute_score("", THIRD, label) == 1


@pytest.mark.parametrize(
    "extra_info", [{"fn_name": "add"}, {"metadata": {"func_name": "add"}}, '{"fn_name": "add"}']
)
def test_extra_info_may_name_the_function(extra_info):
    tests = {"inputs": [[1, 2], [2, 5]], "outputs": [3, 7]}
    assert compute_score("", "def add(a, b): return a + b", tests, extra_info) == 1


def test_a_rule_beside_a_row_of_another_shape_is_honoured_or_refused():
    slow = RIGHT + "import time\ntime.sleep(1)\n"
    assert compute_score("", slow, PROBLEM, {"time_limit": 0.2}, extract=False) == 0
    with pytest.raises(InputError, match="tolerance"):
        compute_score("", RIGHT, {"ground_truth": PROBLEM, "tolerance": 0.01})


def test_a_draft_earns_nothing_if_the_prompt_in_extra_info_opens_the_reasoning():
    draft = fenced("def double(n):\n" + RIGHT)
    assert compute_score("", draft, PROBLEM, {"prompt": "Double it.\n<think>\n"}) == 0
    assert compute_score("", draft, PROBLEM, {"prompt": "Double it.\n"}) == 1
