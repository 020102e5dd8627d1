"""Find the tasks of a problem set that fail their own solution, or pass an empty one."""

import contextlib
from typing import Any

from tqdm import tqdm

from ..benchmarks.task import Benchmark, Task
from ..engine.engine import Engine
from ..settings import Settings

_PASSES = "an empty answer passes"


def _empty_answer(task: Task) -> str:
    prompt = task.program("")
    return prompt + ("\n" + " " * 16 + "pass") * prompt.rstrip().endswith(":")


def misbehaving(**settings: Any) -> tuple[Benchmark, list[tuple[str, str]]]:
    """The set, and a task id with a complaint for each thing that is wrong."""
    with contextlib.closing(Engine(Settings.of(settings))) as engine:
        benchmark = engine.benchmark
        trials = [
            (task, code, should_pass)
            for task in benchmark.tasks.values()
            for code, should_pass in ((task.solution, True), (_empty_answer(task), False))
            if code is not None
        ]
        verdicts = engine.check_many(engine.job_for_task(task, code) for task, code, _ in trials)
        complaints = [
            (str(task.id), f"its own solution: {verdict.result}" if should_pass else _PASSES)
            for verdict, (task, _, should_pass) in zip(tqdm(verdicts, total=len(trials)), trials)
            if verdict.passed != should_pass
        ]
    return benchmark, complaints
