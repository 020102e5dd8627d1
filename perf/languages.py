"""Time whole runs of ours and of MultiPL-E's plain commands, and compare every status.

usage: python perf/languages.py FOLDER [LANGUAGE ...]
FOLDER is the corpus's multipl-e/. Our time includes precompiling the C++ header. The baseline runs
one sample on each core and confines nothing, so run this under `unshare --net`.
"""

import os
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Timer

from common import OURS, timed

from human_eval.data import stream_jsonl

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


data, differing = Path(sys.argv[1]).resolve(), 0
for key in sys.argv[2:] or COMMANDS:
    [problems], [samples] = data.glob(f"problems/humaneval-{key}*"), data.glob(f"samples/{key}.*")
    tasks, rows = {row["name"]: row for row in stream_jsonl(problems)}, list(stream_jsonl(samples))
    programs = [
        f"{tasks[x['task_id']]['prompt']}{x['completion']}\n{tasks[x['task_id']]['tests']}"
        for x in rows
    ]
    with tempfile.TemporaryDirectory() as name:
        command = [
            *OURS,
            samples,
            f"--problem_file={problems}",
            "--ignore_incomplete",
            "--output=out",
        ]
        ours = timed(command, cwd=name, env={**os.environ, "XDG_CACHE_HOME": name})
        results = list(stream_jsonl(Path(name, "out")))
    began = time.perf_counter()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        statuses = list(pool.map(status, [key] * len(rows), programs))
    theirs = time.perf_counter() - began
    other = [(x["task_id"], x["status"], y) for x, y in zip(results, statuses) if x["status"] != y]
    unlike = [
        x["task_id"]
        for x in results
        if "expected" in x and x["passed"] != (x["expected"] == "passed")
    ]
    print(
        f"{key}: {theirs:.1f} s against our {ours:.1f} s, a ratio of {theirs / ours:.2f}. Of "
        f"{len(rows)} rows, these differ from the baseline: {other}, and from the record: {unlike}",
        flush=True,
    )
    differing += len(other)
sys.exit(bool(differing))
