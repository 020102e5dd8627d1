"""Run each job in a Boxer server's gVisor container.

The container gets a worker's part of this package as a zip. It applies the real limits, and prints
the result on a line marked with a fresh token. Nothing else counts as a verdict, not even exit
status 0.
"""

import asyncio
import contextlib
import io
import json
import marshal
import math
import os
import threading
import time
import zipfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from ..core.errors import HarnessError, InputError, UsageError, require
from ..core.job import BadTestsError, Job, Tests
from ..sandbox import limits
from ..settings import Settings
from ..worker.protocol import MARSHAL_VERSION, JobEncoder, decode_result
from .backend import Backend
from .job_queue import PendingJob, Receiver

FIRST_WAIT = 0.25  # seconds before a retry; it doubles each time
_DEFAULT_WORKERS = 4
_PART_BYTES = 8 << 20  # under the server's default upload cap of 10 MiB
# What the container gets beyond the sample's limits, for the worker in it.
_SPARE_SECONDS = 60
_SPARE_MIB = 1024
_SPARE_PIDS = 64
_PULL_SECONDS = 600  # that the server may take to pull an image
_PACKAGES = ["numpy"]  # that tests may import, and an image may lack
_WORKER_FILES = (
    "__init__.py",
    "core/*.py",
    "worker/*.py",
    "extraction/*.py",
    "sandbox/**/*.py",
    "judges/**/*.py",
)
_START = (
    "import sys; sys.path[0] = sys.argv[1]; from human_eval.worker.container import main; "
    "main(sys.argv[2], sys.argv[3:])"
)


class BoxerBackend(Backend):
    def __init__(self, settings: Settings, hidden: list[str]) -> None:
        _check_settings(settings)
        host = settings.host
        super().__init__(settings, host.n_workers or _DEFAULT_WORKERS)
        self._sdk = require("boxer", "boxer")
        httpx = require("httpx", "boxer")
        self._server_errors = self._sdk.BoxerError, httpx.HTTPError, ValueError, TypeError
        self._worker_zip = _zip_worker_files()
        self._upload_lock = threading.Lock()
        try:
            # A container with no job describes itself. This also pulls the image.
            self.host, self._missing_packages = _run_in_a_thread(self._run_container([]))
        except self._server_errors as error:
            raise HarnessError(
                f"the Boxer server at {host.boxer_url} cannot run {host.boxer_image} ({error}). "
                "Check `boxer_url` and `boxer_image`"
            ) from None
        self.host["container"] = host.boxer_image

    def admit(self, tests: Tests) -> None:
        super().admit(tests)
        if tests.needs_cache:
            raise UsageError(
                f"the tests of {tests.origin} keep work in this host's cache, which each container "
                "would have to do anew. Use another `backend`"
            )
        lacking = set(tests.imports) & set(self._missing_packages)
        if lacking:
            raise UsageError(
                f"the tests of {tests.origin} import {min(lacking)}, which the container's image "
                "lacks, so every sample would fail. Choose a `boxer_image` that has it"
            )

    def dispatch(self) -> None:
        while batch := self.take(1):
            [pending] = batch
            self._judge(pending)

    def _judge(self, pending: PendingJob) -> None:
        try:
            result = asyncio.run(self._run_until_cancelled(pending.job, pending.future))
            self.queue.finish(pending, decode_result(result))
        except asyncio.CancelledError:
            self.queue.put_back([pending])  # the queue drops a cancelled job
        except BadTestsError as error:
            self.queue.fail(pending, InputError, str(error))
        except self._server_errors as error:
            time.sleep(FIRST_WAIT * 2**pending.failed_attempts)
            self.queue.put_back([pending], fault=f"boxer: {error}")

    async def _run_until_cancelled(self, job: Job, future: Receiver) -> Any:
        """Cancelling `future` closes the connection, at which the server kills the container."""
        loop = asyncio.get_running_loop()
        call = asyncio.ensure_future(self._run_container([job]))

        def cancel(_: object) -> None:
            with contextlib.suppress(RuntimeError):  # the call is over, and its loop closed
                loop.call_soon_threadsafe(call.cancel)

        future.add_done_callback(cancel)
        return await call

    async def _run_container(self, jobs: list[Job]) -> Any:
        """Run `worker/container.py` on one job or none, and return the value that it prints."""
        host = self.settings.host
        token = os.urandom(16).hex()
        # Only in case the container hangs: the worker in it keeps the real time.
        seconds = _SPARE_SECONDS
        for job in jobs:
            seconds += math.ceil(job.timeout + 1) * job.tests.timed_parts
        resource_limits = self._sdk.ResourceLimits(
            wall_clock_secs=seconds,
            memory_mb=self.settings.judging.memory_limit // limits.MIB + _SPARE_MIB,
            pids_limit=limits.THREADS + _SPARE_PIDS,
            nofile=limits.OPEN_FILES,
        )
        client = self._sdk.AsyncBoxerClient(host.boxer_url, timeout=seconds + _PULL_SECONDS)
        async with client:
            # All clients share one store, and a run that succeeds deletes its files.
            paths = await self._upload(client, f"human-eval/{token}", jobs)
            worker_zip, *parts = ["/" + path for path in paths]
            run = await client.run(
                host.boxer_image,
                ["python3", "-c", _START, worker_zip, token, *parts],
                files=paths,
                network="none",
                limits=resource_limits,
            )
        for line in run.stdout.splitlines():
            if line.startswith(token + " "):
                return json.loads(line.removeprefix(token))
        raise ValueError(f"no verdict, exit status {run.exit_code}: {run.stderr[-300:]}")

    async def _upload(self, client: Any, folder: str, jobs: list[Job]) -> list[str]:
        """Upload the worker and then the jobs, in parts. Returns the files' paths in that order."""
        paths = [f"{folder}/worker.zip"]
        await client.upload_file(paths[0], self._worker_zip)
        with self._upload_lock:  # one at a time, since one problem's row may be 100 MB
            data = _pack(jobs)
            for number, start in enumerate(range(0, len(data), _PART_BYTES)):
                path = f"{folder}/part{number}"
                await client.upload_file(path, data[start : start + _PART_BYTES])
                paths.append(path)
        return paths


