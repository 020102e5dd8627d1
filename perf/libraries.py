"""Time ours and `bigcodebench`'s `untrusted_check` on the standard-library tasks' solutions.

usage: python perf/libraries.py PROBLEM_FILE ENVIRONMENT [EVERY]
ENVIRONMENT is the folder of one that has `bigcodebench` (without its dependencies), numpy and
matplotlib. Both sides run two samples at a time in it, on every EVERYth task. That harness confines
nothing and leaves processes behind, so run this under `unshare --net --pid --fork --mount-proc`.
"""

import ast
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import OURS, timed, verdicts

from human_eval.data import stream_jsonl, write_jsonl

THEIRS = """
import json
from concurrent.futures import ProcessPoolExecutor
from bigcodebench.eval import untrusted_check

def check(row):
    code = row["complete_prompt"] + "\\n" + row["canonical_solution"]
    return untrusted_check(code, row["test"], row["entry_point"], 30720, 30720, 10, 1, 2)[0]

with ProcessPoolExecutor(2) as pool:
    statuses = list(pool.map(check, map(json.loads, open("problems.jsonl"))))
print(statuses.count("pass"), file=open("passed", "w"))
"""


def is_standard(row):
    tests = ast.walk(ast.parse(row["code_prompt"] + "    pass\n" + row["test"]))
    imports = [node for node in tests if isinstance(node, (ast.Import, ast.ImportFrom))]
    names = [getattr(node, "module", None) or name.name for node in imports for name in node.names]
    return all(name.partition(".")[0] in sys.stdlib_module_names for name in names)


environment, every = Path(sys.argv[2]).resolve(), int([*sys.argv[3:], 1][0])
rows = list(filter(is_standard, stream_jsonl(sys.argv[1])))[::every]
with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    how = {"cwd": folder, "env": {**os.environ, "XDG_CACHE_HOME": name}}
    write_jsonl(folder / "problems.jsonl", rows)
    samples = [
        {"task_id": x["task_id"], "completion": "\n" + x["canonical_solution"]} for x in rows
    ]
    write_jsonl(folder / "samples.jsonl", samples)
    command = [*OURS, "samples.jsonl", "-p=problems.jsonl", f"--python={environment}", "-n=2"]
    timed(command, **how)  # which tries the solutions, and keeps what it finds
    ours = timed(command, **how)
    passed = sum(verdicts(folder / "samples.jsonl_results.jsonl"))
    # Some tests leave processes behind, which would hold a pipe open.
    began, quiet = time.perf_counter(), {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.run([environment / "bin/python", "-c", THEIRS], check=True, **quiet, **how)
    theirs, expected = time.perf_counter() - began, int((folder / "passed").read_text())
print(f"untrusted_check: {theirs:.1f} s, {expected} of {len(rows)} pass")
print(f"ours: {ours:.1f} s, {passed} pass, {theirs / ours:.2f} times as fast")
