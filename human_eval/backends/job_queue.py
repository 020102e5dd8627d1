"""The jobs that a backend has accepted and not yet finished."""

from __future__ import annotations

import collections
import math
import queue
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, InvalidStateError
from typing import Union

from ..core.errors import HarnessError, InputError
from ..core.job import Job, Outcome
from ..core.verdict import Verdict
from ..worker.protocol import Result

ATTEMPTS = 4  # how often a job may be lost before that is an error


class Ticket:
    """As much of a future as a backend uses. It takes no lock, and so costs far less than one.

    Once it has an `outcome`, it puts itself in `finished`. A race may put it there twice.
    """

    outcome: Verdict | BaseException

    def __init__(self, finished: queue.SimpleQueue[Ticket]) -> None:
        self._finished = finished
        self._is_cancelled = False
        self._callbacks: tuple[Callable[[Ticket], object], ...] = ()

    def set_result(self, outcome: Verdict | BaseException) -> None:
        self.outcome = outcome
        self._finished.put(self)

    set_exception = set_result

    def cancelled(self) -> bool:
        return self._is_cancelled

    def cancel(self) -> None:
        if hasattr(self, "outcome"):
            return
        self._is_cancelled = True
        self.set_exception(CancelledError())
        for callback in self._callbacks:
            callback(self)

    def add_done_callback(self, callback: Callable[[Ticket], object]) -> None:
        """It is called only if the ticket is cancelled, and then at least once."""
        self._callbacks += (callback,)
        if self._is_cancelled:
            callback(self)


Receiver = Union["Future[Verdict]", Ticket]


class PendingJob:
    """A job and its future, which is never marked as running so that it can still be cancelled."""

    def __init__(self, job: Job, future: Receiver) -> None:
        self.job = job
        self.future = future
        self.failed_attempts = 0

    @property
    def goes_by_itself(self) -> bool:
        """A job that has been lost shares no batch, so that a second loss is known as its own."""
        return self.failed_attempts > 0 or self.job.alone


class JobQueue:
    """Any thread may use it. A job is unfinished from `put` until it is settled or dropped."""

    def __init__(self) -> None:
        self.closed = False
        self.unfinished: set[PendingJob] = set()
        self._waiting: collections.deque[PendingJob] = collections.deque()
        self._changed = threading.Condition()
        self._cause = ""  # why it was closed, if by a fault

    def put(self, jobs: list[PendingJob]) -> None:
        with self._changed:
            if self.closed:
                raise HarnessError(f"the evaluator is closed. {self._cause}".strip())
            self._waiting.extend(jobs)
            self.unfinished.update(jobs)
            self._changed.notify(len(jobs))

    def take(self, most: int, takers: int, wait: bool = True) -> list[PendingJob]:
        """One taker's share of what is waiting. With `wait`, it is empty only once closed."""
        with self._changed:
            while not self.closed:
                share = min(most, math.ceil(len(self._waiting) / takers))
                taken = self._take_at_most(share)
                if taken or not wait:
                    return taken
                self._changed.wait()
        return []

    def _take_at_most(self, count: int) -> list[PendingJob]:
        """From the front of the queue. Cancelled jobs are dropped on the way."""
        taken: list[PendingJob] = []
        while self._waiting and len(taken) < count:
            goes_by_itself = self._waiting[0].goes_by_itself
            if taken and goes_by_itself:
                break
            pending = self._waiting.popleft()
            if pending.future.cancelled():
                self.unfinished.discard(pending)
                continue
            taken.append(pending)
            if goes_by_itself:
                break
        return taken

    def put_back(self, jobs: list[PendingJob], fault: str = "") -> None:
        """Let the jobs run again, first. `fault` says why they were lost, if they were."""
        for pending in reversed(jobs):
            if fault:
                pending.failed_attempts += 1
                pending.job = pending.job._replace(compile_in_child=True)
            if pending.failed_attempts >= ATTEMPTS:
                self.fail(pending, HarnessError, f"{fault}, {ATTEMPTS} times in a row")
                continue
            with self._changed:
                self._waiting.appendleft(pending)
                self._changed.notify()

    def finish(self, pending: PendingJob, result: Result) -> None:
        """Settle a job with what its worker answered."""
        if isinstance(result, Outcome):
            self.settle(pending, Verdict(*result))
        elif result.is_bad_input:
            self.fail(pending, InputError, result.message)
        else:
            self.fail(pending, HarnessError, result.message)

    def fail(self, pending: PendingJob, error_class: type[Exception], message: str) -> None:
        """Settle a job with an error that names its task."""
        self.settle(pending, error_class(f"{pending.job.tests.origin}: {message}"))

    def settle(self, pending: PendingJob, value: Verdict | BaseException) -> None:
        self.unfinished.discard(pending)
        try:
            if isinstance(value, Verdict):
                pending.future.set_result(value)
            else:
                pending.future.set_exception(value)
        except InvalidStateError:
            pass  # the job was cancelled

    def close(self, cause: str = "") -> bool:
        """Cancel what is unfinished, or fail it with `cause`. False if it was closed already."""
        with self._changed:
            if self.closed:
                return False
            self.closed = True
            self._cause = cause
            self._changed.notify_all()
        for pending in list(self.unfinished):
            if cause:
                self.fail(pending, HarnessError, cause)
            else:
                pending.future.cancel()
        return True
