"""The submit loop. It reads a bounded way ahead of the workers, and runs duplicates once."""

from __future__ import annotations

import contextlib
import functools
import queue
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future
from typing import Optional

from .. import __version__
from ..backends.backend import Backend
from ..benchmarks.task import digest
from ..errors import HarnessError
from ..judges.job import Job
from ..verdict import NO_COMPLETION, Verdict
from .journal import Journal, key_of

# A sample's number and its job. A slow source gives None now and then, so that verdicts that are
# ready need not wait for its next sample.
Numbered = Optional[tuple[int, Optional[Job]]]


def finished(verdict: Verdict) -> Future[Verdict]:
    future: Future[Verdict] = Future()
    future.set_result(verdict)
    return future


class Batch:
    """One caller's jobs. With a journal, each verdict is stored as it comes, and reused."""

    def __init__(
        self, submit: Callable[[Job], Future[Verdict]], backend: Backend, journal: Journal | None
    ) -> None:
        self._submit, self._backend, self._journal = submit, backend, journal
        self._running: dict[Future[Verdict], bytes] = {}
        self._numbers: dict[bytes, list[int]] = {}  # the samples that wait for each running job
        self._done: queue.SimpleQueue[Future[Verdict]] = queue.SimpleQueue()
        self._conditions = functools.cache(functools.partial(conditions, backend))

    def judge_all(
        self, jobs: Iterable[Numbered], on_verdict: Callable[[int, Verdict], object]
    ) -> None:
        """Call `on_verdict` for each sample, in the order in which they finish."""
        most = 64 * self._backend.capacity
        with contextlib.closing(self._run(jobs, lambda: len(self._running) >= most)) as results:
            for number, future in results:
                on_verdict(number, future.result())

    def in_order(self, jobs: Iterable[Job | None]) -> Iterator[Verdict]:
        # Enough to keep the other workers busy while the first in line runs to its limit.
        most, read, given = 256 * self._backend.capacity, 0, 0
        ready: dict[int, Future[Verdict]] = {}

        def numbered() -> Iterator[Numbered]:
            nonlocal read
            for read, job in enumerate(jobs, 1):
                yield read - 1, job

        with contextlib.closing(self._run(numbered(), lambda: read - given >= most)) as results:
            for number, future in results:
                ready[number] = future
                while given in ready:
                    given += 1
                    yield ready.pop(given - 1).result()

    def stored(self, number: int, job: Job | None) -> Verdict:
        """The verdict of a sample that `judge_all` has judged with a journal."""
        verdict = (
            NO_COMPLETION if job is None else stored_verdict(self._journal, self._key(number, job))
        )
        if verdict is None:
            raise HarnessError("the journal lost a verdict. Delete it, and run again")
        return verdict

    def _run(
        self, jobs: Iterable[Numbered], is_full: Callable[[], bool]
    ) -> Generator[tuple[int, Future[Verdict]], None, None]:
        try:
            for item in jobs:
                if item is not None and (known := self._add(*item)) is not None:
                    yield item[0], finished(known)
                if not self._done.empty():
                    yield from self._collect(wait=False)
                while self._running and is_full():
                    yield from self._collect(wait=True)
            while self._running:
                yield from self._collect(wait=True)
        finally:
            self._collect(wait=False)  # so that an interrupted run keeps every verdict
            for future in self._running:
                future.cancel()

    def _add(self, number: int, job: Job | None) -> Verdict | None:
        """The verdict, if it is known. Otherwise the job is running when this returns."""
        if job is None:
            return NO_COMPLETION
        if (key := self._key(number, job)) not in self._numbers:
            if (verdict := stored_verdict(self._journal, key)) is not None:
                return verdict
            future = self._submit(job)
            self._running[future], self._numbers[key] = key, []
            future.add_done_callback(self._done.put)
        self._numbers[key].append(number)
        return None

    def _collect(self, wait: bool) -> list[tuple[int, Future[Verdict]]]:
        futures = [self._done.get()] if wait else []
        while not self._done.empty():
            futures.append(self._done.get())
        keys = {future: self._running.pop(future) for future in futures}
        if self._journal is not None:
            good = (each for each in futures if not each.cancelled() and not each.exception())
            self._journal.add([(keys[each], list(vars(each.result()).values())) for each in good])
        return [(number, each) for each in futures for number in self._numbers.pop(keys[each])]

    def _key(self, number: int, job: Job) -> bytes:
        """A digest of all that the verdict depends on."""
        copy = "" if self._backend.settings.judging.dedupe else number
        limit, host = (job.timeout, job.auto_timeout), self._conditions(job.capture)
        if language := job.tests.payload.get("toolchain"):
            host += self._backend.toolchain(language)
        return key_of(host, job.tests.key, *limit, job.mode, copy, job.code)


def conditions(backend: Backend, capture: bool) -> str:
    _, judging, host = backend.settings
    settings = (
        judging.judge,
        judging.memory_limit,
        judging.allow_processes,
        host.allow_read,
        capture,
    )
    found = {name: value for name, value in backend.host.items() if name != "toolchains"}
    return digest([__version__, *settings, found])


def stored_verdict(journal: Journal | None, key: bytes) -> Verdict | None:
    if journal is None or (value := journal.get(key)) is None:
        return None
    if not isinstance(value, list) or list(map(type, value)) != [str, str, float, dict]:
        raise HarnessError(f"{journal.path} was edited. Delete it, and run again")
    return Verdict(*value)
