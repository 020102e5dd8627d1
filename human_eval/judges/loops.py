"""Prove that a running `while` loop can never end.

A loop that `loop_rules` allows is a function of the values of the names that it uses. If all of
them are plain data, and it comes back to the same instruction with the same values without having
left the loop, it will go round that way for ever. A number or a list that it only adds to cannot
change its course, so only its type counts. The same goes for a counter that has passed all its
`loop_bounds`. In any doubt nothing is reported.
"""

from __future__ import annotations

import gc
import sys
from _thread import _count
from time import process_time

from ..sandbox import REAL_BUILTINS
from .loop_bounds import Bounds
from .loop_rules import MATH, PURE, NoProof, Usage, checkable_lines, walk

__builtins__ = REAL_BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    import ast
    from collections.abc import Callable, Mapping
    from types import CodeType, FrameType
    from typing import Any
else:
    import _ast as ast

_SECONDS = 0.01  # of CPU for one watch
_MAX_VALUES = 2000
_IS_FUNCTION = 1  # in `co_flags`
_MAX_SOURCE = 20_000
_FUNCTION, _MODULE = type(walk), type(sys)
_BUILTIN: Any = type(len)
_PURE_IDS = {id(REAL_BUILTINS[name]) for name in PURE}
_UNBOUND = object()
# A program that uses one of these could tell that it is being watched.
_INTROSPECTION = set(
    "__del__ _getframe _thread dir eval exec f_locals gc getrefcount inspect locals vars "
    "weakref".split()
)


def watch(source: str, code: CodeType, frame: FrameType, proved: Callable[[int], None]) -> None:
    """Briefly trace the loops that `frame` is inside; call `proved` with an endless one's line."""
    if len(source) > _MAX_SOURCE or _others_can_run():
        return
    program = _Program(source, code)
    loops: dict[FrameType, list[_Loop]] = {}
    stack = []
    outer: FrameType | None = frame
    while outer is not None and id(outer.f_code) in program.code_ids and len(loops) < 20:
        stack.append(outer)
        if found := program.loops_around(outer):
            loops[outer] = found
        outer = outer.f_back
    if not loops or not _INTROSPECTION.isdisjoint(program.names):
        return
    if any(loop.is_idle for loop in loops.get(frame, ())):
        return proved(loops[frame][-1].first)
    # Run any finalizer that is due now, or a collection could run it in the middle of the loop.
    if (gc.isenabled() and gc.collect() and gc.collect()) or _others_can_run():
        return
    deadline = process_time() + _SECONDS

    def stop(current: FrameType) -> None:
        sys.settrace(None)
        for each in stack:
            if each is not current:
                each.f_trace = None
        loops.clear()
        stack.clear()

    def on_event(frame: FrameType, event: str) -> bool:
        """Whether to go on. Every frame gets this, since tracing slows them all."""
        for loop in loops.get(frame, [])[:]:
            try:
                if event != "line":
                    raise NoProof
                if loop.has_repeated(frame):
                    stop(frame)
                    proved(loop.first)
                    return False
            except (NoProof, RecursionError, MemoryError):
                loops[frame].remove(loop)
        if not any(loops.values()) or process_time() > deadline:
            stop(frame)
        return bool(loops)

    def on_call(frame: FrameType, event: str, arg: object) -> _Tracer | None:
        if id(frame.f_code) in program.code_ids:
            return _Tracer(on_event)
        # Nothing can be proved of other code. A frame that ends drops its tracer, which is ours.
        if frame.f_code is not _Tracer.__del__.__code__:
            stop(frame)
        return None

    for each in stack:
        each.f_trace = _Tracer(on_event)
    sys.settrace(on_call)


class _Tracer:
    """A frame's trace function, for one event.

    Before Python 3.13, tracing copies a function's variables into a dict, which would keep their
    values alive. The interpreter copies the dict back after the event, and then drops this object.
    That is the one moment at which the dict can be emptied.
    """

    def __init__(self, on_event: Callable[[FrameType, str], bool]) -> None:
        self._on_event = on_event
        self._copied: dict[str, Any] = {}

    def __call__(self, frame: FrameType, event: str, arg: object) -> Any:
        if sys.version_info < (3, 13) and frame.f_code.co_flags & _IS_FUNCTION:
            self._copied = frame.f_locals
        return _Tracer(self._on_event) if self._on_event(frame, event) else _ignore

    def __del__(self) -> None:
        self._copied.clear()


def _ignore(*event: object) -> None:
    pass


def _others_can_run() -> bool:
    monitoring = getattr(sys, "monitoring", None)
    tools = monitoring is not None and any(map(monitoring.get_tool, range(6)))
    return bool(_count() or gc.callbacks or sys.getprofile() or tools)


class _Program:
    def __init__(self, source: str, code: CodeType) -> None:
        self._nodes = walk(compile(source, "<string>", "exec", ast.PyCF_ONLY_AST, True))
        self._usages: dict[int, Usage] = {}
        codes = [code]
        for each in codes:
            codes.extend(item for item in each.co_consts if type(item) is type(code))
        self.code_ids = set(map(id, codes))
        self.names = {name for each in codes for name in each.co_names}

    def loops_around(self, frame: FrameType) -> list[_Loop]:
        code, found = frame.f_code, []
        in_function = code.co_flags & _IS_FUNCTION and code.co_name[0] != "<"
        if in_function or code.co_name == "<module>":
            for node in self._nodes:
                if isinstance(node, ast.While):
                    last = node.body[-1].end_lineno or 0
                    if node.lineno <= (frame.f_lineno or 0) <= last:
                        try:
                            found.append(_Loop(self, node, last))
                        except NoProof:
                            continue
        return found

    def usage_of(self, code: CodeType) -> Usage:
        if id(code) not in self._usages:
            matches = [
                node
                for node in self._nodes
                if isinstance(node, ast.FunctionDef)
                and (node.name, node.lineno) == (code.co_name, code.co_firstlineno)
            ]
            if id(code) not in self.code_ids or len(matches) != 1:
                raise NoProof
            own = [*code.co_varnames, *code.co_cellvars]
            self._usages[id(code)] = Usage(matches[0].body, own)
        return self._usages[id(code)]


