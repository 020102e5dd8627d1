"""The submit loop. It reads a bounded way ahead of the workers, and runs duplicates once."""

from __future__ import annotations

import contextlib
import functools
import queue
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future
from typing import Any, Optional, Union

from .. import __version__
from ..backends.backend import Backend
from ..backends.job_queue import PendingJob, Ticket
from ..core.digests import digest
from ..core.errors import HarnessError, note
from ..core.job import Job
from ..core.verdict import NO_COMPLETION, Verdict
from .journal import NOWHERE, Journal, key_of, key_of_text

# A sample's number and its job. A slow source gives None now and then, so that neither its latest
# jobs nor the verdicts that are ready wait for its next sample.
Numbered = Optional[tuple[int, Optional[Job]]]

JOBS_AHEAD = 192  # for each worker: how many jobs may be submitted and unfinished
# When verdicts must come in order, this many keep the other workers busy while the first sample in
# line runs to its time limit.
_JOBS_AHEAD_IN_ORDER = 256


_CHUNK = 96  # jobs that are handed to the backend together, unless they must come in order
_MOST_PREFIXES = 10_000

# A sample's number, its verdict or the reason why it has none, and the verdict's place in the
# journal.
_Judged = tuple[int, Union[Verdict, BaseException], int]


class _Running(Ticket):
    """For a job that is submitted, or soon will be."""

    key: bytes
    numbers: list[int]  # of all the samples that will get its verdict


class Batch:
    """One caller's jobs. With a journal, each verdict is stored as it comes, and reused."""

    def __init__(
        self,
        submit: Callable[[list[PendingJob]], None],
        backend: Backend,
        journal: Journal | None,
    ) -> None:
        self._submit = submit
        self._backend = backend
        self._journal = journal
        self._running: dict[bytes, _Running] = {}  # by the job's key
        self._chunk: list[PendingJob] = []  # those of them that are still to be submitted
        self._finished: queue.SimpleQueue[Any] = queue.SimpleQueue()  # of `_Running`
        self._prefixes: dict[str, tuple[object, str]] = {}  # see `_prefix`
        self._conditions = functools.cache(functools.partial(conditions, backend))

    def judge_all(
        self, jobs: Iterable[Numbered], on_verdict: Callable[[int, Verdict, int], object]
    ) -> None:
        """As each sample finishes, call `on_verdict(number, verdict, place in the journal)`."""
        most_running = JOBS_AHEAD * self._backend.capacity

        def is_full() -> bool:
            return len(self._running) >= most_running

        with contextlib.closing(self._run(jobs, is_full, _CHUNK)) as results:
            for number, verdict, place in results:
                if isinstance(verdict, BaseException):
                    raise verdict
                on_verdict(number, verdict, place)

    def in_order(self, jobs: Iterable[Job | None]) -> Iterator[Verdict]:
        """Yield a verdict for each job, in the jobs' order."""
        most_ahead = _JOBS_AHEAD_IN_ORDER * self._backend.capacity
        jobs_read = 0
        next_number = 0
        ready: dict[int, Verdict | BaseException] = {}

        def numbered() -> Iterator[Numbered]:
            nonlocal jobs_read
            for number, job in enumerate(jobs):
                jobs_read += 1
                yield number, job

        def is_full() -> bool:
            return jobs_read - next_number >= most_ahead

        with contextlib.closing(self._run(numbered(), is_full, chunk_size=1)) as results:
            for number, outcome, _ in results:
                ready[number] = outcome
                while next_number in ready:
                    verdict = ready.pop(next_number)
                    next_number += 1
                    if isinstance(verdict, BaseException):
                        raise verdict
                    yield verdict

    def _run(
        self, jobs: Iterable[Numbered], is_full: Callable[[], bool], chunk_size: int
    ) -> Generator[_Judged, None, None]:
        """Submit each job, pausing while `is_full`, and yield the samples as they finish."""
        try:
            for numbered in jobs:
                if numbered is not None:
                    known = self._add(*numbered)
                    if known is not None:
                        yield known
                    if 0 < len(self._chunk) < chunk_size:
                        continue
                self._submit_chunk()
                if not self._finished.empty():
                    yield from self._collect(wait=False)
                while self._running and is_full():
                    yield from self._collect(wait=True)
            self._submit_chunk()
            while self._running:
                yield from self._collect(wait=True)
        finally:
            self._collect(wait=False)  # so that an interrupted run keeps every verdict
            for running in self._running.values():
                running.cancel()

    def _add(self, number: int, job: Job | None) -> _Judged | None:
        """The verdict, if it is known. Otherwise the job is among the running ones."""
        if job is None:
            return number, NO_COMPLETION, NOWHERE
        key = self._key(number, job)
        if key in self._running:
            self._running[key].numbers.append(number)
            return None
        if self._journal is not None:
            place = self._journal.place_of(key)
            if place != NOWHERE:
                return number, stored_verdict(self._journal, place), place
        running = _Running(self._finished)
        running.key = key
        running.numbers = [number]
        self._running[key] = running
        self._chunk.append(PendingJob(job, running))
        return None

    def _submit_chunk(self) -> None:
        if self._chunk:
            self._submit(self._chunk)
            self._chunk = []

    def _collect(self, wait: bool) -> list[_Judged]:
        """The samples that have finished, with errors last. With `wait`, it waits for a job."""
        verdicts: dict[bytes, Verdict] = {}
        errors: dict[bytes, BaseException] = {}
        for running in self._take_finished(wait):
            outcome = running.outcome
            if isinstance(outcome, Verdict):
                verdicts[running.key] = outcome
            else:
                errors[running.key] = outcome

        judged: list[_Judged] = []
        for key, place in zip(verdicts, self._store(verdicts)):
            for number in self._running.pop(key).numbers:
                judged.append((number, verdicts[key], place))
        for key in errors:
            for number in self._running.pop(key).numbers:
                judged.append((number, errors[key], NOWHERE))
        return judged

    def _take_finished(self, wait: bool) -> list[_Running]:
        """Each of them once, though a race may report one twice."""
        finished: list[_Running] = []
        if wait:
            finished.append(self._finished.get())
        for _ in range(self._finished.qsize()):
            finished.append(self._finished.get())
        return [each for each in dict.fromkeys(finished) if self._running.get(each.key) is each]

    def _store(self, verdicts: dict[bytes, Verdict]) -> list[int]:
        """Write the verdicts to the journal, if there is one, and return their places."""
        if self._journal is None or not verdicts:
            return [NOWHERE] * len(verdicts)
        return store_verdicts(self._journal, verdicts)

    def _key(self, number: int, job: Job) -> bytes:
        """A digest of all that the verdict depends on."""
        prefix = self._prefix(job)
        if not self._backend.settings.judging.dedupe:
            prefix += str(number)
        return key_of_text(f"{prefix} {job.code}")

    def _prefix(self, job: Job) -> str:
        """A digest of all but the code. That of each task's latest job is kept for its next."""
        limits = job.timeout, job.auto_timeout, job.total_timeout, job.memory_limit
        setup = limits, job.mode, job.extractor, job.capture
        kept = self._prefixes.get(job.tests.key)
        if kept is not None:
            kept_setup, prefix = kept
            if kept_setup == setup:
                return prefix

        host = self._conditions(job.capture)
        for language in job.tests.languages:
            host += self._backend.toolchain(language)
        prefix = key_of((host, job.tests.key, limits, job.mode, job.extractor)).hex()
        if len(self._prefixes) >= _MOST_PREFIXES:
            self._prefixes.clear()
        self._prefixes[job.tests.key] = setup, prefix
        return prefix


