"""Compare a contest program's answer with the expected one, by either judge's rules."""

from __future__ import annotations

import codecs
import re
from decimal import Decimal
from typing import Any

WRONG, TIME_LIMIT, ERROR, NO_REPORT = -2, -3, -4, -5  # the official error codes
_TOLERANCE = 1e-6
_TOKEN = re.compile(r"(\s*)(\S+)")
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
    if printed.strip().count("\n") != wanted.strip().count("\n"):
        return "Wrong answer: mismatched output length"
    for index, (ours, theirs) in enumerate(zip(_lines(printed), _lines(wanted))):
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


class OutputComparer:
    """Compares output with `wanted` as it arrives, line by line and token by token."""

    def __init__(self, wanted: str) -> None:
        self._wanted, self._at, self._is_wrong = wanted.strip(), 0, False
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._rest = ""  # white space, and then a token that may not be whole
        self._start = self._end = ""

    def feed(self, data: bytes, final: bool = False) -> None:
        text = self._decoder.decode(data, final)
        self._start, self._end = (self._start + text[:301])[:301], (self._end + text[-150:])[-150:]
        if self._is_wrong:
            return
        text = self._rest + text
        unfinished = "" if final or not text or text[-1].isspace() else text.rsplit(None, 1)[-1]
        whole = text[: len(text) - len(unfinished)].rstrip()
        gap = text[len(whole) : len(text) - len(unfinished)]
        # Only the number of line ends in it counts, and only up to two more than could be right.
        self._rest = ("\n" * min(gap.count("\n"), len(self._wanted) + 2) or gap[:1]) + unfinished
        self._is_wrong = len(unfinished) > len(self._wanted) + 1000 or not self._takes(whole)

    def _takes(self, text: str) -> bool:
        wanted, text = self._wanted, text if self._at else text.lstrip()
        end = self._at + len(text)
        if not text or (wanted.startswith(text, self._at) and not wanted[end : end + 1].strip()):
            self._at = end
            return True
        for got in _TOKEN.finditer(text):
            match = _TOKEN.match(wanted, self._at)
            if not match or got[1].count("\n") != match[1].count("\n"):
                return False
            if not _same_token(got[2], match[2]):
                return False
            self._at = match.end()
        return True

    def is_right(self) -> bool:
        """Call it once the output has ended."""
        self.feed(b"", final=True)
        return not self._is_wrong and self._at == len(self._wanted)

    def shown(self) -> str:
        return shorten(self._start if len(self._start) <= 300 else self._start + self._end)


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
