"""What the sandbox is asked to run, and what it answers."""

from collections.abc import Callable, Iterable, Mapping
from typing import Literal, NamedTuple, Optional, TypedDict

from .inside import guard
from .limits import OUTPUT_BYTES

Limit = Literal["time", "memory", "threads", "processes", "scratch", "output", "host_memory"]
ATTEMPTS = 3  # for a run whose process is lost
KILLED = -9  # the exit code after SIGKILL
KILLED_FROM_OUTSIDE = {KILLED, -15, -1, -2}  # and those after SIGTERM, SIGHUP and SIGINT


class SandboxError(Exception):
    """The sandbox failed, and the program did not."""


class RetryableError(SandboxError):
    """A process was lost, and another attempt may succeed."""


class ShortageError(SandboxError):
    """The host denied a program something that its limits allow. It may have enough later."""


class CrowdedError(SandboxError):
    """The host's memory ran short while other programs were running. This one is to run alone."""


class Program(NamedTuple):
    """A function that runs in the sandbox, and gets a `Channel`.

    Its module may define `prepare()`, which is called once the profile is applied; `rehearse()`,
    which a guarded zygote calls before its first fork; and `DEPTH`, the number of frames that the
    stack is to have while the function runs.
    """

    module: str
    function: str = "run"
    preload: tuple[str, ...] = ()  # modules to import before the fork. It affects speed only


class Profile(NamedTuple):
    """What a program may do. By default it is guarded, and is one process.

    `builtins` and `modules` are what the guard takes away, besides its calls of `os`, `shutil` and
    `subprocess`.
    """

    builtins: tuple[str, ...] = guard.BUILTINS
    modules: tuple[str, ...] = guard.MODULES
    is_open: bool = False  # no guard, and it may start processes and programs
    readable: tuple[str, ...] = ()  # more that an open program may read and run
    has_files: bool = False  # its folder starts with files, which it may import
    is_exact: bool = True  # the guard is just as the reference's


OPEN = Profile((), (), is_open=True)
SCRIPT = Profile(builtins=(), is_exact=False)  # guarded, where no harness must be matched


class Limits(NamedTuple):
    """At `seconds` the program gets a TimeoutException, and it is killed `grace` seconds later."""

    seconds: float  # from the start, or from the program's latest `restart_clock`
    memory: int
    grace: float = 0.0
    total: Optional[float] = None  # for a program that restarts its clock
    output: int = OUTPUT_BYTES  # of each stream. With a lower one, stderr is kept whole too
    tick: float = 0.02  # seconds between two checks of these limits

    @property
    def longest(self) -> float:
        """The most seconds that the whole run can take."""
        if self.total is None:
            return self.seconds + self.grace
        return self.total


class Peer(NamedTuple):
    """A second process, joined to the program's by pipes. The run's report is the peer's."""

    program: Program
    input: Iterable[object]


class RunSpec(NamedTuple):
    program: Program
    input: Iterable[object]  # values for `Channel.receive`. Another attempt iterates it again
    limits: Limits
    profile: Profile = Profile()
    stdin: Optional[bytes] = None  # with it, stdout is kept whole, and apart from stderr
    files: Mapping[str, bytes] = {}  # put in the program's folder, by relative path
    peer: Optional[Peer] = None
    # Called for each attempt. What it returns gets stdout as it comes, and only the start is kept.
    stdout_reader: Optional[Callable[[], Callable[[bytes], None]]] = None
    fetch: Optional[tuple[str, ...]] = ()  # files to take from its folder afterwards; None for all


class RunResult(NamedTuple):
    exit_code: int  # negative for a signal
    exceeded: Optional[Limit] = None
    report: object = None  # what the program gave `Channel.finish`: a plain value of any shape
    seconds: float = 0.0
    stdout: bytes = b""
    stderr: bytes = b""
    endless_line: int = 0  # what the program gave `Channel.expire`
    time_share: float = 0.0  # the most of its time limit that it used at a stretch
    thread_refused: bool = False
    hook_refused: bool = False  # the audit hook refused what the open profile is meant to allow
    filled_disk: bool = False  # it wrote about as much as the disk had room for
    fetched: Mapping[str, bytes] = {}


def script(
    source: str, limits: Limits, stdin: bytes = b"", files: Mapping[str, bytes] = {}
) -> RunSpec:
    """A run of `source` as `python main.py` would. Its report names any uncaught exception."""
    program = Program("human_eval.sandbox.inside.script")
    return RunSpec(program, [source], limits, SCRIPT, stdin, files)


class Protections(TypedDict):
    """Files are protected by one of `FILE_PROTECTIONS`, and all else by seccomp."""

    landlock: int  # its version, or 0
    mounts: bool  # a mount namespace with a read-only view of the libraries
    chroot: bool  # another user, in a changed root with copies of the libraries
    seccomp: bool


FILE_PROTECTIONS = "landlock", "mounts", "chroot"  # in the order in which they are tried
UNPROTECTED: Protections = {"landlock": 0, "mounts": False, "chroot": False, "seccomp": False}


class SandboxConfig(TypedDict):
    root: str  # a folder of this sandbox's own
    fork: bool  # whether programs are forked, or each get a new interpreter
    import_path: list[str]  # a program's `sys.path`
    prefix: str  # a program's `sys.prefix`
    user: tuple[object, ...]  # the user's entry in the password file, if there is one
    readable: list[str]  # the files and folders that every program may read
    named: list[str]  # the part of `readable` that is not a library: our code, and `allow_read`
    programs: list[str]  # what the open profile adds to `readable`
    copies: list[str]  # files and folders that each program finds in its own
    hidden: list[str]  # never readable, even under a readable folder
    allowed: Protections  # the most of each that may be used
    may_audit: bool  # whether an audit hook stands in for what the kernel lacks
    expected: Optional[Protections]  # what an earlier sandbox found on this host


class Sandbox:
    """Runs one program at a time. `on_wait` is called now and then while one is running.

    If `stop_fd` becomes readable during a run, `run` ends the program and raises EOFError.
    """

    def __init__(
        self, config: SandboxConfig, on_wait: Callable[[], None], stop_fd: Optional[int] = None
    ) -> None:
        self.config = config
        self.on_wait = on_wait
        self.stop_fd = stop_fd
        self.is_alone = True  # False while other sandboxes use the host's memory too
        self.task_files: Mapping[str, str] = {}  # texts for the folder of every run from now on

    def with_task_files(self, spec: RunSpec) -> RunSpec:
        if not self.task_files:
            return spec
        files = {name: text.encode("utf-8", "replace") for name, text in self.task_files.items()}
        profile = spec.profile._replace(has_files=True)
        return spec._replace(files={**files, **spec.files}, profile=profile)

    def run(self, spec: RunSpec) -> RunResult:
        """Raises SandboxError if it cannot say what the program does."""
        raise NotImplementedError

    def ask(self, server: RunSpec, name: str, files: Mapping[str, bytes]) -> RunResult:
        """Have a program that stays work on the file `name`, as `server.py` describes."""
        raise NotImplementedError

    def protections(self) -> Protections:
        """What is really in force."""
        return UNPROTECTED.copy()

    def pin_to_core(self, pinned: bool) -> None:
        """Keep this process and its programs on one core, or let them use every core again."""

    def close(self) -> None:
        """End every process that this sandbox started."""
