"""Time one warm `check_correctness` call, in ours and in human-eval 1.0.3."""

import functools
import subprocess
import sys
import tempfile

from common import compare, peer

PROGRAM = """
import statistics, time
from human_eval.data import read_problems
from human_eval.execution import check_correctness
times = []
for problem in list(read_problems().values()) * 3:
    began = time.perf_counter()
    assert check_correctness(problem, problem["canonical_solution"], 3.0)["passed"]
    times.append(time.perf_counter() - began)
print(1000 * statistics.median(times[164:]))
"""


def milliseconds(python):
    # The reference's command has numpy loaded when it forks, and so does any training process.
    with tempfile.TemporaryDirectory() as folder:
        return float(subprocess.check_output([python, "-c", "import numpy" + PROGRAM], cwd=folder))


sides = {
    "human-eval 1.0.3": functools.partial(milliseconds, peer("human-eval==1.0.3") / "python"),
    "ours": functools.partial(milliseconds, sys.executable),
}
compare("One warm call", sides, "ms")
