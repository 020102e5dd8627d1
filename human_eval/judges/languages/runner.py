"""Build and run one program with a host's toolchain, confined."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

from ...core.job import Toolchain
from ...sandbox import host
from ...sandbox.spec import (
    OPEN,
    Limits,
    Program,
    RunResult,
    RunSpec,
    Sandbox,
    SandboxError,
    ShortageError,
)
from .table import LANGUAGES

_PROGRAM = Program(f"{__package__}.inside")
_BUILD_MEMORY = 2 << 30  # at least, since `memory_limit` is meant for the sample
_BUILD_OUTPUT = 16 << 20
_BUILD_TICK = 0.1  # reading the state of a compiler's threads more often would slow it by a tenth
_SAFE_SHARE = 0.9
_FIRST_ERROR = 1000  # bytes of a compiler's output, within which it misses a header
_servers_files: dict[str, Mapping[str, bytes]] = {}  # by the name of the server's source


class Runner:
    """Builds and runs programs in the language that has `key`, with a host's `tools`.

    The source file is named `stem`, with its ending. A contest's program is optimised, and gets a
    large stack.
    """

    def __init__(
        self,
        key: str,
        tools: Toolchain,
        sandbox: Sandbox,
        stem: str,
        may_assert: bool = True,
        is_contest: bool = False,
    ) -> None:
        language = LANGUAGES[key]
        if is_contest:
            contest = language.contest
            build = contest.build or language.build
            language = language._replace(build=build, run=contest.run or language.run, header="")
        self.language = language
        self.file = f"{stem}.{key}"
        self._sandbox = sandbox
        self._tools = tools
        self._is_contest = is_contest
        # What the language's commands may hold in braces.
        self._names = {
            **self._tools["names"],
            "stem": stem,
            "file": self.file,
            "asserts": "1" if may_assert else "-1",
        }

    def build(
        self, source: str, files: Mapping[str, bytes], seconds: float, memory: int
    ) -> RunResult:
        """The result's `fetched` is all that the program's folder then holds."""
        files = {**files, self.file: source.encode("utf-8", "replace")}
        if not self.language.build:
            return RunResult(exit_code=0, fetched=files)
        return self._build(self._command(self.language.build, memory), files, seconds, memory)

    def build_files(
        self, sources: list[str], files: Mapping[str, bytes], seconds: float
    ) -> RunResult:
        """Like `build`, for several `sources` that are among the `files`."""
        command = self._command(self.language.build, _BUILD_MEMORY)
        place = command.index(self.file)
        command[place : place + 1] = [f"./{name}" for name in sources]
        return self._build(command, files, seconds, _BUILD_MEMORY)

    def _build(
        self, command: list[str], files: Mapping[str, bytes], seconds: float, memory: int
    ) -> RunResult:
        limits = Limits(seconds, max(memory, _BUILD_MEMORY), output=_BUILD_OUTPUT, tick=_BUILD_TICK)
        header = self.language.header.encode()
        kills_before = host.oom_kills()
        if self.language.server:
            built = self._ask_server(command, limits, files)
        elif header and self._names.get("header") and files[self.file].startswith(header):
            built = self._compile_with_header(command, limits, files)
        else:
            built = self._compile(command, limits, files)
        if built.exit_code and not built.exceeded and host.oom_kills() > kills_before:
            raise ShortageError("the host ran out of memory during a build. Lower `n_workers`")
        return built

    def _ask_server(
        self, command: list[str], limits: Limits, files: Mapping[str, bytes]
    ) -> RunResult:
        if self.language.server not in _servers_files:
            _servers_files[self.language.server] = self._files_of_server(limits)
        server = self._spec(command, limits, _servers_files[self.language.server], is_server=True)
        return self._sandbox.ask(server, self.file, files)

    def _files_of_server(self, limits: Limits) -> Mapping[str, bytes]:
        name = self.language.server
        with open(os.path.join(os.path.dirname(__file__), name), "rb") as file:
            source = {name: file.read()}
        if not self.language.server_build:
            return source
        command = self._command(self.language.server_build, limits.memory)
        built = self._compile(command, limits, source)
        if built.exit_code or built.exceeded:
            output = (built.stdout + built.stderr)[:_FIRST_ERROR].decode(errors="replace")
            raise SandboxError(f"the compiler did not start: {output}")
        return built.fetched

    def _compile_with_header(
        self, command: list[str], limits: Limits, files: Mapping[str, bytes]
    ) -> RunResult:
        header = self._names["header"]
        built = self._compile([*command, "-include", header], limits, files)
        if os.fsencode(f"fatal error: {header}") in built.stderr[:_FIRST_ERROR]:
            # The cache was cleared, which is no fault of the sample's.
            return self._compile(command, limits, files)
        return built

    def _compile(self, command: list[str], limits: Limits, files: Mapping[str, bytes]) -> RunResult:
        spec = self._spec(command, limits, files)
        return self._run(spec._replace(fetch=None))  # None fetches every file

    def spec(
        self,
        files: Mapping[str, bytes],
        limits: Limits,
        stdin: bytes = b"",
        arguments: Sequence[str] = (),
    ) -> RunSpec:
        """A run of the program that a build has left in `files`."""
        command = [*self._command(self.language.run, limits.memory), *arguments]
        spec = self._spec(command, limits, files, stack=self._stack(limits.memory))
        return spec._replace(stdin=stdin)

    def run(self, built: RunResult, limits: Limits) -> RunResult:
        return self._run(self.spec(built.fetched, limits))

    def _stack(self, memory: int) -> int:
        """In bytes, or 0 for the host's own limit."""
        if not self._is_contest:
            return 0
        return min(memory, self.language.contest.most_stack or memory)

    def has_failed(self, run: RunResult) -> bool:
        if run.exit_code or run.exceeded:
            return True
        return any(sign.encode() in run.stderr for sign in self.language.fails_with)

    def _command(self, template: str, memory: int) -> list[str]:
        # A runtime must notice the end of its stack a little before the kernel does.
        sizes = {"memory": memory >> 20, "stack": int(_SAFE_SHARE * self._stack(memory)) >> 10}
        words = [word.format(**sizes, **self._names) for word in template.split()]
        return [word for word in words if word]

    def _spec(
        self,
        command: list[str],
        limits: Limits,
        files: Mapping[str, bytes],
        is_server: bool = False,
        stack: int = 0,
    ) -> RunSpec:
        # MultiPL-E's harness is a Python program with no locale, and so passes this one on.
        variables = {"PATH": self._tools["path"], "LC_CTYPE": "C.UTF-8", **self.language.variables}
        profile = OPEN._replace(readable=tuple(self._tools["readable"]))
        message = command, variables, is_server, stack
        return RunSpec(_PROGRAM, [message], limits, profile, stdin=b"", files=files)

    def _run(self, spec: RunSpec) -> RunResult:
        run = self._sandbox.run(spec)
        check_started(run)
        return run


def check_started(run: RunResult) -> None:
    """Raises SandboxError if the command could not be started.

    A program that did start has lost its channel, so any report is from `inside.py`.
    """
    if run.report is not None:
        raise SandboxError(str(run.report))
