"""What the harness has to know about a language. `table.py` has a record for each."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, NamedTuple

from .extras import Paths

NEVER = "(?!)"  # a pattern that matches nothing

# Patterns for comments and strings that several languages share.
LINE_COMMENT = r"//.*"
BLOCK_COMMENT = r"/\*[\s\S]*?\*/"
STRING = r'"(?:\\.|[^"\\\n])*"'
_CHARACTER = r"'(?:\\.[^'\n]{0,8}|[^'\\\n])'"  # 'a' or '\u00e9', but not a Rust lifetime
QUOTED_IN_C = "|".join([LINE_COMMENT, BLOCK_COMMENT, STRING, _CHARACTER])


class PathRule(NamedTuple):
    """How to read a program's real path from what it prints."""

    pattern: str = r"(/.*)"
    template: str = r"\1"  # the path, made from the pattern's groups


class Tool(NamedTuple):
    """A program on PATH. It may be a version manager's stand-in, so some are asked for a path."""

    name: str
    version: tuple[str, ...] = ("--version",)  # arguments, for a first line that tells its version
    where: tuple[str, ...] = ()  # arguments that make it print a path
    path: PathRule = PathRule()


class StatusRule(NamedTuple):
    """A run that failed has this status if it wrote `text` to `stream`."""

    stream: Literal["stdout", "stderr", "both"]
    text: str
    status: str


class Unheeded(NamedTuple):
    """A way to write tests so that some of them cannot fail."""

    pattern: str = NEVER
    remedy: str = ""


class Allowance(NamedTuple):
    """What a language gets for a contest's limits, which are meant for C++."""

    time_factor: float = 1
    extra_seconds: float = 0
    memory_factor: int = 1
    extra_memory: int = 0  # bytes, for its runtime

    def seconds_for(self, limit: float) -> float:
        return self.time_factor * limit + self.extra_seconds

    def memory_for(self, limit: int) -> int:
        return max(self.memory_factor * limit + self.extra_memory, _LEAST_MEMORY)


_LEAST_MEMORY = 64 << 20  # every program starts as a fork of an interpreter
# The times are those of Baekjoon Online Judge.
PYTHON_ALLOWANCE = Allowance(3, 2, memory_factor=2, extra_memory=64 << 20)
MACHINE_ALLOWANCE = Allowance(2, 1, memory_factor=2, extra_memory=64 << 20)  # for a JIT's languages


class Contest(NamedTuple):
    """How a whole program that reads standard input is built and run."""

    exits_with: str  # a program that prints nothing, and exits with the status %d
    allowance: Allowance = Allowance()
    build: str = ""  # in place of the language's own commands
    run: str = ""
    most_stack: int | None = None  # bytes, for a runtime that gives each of its threads as much


class Language(NamedTuple):
    """How to build and run a program, how to read the result, and a little of the syntax.

    A command may hold the name of any tool or extra in braces, and also:

    - {file}, the source file, and {stem}, its name without the ending;
    - {memory}, the limit in MiB, and {stack}, a contest program's stack in KiB;
    - {asserts}, which is -1 for tests that never assert, and else 1. MultiPL-E's PHP ignores
      `assert`.
    """

    title: str
    tags: str  # its names in a fence or a row. The first is the one that Pygments knows
    tools: tuple[Tool, ...]
    install: str  # a command that installs the tools
    install_on_macos: str
    run: str  # the command that runs a program
    control: str  # a program that passes if %s is 2
    say: str  # a statement that writes the texts FIRST and REST as a line of both standard streams
    contest: Contest
    attempt: str  # runs the statements %s, and goes on if a check among them fails
    seconds: float = 15  # for the run

    # Building.
    build: str = ""  # the command, if there is anything to build
    server: str = ""  # a file here. `build` then starts it, to build one program after another
    server_build: str = ""  # a command that must build that file first
    build_seconds: float = 15
    extras: Callable[[Paths], dict[str, str]] | None = None  # a function of `extras.py`
    reads: str = ""  # glob patterns for the settings that the tools read
    variables: dict[str, str] = {}  # of the environment
    header: str = ""  # a program that starts with this is built with `-include {header}`

    # How MultiPL-E reads the result.
    statuses: tuple[StatusRule, ...] = ()  # the first that applies; with none, it is "Exception"
    fails_with: tuple[str, ...] = ()  # texts in stderr that fail a run, whatever its exit code
    late_build: str = "SyntaxError"  # the status of a build that runs out of time
    late_run: str = "Timeout"  # the status of a run that does
    is_polled: bool = True  # its output is read so slowly that a flood of it is a time-out

    # Patterns in what a program prints.
    wrong: str = "(?i)assert"  # a test failed
    unparsed: str = NEVER  # the program has a syntax error

    # For the proof that its tests ran, and could fail.
    unheeded: Unheeded = Unheeded()  # such tests are refused
    check: str = ""  # a pattern for what a check calls. With none, any statement is a check
    false_check: str = ""  # a check that fails, where there is no such pattern
    usual_checks: str = ""  # a pattern in tests whose checks are the language's own
    variable: str = ""  # declares the name %s, with the value %s
    separator: str = ";"  # ends whatever statement came before
    deferring: str = NEVER  # a pattern in tests that go on after their last line
    at_the_last: str = ""  # runs the statement %s once such tests have ended

    # Its syntax.
    quoted: str = QUOTED_IN_C  # a pattern for a comment or a string
    opening: str = r"[{(\[]"  # patterns for brackets
    closing: str = r"[})\]]"
    opening_word: str = NEVER  # patterns for words that open and close a block
    closing_word: str = NEVER
    imports: str = NEVER  # a pattern for the start of an import
    main: str = ""  # the function that the tests are in, if they are not at the top level
    spare: str = ""  # opens a function, for the brace that the tests begin with
    nothing: str = ""  # the body of a function that gives no answer