def conditions(backend: Backend, capture: bool) -> str:
    """A digest of what a verdict depends on besides its job: our version, settings and the host."""
    judging = backend.settings.judging
    host = {name: value for name, value in backend.host.items() if name != "toolchains"}
    return digest(
        [
            __version__,
            judging.judge,
            judging.memory_limit,
            judging.allow_processes,
            backend.settings.host.allow_read,
            capture,
            host,
        ]
    )


def drop_if_stale(journal: Journal, backend: Backend) -> None:
    """A key knows a package by its version and `allow_read` by its path, so edits escape it."""
    if not journal.found or journal.is_checked:
        return
    journal.is_checked = True
    if changed := backend.file_changed_since(journal.found_at):
        note(f"{changed} has changed since the run stopped, so every sample is judged again")
        journal.clear()


def finished(verdict: Verdict) -> Future[Verdict]:
    """A future that already holds `verdict`."""
    future: Future[Verdict] = Future()
    future.set_result(verdict)
    return future


def store_verdicts(journal: Journal, verdicts: dict[bytes, Verdict]) -> list[int]:
    """Write each verdict under its key, and return their places."""
    return journal.add(
        [
            (key, [verdict.result, verdict.kind, verdict.seconds, verdict.details])
            for key, verdict in verdicts.items()
        ]
    )


def stored_verdict(journal: Journal, place: int) -> Verdict:
    """The verdict at `place`. Raises HarnessError if something else is there."""
    fields = journal.at(place)
    if type(fields) is not list or list(map(type, fields)) != [str, str, float, dict]:
        raise HarnessError(f"{journal.path} was edited. Delete it, and run again")
    return Verdict(*fields)
