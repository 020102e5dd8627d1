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

from common import OURS, compare, timed, verdicts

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

    def theirs():
        # Some tests leave processes behind, which would hold a pipe open.
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        began = time.perf_counter()
        subprocess.run([environment / "bin/python", "-c", THEIRS], check=True, **quiet, **how)
        return time.perf_counter() - began

    sides = {"untrusted_check": theirs, "ours": lambda: timed(command, **how)}
    compare(f"{len(rows)} solutions", sides)
    passed = sum(verdicts(folder / "samples.jsonl_results.jsonl"))
    print(f"{int((folder / 'passed').read_text())} pass in untrusted_check, and {passed} in ours")
