"""The one way to a verdict, for the commands and the library alike."""

from __future__ import annotations

import atexit
import contextlib
import os
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, InvalidStateError

from .. import benchmarks
from ..backends.backend import Backend
from ..benchmarks.samples import sample_of
from ..benchmarks.task import Benchmark, Problem, Task
from ..errors import HarnessError, InputError
from ..inputs.records import PathLike
from ..judges.job import Job, Mode, Tests
from ..settings import BACKENDS, Settings
from ..tables import resolve
from ..verdict import NO_COMPLETION, Verdict
from .batch import Batch, finished
from .journal import Journal

_AUTO_FLOOR, _AUTO_FACTOR = 0.25, 10


class Engine:
    """Any thread may use it. It starts its workers at first use, and again in a forked process.

    Samples cannot read the `hidden` files or the problems'. With `capture`, verdicts hold what was
    printed. `benchmark` is what `settings` select, if the caller has loaded that already.
    """

    def __init__(
        self,
        settings: Settings,
        hidden: Iterable[PathLike] = (),
        capture: bool = False,
        benchmark: Benchmark | None = None,
    ) -> None:
        self.reset()
        benchmarks.check_name(settings.tasks)
        self.settings, self.capture = settings, capture
        self._hidden, self._benchmark, self._closed = list(hidden), benchmark, False
        _engines.add(self)

    def reset(self) -> None:
        """Forget what belongs to one process, as a forked child must."""
        self._lock = threading.RLock()
        self._backend: Backend | None = None
        self._rows = benchmarks.TaskCache()
        self._solutions: dict[str, Future[Verdict]] = {}

    @property
    def benchmark(self) -> Benchmark:
        with self._lock:
            if self._benchmark is None:
                self._benchmark = benchmarks.load(self.settings)
            return self._benchmark

    def start(self) -> Backend:
        with self._lock:
            if self._closed:
                raise HarnessError("the evaluator is closed")
            if self._backend is None or self._backend.queue.closed:
                chosen = self.settings.tasks
                paths = [*self._hidden, *filter(None, [chosen.problem_file])]
                if chosen.problem_file or chosen.benchmark:
                    # The error comes again when a task is asked for by its id.
                    with contextlib.suppress(InputError):
                        paths += self.benchmark.files
                hidden = [os.path.abspath(os.path.expanduser(path)) for path in paths]
                backend = resolve("backends", BACKENDS[self.settings.host.backend])
                self._backend, self._solutions = backend(self.settings, hidden), {}
            return self._backend

    def close(self) -> None:
        """Stop the workers at once. Calls that are waiting raise CancelledError."""
        with self._lock:
            self._closed = True
            backend, self._backend = self._backend, None
        if backend is not None:
            backend.close()

    __del__ = close

    def job_for_problem(
        self, problem: Problem, completion: str | None, mode: Mode = "test"
    ) -> Job | None:
        """The job for a completion of a row, or of a task of `benchmark` given by its id."""
        is_row = isinstance(problem, Mapping)
        task = self._rows.task_of(problem) if is_row else self.benchmark.find(problem)  # type: ignore[arg-type]
        code = sample_of(task, {"completion": completion}, self.settings.judging).code
        return self.job_for_task(task, code, mode)

    def job_for_task(self, task: Task, code: str | None, mode: Mode = "test") -> Job | None:
        """The job for a whole program. A null completion has none, and fails without running."""
        timeout = self.settings.judging.timeout
        if code is None:
            return None
        if timeout != "auto":
            return self.job_for_tests(task.tests, code, float(timeout or task.timeout), mode)
        task.require_solutions()
        return self.job_for_tests(task.tests, code, task.timeout, mode)._replace(auto_timeout=True)

    def job_for_tests(self, tests: Tests, code: str, timeout: float, mode: Mode = "test") -> Job:
        judging = self.settings.judging
        strict = judging.judge == "strict"
        return Job(tests, code, timeout, judging.memory_limit, strict, mode, self.capture)

    def submit(self, job: Job | None) -> Future[Verdict]:
        """Cancelling the future stops the sample."""
        if job is None:
            return finished(NO_COMPLETION)
        future: Future[Verdict] = Future()
        if job.auto_timeout and job.tests.solution is not None:
            self._submit_with_scaled_timeout(job, job.tests.solution, future)
        else:
            self.start().submit(job, future)
        return future

    def _submit_with_scaled_timeout(self, job: Job, solution: str, future: Future[Verdict]) -> None:
        """The task's solution is timed once, and the job is queued when that is done."""
        backend, job = self.start(), job._replace(auto_timeout=False)
        with self._lock:
            timed = self._solutions.get(job.tests.key)
            if timed is None or (timed.done() and (timed.cancelled() or timed.exception())):
                timed = self.submit(job._replace(code=solution, mode="test"))
                self._solutions[job.tests.key] = timed

        def submit(timed: Future[Verdict]) -> None:
            try:
                verdict = timed.result()
                scaled = max(_AUTO_FLOOR, _AUTO_FACTOR * verdict.seconds)
                backend.submit(job._replace(timeout=scaled) if verdict.passed else job, future)
            except Exception as error:
                with contextlib.suppress(InvalidStateError):  # it was cancelled
                    future.cancel() if timed.cancelled() else future.set_exception(error)

        timed.add_done_callback(submit)

    def check(self, job: Job | None) -> Verdict:
        future = self.submit(job)
        try:
            return future.result()
        finally:
            future.cancel()  # so that an interrupted wait stops the sample

    async def acheck(self, job: Job | None) -> Verdict:
        import asyncio

        if self._backend is None:
            await asyncio.to_thread(self.start)
        return await asyncio.wrap_future(self.submit(job))

    def check_many(self, jobs: Iterable[Job | None]) -> Iterator[Verdict]:
        yield from self.batch().in_order(jobs)

    def batch(self, journal: Journal | None = None) -> Batch:
        return Batch(self.submit, self.start(), journal)


_engines: weakref.WeakSet[Engine] = weakref.WeakSet()


@atexit.register
def _close_all() -> None:
    for engine in list(_engines):
        engine.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: list(map(Engine.reset, _engines)))
