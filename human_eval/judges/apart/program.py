"""The program's process: it runs the program, and then does what the tests ask of it."""

from __future__ import annotations

import os
import sys

from ...sandbox import REAL_BUILTINS
from ...sandbox.values import encode
from ...sandbox.wire import FROM_PEER, TO_PEER, frame, receive, write_all
from ..inside import load, watch_loops
from ..libraries import find, module_of
from ..python_tests import inside as official
from . import copying
from .attributes import attributes_of
from .connection import OPERATIONS, Connection

__builtins__ = REAL_BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ...sandbox.inside.channel import Channel

# The zygote calls these before it forks.
prepare = official.prepare
rehearse = official.rehearse

_EXTRA_FRAMES = 100  # ours, below the program. The first run has applied the real recursion limit


class _ProgramSide(Connection):
    def __init__(self, run_program: Callable[[], dict[str, Any]]) -> None:
        super().__init__(first_number=1)
        self._run_program = run_program
        self._namespace: dict[str, Any] = {}
        self._asked_for: list[type] = []

    def write(self, message: object) -> None:
        write_all(TO_PEER, frame(encode(message)))

    def read(self) -> list[Any]:
        return self.accept(receive(FROM_PEER))

    def serve(self) -> None:
        with self.turn:
            while True:
                reply = self.answer(self.read())
                self.send(reply)

    def perform(self, operation: str, operands: list[Any]) -> Any:
        self.turn.release()  # so that the program's other threads can call back too
        try:
            if operation in OPERATIONS:
                return OPERATIONS[operation](*operands)
            return getattr(self, operation)(*operands)
        finally:
            self.turn.acquire()

    # The next seven are the operations that only the tests may ask for.

    def define(
        self, names: list[str], classes: list[str], shared: list[str], is_exact: bool
    ) -> Any:
        """Run the program. Give its values of `names`, its recursion limit and its folder."""
        self.is_exact = is_exact
        self._namespace = self._run_program()
        for name in shared:
            cls = self._namespace.get(name)
            if isinstance(cls, type):
                self.shared[name] = cls
        defined = {
            name: self.look_up(name, name in classes) for name in names if name in self._namespace
        }
        return defined, sys.getrecursionlimit(), self.folder()

    def folder(self) -> str | None:
        getcwd: Any = os.getcwd  # the guard sets it to None
        try:
            return getcwd() if getcwd else None
        except OSError:  # it has been removed
            return None

    def look_up(self, name: str, may_be_a_class: bool) -> Any:
        value = self._namespace[name]
        if may_be_a_class and isinstance(value, type) and not issubclass(value, BaseException):
            self._asked_for.append(value)
        return value

    def bind(self, names: dict[str, Any]) -> None:
        self._namespace.update(names)

    def unbind(self, name: str) -> None:
        del self._namespace[name]

    def redirect(self, *streams: Any) -> None:
        """Use the tests' standard streams, or with None the usual one."""
        for name, stream in zip(("stdin", "stdout", "stderr"), streams):
            setattr(sys, name, official.STREAM if stream is None else stream)

    def data_of(self, value: Any, wanted: str) -> Any:
        """What `value` holds, in a form that can be compared with a value of the type `wanted`."""
        cls = type(value)
        fields = attributes_of(value)
        for base in (int, float, str, bytes):
            if isinstance(value, base):
                [scalar] = copying.RECIPES[f"builtins.{base.__name__}"].take(base, value)
                return scalar
        if wanted == "dict" and hasattr(cls, "keys"):
            return dict(value)
        if wanted in ("list", "tuple", "set", "frozenset") and hasattr(cls, "__iter__"):
            return REAL_BUILTINS[wanted](value)
        if wanted in ("int", "float") and hasattr(cls, "__float__"):
            if hasattr(cls, "__int__") and value == int(value):
                return int(value)
            return float(value)
        if wanted == "object" or (wanted == "dict" and len(fields) != 1):
            return fields
        if len(fields) == 1:
            [only_field] = fields.values()
            return only_field
        if wanted == "str":
            return str(value)
        if wanted == "list":
            return list(fields.values())
        return tuple(fields.values())

    def choose_recipe(self, cls: type) -> str | None:
        if issubclass(cls, tuple(self._asked_for)):
            return None  # the tests are about its methods, so it stays here
        return super().choose_recipe(cls)

    def shared_name(self, cls: type) -> str | None:
        # A reply may repeat the prompt's class, and the prompt's functions may hold the first.
        if module_of(cls) == "builtins" and cls.__qualname__ in self.shared:
            return cls.__qualname__
        return super().shared_name(cls)

    def own_class(self, module: str, qualname: str, shared_name: str | None) -> Any:
        return self.shared.get(shared_name or "")

    def rebuild(self, kind: str, parts: list[Any]) -> Any:
        if kind != "library":
            return super().rebuild(kind, parts)
        module, qualname = parts
        __import__(module)
        if qualname:
            return find(module, qualname)
        return sys.modules[module]


def run(channel: Channel) -> None:
    source, program = channel.receive()

    def run_program() -> dict[str, Any]:
        namespace = official.new_namespace()
        code = load(program)
        if "while" in source:
            watch_loops(channel, source, code)
        exec(code, namespace)
        return namespace

    serve(channel, run_program)


def serve(channel: Channel, run_program: Callable[[], dict[str, Any]]) -> None:
    """`run_program` is called when the tests are ready, and gives the program's names."""
    side = _ProgramSide(run_program)
    sys.setrecursionlimit(sys.getrecursionlimit() + _EXTRA_FRAMES)
    channel.start()
    side.serve()