def _check_settings(settings: Settings) -> None:
    """Raise UsageError for a setting that a container cannot honour."""

    def refusal(setting: str, reason: str) -> UsageError:
        return UsageError(f'`{setting}` cannot be used with `backend="boxer"`: {reason}')

    if settings.judging.judge == "strict":
        raise refusal(
            'judge="strict"',
            "a sample could read the uploaded tests. It is the default of the rewards and the "
            'service. Pass `judge="official"`',
        )
    if settings.judging.timeout == "auto":
        raise refusal('timeout="auto"', "a container is too slow to time a solution in")
    if settings.host.allow_read:
        raise refusal("allow_read", "put the files in the `boxer_image` instead")
    if settings.host.copy:
        raise refusal("copy", "put the files in the `boxer_image` instead")
    if settings.host.python:
        raise refusal("python", "choose a `boxer_image` instead")
    if settings.host.isolation != "auto":
        raise refusal("isolation", "the container is the isolation")


def _zip_worker_files() -> bytes:
    package = Path(__file__).parent.parent
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as zipped:
        for pattern in _WORKER_FILES:
            for path in sorted(package.glob(pattern)):
                zipped.writestr(path.relative_to(package.parent).as_posix(), path.read_bytes())
    return archive.getvalue()


def _run_in_a_thread(coroutine: Any) -> Any:
    """The caller's own thread may be running an event loop already."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, coroutine).result()


def _pack(jobs: list[Job]) -> bytes:
    """What `worker/container.py` reads. A container has none of our files, so it gets the bytes."""
    whole_jobs = []
    for job in jobs:
        tests = job.tests._replace(attachment=job.tests.attached())
        whole_jobs.append(job._replace(tests=tests))
    config = {"fork": False}
    message = config, _PACKAGES, JobEncoder().encode(whole_jobs)
    return zlib.compress(marshal.dumps(message, MARSHAL_VERSION), zlib.Z_BEST_SPEED)
