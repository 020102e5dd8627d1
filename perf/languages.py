"""Time whole runs of ours and of MultiPL-E's plain commands, and compare every status.

Our time includes precompiling the C++ header. The plain commands run one sample on each core and
confine nothing, so run this under `unshare --net`.
"""

import argparse
import functools
import os
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Timer

from common import OURS, add_against, checkouts, compare, timed

from human_eval.data import stream_jsonl, write_jsonl

JAR = "/usr/share/java/javatuples.jar"
COMMANDS = {  # the build, the run, and the run's limit
    "cpp": ("g++ Problem.cpp -o Problem -std=c++17", "./Problem", 15),
    "java": (
        f"javac -encoding UTF8 -cp {JAR} -d . Problem.java",
        f"java -ea -cp .:{JAR} Problem",
        15,
    ),
    "js": ("", "node Problem.js", 5),
    "ts": ("tsc --target esnext Problem.ts", "node Problem.js", 15),
    "php": ("", "php Problem.php", 15),
    "sh": ("", "bash Problem.sh", 15),
    "cs": (
        "csc /d:DEBUG -r:System.Numerics.dll Problem.cs /out:Problem.exe",
        "mono Problem.exe",
        5,
    ),
    "rs": ("rustc Problem.rs -o Problem", "./Problem", 5),
}
ENVIRONMENT = {**os.environ, "MONO_TRACE_LISTENER": "Console.Error", "LC_ALL": "C.UTF-8"}


def step(command, seconds, folder):
    """The exit code, or None for a time-out, and the two streams."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
        how = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": errors, "env": ENVIRONMENT}
        with subprocess.Popen(
            command.split(), cwd=folder, start_new_session=True, **how
        ) as process:
            timer = Timer(seconds, os.killpg, (process.pid, signal.SIGKILL))
            timer.start()
            code = process.wait()
            timer.cancel()
        texts = (
            os.pread(each.fileno(), 1 << 20, 0).decode(errors="replace") for each in (out, errors)
        )
        return None if code == -signal.SIGKILL else code, *texts


def status(key, program):
    build, run, seconds = COMMANDS[key]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, f"Problem.{key}").write_text(program)
        if build and step(build, 120, folder)[0] != 0:
            return "SyntaxError"
        code, out, errors = step(run, seconds, folder)
    if code is None:
        return "Exception" if key == "php" else "Timeout"
    if key == "cs" and ("TraceListener.Fail" in errors or "Unhandled Exception" in errors):
        return "Exception"
    if code == 0:
        return "OK"
    if key in ("js", "ts"):
        for sign in ("ERR_ASSERTION", "SyntaxError", "ReferenceError"):
            if sign in errors + out * (key == "js"):
                return sign.replace("ERR_ASSERTION", "AssertionError")
    is_syntax = {"php": "PHP Parse error" in out, "sh": "syntax error" in errors}.get(key)
    return "SyntaxError" if is_syntax else "Exception"


def measure(key):
    """Prints the times, and returns whether every verdict agrees."""
    [problems] = data.glob(f"problems/humaneval-{key}*")
    [samples] = data.glob(f"samples/{key}.*")
    tasks = {row["name"]: row for row in stream_jsonl(problems)}
    rows = list(stream_jsonl(samples))[:: arguments.every]
    if arguments.no_loops:
        rows = [row for row in rows if row.get("expected") != "time out"]
    programs = [
        f"{tasks[x['task_id']]['prompt']}{x['completion']}\n{tasks[x['task_id']]['tests']}"
        for x in rows
    ]
    statuses = {}

    def plain():
        began = time.perf_counter()
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            statuses["plain"] = list(pool.map(status, [key] * len(rows), programs))
        return time.perf_counter() - began

    def checkout(label, environment):
        with tempfile.TemporaryDirectory() as folder:
            write_jsonl(Path(folder, "s"), rows)
            command = [*OURS, "s", f"--problem_file={problems}", "--ignore_incomplete"]
            seconds = timed(command, cwd=folder, env={**environment, "XDG_CACHE_HOME": folder})
            statuses[label] = [x["status"] for x in stream_jsonl(Path(folder, "s_results.jsonl"))]
        return seconds

    sides = {"plain commands": plain}
    for label, environment in checkouts(arguments.against).items():
        sides[label] = functools.partial(checkout, label, environment)
    compare(f"{key}, {len(rows)} samples", sides)
    pairs = zip(rows, statuses["ours"], statuses["plain"])
    others = [(row["task_id"], ours, theirs) for row, ours, theirs in pairs if ours != theirs]
    print(f"  our status, where it is another: {others}", flush=True)
    return not any("OK" in other for other in others)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", help="the corpus's multipl-e/")
parser.add_argument("languages", nargs="*", default=COMMANDS)
parser.add_argument("--every", type=int, default=1, help="take every Nth sample")
parser.add_argument("--no_loops", action="store_true", help="drop rows expected to time out")
add_against(parser)
arguments = parser.parse_args()
data = Path(arguments.folder).resolve()
agreements = [measure(key) for key in arguments.languages]
sys.exit(not all(agreements))
