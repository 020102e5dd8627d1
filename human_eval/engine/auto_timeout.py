"""`timeout="auto"`: scale a job's time limit from the time that its task's solution takes."""

from __future__ import annotations

import contextlib
import threading
from concurrent.futures import Future, InvalidStateError

from ..backends.backend import Backend
from ..backends.job_queue import PendingJob, Receiver
from ..core.job import Job
from ..core.verdict import Verdict
from .batch import conditions, finished, store_verdicts, stored_verdict
from .journal import NOWHERE, Journal, key_of

_FACTOR = 10  # times the solution's seconds
_LEAST_SECONDS = 0.25


class AutoTimeouts:
    """Times each task's solution once, for all of its samples. Any thread may use it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._timings: dict[str, Future[Verdict]] = {}  # the solutions' verdicts, by the tests' key

    def submit(self, backend: Backend, journal: Journal | None, jobs: list[PendingJob]) -> None:
        """A job whose limit is to be scaled is submitted once its solution is timed."""
        unscaled = []
        for pending in jobs:
            if pending.job.auto_timeout and pending.job.tests.solution is not None:
                self._submit_scaled(backend, journal, pending.job, pending.future)
            else:
                unscaled.append(pending)
        backend.submit_many(unscaled)

    def _submit_scaled(
        self, backend: Backend, journal: Journal | None, job: Job, future: Receiver
    ) -> None:
        solution = job.tests.solution
        assert solution is not None
        job = job._replace(auto_timeout=False)
        with self._lock:
            timing = self._timings.get(job.tests.key)
            if timing is None or _ended_without_a_verdict(timing):
                solution_job = job._replace(code=solution, mode="test", extractor=None)
                timing = _time_solution(backend, journal, solution_job)
                self._timings[job.tests.key] = timing

        def submit_scaled(timing: Future[Verdict]) -> None:
            if timing.cancelled():
                future.cancel()
                return
            try:
                backend.submit(_scaled(job, timing.result()), future)
            except Exception as error:
                with contextlib.suppress(InvalidStateError):  # the caller has cancelled the job
                    future.set_exception(error)

        timing.add_done_callback(submit_scaled)


def _ended_without_a_verdict(future: Future[Verdict]) -> bool:
    if not future.done():
        return False
    return future.cancelled() or future.exception() is not None


def _scaled(job: Job, solution: Verdict) -> Job:
    """`job` with its limit scaled. It keeps the task's usual limit if the solution failed."""
    if not solution.passed:
        return job
    return job._replace(timeout=max(_LEAST_SECONDS, _FACTOR * solution.seconds))


def _time_solution(backend: Backend, journal: Journal | None, job: Job) -> Future[Verdict]:
    """A journal keeps the solution's verdict, so that a resumed run has the same limit."""
    timing: Future[Verdict] = Future()
    if journal is not None:
        key = key_of("solution", conditions(backend, job.capture), job.tests.key)
        place = journal.place_of(key)
        if place != NOWHERE:
            return finished(stored_verdict(journal, place))

        def store(timing: Future[Verdict]) -> None:
            with contextlib.suppress(Exception):  # a sample's own verdict will report the cause
                store_verdicts(journal, {key: timing.result()})

        timing.add_done_callback(store)
    backend.submit(job, timing)
    return timing
