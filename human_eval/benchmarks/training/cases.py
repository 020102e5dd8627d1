"""Read a row's inputs and outputs, in the shape of each training set."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from ...core.errors import InputError
from ...judges.contests.cases import Pairs
from ..rules import first_rule_in
from ..shapes import parsed, without_arrays
from . import columns

_PUBLIC = "public_tests", "examples"  # these come first
_FUNCTION_NAMES = "fn_name", "func_name", "function_name"


class Cases(NamedTuple):
    pairs: Pairs
    public_count: int  # how many of the first a model may be shown
    function: str | None  # that the tests call
    has_arguments: bool  # each input is a list of arguments, and not one on each line
    is_wrapped: bool  # each expected value is a list of one
    doubt: str | None  # a sign that the inputs were meant another way


class _Case(NamedTuple):
    """One test, as the row has it."""

    input: Any
    output: Any


def read(row: Mapping[str, Any]) -> Cases:
    """Raises InputError."""
    try:
        function, public, hidden = _read_cases(row)
        cases = [*public, *hidden]
        pairs, has_arguments = _as_pairs(cases, function)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        raise InputError(
            f"its tests cannot be read ({type(error).__name__}: {error}). See docs/contests.md"
        ) from None
    if not pairs:
        raise InputError("it has no tests, so every answer would pass. Leave the row out")
    if "official_tests" in row:  # open-r1's have the line ends of Codeforces' own files
        pairs = [
            (given.replace("\r\n", "\n"), answer.replace("\r\n", "\n")) for given, answer in pairs
        ]
    is_wrapped = has_arguments and all(_is_wrapped(case.output) for case in cases)
    doubt = _doubt(cases, function, has_arguments)
    return Cases(pairs, len(public), function, has_arguments, is_wrapped, doubt)


def refuse_unread(row: Mapping[str, Any], pairs: Pairs, function: str | None) -> None:
    """Raise InputError if the row has set-up, or tests beyond the `pairs` that were read."""
    used = columns.of_tests(row)
    for column in columns.TEST_COLUMNS:
        if column in used or row.get(column) is None:
            continue
        with contextlib.suppress(InputError):  # it is then no copy of them
            if set(read({"tests": row[column], "fn_name": function}).pairs) <= set(pairs):
                used.append(column)
    columns.refuse_unread(row, "", used)


def text_pair(case: Mapping[str, Any]) -> tuple[str, str]:
    """One test's standard input and expected output. Raises InputError."""
    try:
        return _stream(case["input"]), _stream(case["output"])
    except (KeyError, ValueError):
        raise InputError("each test needs an 'input' and an 'output', as text") from None


def _read_cases(row: Mapping[str, Any]) -> tuple[str | None, list[_Case], list[_Case]]:
    """The function that the tests call, if any, the public tests, and the others."""
    names: set[Any] = {row[key] for key in _FUNCTION_NAMES if isinstance(row.get(key), str)}
    metadata = parsed(row.get("metadata"))
    if isinstance(metadata, Mapping):
        names.add(metadata.get("func_name"))
    public: list[_Case] = []
    hidden: list[_Case] = []
    for column in columns.of_tests(row):
        cases = public if column in _PUBLIC else hidden
        whole = parsed(row[column]) or []
        tests = _without_envelope(whole)
        _refuse_rules_inside(whole, column)
        if isinstance(tests, str):
            raise ValueError("they are neither JSON nor a Python literal")
        if isinstance(tests, Mapping):
            cases += _cases_of_two_lists(tests)
            names.update(tests.get(key) for key in _FUNCTION_NAMES)
            continue
        for test in tests:
            _refuse_rules_inside(test, column)
            cases.append(_Case(test["input"], test["output"]))
            names.add(test.get("fn_name") or (test.get("metadata") or {}).get("func_name"))
            types = {test.get("type"), test.get("testtype")}
            if types & {"function_call", "functional"} and not any(names):
                raise ValueError("they call a function, and do not name it")
    if "official_tests" in row:  # its examples are mostly among them
        shown = [_tokens_of(case) for case in public]
        hidden = [case for case in hidden if _tokens_of(case) not in shown]
    return _only_name(names), public, hidden


def _refuse_rules_inside(part: object, column: str) -> None:
    """A rule holds for a whole row."""
    if not isinstance(part, Mapping) or part.keys() == {"input", "output"}:
        return
    if name := first_rule_in(part):
        raise InputError(f"it has {name!r} inside {column!r}. Make that a column of the row")


def _tokens_of(case: _Case) -> list[str]:
    return str(case.input).split()


def _without_envelope(tests: Any) -> Any:
    """The tests, out of `{"language": ..., "test_cases": ...}` if they come in that."""
    if not isinstance(tests, Mapping) or "test_cases" not in tests:
        return tests
    return parsed(tests["test_cases"])


def _cases_of_two_lists(tests: Mapping[str, Any]) -> list[_Case]:
    inputs = tests["input" if "input" in tests else "inputs"]
    outputs = tests["output" if "output" in tests else "outputs"]
    if len(inputs) != len(outputs):
        raise ValueError(f"{len(inputs)} inputs have {len(outputs)} outputs")
    return list(map(_Case, inputs, outputs))


def _only_name(candidates: set[Any]) -> str | None:
    names = [name for name in candidates if name]
    if not names:
        return None
    if len(names) > 1 or type(names[0]) is not str:
        raise ValueError("they do not name one function")
    return names[0]


def _as_pairs(cases: list[_Case], function: str | None) -> tuple[Pairs, bool]:
    """The tests as text, and whether each input is a list of arguments and not one on each line."""
    if not function:
        return [(_stream(case.input), _stream(case.output)) for case in cases], False
    if all(isinstance(case.input, str) for case in cases):
        return [(case.input.strip(), _text_or_json(case.output)) for case in cases], False
    if any(isinstance(case.input, (str, Mapping, int, float)) for case in cases):
        raise ValueError("an input is not a list of arguments")
    return [(_json(case.input), _json(case.output)) for case in cases], True


def _stream(value: Any) -> str:
    """Standard input or output, which may be given as a list of lines."""
    value = without_arrays(value)
    if isinstance(value, Mapping):  # SandboxFusion's
        [value] = [value[key] for key in ("stdin", "stdout") if key in value]
    lines = _as_lines(value)
    if not all(type(line) in (str, int, float) for line in lines):
        raise ValueError("an input or output is not text, and no 'fn_name' names a function")
    return "\n".join(map(str, lines))


def _as_lines(value: Any) -> list[Any]:
    if isinstance(value, (list, tuple)):
        return list(value)
    return [value]


def _json(value: Any) -> str:
    return json.dumps(value, default=lambda array: array.tolist())


def _text_or_json(value: Any) -> str:
    return value if isinstance(value, str) else _json(value)


def _is_wrapped(output: Any) -> bool:
    """Codewars rows wrap every expected value in a list of one."""
    return isinstance(output, (list, tuple)) and len(output) == 1


def _doubt(cases: list[_Case], function: str | None, has_arguments: bool) -> str | None:
    """A sign that the inputs were meant another way. A row's solution would settle that."""
    if not function and any(type(line) in (int, float) for line in _as_lines(cases[0].input)):
        return (
            "its inputs are not text, and it names no function, so they go to standard input. To "
            "call a function, name it under 'fn_name'"
        )
    if has_arguments and len({len(case.input) for case in cases}) > 1:
        return (
            f"its tests call {function} with different numbers of arguments. Each input is a list "
            "of arguments, so an argument that is a list goes inside another"
        )
    return None
