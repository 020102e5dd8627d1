import json
import sys

import pytest
from helpers import PROBLEM, RIGHT, fenced, linux_only, script
from hypothesis import given
from hypothesis import strategies as st

from human_eval import extract_code

WHOLE = "def double(n):\n    return 2 * n\n"
DRAFT = "def double(n):\n    return n\n"
REPLIES = {
    "bare body": RIGHT,
    "whole function": WHOLE,
    "prompt repeated": PROBLEM["prompt"] + RIGHT,
    "whole program": WHOLE + "\nif __name__ == '__main__':\n    print(double(int(input())))\n",
    "prose and a fence": fenced(WHOLE),
    "prose and no fence": f"Sure, here is the code:\n\n{WHOLE}\nThis doubles the number.",
    "untagged fence": f"```\n{WHOLE}```",
    "unclosed fence": f"Try this:\n```python\n{WHOLE}",
    "fenced body": fenced(RIGHT),
    "usage after": fenced(WHOLE) + fenced("print(double(2))") + "\n```\n4\n```",
    "a correction": fenced(DRAFT) + "\n" + fenced(WHOLE),
    "helper in another fence": fenced("def two():\n    return 2")
    + "\n"
    + fenced("def double(n):\n    return two() * n"),
    "thinking": f"<think>{fenced(DRAFT)}</think>\n{WHOLE}",
    "thinking with no opening": f"{fenced(DRAFT)}</think>{fenced(WHOLE)}",
    "json": json.dumps({"code": WHOLE}),
    "fenced json": f"```json\n{json.dumps({'why': 'x', 'code': WHOLE})}\n```",
    "invalid json": '{"code": "def double(n):\n    return len("ab") * n"}',
    "escaped twice": json.dumps({"code": WHOLE.replace("\n", "\\n")}),
    "set-up call": "    return T[0] * n\nT = []\ndef fill():\n    T.append(2)\nfill()\n",
    **{
        f"a table filled by {name}": fenced(f"{start}\ndef double(n):\n    return T[0][0] * n")
        for name, start in {
            "a loop over it": "T = [[0]]\nfor row in T:\n    row[0] = 2",
            "an alias": "T = {}\nfor i in [0]:\n    b = T.setdefault(i, [])\n    b.append(2)",
            "a bound method": "T = []\nput = T.append\nfor i in [2]:\n    put([i])",
            "a comprehension": "T = []\n[T.append([2]) for _ in [0]]",
            "an assigned call": "T = 0\ndef fill():\n    global T\n    T = [[2]]\ndone = fill()",
            "a call that checks": "T = []\ndef fill():\n    assert 1\n    T.append([2])\nfill()",
        }.items()
    },
    **{
        f"a function that calls it, stored by {name}": fenced(
            "def more(n):\n    return 2 + double(n - 1)\n"
            f"def double(n):\n    return n and T[0](n)\n{filling}\nprint(double(None))"
        )
        for name, filling in {
            "an item": "T = {}\nT[0] = more",
            "a method": "T = []\nT.append(more)",
            "a loop": "T = {}\nfor i, g in enumerate([more]):\n    T[i] = g",
            "a lambda": "T = {}\nT[0] = lambda n: more(n)",
            "a second assignment": "T = None\nT = [more]",
            "a wrapper": "import functools\nT = {}\nT[0] = functools.lru_cache(None)(more)",
            "a helper": "T = []\ndef register(g):\n    T.append(g)\nregister(more)",
        }.items()
    },
    "an example that stores a result": fenced(
        "T = [2]\ndef double(n):\n    return T[0] * n\nT.append(double(None))\n"
        "T.extend(map(double, [None]))\ndef run(g):\n    T.append(g(None))\nrun(double)"
    ),
    "an example that reads a table": fenced(
        "T = [2]\ndef double(n):\n    return T[0] * n\ndef show():\n    double(None)\n"
        "def main():\n    show()\nx = main()"
    ),
    "a result named like the function": fenced(WHOLE) + "\nFor 2:\n\ndouble = 4",
    "a quoted line named like it": fenced(WHOLE) + fenced("double = n + n"),
    "a body, then such a result": fenced(RIGHT) + "\nFor 2:\n\ndouble = 4",
    "a lambda as a correction": fenced(DRAFT) + fenced("double = lambda n: 2 * n"),
    "own test function": WHOLE + "def t():\n    assert 0\ndef main():\n    t()\nmain()\n",
    "fence in a docstring": fenced(
        'def double(n):\n    """\n    ```\n    x\n    ```\n    """\n' + RIGHT
    ),
    "lost indentation": "m = 2\nreturn m * n",
    "lost first indentation": "m = 2\n    return m * n",
    "crlf": fenced(WHOLE).replace("\n", "\r\n"),
    "end token": RIGHT + "<|endoftext|>import nothing",
    "running on": RIGHT + "\n\ndef triple(n):\n    return (3 *",
    "own asserts": WHOLE + "assert double(1) == 3\nprint(double(input()))\n",
    "imports and constants": fenced(
        "import math\nK = {}\nK['k'] = 2\ndef double(n):\n    return math.floor(K['k'] * n)"
    ),
}


