"""How EvalPlus restores an input's types, and compares an output with the expected one."""

from __future__ import annotations

from ...sandbox import REAL_BUILTINS

__builtins__ = REAL_BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Arguments = list[Any]


def _items(value: Any) -> list[Any]:
    return [tuple(item) if isinstance(item, list) else item for item in value]


def _deep(value: Any) -> Any:
    return tuple(map(_deep, value)) if isinstance(value, list) else value


RESTORE: dict[str, Callable[[Arguments], Arguments]] = {
    "arguments": lambda given: list(map(tuple, given)),
    "items": lambda given: [list(map(tuple, each)) for each in given],
    "arguments and items": lambda given: [tuple(_items(each)) for each in given],
    "items of the first": lambda given: [list(map(tuple, given[0])), *given[1:]],
    "first": lambda given: [tuple(given[0]), *given[1:]],
    "second": lambda given: [given[0], tuple(given[1]), *given[2:]],
    "values of the first": lambda given: [{k: tuple(v) for k, v in given[0].items()}, *given[1:]],
    "every list": lambda given: list(map(_deep, given)),
    "sets": lambda given: [[set(x) if isinstance(x, list) and x else {} for x in given[0]]],
    "float and complex": lambda given: [float(given[0]), complex(given[1])],
    "complex": lambda given: [complex(given[0])],
}


def _pyramid(edge: float, height: float) -> int:
    slant: float = ((edge / 2) ** 2 + height**2) ** 0.5
    return round(edge**2 + 4 * (edge * slant) / 2)


def _padded_distance(one: int, other: int) -> int:
    width = max(len(str(one)), len(str(other)))
    pairs = zip(str(one).zfill(width), str(other).zfill(width))
    return sum(abs(int(a) - int(b)) for a, b in pairs)


def _is_close(output: Any, expected: Any, atol: float) -> bool:
    """As numpy.allclose, which would take longer to import than most samples take to run."""
    if isinstance(expected, (list, tuple)):
        pairs = zip(output, expected)
        return len(output) == len(expected) and all(_is_close(a, b, atol) for a, b in pairs)
    difference = abs(output - expected)
    return bool(output == expected or float("inf") > difference <= atol + 1e-7 * abs(expected))


def holds_floats(value: Any) -> bool:
    items = value if isinstance(value, (list, tuple)) else [value]
    return bool(items) and all(isinstance(item, float) for item in items)


def is_right(rule: str | None, given: Arguments, output: Any, expected: Any, atol: float) -> bool:
    """An error on the way means that it is not."""
    is_equal = output == expected
    if rule == "root":
        from math import pow

        return bool(abs(sum(c * pow(output, power) for power, c in enumerate(given[0]))) <= atol)
    if rule == "as sets":
        is_equal = set(output) == set(expected)
    elif rule == "is not None":
        is_equal = expected == (output if isinstance(output, bool) else output is not None)
    elif rule == "or zero":
        is_equal = is_equal or output == 0
    elif rule == "or pyramid":
        is_equal = is_equal or abs(output - _pyramid(*given)) <= atol
    elif rule == "or padded digits":
        is_equal = is_equal or output == _padded_distance(*given)
    if is_equal or rule == "anything":
        return True
    return bool(atol) and type(output) is type(expected) and _is_close(output, expected, atol)
