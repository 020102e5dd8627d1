"""Compare a contest program's answer with the expected one, by either judge's rules."""

from __future__ import annotations

import re
from decimal import Decimal
from typing import Any

WRONG, TIME_LIMIT, ERROR, NO_REPORT = -2, -3, -4, -5  # the official error codes
_TOLERANCE = 1e-6
_INTEGER = re.compile(r"[+-]?[0-9]+")
_REAL = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?")


def shorten(value: object) -> str:
    text = value if type(value) is str else str(value)
    return text if len(text) <= 300 else f"{text[:150]}...(truncated) ...{text[-150:]}"


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.strip().split("\n")]


def _decimals(line: str) -> list[Decimal] | None:
    try:
        return [Decimal(token) for token in line.split()]
    except (ArithmeticError, ValueError):
        return None


def official_mismatch(printed: str, wanted: str) -> str:
    """What is wrong with `printed`, or an empty string."""
    got, expected = _lines(printed), _lines(wanted)
    if len(got) != len(expected):
        return "Wrong answer: mismatched output length"
    for index, (ours, theirs) in enumerate(zip(got, expected)):
        if ours != theirs and (
            (numbers := _decimals(ours)) is None or numbers != _decimals(theirs)
        ):
            return f"Wrong answer at output_line_idx={index}: {shorten(ours)} != {shorten(theirs)}"
    return ""


def _is_close(got: float, wanted: float) -> bool:
    return abs(got - wanted) <= _TOLERANCE * max(1.0, abs(wanted))


def _same_token(got: str, wanted: str) -> bool:
    if got == wanted or not (_REAL.fullmatch(got) and _REAL.fullmatch(wanted)):
        return got == wanted
    if not _INTEGER.fullmatch(wanted):
        return abs(float(wanted)) < float("inf") and _is_close(float(got), float(wanted))
    # Digits may be a string, so they match only themselves. A real number may stand for a whole
    # one, but with no relative slack: that would let 1000000008.0 pass for 1000000007.
    if _INTEGER.fullmatch(got) or len(wanted) > 25 or str(int(wanted)) != wanted:
        return False
    return abs(float(got)) < 1e26 and abs(Decimal(repr(float(got))) - int(wanted)) <= _TOLERANCE


def same_output(printed: str, wanted: str) -> bool:
    got, expected = _lines(printed), _lines(wanted)
    if got == expected or len(got) != len(expected):
        return got == expected
    for ours, theirs in zip(got, expected):
        tokens, wanted_tokens = ours.split(), theirs.split()
        if len(tokens) != len(wanted_tokens) or not all(map(_same_token, tokens, wanted_tokens)):
            return False
    return True


def same_value(got: Any, wanted: Any) -> bool:
    if type(wanted) is float and type(got) in (int, float):
        return bool(got == wanted or (abs(got) < 1e308 and _is_close(got, wanted)))
    if type(wanted) is int and type(got) is float:
        return got == wanted
    if type(got) is not type(wanted):
        return False
    if type(wanted) is list:
        return len(got) == len(wanted) and all(map(same_value, got, wanted))
    if type(wanted) is dict:
        return got.keys() == wanted.keys() and all(same_value(got[k], wanted[k]) for k in got)
    return bool(got == wanted)
