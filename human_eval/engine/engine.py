"""The one way to a verdict, for the commands and the library alike."""

from __future__ import annotations

import atexit
import collections
import contextlib
import functools
import os
import threading
import weakref
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import CancelledError, Future
from typing import NamedTuple

from .. import benchmarks
from ..backends.backend import Backend
from ..backends.job_queue import PendingJob
from ..benchmarks.task import Benchmark, Problem, Task
from ..core.errors import HarnessError, InputError, note_once
from ..core.job import Job, Mode, Tests
from ..core.tables import resolve
from ..core.verdict import NO_COMPLETION, Verdict
from ..inputs.records import PathLike
from ..samples.sample import Sample, sample_of
from ..settings import BACKENDS, Settings
from .auto_timeout import AutoTimeouts
from .batch import JOBS_AHEAD, Batch, drop_if_stale, finished
from .controls import Controls, Finding
from .journal import Journal

_MOST_CONTROLS = 20_000  # tasks whose controls are remembered. A service sees new rows without end


class Answer(NamedTuple):
    """A completion that is ready to be judged. Its job's verdict must go through `vet`."""

    job: Job | None
    vet: Callable[[Verdict], Verdict]  # waits for the task's controls, and may refuse the verdict


def _accept(verdict: Verdict) -> Verdict:
    return verdict


class _ControlsSlot:
    """Where a cache keeps one task's controls, without keeping the task as its key."""

    controls: Controls | None = None


