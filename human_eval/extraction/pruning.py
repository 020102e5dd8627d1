"""Keep the top-level statements that a function needs, and drop examples, prints and asserts."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable

from ..judges.compiling import ERRORS, lines_of
from .statements import STORING_CALLS, Statement, statements_of
from .syntax import BUILTINS, parse

_LOOK_UP_BY_NAME = {"globals", "eval"}


def prune(code: str, prompt_length: int, names: list[str]) -> str:
    """`code` without what `names` do not need. Whatever begins in the prompt stays."""
    tree = parse(code)
    if tree is None or not names:
        return code
    lines = lines_of(code)
    try:
        statements = statements_of(tree, lines)
    except ERRORS:
        return code

    prompt_lines = code.count("\n", 0, prompt_length)
    in_prompt = [
        statement for statement in statements if statement.line_indexes.start < prompt_lines
    ]
    needed = _Dependencies(statements, set(names)).needed(in_prompt)
    dropped_lines: set[int] = set()
    for statement in statements:
        if statement not in needed:
            dropped_lines.update(statement.line_indexes)
    if not dropped_lines:
        return code
    kept_lines = [line for index, line in enumerate(lines) if index not in dropped_lines]
    return "\n".join(kept_lines).rstrip() + "\n"


class _Dependencies:
    """Which statements give each global name its value. Examples of use are left out."""

    def __init__(self, statements: list[Statement], names: set[str]) -> None:
        self._names = names
        self._defined = {
            statement.defined_name
            for statement in statements
            if statement.defined_name and not statement.is_stub()
        }
        self._demos = _demo_functions(statements, names)
        self._runs_the_answer = _with_callers(statements, {*names, "input"})
        self._storing_calls = _storing_calls(statements, self._runs_the_answer)
        self._tables: set[str] = set()  # the global variables that can be filled
        for statement in statements:
            self._tables |= statement.fillable_variables()

        self._writers: defaultdict[str, list[Statement]] = defaultdict(list)
        self._readers: defaultdict[str, list[Statement]] = defaultdict(list)
        self._always_needed: list[Statement] = []
        self._add_all(statements)

    def _add_all(self, statements: list[Statement]) -> None:
        examples = _examples(statements, self._names, self._storing_calls)
        read_by_examples = {name for example in examples for name in example.reads}
        last_definition = _last_definition(statements, self._names)
        for index, statement in enumerate(statements):
            rebound = {name for name in statement.assigned if self._is_bound(name)}
            if statement in examples:
                # It stays only if it alone gives a name that is needed, as in `first = f(1)`.
                for name in statement.assigned - rebound:
                    self._writers[name].append(statement)
                continue
            # As in `K = 5` before `print(f(K))`, where the function has a `K` of its own.
            example_data = (rebound & read_by_examples) - statement.reads - self._names
            if example_data and index > last_definition:
                continue
            if not self._would_hide_a_definition(statement):
                self._add(statement)

    def _is_bound(self, name: str) -> bool:
        return name in self._writers or name in BUILTINS

    def _would_hide_a_definition(self, statement: Statement) -> bool:
        is_defined_already = any(name in self._writers for name in statement.writes)
        repeats_a_signature = statement.is_stub() and is_defined_already
        return repeats_a_signature or statement.imports_only(self._defined)

    def _add(self, statement: Statement) -> None:
        only_stores = statement.acts and statement.calls <= self._storing_calls
        runs_a_demo = not only_stores and not self._demos.isdisjoint(statement.reads)
        sets_up = not runs_a_demo and statement.calls_for_effect(self._defined)
        if sets_up or statement.registers_with(self._defined) or statement.is_always_kept():
            self._always_needed.append(statement)
        for name in statement.writes - {"", "print"}:
            self._writers[name].append(statement)
        if only_stores or self._runs_the_answer.isdisjoint(statement.reads):
            for name in statement.reads:
                self._readers[name].append(statement)

    def needed(self, in_prompt: list[Statement]) -> set[Statement]:
        """The statements to keep. Call it once: each name is forgotten when it is followed."""
        needed = set()
        pending = in_prompt + self._always_needed + self._take_writers(self._names)
        found_by_name = self._defined - self._demos  # all that `globals()` or `eval` may reach
        while pending:
            statement = pending.pop()
            if statement in needed:
                continue
            needed.add(statement)
            reads = statement.reads
            if reads & _LOOK_UP_BY_NAME:
                reads = reads | found_by_name
                found_by_name = set()
            pending += self._take_writers(reads)
            pending += self._take_fillers(reads & self._tables)
        return needed

    def _take_writers(self, names: Iterable[str]) -> list[Statement]:
        return [writer for name in names for writer in self._writers.pop(name, ())]

    def _take_fillers(self, tables: Iterable[str]) -> list[Statement]:
        """A statement that reaches a needed table, if only by another name, may fill it."""
        fillers = []
        pending = list(tables)
        while pending:
            for reader in self._readers.pop(pending.pop(), ()):
                if reader.acts:
                    fillers.append(reader)
                pending.extend(reader.writes)
        return fillers


def _with_callers(statements: list[Statement], names: set[str]) -> set[str]:
    """`names`, and the definitions that use one of them, directly or through one another."""
    callers = defaultdict(list)
    for statement in statements:
        if statement.defined_name:
            for name in statement.reads:
                callers[name].append(statement.defined_name)
    reached = set()
    pending = list(names)
    while pending:
        name = pending.pop()
        reached.add(name)
        pending.extend(callers.pop(name, ()))
    return reached


def _demo_functions(statements: list[Statement], names: set[str]) -> set[str]:
    """`names`, and the functions that test, print, read input or call another of these."""
    functions = [
        statement for statement in statements if isinstance(statement.first_node, ast.FunctionDef)
    ]
    tests = {function.defined_name for function in functions if function.has_an_assertion()}
    return _with_callers(functions, {*names, "print", "input", *tests})


def _storing_calls(statements: list[Statement], runs_the_answer: set[str]) -> set[str]:
    """STORING_CALLS, and the program's functions that make no other call, such as `register`."""
    calls = set(STORING_CALLS)
    for statement in statements:
        if isinstance(statement.first_node, ast.FunctionDef) and statement.calls <= STORING_CALLS:
            calls.add(statement.defined_name)
        else:
            calls.discard(statement.defined_name)
    return calls - runs_the_answer


def _examples(
    statements: list[Statement], names: set[str], storing_calls: set[str]
) -> set[Statement]:
    """The statements that only show `names` in use, perhaps through a function such as `main`."""
    signs = {*names, "input"}
    for statement in statements:
        if not statement.acts and statement.reads & names:
            signs |= statement.writes
    return {
        statement for statement in statements if statement.is_example(names, signs, storing_calls)
    }


def _last_definition(statements: list[Statement], names: set[str]) -> int:
    """The index of the last `def` or `class` of one of `names`. With none, past every index."""
    indexes = [
        index
        for index, statement in enumerate(statements)
        if not statement.acts and statement.writes & names
    ]
    return max(indexes, default=len(statements))
