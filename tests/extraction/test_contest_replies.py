"""A right contest program passes, however the reply spreads it over blocks."""

import json

import pytest

from human_eval import CodeReward

CALLED = {
    "question": "Write srt.",
    "input_output": {"fn_name": "srt", "inputs": [[[3, 1]], [[5, 2]]], "outputs": [[1, 3], [2, 5]]},
}
SCRIPT = {
    "question": "Add them.",
    "tests": [{"input": "3\n1 2 3\n", "output": "6\n"}, {"input": "1\n5\n", "output": "5\n"}],
}
FUNCTION = "def srt(a):\n    return sorted(a)"
METHOD = "class Solution:\n    def srt(self, a):\n        return h(a)"
HELPER = "def h(a):\n    return sorted(a)"
ADDING = "print(sum(map(int, input().split())))"
MAIN = f"def main():\n    input()\n    {ADDING}"
TABLE = "T = []\nfor n in range(9):\n    T.append(n)"
BY_TABLE = "def srt(a):\n    return [n for n in T if n in a]"
TOTAL = "def total(line):\n    return reduce(int.__add__, map(int, line.split()))"


@pytest.fixture(scope="module")
def reward():
    reward = CodeReward()

    def for_blocks(row, blocks):
        reply = "\nAnd then:\n".join(f"```python\n{block}\n```" for block in blocks)
        [score] = reward(completions=[reply], **{name: [row[name]] for name in row})
        return score

    return for_blocks


@pytest.mark.parametrize(
    ("row", "blocks"),
    [
        (CALLED, [HELPER, "def srt(a):\n    return h(a)"]),
        (CALLED, [HELPER, METHOD]),
        (CALLED, [f"{HELPER}\n{METHOD}\nprint(Solution().srt(eval(input())))"]),
        (CALLED, ["import numpy as np", "def srt(a):\n    return np.sort(a)"]),
        (CALLED, [FUNCTION + "\nprint(srt(eval(input())))"]),
        (CALLED, [FUNCTION + "\nassert srt([2, 1]) == [2, 1]"]),
        (CALLED, [FUNCTION, "def srt(a): ..."]),
        (CALLED, ["class Solution:\n    pass\n" + FUNCTION]),
        (CALLED, [f"{TABLE}\ndef srt(a):\n    return a", BY_TABLE]),
        (CALLED, [TABLE, BY_TABLE]),
        (CALLED, [f"T = []\n{BY_TABLE}", TABLE]),
        (CALLED, [f"{TABLE}\n{BY_TABLE}", "T = [1]\nprint(srt(T))"]),
        (CALLED, [f"def table(input):\n    return range(input)\nT = table(9)\n{BY_TABLE}"]),
        (CALLED, [f"T = ()\n{BY_TABLE}\nT = srt([]) + list(range(9))"]),
        (CALLED, ["T = []\ndef fill():\n    T.extend(range(9))\nfill()", BY_TABLE]),
        (CALLED, [f"{HELPER}\n{METHOD}", "class Solution:\n    def srt(self, a): ..."]),
        (CALLED, [f"{METHOD}\nSolution.T = []\nSolution.T.append(sorted)\nh, = Solution.T"]),
        (CALLED, ["DOWN = True\ndef srt(a):\n    return sorted(a, reverse=DOWN)", "DOWN = False"]),
        (CALLED, [FUNCTION + "\ndef main():\n    srt(input())\nmain()\nr = srt(1)\nprint(r)"]),
        (CALLED, [FUNCTION + "\nimport unittest\nunittest.main()"]),
        (SCRIPT, [MAIN, "if __name__ == '__main__':\n    main()"]),
        (SCRIPT, ["input()\na = input().split()", "t = sum(map(int, a))", "print(t)"]),
        (SCRIPT, [MAIN + "\nmain()", "sys.stdin = io.StringIO('1\\n2')\nmain()\nprint('is 2')"]),
        (SCRIPT, ["n = int(input())\n" + ADDING, ADDING]),
        (SCRIPT, ["from functools import reduce", TOTAL, "input()\nprint(total(input()))"]),
        (SCRIPT, [f"input()\n{ADDING}\nprint('done')", "input()\n" + ADDING]),
        (SCRIPT, ["n = input()\nk = len(n)\n" + ADDING, "k = len(n)\n" + ADDING]),
        (SCRIPT, [ADDING, "input()\n" + ADDING]),
        (SCRIPT, ["x = input()\nprint(0)", "x = input()\n" + ADDING]),
    ],
)
def test_a_right_reply_earns_its_reward(reward, row, blocks):
    assert reward(row, blocks) == 1


@pytest.mark.parametrize(
    ("row", "blocks"),
    [
        (CALLED, [FUNCTION, "def srt(a):\n    return a"]),
        (CALLED, ["DOWN = False\ndef srt(a):\n    return sorted(a, reverse=DOWN)", "DOWN = True"]),
        (SCRIPT, ["input()\n" + ADDING, "print(input())"]),
    ],
)
def test_the_last_answer_counts_though_an_earlier_one_was_right(reward, row, blocks):
    assert reward(row, blocks) == 0


def test_the_tests_may_be_json_text(reward):
    called = {**CALLED, "input_output": json.dumps(CALLED["input_output"]), "tests": None}
    script = {**SCRIPT, "tests": json.dumps(SCRIPT["tests"]), "input_output": None}
    assert reward(called, [FUNCTION]) == reward(script, ["input()\n" + ADDING]) == 1
