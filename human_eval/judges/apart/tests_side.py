"""The tests' end of the connection. It trusts nothing that the program's process sends."""

from __future__ import annotations

import os
import sys
from os import _exit
from time import process_time

from ...sandbox import REAL_BUILTINS, limits
from ...sandbox.values import decode
from ...sandbox.wire import FROM_PEER, TO_PEER, pack, read_exactly, read_size, write_all
from ..holder import HOLDER, names_a_class
from ..inside import TOO_LARGE_A_VALUE, finish, is_skip
from ..libraries import find, is_in_a_library
from . import copying, exports, proxies
from .comparing import Operators
from .connection import CONSTANTS, OPERATIONS, Connection
from .doubts import Doubts
from .identity import ATOMS
from .originals import Originals

__builtins__ = REAL_BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    from ...sandbox.inside.channel import Channel
    from ..judge import Report
    from ..python_tests.analysis import Plan
    from .graph import Node

# On an answer, these would let the program decide whether it is the expected one.
_PREDICATES = {"startswith", "endswith", "issubset", "issuperset", "isdisjoint", "equals"}
# The requests, other than calls, that work just as they would in one process.
_FAITHFUL_REQUESTS = "define", "look_up", "bind", "unbind", "getattr"
_REQUESTS_PER_CLOCK_CHECK = 50
_MOST_TIME_FOR_CALLS = 0.25  # of the time limit, in this process
_MAX_RECURSION_LIMIT = 10**9
_MODULE = type(sys)


