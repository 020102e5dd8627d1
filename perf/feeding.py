"""How many cores the file command can feed: a sample's CPU time over the main process's share.

The main process reads the file, feeds the workers, and writes the results. Feeding is the part
between the lines of progress that it prints.
"""

import argparse
import collections
import functools
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from common import add_against, checkouts, compare

from human_eval.data import stream_jsonl, write_jsonl
from human_eval.sandbox.host import usable_cores

MEASURED = """
import io, sys, time
from human_eval.evaluate_functional_correctness import main

class Progress(io.StringIO):
    def write(self, text):
        if text.startswith(("Reading", "Running", "Writing", "{")):
            print(time.process_time(), time.perf_counter(), file=sys.__stdout__)

sys.stdout = Progress()
main()
"""
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("samples", help="a sample file of the corpus, for HumanEval")
add_against(parser)
arguments = parser.parse_args()

rows = [row for row in stream_jsonl(arguments.samples) if row["expected"] != "timed out"]
FILES = {
    # No two are the same, so that each runs.
    "real": [(row, f"    _ = {number}\n") for number, row in enumerate(rows)],
    # A worker answers a syntax error at once, so the main process is as busy as on a large host.
    "instant": [(row, f"    ){number}\n") for number, row in enumerate(4 * rows)],
}
phases = collections.defaultdict(list)  # microseconds for each sample, by file, label and phase


def feeding(name, label, environment):
    command = [sys.executable, "-c", MEASURED, name]
    how = {"cwd": folder, "env": environment, "stderr": subprocess.DEVNULL, "text": True}
    lines = subprocess.check_output(command, **how).splitlines()
    cpu, wall = zip(*(map(float, line.split()) for line in lines))
    scale = 1e6 / len(FILES[name])
    for phase, began, ended in zip(("reading", "feeding", "writing"), cpu, cpu[1:]):
        phases[name, label, phase].append(scale * (ended - began))
    phases[name, label, "wall"].append(scale * (wall[2] - wall[1]))
    return phases[name, label, "feeding"][-1]


with tempfile.TemporaryDirectory() as folder:
    environments = checkouts(arguments.against)
    for name, samples in FILES.items():
        write_jsonl(
            Path(folder, name),
            ({"task_id": x["task_id"], "completion": top + x["completion"]} for x, top in samples),
        )
        sides = {
            label: functools.partial(feeding, name, label, environment)
            for label, environment in environments.items()
        }
        compare(f"Feeding {len(samples)} {name} samples", sides, "microseconds each")

for label in environments:
    costs = [usable_cores() * wall for wall in phases["real", label, "wall"]]
    print(f"{label}: a sample takes {median(costs):.0f} microseconds of a core")
    for phase in ("reading", "writing"):
        print(f"  {phase}: {median(phases['real', label, phase]):.1f} microseconds each")
    for name in FILES:
        cores = [cost / fed for cost, fed in zip(costs, phases[name, label, "feeding"])]
        print(f"  {name}: {median(cores):.0f} cores ({min(cores):.0f} to {max(cores):.0f})")
