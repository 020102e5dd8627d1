"""The strict judge: the completion runs in one process, and the tests and the verdict in another.

The tests reach the completion through `Remote` objects. Only plain values and exceptions come
back, so whatever the completion does to its own process, all it can say is an answer.
"""

from __future__ import annotations

from _thread import allocate_lock
from os import _exit

from ...sandbox import REAL_BUILTINS, limits
from ...sandbox.inside import alarm
from ...sandbox.inside.guard import TimeoutException
from ...sandbox.values import Malformed, decode, encode
from ...sandbox.wire import PEER, frame, read_exactly, read_size, write_all
from ..inside import TOO_LARGE_A_VALUE, finish, load, text_of, watch_loops
from ..python_tests import inside as official
from . import standard_values

__builtins__ = REAL_BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, NoReturn

    from ...sandbox.inside.channel import Channel

prepare, rehearse = official.prepare, official.rehearse

# All that a test can do with an object that stays behind. Comparing is not among them.
_OPERATIONS: dict[str, Callable[..., Any]] = {
    "call": lambda target, args, kwargs: target(*args, **kwargs),
    "getattr": getattr,
    "setattr": setattr,
    "getitem": lambda target, key: target[key],
    "iter": iter,
    "next": next,
    "len": len,
    "bool": bool,
}


def run_program(channel: Channel) -> None:
    """The completion's process: run the program, then answer the tests' requests."""
    source, program, capture = channel.receive()
    namespace = official.new_namespace()
    kept: list[object] = []

    def describe(value: object) -> tuple[str, Any]:
        described = standard_values.describe(value)
        if described is None:
            kept.append(value)
        return described or ("remote", [len(kept) - 1, type(value).__name__])

    def rebuild(name: str, data: Any) -> object:
        return kept[data[0]] if name == "remote" else standard_values.rebuild(name, data)

    def define(names: list[str]) -> dict[str, Any]:
        code = load(program)
        if source:
            watch_loops(channel, source, code)
        exec(code, namespace)
        return {name: namespace[name] for name in names if name in namespace}

    def answer_requests() -> None:
        channel.start()
        reported = 0
        while True:
            request = read_exactly(PEER, read_size(PEER))
            operation, operands = asked = decode(request, rebuild)
            try:
                value = (define if operation == "define" else _OPERATIONS[operation])(*operands)
                # Send the arguments back if the call changed them, since a test may look.
                same = operation != "call" or _encode_again(asked, kept) == request
                reply = encode((True, value, None if same else operands[1]), describe)
            except BaseException as error:
                reply = encode((False, _describe_error(error), None))
            if capture and reported < limits.KEPT_OUTPUT and official.output()[reported:]:
                printed = official.output()[: limits.KEPT_OUTPUT]
                write_all(1, printed[reported:].encode("utf-8", "replace"))
                reported = len(printed)
            write_all(PEER, frame(reply))

    official.call_at_reference_depth(answer_requests, frames=2)


def _encode_again(request: object, kept: list[object]) -> bytes | None:
    def describe(value: object) -> tuple[str, Any]:
        if (described := standard_values.describe(value)) is not None:
            return described
        number = next((at for at, each in enumerate(kept) if each is value), -1)
        return "remote", [number]

    try:
        return encode(request, describe)
    except Malformed:
        return None


def _describe_error(error: BaseException) -> list[str]:
    bases = type(error).__mro__
    base = next(each for each in bases if REAL_BUILTINS.get(each.__name__) is each)
    name = "TimeoutException" if isinstance(error, TimeoutException) else base.__name__
    return [name, type(error).__name__, text_of(error)]


def _rebuild_error(base_name: str, name: str, text: str) -> BaseException:
    base: Any = (
        TimeoutException if base_name == "TimeoutException" else REAL_BUILTINS.get(base_name)
    )
    if not (isinstance(base, type) and issubclass(base, BaseException)) or "Group" in base_name:
        base = Exception
    members = {"__str__": lambda self: text, "__init__": lambda self: None, "filename": "<string>"}
    error: BaseException = type(name, (base,), members)()
    return error


class Remote:
    """An object in the completion's process. It equals only itself."""

    __slots__ = ("_ask", "_name", "_number")

    def __init__(self, ask: Callable[..., Any], number: int, name: str) -> None:
        for slot, value in (("_ask", ask), ("_number", int(number)), ("_name", str(name))):
            object.__setattr__(self, slot, value)

    def __call__(self, /, *args: object, **kwargs: object) -> Any:
        return self._ask("call", self, args, kwargs)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):  # numpy would take an __array_interface__ on trust
            raise AttributeError(name)
        return self._ask("getattr", self, name)

    def __setattr__(self, name: str, value: object) -> None:
        self._ask("setattr", self, name, value)

    def __getitem__(self, key: object) -> Any:
        return self._ask("getitem", self, key)

    def __iter__(self) -> Any:
        return self._ask("iter", self)

    def __next__(self) -> Any:
        return self._ask("next", self)

    def __len__(self) -> Any:
        return self._ask("len", self)

    def __bool__(self) -> Any:
        return self._ask("bool", self)

    def __repr__(self) -> str:
        return f"<{self._name} object>"


def run_tests(channel: Channel) -> None:
    """The tests' process."""
    setup, names, tests, recording = channel.receive()
    namespace = official.new_namespace()
    turn = allocate_lock()

    def give_up(message: str, value: object = None) -> NoReturn:
        # Not an exception: a test that expects one could catch it.
        channel.send(message, value)
        _exit(0)

    def describe(value: object) -> tuple[str, Any]:
        if type(value) is Remote:
            return "remote", [object.__getattribute__(value, "_number")]
        return standard_values.describe(value) or give_up(
            "report", f"its tests pass a {type(value).__name__} to the completion"
        )

    def rebuild(name: str, data: Any) -> object:
        return Remote(ask, *data) if name == "remote" else standard_values.rebuild(name, data)

    def ask(operation: str, *operands: Any) -> Any:
        request = frame(encode((operation, operands), describe))
        try:
            with turn:
                write_all(PEER, request)
                if (size := read_size(PEER)) > limits.REPORT_BYTES:
                    give_up("report", (TOO_LARGE_A_VALUE, "limit", {}))
                returned, value, changed = decode(read_exactly(PEER, size), rebuild)
            error = None if returned is True else _rebuild_error(*map(str, value))
            if operation == "call" and changed is not None:
                for old, new in zip(operands[1], changed):
                    _update(old, new)
        except (EOFError, OSError):
            give_up("peer_exited")
        except (ValueError, TypeError):
            give_up("report", ("failed: the program wrote to the judge's channel", "crash", {}))
        if error is not None:
            raise error
        return value

    def program() -> None:
        channel.start()
        alarm.disarm()
        exec(setup, namespace)
        defined = ask("define", names)
        for name in names:
            namespace.pop(name, None)
            if type(defined) is dict and name in defined:
                namespace[name] = defined[name]
        exec(tests, namespace)

    finish(channel, *official.run_and_report(program, namespace, recording))


def _update(old: Any, new: Any) -> None:
    if type(old) is type(new) and isinstance(old, (list, bytearray)):
        old[:] = new
    elif type(old) is type(new) and isinstance(old, (dict, set)):
        old.clear()
        old.update(new)
