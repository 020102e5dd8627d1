"""Run one completion against its problem's tests, in a guarded and confined subprocess."""

from __future__ import annotations

import functools
import os
import threading
from collections.abc import Mapping
from typing import Any

from .benchmarks.rows import as_the_reference_reads
from .engine.engine import Engine
from .keywords import Paths
from .sandbox.host import usable_cores
from .sandbox.in_process import (
    chdir,
    create_tempdir,
    redirect_stdin,
    reliability_guard,
    swallow_io,
    time_limit,
)
from .sandbox.inside.guard import TimeoutException, WriteOnlyStringIO
from .settings import JudgingSettings, Settings, timeout_seconds

__all__ = [
    "TimeoutException",
    "WriteOnlyStringIO",
    "chdir",
    "check_correctness",
    "create_tempdir",
    "redirect_stdin",
    "reliability_guard",
    "swallow_io",
    "time_limit",
    "unsafe_execute",
]

_MOST_ENGINES = 4  # kept warm, each for one combination of `judge`, `allow_read` and `copy`
_LEAST_CAPACITY = 32  # workers that an engine may have. One starts only when the others are busy

# Without this lock, threads that make their first calls together would each start an engine.
_engine_lock = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_engine_lock.acquire,
        after_in_parent=_engine_lock.release,
        after_in_child=_engine_lock.release,
    )


def check_correctness(
    problem: Mapping[str, Any],
    completion: str | None,
    timeout: float,
    completion_id: int | None = None,
    *,
    judge: str = JudgingSettings.judge,
    allow_read: Paths = (),
    copy: Paths = (),
) -> dict[str, Any]:
    """Judge one completion in a confined process of its own. Any thread may call this.

    Args:
        problem: A row, such as a value of `read_problems()`.
        completion: The code that continues the problem's prompt. None fails.
        timeout: The time limit in seconds. As in the reference, 0 gives the sample one second.
        completion_id: Returned as it is, so that results can be matched to their samples.
        judge: "official" or "strict".
        allow_read: More files and folders that the sample may read.
        copy: Files and folders that the sample finds in its working directory.

    Returns:
        A dict of `task_id`, `passed`, `result` and `completion_id`. The result is "passed",
        "timed out", or "failed: " and a message.

    Raises:
        InputError: The problem is malformed, or an argument's value is wrong.
        HarnessError: No verdict could be reached.
    """
    seconds = timeout_seconds(timeout, least=0, wanted="seconds, 0 or more")
    settings = Settings.of({"judge": judge, "allow_read": allow_read, "copy": copy})
    with _engine_lock:
        engine = _engine_for(settings.judging.judge, settings.host.allow_read, settings.host.copy)

    answer = engine.answer(as_the_reference_reads(problem), completion, refuse=False)
    job = answer.job  # the program and its tests
    if job is not None:
        job = job._replace(timeout=seconds)
    verdict = answer.vet(engine.check(job))  # a worker forks a process for the job
    return {
        "task_id": problem.get("task_id", problem.get("question_id")),
        "passed": verdict.passed,
        "result": verdict.result,
        "completion_id": completion_id,
    }


@functools.lru_cache(_MOST_ENGINES)
def _engine_for(judge: str, allow_read: tuple[str, ...], copy: tuple[str, ...]) -> Engine:
    """An engine that drops out of this cache closes itself, once no call refers to it any more."""
    n_workers = max(_LEAST_CAPACITY, 2 * usable_cores())
    keywords = {"judge": judge, "allow_read": allow_read, "copy": copy, "n_workers": n_workers}
    return Engine(Settings.of(keywords))


def unsafe_execute(
    problem: Mapping[str, Any], completion: str, timeout: float, result: list[str]
) -> None:
    """Run one completion unconfined, in this process, which stays under the guard afterwards.

    Call it only in the main thread of a process that you will throw away. Whatever the program
    raises becomes its result.

    Args:
        problem: A row with `prompt`, `test` and `entry_point`.
        completion: The code that continues the prompt.
        timeout: The time limit in seconds, or 0 for none.
        result: A list, to which "passed", "timed out", or "failed: " and a message is appended.

    Raises:
        KeyError: The problem lacks one of those keys.
    """
    import shutil

    source = f"{problem['prompt']}{completion}\n{problem['test']}\ncheck({problem['entry_point']})"
    # The guard disables these, and removing the temporary folder needs them.
    needed = [(shutil, "rmtree"), (os, "rmdir"), (os, "chdir"), (os, "unlink")]
    originals = [(module, name, getattr(module, name)) for module, name in needed]
    with create_tempdir():
        reliability_guard()
        try:
            exec_globals: dict[str, Any] = {}
            with swallow_io(), time_limit(timeout):
                check_program = compile(source, "<string>", "exec", dont_inherit=True, optimize=0)
                exec(check_program, exec_globals)
            result.append("passed")
        except TimeoutException:
            result.append("timed out")
        except BaseException as error:
            result.append(f"failed: {error}")
        finally:
            for module, name, function in originals:
                setattr(module, name, function)
