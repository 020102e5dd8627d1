"""Time ours and `evalplus --parallel 2`, both with their expected values cached.

usage: python perf/plus.py humaneval|mbpp SAMPLE_FILE FOLDER
FOLDER holds HumanEvalPlus.jsonl.gz and MbppPlus.jsonl.gz. evalplus confines nothing, so run this
under `unshare --net` once it is installed.
Its release gives an input at least 1 s, and so we do too.
"""

import gzip
import json
import os
import sys
import tempfile
from pathlib import Path

from common import OURS, PEERS, peer, timed, verdicts

from human_eval.data import stream_jsonl, write_jsonl

dataset, (samples, data) = sys.argv[1], (Path(each).resolve() for each in sys.argv[2:])
evalplus = peer("evalplus==0.3.1") / "evalplus.evaluate"
keys = {"task_id", "completion", "solution"}
rows = [{key: row[key] for key in row.keys() & keys} for row in stream_jsonl(samples)]
with tempfile.TemporaryDirectory() as name:
    folder, cache = Path(name), PEERS / f"{dataset}-cache"
    native = folder / {"humaneval": "HumanEvalPlus.jsonl", "mbpp": "MbppPlus.jsonl"}[dataset]
    native.write_bytes(gzip.decompress((data / f"{native.name}.gz").read_bytes()))
    environment = {f"{dataset.upper()}_OVERRIDE_PATH": str(native), "XDG_CACHE_HOME": str(cache)}
    how = {"cwd": folder, "env": {**os.environ, **environment, "HUMAN_EVAL_DATA": str(data)}}
    for run in ["timed"] if list(cache.rglob("*.pkl")) else ["warm", "timed"]:
        empty = [{"task_id": key, "solution": "pass"} for key in {row["task_id"] for row in rows}]
        write_jsonl(folder / f"{run}.jsonl", rows if run == "timed" else empty)
        theirs = timed(
            [evalplus, f"--dataset={dataset}", f"--samples={run}.jsonl", "--parallel=2"], **how
        )
        ours = timed([*OURS, f"{run}.jsonl", f"--benchmark={dataset}+", "--timeout=1"], **how)
    judged = json.loads((folder / "timed_eval_results.json").read_text())["eval"]
    passed = sum(verdicts(folder / "timed.jsonl_results.jsonl"))
expected = sum(
    r["base_status"] == r["plus_status"] == "pass" for each in judged.values() for r in each
)
print(f"evalplus 0.3.1: {theirs:.1f} s, {expected} pass")
print(f"ours: {ours:.1f} s, {passed} pass, {theirs / ours:.2f} times as fast")
