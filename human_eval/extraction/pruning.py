"""Keep the top-level statements that a function needs, and drop examples, prints and asserts."""

from __future__ import annotations

import ast
import builtins
import symtable
import warnings
from typing import NamedTuple

from ..judges.compiling import ERRORS, MAX_SOURCE, check_syntax

_FILE = "<reply>"
_DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef
_MUTABLE = ast.List, ast.Dict, ast.Set, ast.Call, ast.comprehension
# Some sets' tests use these without importing them, and rely on the solution to.
_ALWAYS_IMPORTED = set("__future__ collections heapq itertools math re sys typing".split())
BUILTINS = frozenset(vars(builtins))
_SETTERS = {"setrecursionlimit", "set_int_max_str_digits", "getcontext"}


class Compilation(NamedTuple):
    error_line: int | None

    def __bool__(self) -> bool:
        return self.error_line is None


def compiles(source: str) -> Compilation:
    # A long enough expression crashes the compiler.
    if len(source) > MAX_SOURCE:
        return Compilation(source.count("\n", 0, MAX_SOURCE) + 1)
    warnings.filterwarnings("ignore", module=_FILE)
    try:
        check_syntax(source, _FILE)
    except ERRORS as error:
        return Compilation(getattr(error, "lineno", None) or source.count("\n") + 1)
    return Compilation(None)


def parse(source: str) -> ast.Module | None:
    try:
        return ast.parse(source, _FILE)
    except ERRORS:
        return None


def first_line(node: ast.stmt) -> int:
    return min(each.lineno for each in [node, *getattr(node, "decorator_list", ())])


class _Statement:
    """Top-level statements that share lines, and the global names that they touch."""

    def __init__(self, nodes: list[ast.stmt], source: str) -> None:
        self.nodes = nodes
        self.reads: set[str] = set()
        self.writes: set[str] = set()
        tables = [symtable.symtable(source, _FILE, "exec")]
        for table in tables:
            tables.extend(table.get_children())
            for symbol in table.get_symbols():
                if table is tables[0] or symbol.is_global():
                    if symbol.is_referenced() or table is not tables[0]:
                        self.reads.add(symbol.get_name())
                    if symbol.is_assigned() or symbol.is_imported():
                        self.writes.add(symbol.get_name())
        self.acts = not all(isinstance(node, _DEFINITIONS) for node in nodes)
        self.parts = [part for node in nodes for part in ast.walk(node)] if self.acts else []
        for part in self.parts:
            # `table[0] = 1` and `primes.append(2)` build a constant, and so may `fill(table)`.
            if isinstance(part, (ast.Attribute, ast.Subscript)):
                if not isinstance(part.ctx, ast.Load):
                    self.writes.add(_root(part))
            elif isinstance(part, ast.Expr) and isinstance(part.value, ast.Call):
                self.writes.update(map(_root, [part.value.func, *part.value.args]))

    def is_example(self, names: set[str], demos: set[str]) -> bool:
        """`demos` are the functions that test, print, read input or call one of `names`."""
        if not self.acts or any(_root(target) in names for target in self.targets):
            return False
        only_checks = all(isinstance(node, ast.Assert) for node in self.nodes)
        only_prints = all(_root(getattr(node, "value", None)) == "print" for node in self.nodes)
        is_main = isinstance(self.nodes[0], ast.If) and "__name__" in self.reads
        return bool(only_checks or only_prints or is_main or self.reads & demos)

    @property
    def targets(self) -> list[ast.expr]:
        annotated = [node.target for node in self.nodes if isinstance(node, ast.AnnAssign)]
        return annotated + [each for node in self.nodes for each in getattr(node, "targets", ())]

    def registers_with(self, defined: set[str]) -> bool:
        """A decorator or a base class that the program defines may keep what it is given."""
        node = self.nodes[0]
        hooks = [*getattr(node, "decorator_list", ()), *getattr(node, "bases", ())]
        return any(_root(hook) in defined for hook in hooks)

    def imports_only(self, defined: set[str]) -> bool:
        """As a test file does in `from solution import f`."""
        node = self.nodes[0]
        return isinstance(node, ast.ImportFrom) and all(
            each.name in defined and not each.asname for each in node.names
        )

    def is_always_kept(self) -> bool:
        for part in self.parts:
            if isinstance(part, ast.ImportFrom):
                if part.module in _ALWAYS_IMPORTED or part.names[0].name == "*":
                    return True
            elif isinstance(part, ast.Import):
                if all(alias.name in _ALWAYS_IMPORTED for alias in part.names):
                    return True
            elif getattr(part, "attr", getattr(part, "id", None)) in _SETTERS:
                return True
        return False


def _root(node: object) -> str:
    while isinstance(node, (ast.Attribute, ast.Subscript, ast.Call)):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


def _is_stub(statement: _Statement) -> bool:
    node = statement.nodes[0]
    return isinstance(node, ast.FunctionDef) and all(
        isinstance(each, ast.Pass)
        or (isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant))
        for each in node.body
    )


