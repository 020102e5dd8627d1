"""Show that time for each sample, memory, descriptors and processes stay flat. Linux only.

usage: python perf/scale.py SAMPLE_FILE [files] [checks] [workers] [contest]
"""

import base64
import collections
import itertools
import json
import os
import pickle
import random
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path

from human_eval import Evaluator
from human_eval.data import stream_jsonl, write_jsonl

# The command, reporting the main process's own CPU time and peak memory.
MEASURED = """
import sys, time
from human_eval.evaluate_functional_correctness import main
main()
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(time.process_time(), int(peak.split()[1]) / 1024)
"""
rows = [row for row in stream_jsonl(sys.argv[1]) if row.get("expected") != "timed out"]


def measure(*arguments):
    began = time.perf_counter()
    command = [sys.executable, "-c", MEASURED, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return time.perf_counter() - began, *map(float, done.stdout.split()[-2:])


def samples(count, distinct):
    for number, row in zip(range(count), itertools.cycle(rows)):
        mark = f"    _ = {number}\n" * distinct
        yield {"task_id": row["task_id"], "completion": mark + row["completion"]}


def files(folder):
    first = None
    for count, distinct in ((16_400, True), (82_000, True), (328_000, False)):
        write_jsonl(folder / "samples.jsonl", samples(count, distinct))
        seconds, cpu, peak = measure(folder / "samples.jsonl")
        first = first or seconds / count
        print(
            f"{count} samples, {'distinct' if distinct else 'repeating'}: "
            f"{1000 * seconds / count:.3f} ms each ({seconds / count / first:.2f} of the first); "
            f"main process {1000 * cpu / count:.3f} ms of CPU each, peak {peak:.0f} MB"
        )


def workers(folder):
    """Each sample sleeps for so long that every worker must have started before the first ends."""
    sleeper = "    import time\n    time.sleep(20)\n    raise ValueError(time.time() - 20)"
    with Evaluator(n_workers=128, timeout=60, dedupe=False) as evaluator:
        began, cpu = time.time(), time.process_time()
        verdicts = list(evaluator.check_many([(rows[0]["task_id"], sleeper)] * 128))
        last = max(float(each.result.split()[1]) for each in verdicts) - began
        print(
            f"128 workers had all begun a sample after {last:.1f} s on {os.cpu_count()} cores, of "
            f"which the caller's own CPU time was {time.process_time() - cpu:.2f} s"
        )


def family(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [
        pid,
        *(p for each in lists for child in each.read_text().split() for p in family(child)),
    ]


def checks(folder):
    with Evaluator(dedupe=False) as evaluator:
        for count in (20_000, 60_000):
            pairs = [(row["task_id"], row["completion"]) for row in samples(count, True)]
            began = time.process_time()
            collections.deque(evaluator.check_many(pairs), 0)
            cpu = 1000 * (time.process_time() - began) / count
            del pairs
            time.sleep(0.5)
            pids = family("self")
            pages = [int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in pids]
            print(
                f"after {count} more checks: {len(os.listdir('/proc/self/fd'))} descriptors, "
                f"{len(pids)} processes, {pages[0] / 256:.0f} MB here and {sum(pages) / 256:.0f} "
                f"MB in all; {cpu:.3f} ms of CPU each here"
            )


def contest(folder):
    """A 2 GB LiveCodeBench file, in which the first problem decodes to 190 MB."""

    def private(megabytes):
        text = random.Random(0).randbytes(megabytes << 19).hex()
        cases = json.dumps([{"input": text, "output": str(len(text)), "testtype": "stdin"}])
        return base64.b64encode(zlib.compress(pickle.dumps(cases), 1)).decode()

    common = {"question_content": "Count.", "public_test_cases": "[]", "metadata": "{}"}
    tests = [private(190), *[private(25)] * 97]
    ids = [f"p{number}" for number in range(len(tests))]
    problems = ({**common, "question_id": i, "private_test_cases": t} for i, t in zip(ids, tests))
    write_jsonl(folder / "problems.jsonl", problems)
    write_jsonl(folder / "s.jsonl", ({"task_id": i, "code": "print(len(input()))"} for i in ids))
    seconds, _, peak = measure(folder / "s.jsonl", f"--problem_file={folder}/problems.jsonl")
    assert all(row["passed"] for row in stream_jsonl(folder / "s.jsonl_results.jsonl"))
    size = (folder / "problems.jsonl").stat().st_size / 1e9
    print(f"a {size:.2f} GB LiveCodeBench file: {seconds:.0f} s; main process peak {peak:.0f} MB")


for part in (files, checks, workers, contest):
    if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
        with tempfile.TemporaryDirectory() as name:
            part(Path(name))
