"""The CPU time of /run_code, of a pytest row and of TACO rows, each against its usual judge.

usage: python perf/training.py FOLDER PRIME_CODE
FOLDER is the corpus's training/. PRIME_CODE is the folder utils/reward_score/prime_code of verl's
wheel. It confines nothing, so run this in a network namespace with only loopback.
"""

import importlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from common import Service, tree_cpu

from human_eval import Evaluator
from human_eval.data import stream_jsonl

data, prime = map(Path, sys.argv[1:])


def cpu_of(work, items):
    work(items[0])
    began = tree_cpu(os.getpid())
    for item in items:
        work(item)
    return 1000 * (tree_cpu(os.getpid()) - began) / len(items)


def show(name, theirs, ours):
    print(
        f"{name}: {theirs:.1f} ms against our {ours:.1f} ms, a ratio of {theirs / ours:.1f}",
        flush=True,
    )


with Service() as service:
    connection = service.connect()
    service.run(connection, "print(0)")
    began = tree_cpu(service.process.pid)
    for n in range(1000):
        service.run(connection, f"print({n})")
    ours = tree_cpu(service.process.pid) - began
fresh = cpu_of(
    lambda n: subprocess.run([sys.executable, "-c", f"print({n})"], capture_output=True), range(100)
)
show("/run_code", fresh, ours)


def fresh_pytest(row):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "solution.py").write_text(row["solution"])
        Path(folder, "test_solution.py").write_text(row["test"])
        environment = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        subprocess.run(
            [sys.executable, "-m", "pytest"], cwd=folder, env=environment, capture_output=True
        )


rows = [
    row for row in stream_jsonl(data / "kodcode-r1-trials.jsonl.gz") if row["result"] == "Pass"
][:20]
with Evaluator(n_workers=1) as evaluator:
    for row in rows:  # so that each row's controls have run
        evaluator.check(row, row["solution"])
    show(
        "a pytest row",
        cpu_of(fresh_pytest, rows),
        cpu_of(lambda x: evaluator.check(x, x["solution"]), rows),
    )

    sys.path.insert(0, str(prime.parent))
    score = importlib.import_module(prime.name).compute_score
    rows = list(stream_jsonl(data / "deepcoder-taco-areal.jsonl.gz"))
    pairs = [
        (row, code) for row in rows for code in row["solutions"][:3] if evaluator.check(row, code)
    ]
    theirs = cpu_of(lambda x: score(x[1], json.loads(x[0]["input_output"]), continuous=True), pairs)
    show("a TACO row", theirs, cpu_of(lambda pair: evaluator.check(*pair), pairs))