class Engine:
    """Any thread may use it. It starts its workers at first use, and again in a forked process.

    Samples cannot read the `hidden` files or the problems'. With `capture`, verdicts hold what was
    printed. `benchmark` is what `settings` select, if the caller has loaded that already. With
    `shares_host`, it takes turns on the cores with the user's other engines that have that option.
    """

    def __init__(
        self,
        settings: Settings,
        hidden: Iterable[PathLike] = (),
        capture: bool = False,
        benchmark: Benchmark | None = None,
        shares_host: bool = False,
    ) -> None:
        self.settings = settings
        self.capture = capture
        self._hidden = list(hidden)
        self._benchmark = benchmark
        self._shares_host = shares_host
        self._closed = False
        self.reset()
        benchmarks.check_name(settings.tasks)
        _engines.add(self)

    def reset(self) -> None:
        """Forget what belongs to one process, as a forked child must."""
        self._lock = threading.RLock()
        self._backend: Backend | None = None
        self._task_cache = benchmarks.TaskCache(self.settings.tasks.benchmark)
        self._auto_timeouts = AutoTimeouts()
        self._controls_slot = functools.lru_cache(_MOST_CONTROLS)(lambda tests_key: _ControlsSlot())

    @property
    def benchmark(self) -> Benchmark:
        """The problems that the settings select, loaded at first use."""
        if self._benchmark is None:
            with self._lock:
                if self._benchmark is None:
                    self._benchmark = benchmarks.load(self.settings)
        return self._benchmark

    def start(self) -> Backend:
        """The backend, which is started if there is none or the last one has failed."""
        with self._lock:
            if self._closed:
                raise HarnessError("the evaluator is closed")
            if self._backend is None or self._backend.queue.closed:
                backend_class = resolve("backends", BACKENDS[self.settings.host.backend])
                self._backend = backend_class(self.settings, self._hidden_files())
                self._backend.shares_host = self._shares_host
                self._auto_timeouts = AutoTimeouts()
                self._controls_slot.cache_clear()
            return self._backend

    def _hidden_files(self) -> list[str]:
        tasks = self.settings.tasks
        paths = list(self._hidden)
        if tasks.problem_file:
            paths.append(tasks.problem_file)
        if tasks.problem_file or tasks.benchmark:
            # The error comes again when a task is asked for by its id.
            with contextlib.suppress(InputError):
                paths += self.benchmark.files
        return [os.path.abspath(os.path.expanduser(path)) for path in paths]

    def close(self) -> None:
        """Stop the workers at once. Calls that are waiting raise CancelledError."""
        with self._lock:
            self._closed = True
            backend = self._backend
            self._backend = None
        if backend is not None:
            backend.close()

    def __del__(self) -> None:
        self.close()

    def answer(
        self,
        problem: Problem,
        completion: str | None,
        mode: Mode = "test",
        refuse: bool = True,
        max_tests: int | None = None,
    ) -> Answer:
        """A completion of a row, or of a task of `benchmark` given by its id.

        A row that would be misread raises InputError. Without `refuse` it gets a note.
        """
        task = self._task_for(problem, max_tests)
        is_published = not isinstance(problem, Mapping) and self.benchmark.is_pinned
        sample = sample_of(task, {"completion": completion}, self.settings.judging)
        job = self.job_for_task(sample.task, sample.code, mode, sample.is_reply)
        if job is None or (is_published and not task.needs_packages):
            return Answer(job, _accept)

        program = "" if sample.is_reply else job.code
        if reason := task.obstacle(program, job.allow_processes):
            if refuse:
                raise InputError(f"{task.tests.origin}: {reason}")
            note_once(f"a problem is scored as the reference scores it, though {reason}")
        controls = self.controls(task)

        def review(verdict: Verdict) -> Verdict:
            try:
                return controls.review(verdict, refuse)
            except (HarnessError, CancelledError):
                self._controls_slot(task.tests.key).controls = None  # so that they are tried again
                raise

        return Answer(job, review)

    def sample_for(self, problem: Problem, completion: str | None) -> Sample:
        """What `answer` has judged, with all of its task's tests."""
        return sample_of(self._task_for(problem), {"completion": completion}, self.settings.judging)

    def _task_for(self, problem: Problem, max_tests: int | None = None) -> Task:
        if isinstance(problem, Mapping):
            task = self._task_cache.task_of(problem)
        else:
            task = self.benchmark.find(problem)
        return task.with_at_most(max_tests) if max_tests else task

    def controls(self, task: Task) -> Controls:
        """The task's controls, which are started unless they are remembered."""
        backend = self.start()
        timeout = self._timeout_of(task)
        job = self.job_for_tests(task.tests, "", timeout)
        job = job._replace(memory_limit=self._memory_of(task), total_timeout=None)

        def submit(code: str) -> Future[Verdict]:
            seconds = timeout
            is_empty = code is not task.solution
            if is_empty:
                # An empty answer may leave the tests waiting, and need not get a long limit.
                seconds = min(timeout, task.timeout)
            future: Future[Verdict] = Future()
            backend.submit(job._replace(code=code, timeout=seconds, is_control=is_empty), future)
            return future

        with self._lock:
            slot = self._controls_slot(task.tests.key)
            controls = slot.controls
            if controls is None:
                is_open = job.allow_processes or task.may_start_processes
                is_hooked = is_open and backend.host.get("audit_hook", False)
                controls = Controls(task, submit, self.settings.tasks.problem_file, is_hooked)
                slot.controls = controls
            return controls

    def run_controls(
        self, tasks: Iterable[Task], keeps_going: bool = False
    ) -> Iterator[tuple[Task, Finding]]:
        """Each task, with what its controls show.

        With `keeps_going`, it is only a complaint that a task's controls get no verdict.
        """
        started: collections.deque[Task] = collections.deque()
        for task in tasks:
            with contextlib.suppress(InputError, HarnessError):  # _finding meets it again
                self.controls(task)
            started.append(task)
            if len(started) > JOBS_AHEAD * self.start().capacity:
                oldest = started.popleft()
                yield oldest, self._finding(oldest, keeps_going)
        for task in started:
            yield task, self._finding(task, keeps_going)

    def _finding(self, task: Task, keeps_going: bool) -> Finding:
        try:
            return self.controls(task).finding()
        except (InputError, HarnessError) as error:
            if not keeps_going or self._backend is None or self._backend.queue.closed:
                raise
            return Finding([str(error).removeprefix(f"{task.tests.origin}: ")])

    def job_for_task(
        self, task: Task, code: str | None, mode: Mode = "test", is_reply: bool = False
    ) -> Job | None:
        """The job for a whole program or a reply. A null one has none, and simply fails."""
        if code is None:
            return None
        judging = self.settings.judging
        job = self.job_for_tests(task.tests, code, self._timeout_of(task), mode)
        if task.memory_limit is not None:
            job = job._replace(memory_limit=self._memory_of(task))
        if judging.timeout == "auto":
            task.require_solutions()
            job = job._replace(auto_timeout=True)
        if is_reply:
            job = job._replace(extractor=task.extractor(judging.judge))
        return job

    def _timeout_of(self, task: Task) -> float:
        timeout = self.settings.judging.timeout
        if timeout is None or timeout == "auto":
            return float(task.timeout)
        return float(timeout)

    def _memory_of(self, task: Task) -> int:
        """A row may lower the user's limit, and never raise it."""
        most = self.settings.judging.memory_limit
        if task.stated_memory > most:
            raise InputError(
                f"{task.tests.origin}: it allows {task.stated_memory >> 20} MiB of memory, which "
                "is more than `memory_limit`. Raise that, or give the row's limit a unit"
            )
        return min(task.memory_limit or most, most)

    def job_for_tests(self, tests: Tests, code: str, timeout: float, mode: Mode = "test") -> Job:
        """The job for a whole program, against any tests."""
        judging = self.settings.judging
        return Job(
            tests,
            code,
            min(timeout, judging.total_timeout or timeout),
            judging.memory_limit,
            strict=judging.judge == "strict",
            mode=mode,
            capture=self.capture,
            allow_processes=judging.allow_processes,
            total_timeout=judging.total_timeout,
        )

    def submit(self, job: Job | None) -> Future[Verdict]:
        """Start `job`. Cancelling the future stops the sample."""
        if job is None:
            return finished(NO_COMPLETION)
        backend = self.start()
        future: Future[Verdict] = Future()
        self._auto_timeouts.submit(backend, None, [PendingJob(job, future)])
        return future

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
        if job is not None and job.tests.languages:  # a language's first use takes seconds
            await asyncio.to_thread(self.start().admit, job.tests)
        return await asyncio.wrap_future(self.submit(job))

    def check_many(self, jobs: Iterable[Job | None]) -> Generator[Verdict, None, None]:
        """Yield a verdict for each job, in order, reading only a bounded way ahead."""
        yield from self.batch().in_order(jobs)

    def check_answers(self, answers: Iterable[Answer]) -> Generator[Verdict, None, None]:
        """Like `check_many`, with each verdict reviewed against its task's controls."""
        waiting: collections.deque[Answer] = collections.deque()

        def jobs() -> Iterator[Job | None]:
            for answer in answers:
                waiting.append(answer)
                yield answer.job

        with contextlib.closing(self.check_many(jobs())) as verdicts:
            for verdict in verdicts:
                yield waiting.popleft().vet(verdict)

    def batch(self, journal: Journal | None = None) -> Batch:
        """A new batch, for one stream of jobs."""
        backend = self.start()
        if journal is not None:
            drop_if_stale(journal, backend)
        submit = functools.partial(self._auto_timeouts.submit, backend, journal)
        return Batch(submit, backend, journal)


_engines: weakref.WeakSet[Engine] = weakref.WeakSet()


@atexit.register
def _close_all() -> None:
    for engine in list(_engines):
        engine.close()


def _reset_all() -> None:
    for engine in list(_engines):
        engine.reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_all)
