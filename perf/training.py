"""The CPU time of /run_code and of a pytest row, each against its usual judge.

usage: python perf/training.py FOLDER
FOLDER is the corpus's training/. pytest confines nothing, so run this in a network namespace with
only loopback.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from common import Service, compare, tree_cpu

from human_eval import Evaluator
from human_eval.data import stream_jsonl


def cpu_of(work, items, pid=None):
    """A side for `compare`: the milliseconds for each item, of a process and all below it."""

    def side():
        work(items[0])
        began = tree_cpu(pid or os.getpid())
        for item in items:
            work(item)
        return 1000 * (tree_cpu(pid or os.getpid()) - began) / len(items)

    return side


def fresh_interpreter(number):
    subprocess.run([sys.executable, "-c", f"print({number})"], capture_output=True)


def fresh_pytest(row):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "solution.py").write_text(row["solution"])
        Path(folder, "test_solution.py").write_text(row["test"])
        environment = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        subprocess.run(
            [sys.executable, "-m", "pytest"], cwd=folder, env=environment, capture_output=True
        )


with Service() as service:
    connection = service.connect()

    def request(number):
        service.run(connection, f"print({number})")

    sides = {
        "a fresh interpreter": cpu_of(fresh_interpreter, range(100)),
        "ours": cpu_of(request, range(500), service.process.pid),
    }
    compare("A /run_code request", sides, "ms")

trials = stream_jsonl(Path(sys.argv[1], "kodcode-r1-trials.jsonl.gz"))
rows = [row for row in trials if row["result"] == "Pass"][:20]
with Evaluator(n_workers=1) as evaluator:

    def check(row):
        evaluator.check(row, row["solution"])

    for row in rows:  # so that each row's controls have run
        check(row)
    sides = {"a fresh pytest": cpu_of(fresh_pytest, rows), "ours": cpu_of(check, rows)}
    compare("A pytest row", sides, "ms")
