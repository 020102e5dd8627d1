"""Find the tasks of a problem set that would be misread, or whose controls go wrong."""

import contextlib
from typing import Any

from tqdm import tqdm

from ..benchmarks.task import Benchmark
from ..engine.engine import Engine
from ..settings import Settings


def misbehaving(**settings: Any) -> tuple[Benchmark, list[tuple[str, str]]]:
    """The set, and a task id with a complaint for each thing that is wrong."""
    with contextlib.closing(Engine(Settings.of(settings))) as engine:
        tasks = engine.benchmark.tasks.values()
        return engine.benchmark, [
            (str(task.id), complaint)
            for task, found in tqdm(engine.misbehaving(tasks), total=len(tasks))
            for complaint in filter(
                None, [task.obstacle("", engine.settings.judging.allow_processes), *found]
            )
        ]
