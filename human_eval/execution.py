"""Run one completion against its problem's tests, in a guarded and confined subprocess."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any, Union

from .engine.engine import Engine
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
from .settings import JudgingSettings, Settings, number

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

Paths = Union[str, os.PathLike[str], Iterable[Union[str, os.PathLike[str]]]]
_engines: dict[object, Engine] = {}  # by settings. A worker starts only when the others are busy.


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
    """Judge `completion` in a confined process of its own.

    Raises InputError for a malformed problem, and HarnessError if no verdict can be reached.
    """
    seconds = number("timeout", timeout, 1e-6, 1e6, "seconds above 0")
    settings = Settings.of({"judge": judge, "allow_read": allow_read, "copy": copy})
    if (
        key := (settings.judging.judge, settings.host.allow_read, settings.host.copy)
    ) not in _engines:
        settings.host.n_workers = max(32, 2 * usable_cores())
        _engines.setdefault(key, Engine(settings))
    # As in the reference, the row's `test` is the test, even beside EvalPlus's inputs.
    row = {
        name: value
        for name, value in problem.items()
        if name != "plus_input" or "test" not in problem
    }
    job, vet = _engines[key].answer(row, completion, refuse=False)  # the program and its tests
    if job is not None:
        job = job._replace(timeout=seconds)
    verdict = vet(_engines[key].check(job))  # a worker forks a process for it
    return {
        "task_id": problem["task_id"] if "task_id" in problem else problem.get("question_id"),
        "passed": verdict.passed,
        "result": verdict.result,
        "completion_id": completion_id,
    }


def unsafe_execute(
    problem: Mapping[str, Any], completion: str, timeout: float, result: list[str]
) -> None:
    """The same steps, unconfined and in this process, which stays under the guard afterwards."""
    import shutil

    source = f"{problem['prompt']}{completion}\n{problem['test']}\ncheck({problem['entry_point']})"
    needed = [(shutil, "rmtree"), *((os, name) for name in ("rmdir", "chdir", "unlink"))]
    for_cleaning_up = [(module, name, getattr(module, name)) for module, name in needed]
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
            for module, name, function in for_cleaning_up:
                setattr(module, name, function)
