"""What every backend has: a queue of jobs, and a pool of dispatcher threads that take from it."""

from __future__ import annotations

import threading
from collections.abc import Callable

from ..core.errors import HarnessError, UsageError, note_once
from ..core.job import Job, Tests
from ..sandbox.spec import FILE_PROTECTIONS
from ..settings import Settings
from ..worker.protocol import Host
from .job_queue import JobQueue, PendingJob, Receiver

_JOIN_SECONDS = 0.5  # for which `close` waits for each dispatcher


def unconfinable(cause: str) -> HarnessError:
    """The error for work that the audit hook cannot confine."""
    return HarnessError(
        f"{cause}, and this host can confine only a single Python process. Use Linux, or accept "
        'that samples can reach your files and the network with `isolation="guard"`'
    )


class Backend:
    """A subclass is made from the settings and the files that samples must not read.

    By then it is ready to judge, and has set `host`. It gives `dispatch`, the body of a dispatcher.
    """

    host: Host
    shares_host = False  # see `Engine`

    def __init__(self, settings: Settings, most_dispatchers: int) -> None:
        self.settings = settings
        self.queue = JobQueue()
        self.capacity = most_dispatchers  # how many jobs can run at once
        self._most_dispatchers = most_dispatchers
        self._dispatchers: list[threading.Thread] = []
        self._dispatchers_lock = threading.RLock()
        self._toolchain_locks: dict[str, threading.Lock] = {}  # by language

    def dispatch(self) -> None:
        """Take jobs and finish them, until the queue is closed."""
        raise NotImplementedError

    def interrupt(self) -> None:
        """Stop what is running, so that the dispatchers' blocking calls return."""

    def admit(self, tests: Tests) -> None:
        """Raise InputError or HarnessError for tests that cannot run here."""
        for language in tests.languages:
            self.toolchain(language)

    @property
    def can_judge(self) -> bool:
        """False while a job would wait for want of any worker."""
        return not self.queue.closed

    def file_changed_since(self, when: float) -> str | None:
        """A file that samples can read and that was written after `when`, if one is known."""
        return None

    def toolchain(self, language: str) -> str:
        """The versions of a language's tools, which are found and tried at their first use."""
        with self._toolchain_locks.setdefault(language, threading.Lock()):
            versions = self.host.setdefault("toolchains", {})
            if language not in versions:
                versions[language] = self.prepare(language)
            return versions[language]

    def prepare(self, language: str) -> str:
        """Find and try a language's tools, and return their versions."""
        raise UsageError("this `backend` judges only Python. Use the local one, or Ray")

    def submit(self, job: Job, future: Receiver) -> None:
        """`future` gets the verdict. Cancelling it stops the sample."""
        self.submit_many([PendingJob(job, future)])

    def submit_many(self, jobs: list[PendingJob]) -> None:
        admitted = None
        for pending in jobs:
            if pending.job.tests is not admitted:
                admitted = pending.job.tests
                self.admit(admitted)
        self.enqueue(jobs)

    def enqueue(self, jobs: list[PendingJob]) -> None:
        """Like `submit_many`, for jobs whose tests are known to be able to run here."""
        self.queue.put(jobs)
        if len(self._dispatchers) < self._most_dispatchers:
            self.start_dispatchers()

    def dispatchers_wanted(self) -> int:
        """How many dispatchers the unfinished jobs call for."""
        return len(self.queue.unfinished)

    def start_dispatchers(self) -> None:
        with self._dispatchers_lock:
            while len(self._dispatchers) < min(self._most_dispatchers, self.dispatchers_wanted()):
                self.start_dispatcher(self.dispatch)

    def start_dispatcher(self, body: Callable[[], None]) -> None:
        """Run `body` in a new thread. If it raises, every unfinished job fails with its message."""

        def run() -> None:
            try:
                body()
            except BaseException as error:
                if self.queue.close(str(error) or repr(error)):
                    self.interrupt()

        thread = threading.Thread(target=run, name="human-eval", daemon=True)
        try:
            thread.start()
            self._dispatchers.append(thread)
        except RuntimeError:
            self._most_dispatchers = len(self._dispatchers)  # the host allows no more threads
            if not self._dispatchers:
                self.queue.close("this host refused a thread. Raise `ulimit -u`")

    def take(self, most: int, wait: bool = True) -> list[PendingJob]:
        """One dispatcher's share of the waiting jobs."""
        return self.queue.take(most, max(1, len(self._dispatchers)), wait)

    def close(self) -> None:
        """Cancel what is not done, and stop everything that was started."""
        if self.queue.close():
            self.interrupt()
        for thread in self._dispatchers:
            if thread is not threading.current_thread():
                thread.join(_JOIN_SECONDS)

    def check_isolation(self, host_name: str, host: Host) -> None:
        """Refuse, or say what stands in, if the kernel of `host` offers less than was asked for."""
        missing = []
        if not any(host.get(protection) for protection in FILE_PROTECTIONS):
            missing.append(
                "any way to protect files (Landlock, a mount namespace, or root's chroot)"
            )
        if not host.get("seccomp"):
            missing.append("seccomp")
        if not missing or self.settings.host.isolation == "guard":
            return

        lack = f"{host_name} lacks {' and '.join(missing)}"
        advice = "See `human-eval doctor`"
        if self.settings.host.isolation == "kernel":
            raise HarnessError(f'{lack}, so `isolation="kernel"` cannot run. {advice}')
        note_once(
            f"{lack}, so an audit hook confines samples. It stops careless and casual code, and "
            f"not native code that is written to escape. {advice}"
        )
