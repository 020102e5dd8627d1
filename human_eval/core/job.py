"""What a judge is given, and what it answers."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, Optional, TypedDict, Union

Kind = Literal[
    "passed", "wrong_answer", "exception", "syntax", "format", "timeout", "memory", "limit", "crash"
]
# "count" also counts the tests that pass, and "explain" also traces the failure.
Mode = Literal["test", "count", "explain"]
# A function of `extraction` as module:name, and its plain arguments after the reply.
Extractor = tuple[Any, ...]
Details = dict[str, Any]  # JSON values. docs/run-folder.md lists the keys


class BadTestsError(Exception):
    """The problem's tests cannot be read."""


class UnsupportedTestsError(Exception):
    """The tests may be sound, but the judge that was asked for cannot run them."""


class FileSpan(NamedTuple):
    """A run of bytes in a file, which is read only where it is needed."""

    path: str
    offset: int
    size: int

    def read(self) -> bytes:
        try:
            with open(self.path, "rb") as file:
                file.seek(self.offset)
                return file.read(self.size)
        except OSError as error:
            raise BadTestsError(f"the problem file can no longer be read: {error}") from None


class Toolchain(TypedDict):
    """A language's tools, as they were found on one host."""

    names: dict[str, str]  # what each name in braces in a command stands for
    versions: str
    readable: list[str]  # the files and folders that the tools need
    path: str  # the tools' PATH


class Tests(NamedTuple):
    """One task's tests. A backend sends them once to each place that needs them."""

    kind: str  # a key of `JUDGES`
    key: str  # a digest: equal keys mean equal tests
    origin: str  # the task, as an error should name it
    payload: Mapping[str, Any]  # plain values, which only that kind's judge reads
    attachment: Union[FileSpan, bytes] = b""  # more data for the judge, which may be very large
    solution: Optional[str] = None  # a program that passes. It is never sent with the tests
    imports: tuple[str, ...] = ()  # packages without which every sample would fail
    timed_parts: int = 1  # at most how many parts each get the whole time limit
    language: str = ""  # a key of `LANGUAGES`, if the host needs a toolchain for them
    needs_cache: bool = False  # their judge keeps work in this host's cache
    checker_language: str = ""  # like `language`, for a checker that must be built
    files: Mapping[str, str] = {}  # texts that each run finds in its folder, by relative path

    @property
    def languages(self) -> list[str]:
        """Those whose tools the host needs."""
        return [language for language in (self.language, self.checker_language) if language]

    def attached(self) -> bytes:
        """The attachment's bytes. Raises BadTestsError if its file can no longer be read."""
        if isinstance(self.attachment, FileSpan):
            return self.attachment.read()
        return self.attachment


class Cache(NamedTuple):
    folder: str  # on the worker's own host
    environment: str  # a digest of all else that a program can read there


class Job(NamedTuple):
    """One program, the tests to judge it by, and its limits."""

    tests: Tests
    code: str  # the whole program, without the tests; or a reply, if there is an `extractor`
    timeout: float
    memory_limit: int
    strict: bool = False  # use the strict judge
    mode: Mode = "test"
    capture: bool = False  # put what the program printed in the details
    compile_in_child: bool = False  # it was in a worker that died, so no worker parses its text
    auto_timeout: bool = False  # the engine is to scale `timeout` from the tests' solution
    allow_processes: bool = False  # use the open profile, where the guarded one is usual
    alone: bool = False  # no other job runs on the host meanwhile
    extractor: Optional[Extractor] = None
    tools: Optional[Toolchain] = None  # for `tests.language`. The host's backend adds them
    checker_tools: Optional[Toolchain] = None  # and these, for `tests.checker_language`
    cache: Optional[tuple[str, str]] = None  # and a `Cache`'s fields, if the tests need one
    total_timeout: Optional[float] = None  # for all of the tests together
    is_control: bool = False  # the engine is trying the task, so the judge may check more

    def with_code(self, code: str) -> "Job":
        """As `_replace` does, in a quarter of its time."""
        tests, _code, *other_fields = self
        return tuple.__new__(Job, (tests, code, *other_fields))


class Outcome(NamedTuple):
    """A `Verdict`'s fields, as a worker gives them and a journal stores them."""

    result: str
    kind: Kind
    seconds: float
    details: Details