class _Loop:
    def __init__(self, program: _Program, node: ast.While, last: int) -> None:
        self.first, self._last = node.lineno, last
        self._program = program
        self._usage = Usage([node.test, *node.body], [])
        self._checkable = checkable_lines(node)
        self._bounds, self._passed = Bounds(node), set[str]()
        self._seen: set[tuple[object, ...]] = set()
        # Such as `while True: pass`, which on one line may give a tracer no event.
        parts = node.test, *(getattr(each, "value", each) for each in node.body)
        idle = ast.Constant, ast.Pass, ast.Continue
        self.is_idle = (
            last == node.lineno
            and all(isinstance(each, (ast.Expr, *idle)) for each in node.body)
            and all(isinstance(each, idle) for each in parts)
            and bool(getattr(node.test, "value", False))
        )

    def has_repeated(self, frame: FrameType) -> bool:
        if not self.first <= (frame.f_lineno or 0) <= self._last:
            raise NoProof
        value = _lookup(frame.f_locals, frame.f_globals, frame.f_builtins)
        if (passed := self._bounds.passed(value)) != self._passed:
            self._passed = passed
            self._seen.clear()
        if frame.f_lineno not in self._checkable:
            return False
        state = _State(self._program)
        state.add_scope(self._usage, frame.f_locals, value, self._usage.counters | passed)
        key = frame.f_lasti, *state.finish()
        repeated = key in self._seen
        self._seen.add(key)
        return repeated


def _lookup(own: Mapping[str, Any], outer: Any, builtins: Any) -> Callable[[str], Any]:
    if type(outer) is not dict or type(builtins) is not dict:
        raise NoProof
    return lambda name: own[name] if name in own else outer.get(name, builtins.get(name, _UNBOUND))


class _State:
    """Everything that a loop can reach, as a flat list that records which objects are shared."""

    def __init__(self, program: _Program) -> None:
        self._program = program
        self._items: list[object] = []
        self._numbered: dict[int, int] = {}
        self._unread: set[int] = set()
        self._attributes: set[str] = set()
        self._math: Any = None

    def add_scope(
        self, usage: Usage, own: Mapping[str, Any], value: Callable[[str], Any], unread: set[str]
    ) -> None:
        if any(value(name) is not REAL_BUILTINS[name] for name in usage.builtins):
            raise NoProof
        self._attributes |= usage.attributes
        for name in sorted(usage.names | usage.counters):
            kind = type(value(name))
            if name in unread and (kind is int or kind is float or kind is list):
                self._items.append(kind)
                self._unread.add(id(value(name)))
            else:
                self._items.append(name in own)
                self._add(value(name))

    def _add(self, value: Any) -> None:
        kind, items = type(value), self._items
        if len(items) > _MAX_VALUES:
            raise NoProof
        items.append(id(kind))
        if kind is int or kind is str or kind is bool or value is None or value is _UNBOUND:
            items.append(value)
        elif kind is float and value == value:  # NaN compares by identity inside containers
            items.append(repr(value))
        elif kind is range:
            items += value.start, value.stop, value.step
        elif id(value) in self._numbered:
            items += "again", self._numbered[id(value)]
        elif kind is list or kind is tuple or kind is dict:
            if kind is not tuple:
                self._numbered[id(value)] = len(items)
            items.append(len(value))
            for item in [*value, *value.values()] if kind is dict else value:
                self._add(item)
        elif id(value) in _PURE_IDS or _is_math(value):
            items.append(id(value))
        elif kind is _MODULE and value is sys.modules.get("math"):
            self._math = value
        elif kind is _FUNCTION and not value.__dict__ and not value.__kwdefaults__:
            self._numbered[id(value)] = len(items)
            items.append(id(value))
            self._add_function(value)
        else:
            raise NoProof

    def _add_function(self, function: Any) -> None:
        try:
            cells = [cell.cell_contents for cell in function.__closure__ or ()]
        except ValueError:
            raise NoProof from None
        own = dict(zip(function.__code__.co_freevars, cells))
        builtins = getattr(function, "__builtins__", function.__globals__.get("__builtins__"))
        usage = self._program.usage_of(function.__code__)
        self.add_scope(usage, own, _lookup(own, function.__globals__, builtins), set())
        self._add(function.__defaults__)

    def finish(self) -> list[object]:
        if not self._unread.isdisjoint(self._numbered):  # it is read after all, by another name
            raise NoProof
        if self._math is not None:
            members = vars(self._math)
            used = [members[name] for name in self._attributes if name in members]
            if "__getattr__" in members or not all(map(_is_math, used)):
                raise NoProof
        return self._items


def _is_math(value: Any) -> bool:
    return (
        type(value) is _BUILTIN
        and type(value.__self__) is _MODULE
        and value.__self__.__name__ == "math"
        and value.__name__ in MATH
    )
