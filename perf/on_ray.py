"""Time the Ray backend, once started, against the local one, and measure the driver's own cost.

usage: unshare --net --map-root-user sh -c 'ip link set lo up && python perf/on_ray.py SAMPLE_FILE'
"""

import functools
import sys
import time

from common import compare

from human_eval import Evaluator
from human_eval.data import stream_jsonl

rows = [row for row in stream_jsonl(sys.argv[1]) if row.get("expected") != "timed out"]
pairs = list(dict.fromkeys((row["task_id"], row["completion"]) for row in rows))
passes = []
driver_cpu = {}  # in the latest run, in milliseconds for each sample


def seconds_of(backend, evaluator):
    began = time.perf_counter()
    cpu_before = time.process_time()
    passes.append([verdict.passed for verdict in evaluator.check_many(pairs)])
    driver_cpu[backend] = 1000 * (time.process_time() - cpu_before) / len(pairs)
    return time.perf_counter() - began


with Evaluator() as local, Evaluator(backend="ray") as ray:
    for evaluator in (local, ray):
        list(evaluator.check_many(pairs[::20]))
    sides = {
        "Ray": functools.partial(seconds_of, "ray", ray),
        "ours": functools.partial(seconds_of, "local", local),
    }
    compare(f"{len(pairs)} samples", sides)
assert all(run == passes[0] for run in passes)
print(f"Ray's driver: {driver_cpu['ray']:.3f} ms of CPU a sample")