def _with_callers(statements: list[_Statement], names: list[str]) -> set[str]:
    """`names`, and the functions that use one of them or call another of these."""
    readers: dict[str, list[str]] = {}
    for statement in statements:
        if isinstance(node := statement.nodes[0], _DEFINITIONS):
            for name in statement.reads:
                readers.setdefault(name, []).append(node.name)
    found = list(names)
    for name in found:
        found += readers.pop(name, ())
    return set(found)


def _demos(statements: list[_Statement], names: list[str]) -> set[str]:
    """`names`, and the functions that test, print, read input or call another of these."""
    functions = [x for x in statements if isinstance(x.nodes[0], ast.FunctionDef)]
    tests = [
        vars(each.nodes[0])["name"]
        for each in functions
        if any(isinstance(part, ast.Assert) for part in ast.walk(each.nodes[0]))
    ]
    return _with_callers(functions, [*names, "print", "input", *tests])


def _tables(statements: list[_Statement]) -> set[str]:
    """The global variables that can be filled: containers, and those that a function assigns."""
    found = set()
    for each in statements:
        if not each.acts:
            found |= each.writes - {getattr(node, "name", "") for node in each.nodes}
        elif any(isinstance(part, _MUTABLE) for part in each.parts):
            found |= {target.id for target in each.targets if isinstance(target, ast.Name)}
    return found


def _needed(statements: list[_Statement], names: list[str], in_prompt: int) -> set[int]:
    """The places of the statements to keep. The first `in_prompt` of them always are."""
    defined = {
        node.name
        for statement in statements
        if isinstance(node := statement.nodes[0], _DEFINITIONS) and not _is_stub(statement)
    }
    demos = _demos(statements, names)
    mains = {
        name
        for each in statements
        if each.reads & {*names} and not each.acts
        for name in each.writes
    }
    examples = [each.is_example({*names}, {*names, "input", *mains}) for each in statements]
    shown = {name for each, is_one in zip(statements, examples) if is_one for name in each.reads}
    last_definition = max(
        (at for at, each in enumerate(statements) if not each.acts and each.writes & {*names}),
        default=len(statements),
    )
    tables, runs_answer = _tables(statements), _with_callers(statements, [*names, "input"])
    writers: dict[str, list[int]] = {}
    users: dict[str, list[int]] = {}
    queue = list(range(in_prompt))
    for at, statement in enumerate(statements):
        node = statement.nodes[0]
        assigned = {each.id for each in statement.targets if isinstance(each, ast.Name)}
        rebinds = {name for name in assigned if name in writers or name in BUILTINS}
        if examples[at]:
            # It stays only if it alone gives a name that is needed, as in `alias = f`.
            for name in assigned - rebinds:
                writers[name] = [at]
            continue
        is_example_data = at > last_definition and (rebinds & shown) - statement.reads - {*names}
        repeats_signature = _is_stub(statement) and statement.writes & writers.keys()
        if is_example_data or repeats_signature or statement.imports_only(defined):
            continue
        # Such as `sieve()`, or a loop that calls `register`.
        sets_up = (
            isinstance(node, (ast.Expr, ast.For, ast.While))
            and demos.isdisjoint(statement.reads)
            and any(
                isinstance(part, ast.Expr) and _root(part.value) in defined
                for part in statement.parts
            )
        )
        if sets_up or statement.registers_with(defined) or statement.is_always_kept():
            queue.append(at)
        for name in statement.writes - {"", "print"}:
            writers.setdefault(name, []).append(at)
        for name in statement.reads if runs_answer.isdisjoint(statement.reads) else ():
            users.setdefault(name, []).append(at)
    queue += [at for name in names for at in writers.pop(name, ())]
    kept, looks_up = set(), False
    for at in queue:
        if at not in kept:
            kept.add(at)
            reads = statements[at].reads
            if not looks_up and (looks_up := not reads.isdisjoint(("globals", "eval"))):
                reads = reads | (defined - demos)  # any of them may be found by its name
            queue += [other for name in reads for other in writers.pop(name, ())]
            # A statement that reaches a needed table, if only by another name, may fill it.
            for name in (reached := list(reads & tables)):
                for other in users.pop(name, ()):
                    queue += [other] * statements[other].acts
                    reached += statements[other].writes
    return kept


def prune(code: str, prompt_length: int, names: list[str]) -> str:
    """`code` without what `names` do not need. Whatever begins in the prompt stays."""
    tree = parse(code)
    if tree is None or not names:
        return code
    lines = code.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    spans: list[tuple[int, int, list[ast.stmt]]] = []
    for node in tree.body:
        first = first_line(node) - 1
        group = [node]
        if spans and first < spans[-1][1]:
            first, _, group = spans.pop()
            group.append(node)
        spans.append((first, node.end_lineno or first, group))
    try:
        statements = [_Statement(group, "\n".join(lines[a:b])) for a, b, group in spans]
    except ERRORS:
        return code

    prompt_lines = code.count("\n", 0, prompt_length)
    kept = _needed(statements, names, sum(span[0] < prompt_lines for span in spans))
    dropped = {n for at, (a, b, _) in enumerate(spans) if at not in kept for n in range(a, b)}
    if not dropped:
        return code
    return "\n".join(line for at, line in enumerate(lines) if at not in dropped).rstrip() + "\n"