class TestsSide(Connection):
    def __init__(self, channel: Channel, plan: Plan) -> None:
        super().__init__(first_number=2)
        self.doubts = Doubts()
        self.has_too_many_calls = False
        self._channel = channel
        self._plan = plan
        self._operators = Operators(self, self.doubts)
        self._exports = exports.Exports()
        self._namespace: dict[str, Any] = {}
        self._names_seen: dict[str, Any] | None = None  # None once no more are offered
        self._looked_up: dict[str, Any] = {}  # since the program last ran
        self._programs_folder = ""
        self._usual_streams: list[Any] = [sys.stdin, sys.stdout, sys.stderr]
        self._streams = list(self._usual_streams)  # those that the program now uses
        self._requests = 0
        self._awaits_answer = False
        self._originals = Originals(plan["statement"])
        # The program can write to the folder, so nothing may be imported from there.
        sys.path[:] = [path for path in sys.path if not _is_the_folder(path)]

    # Taking names from the program, and ending the run.

    def run_program(self) -> dict[str, Any]:
        """Have the program run, and return those of the plan's names that it defines."""
        names = self._plan["names"]
        classes = self._plan["classes"]
        self.is_exact = self._plan["is_exact"]
        reply = self.ask("define", names, classes, list(self.shared), self.is_exact)
        defined, recursion_limit, folder = reply
        recursion_limit = min(int(recursion_limit), _MAX_RECURSION_LIMIT)
        sys.setrecursionlimit(max(sys.getrecursionlimit(), recursion_limit))
        self._enter(folder)
        taken = {name: defined[name] for name in names if name in defined}
        for name, value in taken.items():
            if name in classes:
                self._note_asked_for(value)
        return taken

    def _enter(self, folder: str | None) -> None:
        """Follow the program, if it has moved since it last said where it was."""
        if folder and folder != self._programs_folder:
            self._programs_folder = folder
            os.chdir(folder)

    def look_up(self, name: str) -> Any:
        """The program's present value of a name. Raises KeyError if it has none."""
        with self.turn:
            if name not in self._looked_up:
                is_class = self._may_be_a_class(name)
                value = self.ask("look_up", name, is_class)
                if is_class:
                    self._note_asked_for(value)
                self._looked_up[name] = value
            return self._looked_up[name]

    def _may_be_a_class(self, name: str) -> bool:
        if name in self._plan["names"]:
            return name in self._plan["classes"]
        return names_a_class(name)

    def assign(self, name: str, value: Any) -> None:
        """Set a variable of the program."""
        cls = type(value)
        if cls not in ATOMS and self.recipe_for(cls) is None:
            self.cannot(f"its tests replace {name}")
        self.ask("bind", {name: value})

    def _note_asked_for(self, value: Any) -> None:
        if isinstance(value, proxies.ProxyClass):
            self._operators.note_asked_for(value)
            self.doubts.is_altered = True

    def offer_new_names(self, namespace: dict[str, Any]) -> None:
        """At the first call, give the program what the tests have added to `namespace` by then.

        An exact run does so at every call.
        """
        self._namespace = namespace
        self._names_seen = dict(namespace)

    def finish(self, report: Report) -> None:
        result, kind, details = report
        if kind != "passed" and self.doubts.obstacle:
            self.cannot(self.doubts.obstacle)
        if self.doubts.is_altered:
            details = {**details, "is_altered": True}
        finish(self._channel, result, kind, details)

    def cannot(self, reason: str) -> NoReturn:
        self._give_up("report", reason)

    def _give_up(self, message: str, value: object = None) -> NoReturn:
        # Not an exception: a test that expects one could catch it.
        self._channel.send(message, value)
        _exit(0)

    # Requests to the program.

    def ask(self, operation: str, *operands: Any) -> Any:
        with self.turn:
            if operation != "look_up":
                self._looked_up.clear()
            if operation == "call":
                self._send_new_names()
            self._send_new_streams()
            self._count_request()
            if operation == "call":
                return self._call(*operands)
            if operation not in _FAITHFUL_REQUESTS:
                self.doubts.is_altered = True
            return super().ask(operation, *operands)

    def _send_new_names(self) -> None:
        before = self._names_seen
        if before is None:
            return
        self._names_seen = dict(self._namespace) if self.is_exact else None
        given = self._plan["given"]
        offered = {
            name: value
            for name, value in self._namespace.items()
            if value is not before.get(name) and exports.is_offered(name, value, given)
        }
        if offered:
            super().ask("bind", offered)

    def _send_new_streams(self) -> None:
        """If the tests have replaced a standard stream, the program must use the new one."""
        streams = [sys.stdin, sys.stdout, sys.stderr]
        if all(new is old for new, old in zip(streams, self._streams)):
            return
        self._streams = streams
        self.doubts.is_altered = True
        replacements = [None if stream in self._usual_streams else stream for stream in streams]
        super().ask("redirect", *replacements)

    def _count_request(self) -> None:
        self._requests += 1
        if self.has_too_many_calls or self._requests % _REQUESTS_PER_CLOCK_CHECK != 0:
            return
        if process_time() > self._plan["timeout"] * _MOST_TIME_FOR_CALLS:
            # This report stands only if the run is cut off before it ends.
            self._channel.send("report", "its tests make too many calls to run them apart")
            self.has_too_many_calls = True

    def _call(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        self._originals.hand_over([*args, *kwargs.values()])
        makes_the_holder = isinstance(function, type) and function.__name__ == HOLDER
        self._awaits_answer = not makes_the_holder
        try:
            value = super().ask("call", function, args, kwargs)
            if self.is_exact:
                self._enter(super().ask("folder"))
            return value
        except BaseException as error:
            if is_skip(error) and not self._plan["may_skip"]:
                self._give_up("report", ("failed: it skips a test", "wrong_answer", {}))
            raise
        finally:
            self._awaits_answer = False

    def construct(self, cls: type, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        value = super().construct(cls, args, kwargs)
        if self._operators.is_asked_for(cls):
            self._operators.note_made_by_tests(value)
        return value

    def get_attribute(self, target: object, name: str) -> Any:
        if name in _PREDICATES and not self._operators.is_asked_for(type(target)):
            raise AttributeError(name)
        return super().get_attribute(target, name)

    def operate(self, target: object, name: str, args: tuple[Any, ...]) -> Any:
        return self._operators.apply(target, name, args)

    # Messages, and requests from the program.

    def write(self, message: object) -> None:
        try:
            write_all(TO_PEER, pack(message))
        except OSError:
            self._give_up("peer_exited")

    def read(self) -> list[Any]:
        try:
            size = read_size(FROM_PEER)
            if size > limits.REPORT_BYTES:
                self._give_up("report", (TOO_LARGE_A_VALUE, "limit", {}))
            values = self.accept(decode(read_exactly(FROM_PEER, size)))
            if type(values[0]) is not str or len(values) < 2:
                raise ValueError("a message is a word and at least one value")
            return values
        except (EOFError, OSError):
            self._give_up("peer_exited")
        except Exception:
            result = "failed: the program wrote to the judge's channel"
            self._give_up("report", (result, "crash", {}))

    def perform(self, operation: str, operands: list[Any]) -> Any:
        self._exports.check_request(operation, operands)
        try:
            return OPERATIONS[operation](*operands)
        except BaseException as error:
            if is_skip(error):
                self.cannot("its tests skip from inside a call of the completion")
            raise
        finally:
            self._looked_up.clear()

    # How values cross.

    def choose_recipe(self, cls: type) -> str | None:
        if copying.is_a(cls, copying.MEMBER) and not exports.is_own_class(cls):
            return copying.MEMBER
        return super().choose_recipe(cls)

    def describe(self, value: Any) -> Node:
        cls = type(value)
        if cls is _MODULE:
            return "library", [value.__name__, ""]
        if callable(value) and is_in_a_library(value):
            return "library", [value.__module__, value.__qualname__]
        is_shared_class = isinstance(value, type) and self.shared_name(value)
        if self._awaits_answer and not is_shared_class:
            self.doubts.is_altered = True
        if exports.is_safe(value):
            self._exports.add(value)
        elif cls.__name__ not in (*CONSTANTS, "coroutine"):
            self.cannot(f"its tests pass a {cls.__name__} to the completion")
        return super().describe(value)

    def rebuild(self, kind: str, parts: list[Any]) -> Any:
        if kind == "class":
            module, *_ = parts
            self.doubts.note_class_from(str(module))
        value = super().rebuild(kind, parts)
        is_stand_in = proxies.is_proxy(value) or isinstance(value, proxies.ProxyClass)
        if self._awaits_answer and (is_stand_in or kind == "coroutine"):
            self.doubts.is_altered = True
        return value

    def own_class(self, module: str, qualname: str, shared_name: str | None) -> Any:
        """A library's class may be called, so only those that hold plain data are taken."""
        if shared_name is not None:
            return self.shared.get(shared_name)
        full_name = f"{module}.{qualname}"
        if full_name in copying.RECIPES or full_name == "collections.Counter":
            return copying.base_named(full_name)
        real = find(module, qualname)
        if isinstance(real, type) and (module == "builtins" or issubclass(real, BaseException)):
            return real
        return None

    def on_received(self, value: Any) -> None:
        self._operators.note_received(value)

    def on_copied(self, recipe: str, value: Any, items: list[Any] | None) -> None:
        self.doubts.note_copy(recipe, value, items)


def _is_the_folder(path: str) -> bool:
    # Not `realpath`, which on Windows needs the getcwd that the guard takes away.
    return os.path.normpath(path) in (".", os.path.normpath(os.environ["HOME"]))