@pytest.mark.parametrize("shape", REPLIES)
def test_the_code_in_each_shape_of_reply_passes(official, shape):
    whole = {**PROBLEM, "prompt": ""}
    assert official.check(whole, extract_code(REPLIES[shape], PROBLEM)).result == "passed"


def test_the_prompts_imports_and_helpers_stay():
    prompt = "import math\n\ndef two():\n    return 2\n\n" + PROBLEM["prompt"]
    assert extract_code(fenced(WHOLE), {**PROBLEM, "prompt": prompt}).startswith(prompt)


def test_a_broken_final_answer_still_beats_a_right_draft():
    reply = f"<think>{fenced(WHOLE)}</think>" + fenced("def double(n):\n    return (n")
    assert RIGHT not in extract_code(reply, PROBLEM)


def test_logic_is_not_mended_and_the_tests_play_no_part():
    reply = fenced(WHOLE) + "\n" + fenced(DRAFT)
    code = extract_code(reply, PROBLEM)
    assert DRAFT in code and RIGHT not in code
    assert code == extract_code(reply, {**PROBLEM, "test": "assert False"})


@pytest.mark.parametrize(
    "unit",
    ["```python\ndef double(n):\n    return (\n```\n", "Some prose.\n", "x = (\n", "<think>"],
)
def test_the_work_grows_only_linearly_with_the_reply(unit):
    """Counted in lines of Python run and in characters compiled, since time is not steady."""

    closing = "</think>" if unit == "<think>" else ""

    def work(repeats):
        lines = characters = 0

        def trace(frame, event, arg):
            nonlocal lines, characters
            lines += 1
            if (
                event == "call"
                and frame.f_code.co_name in ("error_line", "parse")
                and "human_eval" in frame.f_code.co_filename
            ):
                characters += len(frame.f_locals["source"])
            return trace

        sys.settrace(trace)
        try:
            extract_code(unit * repeats + closing + WHOLE, PROBLEM)
        finally:
            sys.settrace(None)
        return lines, characters

    work(1)  # imports and patterns
    assert all(0 < large <= 9 * small for small, large in zip(work(200), work(1600)))


pieces = [
    "```",
    "```python",
    "\n",
    "    ",
    WHOLE,
    RIGHT,
    "</think>",
    '{"code": "',
    "\r",
    "\0",
    "\\",
    "\x0c",
    "@x",
]


@given(st.lists(st.sampled_from(pieces) | st.text(max_size=5), max_size=12).map("".join))
def test_any_reply_gives_a_program_that_holds_the_prompt(reply):
    assert PROBLEM["prompt"] in extract_code(reply, PROBLEM)


@linux_only
def test_nested_finally_blocks_exhaust_neither_the_caller_nor_a_worker():
    lines = (
        " " * n + line
        for n in range(1, 19)
        for line in ("try:", " if n: return 1", " if n: return 2", "finally:")
    )
    reply = "def double(n):\n" + "\n".join(lines) + "\n" + " " * 19 + "return 0\n"
    done = script(f"""
        from human_eval import CodeReward, extract_code
        assert "finally" in extract_code({fenced(reply)!r}, {PROBLEM!r})
        row = {{key: [value] * 2 for key, value in {PROBLEM!r}.items()}}
        print(CodeReward(memory_limit="200MiB")(completions={[reply, RIGHT]!r}, **row))
        print(int(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0]) < 150_000)
    """)
    assert done.stdout == "[0.0, 1.0]\nTrue\n"
