"""Run jobs on this machine: a dispatcher drives one worker process at a time.

Quick samples go fastest with one worker to a core, so a dispatcher needs a core's permit to take a
batch. It gives the permit up while a sample is slow, and another dispatcher then uses the core.
"""

from __future__ import annotations

import contextlib
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future
from time import monotonic
from typing import cast

from ..core.errors import HarnessError
from ..core.job import Job, Toolchain
from ..core.verdict import Verdict
from ..inputs import datasets
from ..sandbox.host import usable_cores
from ..sandbox.spec import UNPROTECTED, Protections
from ..settings import Settings
from ..worker import environment
from ..worker.handle import WorkerProcess, spares
from ..worker.protocol import Failure, Host, Result
from . import access, turns
from .backend import Backend, unconfinable
from .job_queue import ATTEMPTS, PendingJob, Receiver
from .memory_gate import MemoryGate

CAN_FORK = hasattr(os, "fork") and hasattr(signal, "SIGALRM")
# The most of each mechanism that a worker may use. Tests lower it to imitate an older kernel.
KERNEL: Protections = {"landlock": 1000, "mounts": True, "chroot": True, "seccomp": True}
_LEAST_CAPACITY = 4  # workers, unless `n_workers` says otherwise
_FIRST_WORKERS = 2  # whose interpreters start up together, before there is a job
_BATCH_SIZE = 96
_JOBS_PER_WORKER = 64  # that make another worker worth starting, until the run proves to be long
_LONG_RUN_SECONDS = 0.6  # of work by all workers together, which prove that
_IDLE_SHARE = 8  # on a shared host, one worker in this many is kept while it is idle


