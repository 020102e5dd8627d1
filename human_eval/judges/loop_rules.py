"""Which code `loops` may reason about: code whose effect follows from its variables' values alone.

Everything here is an allow-list. Objects with hidden state or an address that shows (iterators,
sets, lambdas) may exist only for a moment, inside a builtin that uses them up.
"""

from __future__ import annotations

from ..sandbox import REAL_BUILTINS

__builtins__ = REAL_BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    import ast
    from collections.abc import Iterator
    from typing import Any
else:
    import _ast as ast

PURE = set(
    "abs all any bin bool chr dict divmod float hex int isinstance len list max min oct ord pow "
    "range round sorted str sum tuple".split()
)
MATH = set("ceil exp fabs floor gcd isqrt log log10 log2 pow sqrt trunc".split())
_METHODS = MATH | set(
    "append bit_length capitalize clear copy count endswith extend find get index insert "
    "is_integer isalnum isalpha isdigit islower isspace isupper join lower lstrip pop remove "
    "replace reverse rfind rstrip setdefault sort split startswith strip swapcase title upper "
    "zfill".split()
)
_VIEWS = {"keys", "values", "items"}
_CONSUMERS = {"all", "any", "list", "max", "min", "sorted", "sum", "tuple"}
_LAZY = {"enumerate", "filter", "map", "reversed", "zip"}
_SIMPLE = set(
    "Add And Assert Assign AugAssign BinOp BitAnd BitOr BitXor BoolOp Break Constant Continue Del "
    "Delete Dict DictComp Div Expr FloorDiv FormattedValue If IfExp JoinedStr LShift List ListComp "
    "Load Mod Mult NamedExpr Not Or Pass Pow RShift Return Slice Store Sub Subscript Tuple UAdd "
    "USub UnaryOp While".split()
)
_COMPREHENSIONS = ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp


class NoProof(Exception):
    """No proof can be given."""


def children(node: Any) -> Iterator[Any]:
    for field in node._fields:
        value = getattr(node, field, None)
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, ast.AST):
                yield item


def walk(node: Any) -> list[Any]:
    found = [node]
    for each in found:
        found.extend(children(each))
    return found


def checkable_lines(loop: ast.While) -> set[int]:
    """The lines at whose start no iterator or half-computed value is held outside a variable."""
    lines = set(range(loop.lineno, (loop.body[-1].end_lineno or 0) + 1))
    for node in walk(loop):
        if isinstance(node, (ast.If, ast.While)):
            if node.test.end_lineno != node.lineno:
                lines -= set(range(node.lineno, (node.test.end_lineno or 0) + 1))
        elif isinstance(node, (ast.For, *_COMPREHENSIONS)) or (
            isinstance(node, ast.stmt) and node.end_lineno != node.lineno
        ):
            lines -= set(range(node.lineno, (node.end_lineno or 0) + 1))
    return lines


class Usage:
    """The names that some statements use. Raises NoProof if the statements are not allowed."""

    def __init__(self, nodes: list[Any], parameters: list[str]) -> None:
        self.names: set[str] = set()
        self.builtins: set[str] = set()  # names that must mean the builtin of that name
        self.attributes: set[str] = set()
        self._added_to: set[str] = set()
        self._assigned = set(parameters)
        for node in nodes:
            self._visit(node)
        every = self.names | self._added_to
        if self.builtins & (self._assigned | self._added_to) or any(n[:2] == "__" for n in every):
            raise NoProof
        self.counters = self._added_to - self.names

    def _visit(self, node: Any, is_consumed: bool = False) -> None:
        if isinstance(node, ast.Name):
            self.names.add(node.id)
            if not isinstance(node.ctx, ast.Load):
                self._assigned.add(node.id)
        elif (step := counter_step(node)) is not None:
            self._added_to.add(step[0])
            self._visit(step[1])
        elif isinstance(node, ast.Call):
            self._call(node, is_consumed)
        elif isinstance(node, ast.Compare):
            self._compare(node)
        elif isinstance(node, ast.For) or (
            isinstance(node, ast.comprehension) and not node.is_async
        ):
            for child in children(node):
                self._visit(child, child is node.iter)
        elif type(node).__name__ in _SIMPLE or (is_consumed and isinstance(node, ast.GeneratorExp)):
            for child in children(node):
                self._visit(child)
        else:
            raise NoProof

    def _compare(self, node: ast.Compare) -> None:
        self._visit(node.left)
        for operator, right in zip(node.ops, node.comparators):
            if isinstance(operator, (ast.Is, ast.IsNot)) and not (
                isinstance(right, ast.Constant) and type(right.value) in (bool, type(None))
            ):
                raise NoProof
            self._visit(right)

    def _call(self, node: ast.Call, is_consumed: bool) -> None:
        function, arguments = node.func, node.args
        single = len(arguments) == 1
        if isinstance(function, ast.Attribute):
            if function.attr not in _METHODS and not (is_consumed and function.attr in _VIEWS):
                raise NoProof
            self.attributes.add(function.attr)
            self._visit(function.value)
            consumes = function.attr == "join"
        elif not isinstance(function, ast.Name):
            raise NoProof
        elif function.id == "len" and single and is_call_of("set", arguments[0]):
            self.builtins |= {"len", "set"}
            arguments, consumes = arguments[0].args, True  # type: ignore[attr-defined]
        else:
            consumes = (function.id in _CONSUMERS and single) or (
                function.id in _LAZY and is_consumed
            )
            (self.builtins if consumes else self.names).add(function.id)
        for argument in arguments:
            self._visit(argument, consumes)
        for keyword in node.keywords:
            value = keyword.value
            if isinstance(value, ast.Lambda) and consumes and keyword.arg == "key":
                if any(not isinstance(part, ast.arg) for part in children(value.args)):
                    raise NoProof
                self._assigned.update(part.arg for part in children(value.args))
                value = value.body
            self._visit(value)


def is_call_of(name: str, node: Any) -> bool:
    return (
        isinstance(node, ast.Call)
        and isinstance(node.func, ast.Name)
        and node.func.id == name
        and not node.keywords
    )


def counter_step(node: Any) -> tuple[str, Any] | None:
    """The name and amount in `name += amount` or `name = name + amount`, with minus too, or in
    `name.append(amount)`."""
    if isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call):
        method = call.func
        if isinstance(method, ast.Attribute) and isinstance(method.value, ast.Name):
            is_append = method.attr == "append" and len(call.args) == 1 and not call.keywords
            return (method.value.id, call.args[0]) if is_append else None
    if isinstance(node, ast.AugAssign):
        target, operator, amount = node.target, node.op, node.value
    elif (
        isinstance(node, ast.Assign)
        and isinstance(node.value, ast.BinOp)
        and isinstance(node.value.left, ast.Name)
        and [getattr(each, "id", None) for each in node.targets] == [node.value.left.id]
    ):
        target, operator, amount = node.value.left, node.value.op, node.value.right
    else:
        return None
    if isinstance(target, ast.Name) and isinstance(operator, (ast.Add, ast.Sub)):
        return target.id, amount
    return None
