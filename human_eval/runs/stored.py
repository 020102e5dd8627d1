"""Samples that a run has stored, with their manifest, to be scored again."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from ..benchmarks.task import Benchmark
from ..core.errors import InputError, UsageError
from ..core.findings import Finding
from ..inputs.records import Document, PathLike
from ..settings import Keywords
from . import recorded, replies
from .folder import REPLIES, SAMPLES, SUMMARY
from .manifest import (
    Provenance,
    is_run_folder,
    model_of,
    provenance_of,
    read_document,
    read_manifest,
)
from .summary import read_findings

# A folder never grants these. The score would change in silence if the user forgot one.
_GRANTED_BY_THE_USER = "allow_processes", "allow_read", "copy", "python"
_LASTING = (
    "unfinished",
    "unknown_task",
    "not_a_sample",
    "other_tests",
    "inexact_prompt",
    "unknown_weights",
)


class Stored(NamedTuple):
    path: Path  # a run folder, or a file that `generate` wrote
    manifest: Document
    samples: Path
    journal: Path  # of its replies, which may not exist
    is_finished: bool

    def keywords(self, given: Keywords) -> Keywords:
        """The run's own settings, under those that the user has `given`."""
        for name in _GRANTED_BY_THE_USER:
            if self.manifest["settings"].get(name) and name not in given:
                raise InputError(
                    f"{self.path} was judged with `{name}`, which a stored run never grants. "
                    "Give it again"
                )
        label = recorded.label_of(self.manifest)
        if given.get("benchmark", label.name) == label.name:
            return recorded.keywords(str(self.path), self.manifest, label, given)
        # The samples are to meet another set, so the run's way to select problems does not apply.
        judging = {name: self.manifest["settings"].get(name) for name in recorded.JUDGING}
        return {**judging, **given}

    def check_problems(self, benchmark: Benchmark, given: Keywords) -> None:
        """Unless the user has chosen other problems, they must be the run's own."""
        is_chosen = not given.keys().isdisjoint(recorded.SELECTION)
        if not is_chosen and benchmark.sha256 != self.manifest["inputs"]["datasetHash"]:
            raise InputError(
                f"{benchmark.files[0]} is not the data set that {self.path} was run on. Give that "
                "one as `problem_file`"
            )

    def provenance(self, told: Provenance) -> Provenance:
        """The user may add a label, or say that samples were greedy, if the run does not know."""
        own = provenance_of(self.manifest)
        own = own._replace(is_greedy=told.is_greedy or own.is_greedy)
        if own.generation is None:
            return own._replace(label=told.label or own.label)
        if told.label not in (None, model_of(self.manifest)):
            raise UsageError(f"{self.path} records its own model. Leave out `model`")
        if told.is_greedy and own.generation["temperature"] is not None:
            raise UsageError(f"{self.path} records its own temperature. Leave out `greedy`")
        return own

    def findings(self) -> list[Finding]:
        """Those of a finished run folder. A sample file has not been scored, and has none."""
        if not (self.path / SUMMARY).exists():
            return []
        return read_findings(read_document(self.path / SUMMARY))

    def lasting_findings(self) -> list[Finding]:
        """Those about how the samples were come by, which scoring them again would not make."""
        return [finding for finding in self.findings() if finding.kind in _LASTING]


def open_if_a_run_folder(path: PathLike) -> Stored | None:
    folder = Path(path).expanduser()
    if not is_run_folder(folder):
        return None
    return open_folder(folder)


def open_folder(path: Path) -> Stored:
    manifest = read_manifest(path)
    if not (path / SAMPLES).exists():
        raise InputError(f"{path} is an unfinished run. Finish it with `resume=True`")
    return Stored(path, manifest, path / SAMPLES, path / REPLIES, (path / SUMMARY).exists())


def open_generated(path: Path) -> Stored:
    journal = replies.journal_beside(path)
    manifest = replies.manifest_in(journal)
    if manifest is None:
        raise InputError(
            f"{path} is not a run folder, and has no {journal.name} beside it that says how it was "
            "generated. Copy that file too. To score other sample files as one, join them and use "
            "`evaluate`"
        )
    return Stored(path, manifest, path, journal, path.exists() and "finished" in manifest)
