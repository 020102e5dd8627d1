"""Time LiveCodeBench grading against a fresh interpreter for each test, and the runtime potential.

usage: python perf/contests.py FOLDER
FOLDER holds verdicts.jsonl, problems_full.jsonl.gz and problems_partial.jsonl.gz.
"""

import asyncio
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import compare

from human_eval import Evaluator
from human_eval.data import stream_jsonl
from human_eval.integrations.genlm.shared import unpack
from human_eval.livecodebench import LCBRuntimeNoErrorPotential, LiveCodeBenchDataset

folder = Path(sys.argv[1])
files = [folder / f"problems_{name}.jsonl.gz" for name in ("partial", "full")]
problems = {row["question_id"]: row for file in files for row in stream_jsonl(file)}
instances = {i.instance_id: i for file in files for i in LiveCodeBenchDataset.from_jsonl(file)}
rows = [row for row in stream_jsonl(folder / "verdicts.jsonl") if row["official_seconds"] < 5]
pairs = [(problems[row["question_id"]], row["code"]) for row in rows]
# Only programs that pass run outside the sandbox. The others stand in as an empty program.
PRELUDE = "from typing import *; from collections import *; import json, sys\n"


def ours():
    began = time.perf_counter()
    with Evaluator(n_workers=1, dedupe=False) as evaluator:
        passes = [verdict.passed for verdict in evaluator.check_many(pairs)]
    assert passes == [row["expected_passed"] for row in rows]
    return time.perf_counter() - began


def fresh_interpreters():
    began = time.perf_counter()
    with tempfile.TemporaryDirectory() as scratch:
        for row in rows:
            tests, name = unpack(instances[row["question_id"]].eval_sample)
            call = f"\nSolution().{name}(*map(json.loads, sys.stdin))" if name else ""
            program = PRELUDE + (row["code"] + call) * row["expected_passed"]
            for given, _ in tests[: len(row["expected_results"])]:
                command = [sys.executable, "-I", "-c", program]
                subprocess.run(command, input=given, text=True, capture_output=True, cwd=scratch)
    return time.perf_counter() - began


sides = {"a fresh interpreter for each test": fresh_interpreters, "ours": ours}
compare(f"{len(rows)} programs that do not time out, one at a time", sides)


async def prefixes():
    times = []
    for row in (row for row in rows if row["expected_passed"]):
        public = instances[row["question_id"]].public_eval_sample
        potential, text = LCBRuntimeNoErrorPotential(public_eval_sample=public), "```python\n"
        for line in row["code"].split("\n"):
            text += line + "\n"
            began = time.perf_counter()
            assert await potential.prefix(text) == 0.0
            times.append(1000 * (time.perf_counter() - began))
    median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    print(
        f"potential, {len(times)} prefixes: median {median:.2f} ms, 95th percentile {slow:.1f} ms"
    )


asyncio.run(prefixes())
