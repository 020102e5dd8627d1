"""Counters that only grow, and whose value stops mattering once it is past their bounds.

Once `i` is past the end of `items`, `items[i:]` and `range(i, len(items))` are the same for every
larger `i`. So is `i > limit`, once it is true. A loop's watcher checks the bounds as each line
starts, so the loop must be one in which nothing can change them before the line's last step.
"""

from __future__ import annotations

from ..sandbox import REAL_BUILTINS
from .loop_rules import PURE, counter_step, is_call_of, walk

__builtins__ = REAL_BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    import ast
    from collections.abc import Callable, Iterator
    from typing import Any
else:
    import _ast as ast

_HIDE_A_CHANGE = ast.NamedExpr, ast.Attribute, ast.comprehension, ast.keyword, ast.Delete
_ORDERS = ast.Lt, ast.LtE, ast.Gt, ast.GtE


class Bounds:
    def __init__(self, loop: ast.While) -> None:
        nodes = walk(loop)
        self._of: dict[str, list[tuple[str, bool]]] = {}  # each bound's name, and if it is a length
        self._called = {getattr(each.func, "id", "") for each in nodes if type(each) is ast.Call}
        if not (self._called <= PURE and _changes_come_last(nodes)):
            return
        allowed = set()
        for node in nodes:
            step = None if isinstance(node, ast.Expr) else counter_step(node)
            if step and _is_natural(step[1]) and not any(type(x) is ast.Sub for x in walk(node)):
                self._of[step[0]] = []
                allowed.update(walk(node))
        for counter, bound, is_length in (use for node in nodes for use in _uses_in(node)):
            if isinstance(counter, ast.BinOp) and isinstance(counter.op, ast.Add):
                counter = counter.left if _is_natural(counter.right) else None
            if isinstance(counter, ast.Name) and isinstance(bound, ast.Name):
                self._of.get(counter.id, []).append((bound.id, is_length))
                allowed.add(counter)
        # A bound that was itself such a counter could overtake the other.
        others = {each.id for each in nodes if isinstance(each, ast.Name) and each not in allowed}
        growing = self._of.keys() - others
        self._of = {x: self._of[x] for x in growing if growing.isdisjoint(dict(self._of[x]))}

    def passed(self, value: Callable[[str], Any]) -> set[str]:
        """The counters that are now past all their bounds. `value` looks up a name."""
        if not self._of or any(value(name) is not REAL_BUILTINS[name] for name in self._called):
            return set()

        def is_past(count: int, bound: Any, is_length: bool) -> bool:
            kind = type(bound)
            if is_length:
                return (kind is list or kind is tuple or kind is str) and count > len(bound)
            return kind is int and count > bound

        return {
            name
            for name, bounds in self._of.items()
            if type(value(name)) is int
            and all(is_past(value(name), value(bound), is_length) for bound, is_length in bounds)
        }


def _is_natural(node: Any) -> bool:
    return isinstance(node, ast.Constant) and type(node.value) is int  # a minus is another node


def _changes_come_last(nodes: list[Any]) -> bool:
    """Whether each line holds one statement, which stores at most one value, as its last step."""
    statements = [each for each in nodes if isinstance(each, ast.stmt)]
    heads = [getattr(x, "test", None) or getattr(x, "iter", x) for x in statements]
    return (
        len({each.lineno for each in statements}) == len(statements)
        and all(x.lineno == head.end_lineno for x, head in zip(statements, heads))
        and not any(isinstance(each, _HIDE_A_CHANGE) for each in nodes)
        and all(len(each.targets) == 1 for each in nodes if isinstance(each, ast.Assign))
        and all(type(x.ctx) is ast.Load for x in nodes if isinstance(x, (ast.Tuple, ast.List)))
        and all(type(each.target) is ast.Name for each in nodes if isinstance(each, ast.For))
    )


def _uses_in(node: Any) -> Iterator[tuple[Any, Any, bool]]:
    """What may be a counter there, what would bound it, and whether by its length."""
    if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice):
        if node.slice.step is None:
            yield node.slice.lower, node.value, True
            yield node.slice.upper, node.value, True
    elif isinstance(node, ast.Compare) and len(node.ops) == 1 and type(node.ops[0]) in _ORDERS:
        yield node.left, node.comparators[0], False
        yield node.comparators[0], node.left, False
    elif isinstance(node, ast.For) and is_call_of("range", node.iter):
        given = vars(node.iter)["args"]
        if len(given) == 2 and is_call_of("len", given[1]) and len(given[1].args) == 1:
            yield given[0], given[1].args[0], True
