"""Time whole runs of ours and of human-eval 1.0.3 on one sample file, and compare the verdicts."""

import argparse
import compileall
import os
import sys
import tempfile
from pathlib import Path
from statistics import median

from common import OURS, ROOT, disagreements, peer, timed, verdicts

from human_eval.data import read_problems, stream_jsonl, write_jsonl

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("samples", help="a sample file, or 'canonical' for the 164 solutions")
parser.add_argument("--no_loops", action="store_true", help="drop rows expected to time out")
parser.add_argument("--also", action="append", default=[], help="a flag to time ours with too")
parser.add_argument("--repeat", type=int, default=1, help="runs of the reference")
parser.add_argument("--against", help="the folder of another checkout, to time too")
arguments = parser.parse_args()

if arguments.samples == "canonical":
    problems = read_problems().values()
    rows = [{"task_id": p["task_id"], "completion": p["canonical_solution"]} for p in problems]
else:
    rows = list(stream_jsonl(arguments.samples))
if arguments.no_loops:
    rows = [row for row in rows if row.get("expected") != "timed out"]

# Both sides run in the reference's environment, so that samples can import the same packages.
environment_bin = peer("human-eval==1.0.3")
reference = environment_bin / "evaluate_functional_correctness"
ours = [environment_bin / "python", *OURS[1:]]
with tempfile.TemporaryDirectory() as folder:
    file = Path(folder, "samples.jsonl")
    results = f"{file}_results.jsonl"
    write_jsonl(file, rows)
    # They take turns, so that a machine whose speed drifts favours neither.
    variants = {"ours": ([], ROOT), **{f"ours {x}": ([x], ROOT) for x in arguments.also}}
    if arguments.against:
        compileall.compile_dir(Path(arguments.against, "human_eval"), quiet=1)
        variants[arguments.against] = [], Path(arguments.against).resolve()
    times, theirs, differ = {label: [] for label in variants}, [], dict.fromkeys(variants, 0)

    def time_ours(expected):
        for label, (flags, checkout) in variants.items():
            environment = {**os.environ, "PYTHONPATH": str(checkout)}
            times[label].append(timed([*ours, file, *flags], cwd=folder, env=environment))
            if expected:
                differ[label] = max(differ[label], disagreements(verdicts(results), expected))

    for _ in range(arguments.repeat):
        time_ours(None)
        theirs.append(timed([reference, file], cwd=folder))
        expected = verdicts(results)
        time_ours(expected)
        time_ours(expected)

print(f"{len(rows)} samples. human-eval 1.0.3: {median(theirs):.2f} s")
for label, count in differ.items():
    seconds = median(times[label])
    ratio = median(theirs) / seconds
    print(f"{label}: {seconds:.2f} s, {ratio:.1f} times as fast, {count} verdicts differ")
sys.exit(any(differ.values()))
