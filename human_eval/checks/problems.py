"""Find the tasks of a problem set that would be misread, or whose controls go wrong."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Container
from pathlib import Path

from tqdm import tqdm

from ..benchmarks.task import Benchmark
from ..core import integers
from ..core.errors import UsageError, note
from ..engine.engine import Engine
from ..inputs.rows import read_problem_rows, read_rows
from ..runs import compressing
from ..scoring.findings import about_constants
from ..settings import Settings

_LARGEST_ROW = 1 << 30
_OTHER_FORMATS = (
    ".parquet .pq .arrow .feather .csv .tsv .xlsx .xls .pkl .pickle .db .sqlite .yaml .yml "
    ".zip .tar .tgz .7z .zst .zstd .bz2 .xz .lz4"
).split()


def misbehaving(benchmark: Benchmark, settings: Settings) -> list[tuple[str, str]]:
    """A task's id with a complaint, for each thing that is wrong."""
    tasks = benchmark.tasks.values()
    complaints = list(benchmark.unreadable.items())
    passed_by_a_constant = []
    with contextlib.closing(Engine(settings, benchmark=benchmark)) as engine:
        for task, finding in tqdm(engine.run_controls(tasks, keeps_going=True), total=len(tasks)):
            obstacle = task.obstacle("", settings.judging.allow_processes)
            for complaint in (obstacle, *finding.complaints):
                if complaint:
                    complaints.append((str(task.id), complaint))
            if finding.passes_a_constant:
                passed_by_a_constant.append(str(task.id))
    for remark in about_constants(passed_by_a_constant, len(tasks)):
        note(remark.message)
    return complaints


def check_output_name(name: str) -> None:
    """Raises UsageError for a name that promises a format that `write_trusted` does not write."""
    suffix = Path(name.lower().removesuffix(".gz")).suffix
    if suffix in _OTHER_FORMATS:
        raise UsageError(
            f"{name} would hold JSON Lines, and not what {suffix} stands for. Give `output` a name "
            "that ends in .jsonl or .jsonl.gz"
        )


@integers.of_any_length()
def write_trusted(benchmark: Benchmark, untrusted: Container[str], path: Path) -> int:
    """Write the rows of every other task as they are, and count them."""
    count = 0
    with compressing.replacing(path) as file:
        for source in benchmark.files:
            originals = read_rows(source, _LARGEST_ROW, numbers_are_ids=True)
            with_ids = read_problem_rows(source, needs_ids=False)
            for (_, original), (_, with_id) in zip(originals, with_ids):
                task_id = str(with_id["task_id"])
                if task_id in benchmark.tasks and task_id not in untrusted:
                    file.write(json.dumps(original, default=str) + "\n")
                    count += 1
    return count
