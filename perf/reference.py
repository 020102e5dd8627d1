"""Time whole runs of ours and of human-eval 1.0.3 on one sample file, and compare the verdicts."""

import argparse
import functools
import os
import sys
import tempfile
from pathlib import Path

from common import OURS, add_against, checkouts, compare, disagreements, peer, timed, verdicts

from human_eval.data import read_problems, stream_jsonl, write_jsonl

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("samples", help="a sample file, or 'canonical' for the 164 solutions")
parser.add_argument("--no_loops", action="store_true", help="drop rows expected to time out")
parser.add_argument("--also", action="append", default=[], help="a flag to time ours with too")
parser.add_argument("--runs", type=int, default=3)
add_against(parser)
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
passes = []  # of each run, by either side


def seconds_of(command, **how):
    seconds = timed(command, cwd=folder, **how)
    passes.append(verdicts(f"{file}_results.jsonl"))
    return seconds


with tempfile.TemporaryDirectory() as folder:
    file = Path(folder, "samples.jsonl")
    write_jsonl(file, rows)
    apart = {**os.environ, "PYTHONPATH": ""}  # or its command might import our package
    sides = {"human-eval 1.0.3": functools.partial(seconds_of, [reference, file], env=apart)}
    environments = checkouts(arguments.against)
    for label, environment in environments.items():
        sides[label] = functools.partial(seconds_of, [*ours, file], env=environment)
    for flag in arguments.also:
        sides[flag] = functools.partial(seconds_of, [*ours, file, flag], env=environments["ours"])
    compare(f"{len(rows)} samples", sides, runs=arguments.runs)

differing = max(disagreements(run, passes[0]) for run in passes)
print(f"{differing} verdicts differ")
sys.exit(bool(differing))
