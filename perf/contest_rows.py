"""The CPU time of a TACO row of about 100 tests under the strict judge, beside verl's prime_code.

prime_code confines nothing, so run this in a network namespace with only loopback.
"""

import argparse
import functools
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from common import add_against, checkouts, compare

from human_eval import Evaluator
from human_eval.data import stream_jsonl

# Each side defines `passes`. The first round is not counted, since it starts workers and controls.
PROGRAM = """
import json, os, sys
from pathlib import Path

def cpu(pid):
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()[11:15]
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    below = [cpu(child) for each in lists for child in each.read_text().split()]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK") + sum(below)

%s
pairs = json.loads(Path("pairs.json").read_text())
for row in {row["question"]: row for row, _ in pairs}.values():
    passes(row, "print(0)")
began = cpu(os.getpid())
assert all(passes(row, code) for row, code in pairs)
print(1000 * (cpu(os.getpid()) - began) / len(pairs))
"""
OURS = """
from human_eval import Evaluator
passes = Evaluator(judge="strict", n_workers=1).check
"""
THEIRS = """
sys.path.insert(0, %r)
from prime_code import compute_score

def passes(row, code):
    return compute_score(code, json.loads(row["input_output"]), continuous=True)[0] is True
"""

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("rows", help="the corpus's deepcoder-taco-areal.jsonl.gz")
parser.add_argument("prime_code", help="the folder utils/reward_score/prime_code of verl's wheel")
parser.add_argument("--solutions", type=int, default=10, help="how many of each row's to take")
parser.add_argument("--stateful", action="store_true", help="give each test a process of its own")
add_against(parser)
arguments = parser.parse_args()

suffix = "\nglobals\n" if arguments.stateful else ""
pairs = [
    (row, code + suffix)
    for row in stream_jsonl(arguments.rows)
    for code in row.pop("solutions")[: arguments.solutions]
]
with Evaluator(judge="strict") as evaluator:
    pairs = [pair for pair, verdict in zip(pairs, evaluator.check_many(pairs)) if verdict.passed]


def milliseconds(side, environment=None):
    command = [sys.executable, "-c", PROGRAM % side]
    return float(subprocess.check_output(command, cwd=folder, env=environment).split()[-1])


with tempfile.TemporaryDirectory() as folder:
    Path(folder, "pairs.json").write_text(json.dumps(pairs))
    theirs = THEIRS % str(Path(arguments.prime_code).resolve().parent)
    sides = {"prime_code": functools.partial(milliseconds, theirs)}
    for label, environment in checkouts(arguments.against).items():
        sides[label] = functools.partial(milliseconds, OURS, environment)
    compare(f"{len(pairs)} right solutions", sides, "ms")
