"""What the benchmarks share: taking turns, timing commands, and peers in their own environments."""

import compileall
import http.client
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from human_eval.sandbox.inside.tree import below, stat_of

ROOT = Path(__file__).resolve().parents[1]
PEERS = ROOT / "perf/.peers"
OURS = [sys.executable, "-m", "human_eval.evaluate_functional_correctness"]
# As an install does, and as was done for the peers.
compileall.compile_dir(ROOT / "human_eval", quiet=1)


def add_against(parser):
    parser.add_argument("--against", help="the folder of another checkout, to time too")


def checkouts(against):
    """By label, the environment in which a new Python imports this checkout, or the other."""
    folders = {"ours": ROOT}
    if against:
        folders[against] = Path(against).resolve()
        compileall.compile_dir(folders[against] / "human_eval", quiet=1)
    return {label: {**os.environ, "PYTHONPATH": str(path)} for label, path in folders.items()}


def compare(title, sides, unit="s", runs=3):
    """Call each side in turn, `runs` times, so that a machine whose speed drifts favours none.

    A side returns its cost. Each is printed with its ratio to that of "ours" in the same round.
    """
    costs = {label: [] for label in sides}
    for _ in range(runs):
        for label, side in sides.items():
            costs[label].append(side())
    print(title)
    for label, own_costs in costs.items():
        line = f"  {label}: {median(own_costs):.3g} {unit}"
        if label != "ours":
            ratios = [theirs / ours for theirs, ours in zip(own_costs, costs["ours"])]
            line += f", {median(ratios):.3g} times ours ({min(ratios):.3g} to {max(ratios):.3g})"
        print(line, flush=True)


def peer(requirement):
    """The `bin` folder of an environment that holds `requirement`, made on first use."""
    folder = PEERS / requirement.replace("==", "-")
    if not (folder / "ready").exists():
        subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "--quiet", requirement], check=True)
        (folder / "ready").touch()
    return folder / "bin"


def timed(command, **how):
    began = time.perf_counter()
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **how)
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stderr[-2000:]}")
    return time.perf_counter() - began


def verdicts(results_file):
    with open(results_file) as file:
        return [json.loads(line)["passed"] for line in file]


def disagreements(ours, theirs):
    if len(ours) != len(theirs):
        sys.exit(f"{len(ours)} verdicts against {len(theirs)}")
    return sum(a != b for a, b in zip(ours, theirs))


def tree(pid):
    return [pid, *below(pid, 1 << 20)]


def tree_cpu(pid):
    """Seconds, of a process and all below it, living or waited for."""
    ticks = sum(int(each) for member in tree(pid) for each in stat_of(member)[11:15])
    return ticks / os.sysconf("SC_CLK_TCK")


class Service:
    def __enter__(self):
        command = [sys.executable, "-m", "human_eval.cli", "serve", "--port=0"]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self._address = self.process.stdout.readline().strip().rpartition("/")[2]
        return self

    def __exit__(self, *error):
        with self.process:
            self.process.terminate()

    def connect(self):
        return http.client.HTTPConnection(self._address)

    def send(self, connection, code, **more):
        body = json.dumps({"language": "python", "code": code, **more}).encode()
        connection.request("POST", "/run_code", body, {"Content-Type": "application/json"})

    def run(self, connection, code, **more):
        self.send(connection, code, **more)
        return json.load(connection.getresponse())["run_result"]
