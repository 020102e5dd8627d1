"""A sandbox provider. It confines a task's commands, and leaves the verdict to the task."""

from __future__ import annotations

import asyncio
import base64
import functools
import json
import posixpath
from typing import cast

from inspect_ai.util import (
    ExecResult,
    OutputLimitExceededError,
    SandboxEnvironment,
    SandboxEnvironmentLimits,
    SandboxUserUnsupportedError,
    sandboxenv,
)

from ...core.errors import HarnessError
from ...engine.engine import Engine
from ...judges.commands.judge import TESTS, Request, Response
from ...settings import Settings
from .folder import Folder, os_error
from .refusals import outside_the_folder, refused_path_in

_LONGEST_COMMAND = 3600  # seconds, for one that is given no limit


@functools.cache
def _engine() -> Engine:
    return Engine(Settings.of({}))


@sandboxenv(name="human_eval")
class ConfinedEnvironment(SandboxEnvironment):  # type: ignore[misc]
    """One sample's folder. Each command runs in a new sandbox, on a copy that then replaces it."""

    def __init__(self) -> None:
        super().__init__()
        self._folder = Folder()
        self._lock = asyncio.Lock()  # or two commands would each lose the other's files
        self._refused_path: str | None = None  # the first that any of its commands was refused

    @classmethod
    async def sample_init(
        cls, task_name: str, config: object, metadata: dict[str, str]
    ) -> dict[str, SandboxEnvironment]:
        backend = await asyncio.to_thread(_engine().start)
        if backend.host["audit_hook"]:
            raise HarnessError(
                "the human_eval sandbox runs any command, which only Linux's kernel can confine. "
                "On this host, use the scorer human_eval/judge"
            )
        return {"default": cls()}

    @classmethod
    async def sample_cleanup(
        cls,
        task_name: str,
        config: object,
        environments: dict[str, SandboxEnvironment],
        interrupted: bool,
    ) -> None:
        """Nothing of a sample is on disk or running between its commands."""

    async def exec(
        self,
        cmd: list[str],
        input: str | bytes | None = None,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        user: str | None = None,
        timeout: int | None = None,
        timeout_retry: bool = True,
        concurrency: bool = True,
    ) -> ExecResult[str]:
        _refuse_user(user)
        async with self._lock:
            request = Request(
                command=list(cmd),
                stdin=base64.b64encode(_as_bytes(input or b"")).decode(),
                cwd=cwd or ".",
                variables=env or {},
                most_output=SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE,
                folder=self._folder.entries,
            )
            job = _engine().job_for_tests(TESTS, json.dumps(request), timeout or _LONGEST_COMMAND)
            verdict = await _engine().acheck(job)
            response = cast(Response, verdict.details)
            self._folder.entries = dict(response.get("folder", self._folder.entries))
        self._check_is_own_failure(response, request["cwd"])
        if "errno" in response:
            raise os_error(response["errno"], response["path"])
        if response["exceeded"] == "time":
            raise TimeoutError(f"the command took over {timeout or _LONGEST_COMMAND} seconds")
        status = response["status"]
        return ExecResult(status == 0, status, response["stdout"], response["stderr"])

    def _check_is_own_failure(self, response: Response, cwd: str) -> None:
        """Raise HarnessError for a failure that a container, with all its paths, may not have had.

        A command may go on after a refusal, and leave a later one to fail for lack of the file.
        """
        if response.get("path") == cwd and posixpath.isabs(cwd):
            raise outside_the_folder(cwd)
        for stream in (response["stderr"], response["stdout"]):
            self._refused_path = self._refused_path or refused_path_in(stream)
        if self._refused_path and response["status"] != 0:
            raise outside_the_folder(self._refused_path)

    async def write_file(
        self, file: str, contents: str | bytes, *, user: str | None = None
    ) -> None:
        _refuse_user(user)
        async with self._lock:
            self._folder.write(file, _as_bytes(contents))

    async def read_file(
        self, file: str, text: bool = True, *, user: str | None = None
    ) -> str | bytes:
        _refuse_user(user)
        content = self._folder.read(file)
        if len(content) > SandboxEnvironmentLimits.MAX_READ_FILE_SIZE:
            raise OutputLimitExceededError(SandboxEnvironmentLimits.MAX_READ_FILE_SIZE_STR, None)
        return content.decode() if text else content


def _refuse_user(user: str | None) -> None:
    if user is not None:
        raise SandboxUserUnsupportedError(f"the human_eval sandbox cannot act as {user!r}")


def _as_bytes(content: str | bytes) -> bytes:
    return content.encode() if isinstance(content, str) else content
