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

from common import OURS, PEERS, compare, peer, timed, verdicts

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

    def theirs(file="timed"):
        (folder / f"{file}_eval_results.json").unlink(missing_ok=True)
        words = f"--dataset={dataset}", f"--samples={file}.jsonl", "--parallel=2"
        return timed([evalplus, *words], **how)

    def ours(file="timed"):
        return timed([*OURS, f"{file}.jsonl", f"--benchmark={dataset}+", "--timeout=1"], **how)

    if not list(cache.rglob("*.pkl")):
        task_ids = {row["task_id"] for row in rows}
        write_jsonl(folder / "warm.jsonl", [{"task_id": x, "solution": "pass"} for x in task_ids])
        theirs("warm")
        ours("warm")
    write_jsonl(folder / "timed.jsonl", rows)
    compare(f"{len(rows)} samples", {"evalplus 0.3.1": theirs, "ours": ours})
    judged = json.loads((folder / "timed_eval_results.json").read_text())["eval"]
    passed = sum(verdicts(folder / "timed.jsonl_results.jsonl"))
expected = sum(
    r["base_status"] == r["plus_status"] == "pass" for each in judged.values() for r in each
)
print(f"{expected} pass in evalplus, and {passed} in ours")
