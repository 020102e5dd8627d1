"""Which of the samples that a model was asked for are missing from those that are scored."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ..benchmarks.task import Benchmark
from ..core.errors import InputError
from ..core.findings import Finding
from ..engine.journal import is_journal
from ..inputs.records import Row
from ..samples.file import SampleFile
from . import replies
from .folder import SAMPLES
from .stored import Stored, open_if_a_run_folder

# On each row that an unfinished run writes, so that a copy of the file says so too.
UNFINISHED_KEY = "unfinished_run"
UNFINISHED = Finding(
    "unfinished", "the samples are from a run that did not finish, so some may be missing"
)


class Omissions(NamedTuple):
    is_unfinished: bool = False
    filtered: Mapping[str, int] = {}  # by task, the samples that a content filter stopped

    def filtered_in(self, benchmark: Benchmark) -> dict[str, int]:
        """`filtered`, for the tasks in use. They may be fewer than the run's, or another set's."""
        filtered = {}
        for task_id, count in self.filtered.items():
            with contextlib.suppress(InputError):
                filtered[str(benchmark.find(task_id).id)] = count
        return filtered


def of_run(run: Stored) -> Omissions:
    return Omissions(not run.is_finished, run.manifest.get("filtered", {}))


def of_file(samples: SampleFile) -> Omissions:
    """From its rows, and from the journal beside it or the run folder that it is in."""
    first_row = next(iter(samples)).row
    if "request" not in first_row:
        return Omissions()  # it was not generated here
    recorded = _recorded(Path(samples.path).expanduser().resolve(), first_row)
    if any(UNFINISHED_KEY in sample.row for sample in samples):
        return recorded._replace(is_unfinished=True)
    return recorded


def _recorded(path: Path, first_row: Row) -> Omissions:
    journal = replies.journal_beside(path)
    if is_journal(journal) and _holds_the_reply(journal, first_row):
        return Omissions(filtered=replies.filtered_in(journal))
    if path.name == SAMPLES and (run := open_if_a_run_folder(path.parent)):
        return of_run(run)
    return Omissions()


def _holds_the_reply(journal: Path, row: Row) -> bool:
    """Other samples may since have been put in the place of those that the journal describes."""
    return any(
        reply["request"] == row["request"] and reply["reply"] == row.get("reply")
        for _, reply in replies.replies_in(journal)
    )