class LocalBackend(Backend):
    def __init__(self, settings: Settings, hidden: list[str], name: str = "this host") -> None:
        """`name` is for warnings about the host. With none, the caller checks the isolation."""
        n_workers = settings.host.n_workers
        super().__init__(settings, n_workers or max(_LEAST_CAPACITY, usable_cores()))
        self._core_permits = threading.Semaphore(n_workers or usable_cores())
        self._memory_gate = MemoryGate()
        self._run_is_long = False
        self._seconds_worked = 0.0
        self._toolchains: dict[str, Toolchain] = {}

        self._config = access.sandbox_config(settings.host, hidden)
        self._config["fork"] = CAN_FORK
        if settings.host.isolation != "guard":
            self._config["allowed"] = KERNEL
            self._config["may_audit"] = True
        copies_digest = environment.digest_of_copies(settings.host.copy, hidden)

        self.workers: set[WorkerProcess] = set()  # those that have their configuration
        self._idle: list[WorkerProcess] = []
        self._unconfigured = [self._launch() for _ in range(min(self.capacity, _FIRST_WORKERS))]
        # This is computed while those interpreters start up.
        digest = environment.digest_of(self._config["import_path"], settings.judging.memory_limit)
        first_worker, self.host = self._start_worker()
        self.host["environment"] = digest + copies_digest
        self._idle.append(first_worker)

        # Every later worker must find the protections that the first one found.
        protections = {key: self.host.get(key) for key in UNPROTECTED}
        self._config["expected"] = cast(Protections, protections)
        try:
            if name:
                self.check_isolation(name, self.host)
        except HarnessError:
            self.close()
            raise

    def _launch(self) -> WorkerProcess:
        """A worker with no configuration yet: one that the command started early, or a new one."""
        python = self.settings.host.python
        if python is None:
            spare = _pop(spares)
            if spare is not None:
                return spare
        return WorkerProcess(python)

    def _start_worker(self) -> tuple[WorkerProcess, Host]:
        for _ in range(ATTEMPTS):
            worker = _pop(self._unconfigured)
            if worker is None:
                worker = self._launch()
            self.workers.add(worker)
            try:
                return worker, worker.start(self._config)
            except BaseException as error:
                ending = self._close_worker(worker)
                if self.queue.closed or not isinstance(error, (EOFError, OSError)):
                    self.interrupt()
                    raise
        raise HarnessError(f"no worker could be started: {ending}")

    def _close_worker(self, worker: WorkerProcess) -> str:
        """Returns how the worker ended."""
        self.workers.discard(worker)
        return worker.close()

    def file_changed_since(self, when: float) -> str | None:
        folders = [*self._config["import_path"], *self.settings.host.allow_read]
        return environment.file_changed_since(when, folders, self._config["hidden"])

    def prepare(self, language: str) -> str:
        from ..judges.languages.table import LANGUAGES
        from . import toolchains

        if not CAN_FORK:
            raise HarnessError("only Python can be judged on this system. Use Linux, or WSL2")
        if self.host["audit_hook"]:
            raise unconfinable(f"a program in {LANGUAGES[language].title} runs outside Python")
        tools = toolchains.find(language)
        self._toolchains[language] = tools
        futures = []
        for job in toolchains.controls(language, self.settings.judging.memory_limit):
            future: Future[Verdict] = Future()
            self.enqueue([PendingJob(job, future)])
            futures.append(future)
        try:
            right, wrong = [future.result() for future in futures]
        except HarnessError as error:
            raise toolchains.unusable(language, error) from None
        toolchains.check_controls(language, right, wrong)
        return tools["versions"]

    def enqueue(self, jobs: list[PendingJob]) -> None:
        for pending in jobs:
            pending.job = self._for_this_host(pending.job)
        super().enqueue(jobs)

    def _for_this_host(self, job: Job) -> Job:
        if job.tests.language:
            job = job._replace(tools=self._toolchains[job.tests.language])
        if job.tests.checker_language:
            job = job._replace(checker_tools=self._toolchains[job.tests.checker_language])
        if job.tests.needs_cache:
            environment = f"{self.host['environment']} {self.settings.host.allow_read}"
            job = job._replace(cache=(str(datasets.cache()), environment))
        return job

    def dispatchers_wanted(self) -> int:
        """A worker takes as long to start as many quick samples take to run."""
        unfinished = len(self.queue.unfinished)
        if self._run_is_long:
            return unfinished
        worth_starting = max(_FIRST_WORKERS, unfinished // _JOBS_PER_WORKER)
        return min(unfinished, worth_starting)

    def dispatch(self) -> None:
        while not self.queue.closed:
            with contextlib.ExitStack() as permit:
                permit.enter_context(self._core_permits)
                self._run_quick_batches(give_up_core=permit.close)

    def _run_quick_batches(self, give_up_core: Callable[[], None]) -> None:
        """Run one batch after another, until one is slow or lost, or the queue is closed."""
        while batch := self.take(_BATCH_SIZE):
            with self._memory_gate.admit(exclusive=batch[0].job.alone), self._turn():
                was_quick = self._run_on_a_worker(batch, give_up_core)
            if not was_quick:
                return

    def _turn(self) -> contextlib.AbstractContextManager[None]:
        if not self.shares_host:
            return contextlib.nullcontext()
        return turns.turn(self.capacity, lambda: self.queue.closed)

    def _run_on_a_worker(self, batch: list[PendingJob], give_up_core: Callable[[], None]) -> bool:
        """Returns whether the batch was quick. If the worker dies, its jobs are queued again."""
        worker = _pop(self._idle)  # the one used last is the likeliest to hold these tests
        if worker is None:
            worker, _ = self._start_worker()
        try:
            was_quick = self._exchange(worker, batch, give_up_core)
        except (EOFError, OSError):
            ending = self._close_worker(worker)
            self.queue.put_back(batch, fault=ending)
            return False
        except BaseException:
            self._close_worker(worker)
            raise
        self._release(worker)
        return was_quick

    def _release(self, worker: WorkerProcess) -> None:
        most_idle = max(_FIRST_WORKERS, self.capacity // _IDLE_SHARE)
        if self.shares_host and len(self._idle) >= most_idle:
            self._close_worker(worker)
        else:
            self._idle.append(worker)
        if self.queue.closed:
            self.interrupt()  # `close` may have looked at the idle workers before this one was

    def _exchange(
        self, worker: WorkerProcess, batch: list[PendingJob], give_up_core: Callable[[], None]
    ) -> bool:
        """Send the batch and settle its jobs. Returns whether it was quick.

        A job leaves `batch` once the worker no longer has it. So if this raises, `batch` holds the
        jobs that were lost.
        """

        def stop_if_cancelled(future: Receiver) -> None:
            if batch and future.cancelled():
                worker.stop()

        was_quick = True
        worker.send_jobs(pending.job for pending in batch)
        while batch:
            began = monotonic()
            results, still_running = worker.receive_results()
            self._count_work(monotonic() - began, still_running)
            for result in results:
                self._finish(batch.pop(0), result)

            # The worker keeps the job in hand, if there is one, and gives back the rest.
            kept = 1 if still_running else 0
            self.queue.put_back(batch[kept:])
            del batch[kept:]
            if not still_running:
                break
            slow = batch[0]
            if was_quick:
                was_quick = False
                slow.future.add_done_callback(stop_if_cancelled)
            elif not slow.job.tests.language:
                # Only at the second reminder, since a new worker is costly. Never for another
                # language, since a new worker would first have to warm its compiler.
                give_up_core()
        return was_quick

    def _count_work(self, seconds: float, is_slow: bool) -> None:
        """Start more dispatchers if the run now proves to be long."""
        if self._run_is_long:
            return
        self._seconds_worked += seconds
        if is_slow or self._seconds_worked > _LONG_RUN_SECONDS:
            self._run_is_long = True
        self.start_dispatchers()

    def _finish(self, pending: PendingJob, result: Result) -> None:
        if isinstance(result, Failure) and result.is_crowded:
            pending.job = pending.job._replace(alone=True)
            self.queue.put_back([pending])
        else:
            self.queue.finish(pending, result)

    def interrupt(self) -> None:
        for worker in list(self.workers):
            worker.stop()
        # A busy worker is closed by its dispatcher.
        for unused in (self._idle, self._unconfigured):
            while unused_worker := _pop(unused):
                self._close_worker(unused_worker)


def _pop(workers: list[WorkerProcess]) -> WorkerProcess | None:
    """The last of the workers, if there is one. Another thread may be taking them too."""
    try:
        return workers.pop()
    except IndexError:
        return None
