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
recorded = sum(row["official_seconds"] for row in rows)
print(f"{len(rows)} programs that do not time out. Official grader, as recorded: {recorded:.1f} s")

seconds = {}
for workers in (1, None):
    began = time.perf_counter()
    with Evaluator(n_workers=workers, dedupe=False) as evaluator:
        found = list(evaluator.check_many(pairs))
    seconds[workers] = time.perf_counter() - began
    assert [each.passed for each in found] == [row["expected_passed"] for row in rows]
    print(f"ours, n_workers={workers}: {seconds[workers]:.2f} s, start-up included")

# Only programs that pass run outside the sandbox. The others stand in as an empty program.
PRELUDE = "from typing import *; from collections import *; import json, sys\n"
began, count = time.perf_counter(), 0
with tempfile.TemporaryDirectory() as scratch:
    for row in rows:
        tests, name = unpack(instances[row["question_id"]].eval_sample)
        call = f"\nSolution().{name}(*map(json.loads, sys.stdin))" if name else ""
        program = PRELUDE + (row["code"] + call) * row["expected_passed"]
        for given, _ in tests[: len(row["expected_results"])]:
            command = [sys.executable, "-I", "-c", program]
            subprocess.run(command, input=given, text=True, capture_output=True, cwd=scratch)
            count += 1
fresh = time.perf_counter() - began
print(f"a fresh interpreter for each of {count} tests, one at a time: {fresh:.1f} s", end=", ")
print(f"{fresh / seconds[1]:.1f} times ours with one worker")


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
