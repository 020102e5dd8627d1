"""`human-eval verify`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from ..checks import reproduction
from ..core.errors import printable
from ..reports.loading import Run
from ..runs.manifest import run_folders_in
from . import flags
from .command import Command

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ..keywords import EvaluatorKeywords


def verify(dir: str, **settings: Unpack[EvaluatorKeywords]) -> int:
    """Recompute the fingerprints of the run folder DIR, and score its samples again. Exits with 1,
    naming what differs, unless all is as the folder says. DIR may hold a run for each benchmark.
    """
    folders = run_folders_in(Path(dir).expanduser())
    status = 0
    for folder in folders:
        if len(folders) > 1:
            print(printable(f"{folder}:"))
        loaded_run = Run(str(folder), **settings)
        differences = reproduction.differences(loaded_run)
        for difference in differences:
            print(printable(f"differs: {difference}"))
        if differences:
            status = 1
        else:
            results = loaded_run.results
            print(f"verified: {results['benchmarkId']}, {results['unit']} = {results['score']}")
    return status


COMMAND = Command(
    verify, [*flags.named("problem_file", "allow_processes"), *flags.RUNNING], example="results"
)
