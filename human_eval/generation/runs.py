"""`run`: from a model to a scored run folder."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from .. import benchmarks
from ..core.errors import InputError, note, printable, resumable
from ..core.findings import Finding
from ..core.verdict import Verdict
from ..engine.batch import Numbered
from ..engine.engine import Engine
from ..engine.journal import Journal
from ..inputs.records import Document, PathLike, Row
from ..keywords import GenerationKeywords
from ..runs.folder import (
    REPLIES,
    SAMPLES,
    VERDICTS,
    RunFolder,
    files_in,
    holds_replies,
    lock,
    retire,
    unlock,
)
from ..runs.manifest import Provenance
from ..samples.file import SampleFile
from ..samples.sample import sample_of
from ..scoring import references
from ..scoring.pipeline import run_controls, score
from ..settings import Keywords, k_values, switch
from . import resuming
from .clients import client_for
from .layout import folders_for, others_in
from .models import Client
from .plan import chosen_tasks
from .resuming import Intent
from .sampling import Sampler, write_rows, write_unfinished
from .settings import RUN_FOLDER, Model, split

if TYPE_CHECKING:
    from typing_extensions import Unpack

_CHAT_MODE = '`mode="chat"`, which takes the code out of replies'
_Resource = TypeVar("_Resource", Engine, Sampler, RunFolder, Journal, SampleFile)


def run(
    model: Model = None,
    *,
    out_dir: PathLike = RUN_FOLDER,
    k: Iterable[int] | int | str | None = None,
    overwrite: bool = False,
    harness_url: str | None = None,
    resume: bool = False,
    **settings: Unpack[GenerationKeywords],
) -> Document:
    """Ask a model for samples, score them as they come, and write a run folder.

    Args:
        model: A server's name for the model, or a function from a prompt to a reply.
        out_dir: The run folder. With several names in `benchmark`, each gets a folder under it.
        k: The k of any pass@k to give beside those of 1, 10 and 100.
        overwrite: Whether to move any run in that folder aside, and start afresh.
        harness_url: A link to this harness, for the folder's fingerprint.
        resume: Whether this is the model whose replies are saved, so that they are used again.
        **settings: The command's other flags, which docs/commands.md lists.

    Returns:
        The run's summary. With several benchmarks, each one's summary by its name.

    Raises:
        InputError: A file or a setting cannot be used.
        HarnessError: A reply or a verdict could not be had. With `resume=True`, the same call
            then goes on.
    """
    ks = [] if k is None else k_values(k)
    intent = Intent.of(resume, overwrite, "out_dir")
    plans = benchmarks.each_named({"model": model, **settings})
    generation, _ = split(next(iter(plans.values())))
    paths = folders_for(out_dir, plans)
    for path in paths.values():
        if holds_replies(path):
            intent.require(path)
    others = []
    if intent.overwrite and any(map(holds_replies, paths.values())):
        others = others_in(out_dir, paths.values())
    hidden = [file for path in paths.values() for file in files_in(path)]

    with ExitStack() as stack:
        client = stack.enter_context(closing(client_for(generation)))
        # Every benchmark is checked before any folder changes, and before any reply is paid for.
        runs = {name: _BenchmarkRun(plans[name], client, hidden, stack) for name in plans}
        for name, benchmark_run in runs.items():
            benchmark_run.claim(paths[name], harness_url, intent)
        for other in others:
            stack.callback(unlock, lock(other))
        for other in others:
            retire(other)
        for benchmark_run in runs.values():
            benchmark_run.begin(runs.values())
        with resumable():
            summaries = {name: runs[name].finish(ks) for name in runs}
    if "" in summaries:  # the name of a benchmark that is run alone
        return summaries[""]
    return summaries


class _BenchmarkRun:
    """One benchmark's run: make it, `claim` a folder, `begin`, and `finish`."""

    def __init__(
        self, keywords: Keywords, client: Client, hidden: list[Path], resources: ExitStack
    ) -> None:
        """No sample may read the `hidden` files. `resources` is to close all that the run opens."""
        self._resources = resources
        generation, settings = split(keywords)
        self._mode = generation.mode
        self._engine = self._own(Engine(settings, hidden, capture=True))
        keys = [str(task.id) for task in chosen_tasks(self._engine.benchmark, generation)]
        may_be_partial = switch("ignore_incomplete", keywords.get("ignore_incomplete", False))
        trial = references.try_solutions(self._engine.benchmark, settings, keys, may_be_partial)
        self._findings: list[Finding] = trial.findings
        self.sampler = self._own(Sampler(generation, self._engine, client, trial.left_out))
        self._check_that_tests_can_run()
        self._rows: dict[int, Row] = {}  # by their numbers in the sampler

    def _own(self, resource: _Resource) -> _Resource:
        """Have it closed when the run ends."""
        self._resources.callback(resource.close)
        return resource

    def _check_that_tests_can_run(self) -> None:
        first_task = self.sampler.wanted[0].task
        self._engine.start().admit(first_task.tests)
        run_controls(self._engine, self.sampler.counts)

    def claim(self, path: Path, harness_url: str | None, intent: Intent) -> None:
        """Raises InputError if the run may not be written there. It changes nothing."""
        engine = self._engine
        folder = RunFolder(
            path, engine.benchmark, engine.settings, self.sampler.counts, harness_url
        )
        self._folder = self._own(folder)
        stored = folder.claim()
        self.sampler.generation()  # which asks the server about its weights, and may fail
        self._resumes = stored is not None and holds_replies(path) and not intent.overwrite
        if stored is not None and self._resumes:
            intent.require(path)
            resuming.take_over(self.sampler, stored, path, intent)
            self.sampler.open(path / REPLIES)
            resuming.check_none_is_dropped(self.sampler, path / SAMPLES, intent)
        elif (path / SAMPLES).exists() and not intent.overwrite:
            raise InputError(
                f"{path} holds a run of other samples. Choose another `out_dir`, or replace that "
                "run with `overwrite=True`"
            )

    def begin(self, all_runs: Iterable[_BenchmarkRun]) -> None:
        manifest = self._folder.describe(Provenance(self.sampler.generation()))
        self._folder.begin(manifest, afresh=not self._resumes)
        if not self._resumes:
            self.sampler.open(self._folder.path / REPLIES)
        self.sampler.siblings = [other.sampler for other in all_runs if other is not self]

    def finish(self, ks: list[int]) -> Document:
        """Ask for the samples, score them, write the folder, and return its summary."""
        samples_path = self._folder.path / SAMPLES
        verdicts = self._own(Journal(self._folder.path / VERDICTS))
        try:
            self._judge_as_they_come(verdicts)
        except BaseException:
            write_unfinished(samples_path, self._rows)
            raise
        write_rows(samples_path, self._rows)
        if self.sampler.filtered:
            self._folder.leave_out(self.sampler.filtered)
        for finding in self.sampler.findings():
            note(finding.message)
            self._findings.append(finding)

        samples = self._own(SampleFile(samples_path, self._engine.benchmark))
        samples.findings += self._findings
        remedy = _CHAT_MODE if self._mode == "completion" else None
        scored = score(samples, self._engine, verdicts, ks, remedy)  # the journal has the verdicts
        summary = self._folder.write(scored, ks)
        verdicts.close(remove=True)
        self._engine.close()
        self._rows = {}

        for finding in scored.findings:
            note(finding.message)
        return summary

    def _judge_as_they_come(self, verdicts: Journal) -> None:
        wanted = self.sampler.wanted
        counter = itertools.count(1)

        def show(number: int, verdict: Verdict, _: int) -> None:
            progress = f"[{next(counter):3d}/{len(wanted):3d}]"
            task_id = printable(wanted[number].task.id)
            status = "PASS" if verdict.passed else "FAIL"
            print(f"{progress} {task_id:<20} {status}  {1000 * verdict.seconds:.0f}ms", flush=True)

        try:
            self._engine.batch(verdicts).judge_all(self._jobs(), show)
        except Exception:
            self.sampler.finish_requests()
            raise

    def _jobs(self) -> Iterator[Numbered]:
        """A job for each sample as it comes, and None whenever the next may be a while."""
        for arrival in self.sampler.rows(unfinished=self._folder.path):
            if arrival is None:
                yield None
                continue
            self._rows[arrival.number] = arrival.row
            task = self.sampler.wanted[arrival.number].task
            sample = sample_of(task, arrival.row)
            job = self._engine.job_for_task(sample.task, sample.code, is_reply=sample.is_reply)
            yield arrival.number, job
            yield None
