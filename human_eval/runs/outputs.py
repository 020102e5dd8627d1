"""What scoring a sample file writes: its results file, its journal, and perhaps a run folder."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from ..benchmarks.families import SETS
from ..benchmarks.task import CUSTOM
from ..core.errors import InputError, UsageError, note
from ..core.verdict import Verdict
from ..engine.journal import Journal
from ..inputs.in_memory import TemporaryPath
from ..inputs.records import PathLike, Row
from ..samples.file import SampleFile
from ..samples.sample import Sample
from ..scoring.pipeline import Scored
from . import compressing, labels, replies
from .folder import VERDICTS, RunFolder, check_apart, files_in
from .overwriting import check_output
from .source import SampleSource

_EXTRACTION = "extracted_code", "extraction_steps"
# What a verdict adds to a row in some sets. `language` is not here: it says how the row is run.
_VERDICT_COLUMNS = (
    "overturned base_status base_fail_tests plus_status plus_fail_tests status exit_code refused"
).split()


class Destination(NamedTuple):
    """Where the user wants the results, and whether they may replace others."""

    output: PathLike | None
    out_dir: PathLike | None
    overwrite: bool
    harness_url: str | None

    def check(self, is_said_to_be_greedy: bool) -> None:
        if self.out_dir is None and (self.harness_url or is_said_to_be_greedy):
            raise UsageError("`harness_url` and `greedy` have no effect without `out_dir`")
        if self.overwrite and self.out_dir is None and self.output is None:
            raise UsageError("`overwrite` has no effect without `output` or `out_dir`")


class Outputs:
    """Making one checks that everything can be written, and holds it until `stack` closes.

    Attributes:
        name: The results file, as the user would name it.
        is_kept: False if that file is a temporary one, beside samples that were given in memory.
        paths: All the files of the run, which samples must not read.
        journal: The verdicts so far.
    """

    def __init__(
        self, stack: ExitStack, source: SampleSource, samples: SampleFile, destination: Destination
    ) -> None:
        self._model = source.provenance.label
        self._destination = destination
        self._benchmark = samples.benchmark
        self.name = _name_of_results(os.fspath(source.path), destination.output)
        self.paths: list[PathLike] = [samples.path]
        self._results: Path | None = None
        if source.is_a_run and destination.out_dir is not None and destination.output is None:
            # A results file beside the old folder would stand in its tables, with the new scores.
            self.name = os.fspath(destination.out_dir)
            journal_path = Path(self.name, VERDICTS).expanduser()
        else:
            self._results = _checked_results(self.name, samples, destination)
            journal_path = replies.journal_beside(self._results)
            self.paths.append(self._results)
        self.is_kept = destination.output is not None or not isinstance(samples.path, TemporaryPath)

        self._folder: RunFolder | None = None
        if destination.out_dir is not None:
            check_apart(destination.out_dir, self.paths)
            self._folder = _begun_folder(stack, source, samples, destination)
            self.paths += files_in(destination.out_dir)

        self.journal = stack.enter_context(closing(Journal(journal_path)))
        self.paths.append(self.journal.path)
        if self.journal.found:
            note(f"resuming from {self.journal.path}, which holds {self.journal.found} verdicts")

    def write(self, scored: Scored, named_ks: Sequence[int]) -> None:
        if self._results is not None:
            self._write_results(self._results, scored)
        if self._folder is not None:
            self._folder.write(scored, named_ks)
        self.journal.close(remove=True)

    def _write_results(self, path: Path, scored: Scored) -> None:
        label = labels.for_rows(self._benchmark)
        if self._model:
            label = {"model": self._model, **label}
        with compressing.replacing(path) as file:
            for sample, verdict in scored.samples:
                file.write(json.dumps(_result_row(sample, verdict, label)) + "\n")
            if self._destination.output is None:
                labels.set_aside(path, self._benchmark)
        labels.attach(path, self._benchmark)


def _checked_results(name: str, samples: SampleFile, destination: Destination) -> Path:
    inputs = [samples.path, *samples.benchmark.files]
    # As in the reference, the results of these very samples are replaced without a word.
    overwrite = destination.overwrite or destination.output is None
    path = check_output(name, "output", inputs, overwrite)
    if replies.holds_a_reply(replies.journal_beside(path)):
        raise InputError(f"{name} is a model's sample file. Choose another `output`")
    return path


def _begun_folder(
    stack: ExitStack, source: SampleSource, samples: SampleFile, destination: Destination
) -> RunFolder:
    assert destination.out_dir is not None
    folder = RunFolder(
        destination.out_dir,
        samples.benchmark,
        source.settings,
        samples.counts,
        destination.harness_url,
    )
    stack.enter_context(closing(folder))
    manifest = {**folder.describe(source.provenance), "given_samples": samples.digest()}
    folder.check_is_the_same_run(manifest, destination.overwrite)
    folder.begin(manifest, afresh=destination.overwrite)
    return folder


def _name_of_results(samples: str, output: PathLike | None) -> str:
    if output is not None:
        return os.fspath(output)
    if samples.endswith((".", "/")):  # a folder, which must not get the file inside it
        samples = os.path.abspath(samples)
    return f"{samples}_results.jsonl"


def _result_row(sample: Sample, verdict: Verdict, label: Row) -> Row:
    row = sample.row
    _remove_earlier_results(row)
    row.update(sample.task.result_columns(verdict))
    if "extracted_code" in verdict.details:
        for key in _EXTRACTION:
            row[key] = verdict.details[key]
    row.update(label, result=verdict.result, passed=verdict.passed)
    if "overturned" in verdict.details:
        row["overturned"] = True
    return row


def _remove_earlier_results(row: Row) -> None:
    """A results file may be scored again."""
    if "extracted_code" in row:
        for key in _EXTRACTION:
            row.pop(key, None)
    if "passed" in row or "base_status" in row:  # EvalPlus's own results have no `passed`
        for key in _VERDICT_COLUMNS:
            row.pop(key, None)
        if str(row.get(labels.KEY)).removesuffix(f"-{CUSTOM}") in SETS:
            del row[labels.KEY]
