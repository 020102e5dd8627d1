"""Whether a made-up input may break a task's conditions, which are seldom written as code.

An input has traits, such as a negative number at some place. A trait is doubtful if no test has it,
and neither the solution's branches nor the statement expect it.
"""

from __future__ import annotations

import ast
import itertools
import re
from collections.abc import Iterator
from typing import Any

from .keywords import keywords_of
from .nearby import Arguments, Place, is_number, parts_of

Trait = tuple[Place, str]  # where, and what in words

_NEGATIVE = "a negative number"
_ZERO = "a 0"
_EMPTY = "an empty value"
_UNSORTED = "a list that is not sorted"
_REPEATED = "a repeated item"
_LARGER = "two numbers in an order that they have in no test"
_SINGLE = "a single item"
_CAPITAL = "a capital letter"
# A statement with these words expects the trait.
_EXPECTS = {
    _NEGATIVE: r"(?<!non-)(?<!non )\bnegative",
    _ZERO: r"non.?negative|\w\(0\)",
    _EMPTY: r"(?<!non-)(?<!non )(?<!not be )(?<!not )(?<!never be )\bempty",
    _CAPITAL: r"upper|capital|\bcase\b",
}
# These traits are doubtful only under a statement with these words.
_FORBIDS = {
    _SINGLE: r"at least (?:two|2|three|3)",
    _UNSORTED: r"\b(?:sorted|ordered|increasing|ascending|non.?decreasing)\b",
    _REPEATED: r"\b(?:of|are|contains?) (?:\S+ )?(?:distinct|unique|different)\b"
    r"|permutation|strictly",
}
_ENOUGH_TESTS = 4  # with fewer, two numbers often keep one order by chance
_BRACKETS = {"(": ")", "[": "]", "{": "}", "<": ">"}


class Doubts:
    def __init__(self, known: list[Arguments], solution: ast.AST, statement: str) -> None:
        self._statement = statement.lower()
        self._keywords = set(keywords_of(solution))
        self._bounds = {
            int(number) for number in re.findall(r"\b\d{1,18}\b", _limits_in(statement))
        }
        self._expected = set(_expected_by_branches(solution))
        for trait, words in _EXPECTS.items():
            if re.search(words, self._statement):
                self._expected.add(trait)
        for trait, words in _FORBIDS.items():
            if not re.search(words, self._statement):
                self._expected.add(trait)
        if len(known) < _ENOUGH_TESTS:
            self._expected.add(_LARGER)
        texts = [
            (place, part)
            for arguments in known
            for place, part in parts_of(arguments)
            if isinstance(part, str)
        ]
        self._patterns: dict[Place, set[str]] = {}
        self._words: dict[Place, set[str]] = {}
        for place, text in texts:
            self._patterns.setdefault(place, set()).add(_pattern_of(text))
            self._words.setdefault(place, set()).update(text.split())
        self._seen = {trait for arguments in known for trait in self._traits(arguments)}

    def about(self, arguments: Arguments) -> str | None:
        """The first doubtful trait, in words."""
        for place, trait in self._traits(arguments):
            if (place, trait) not in self._seen and trait not in self._expected:
                return trait
        for place, part in parts_of(arguments):
            if isinstance(part, str) and (form := self._new_form(place, part)):
                return form
        return None

    def _new_form(self, place: Place, text: str) -> str | None:
        if text in self._keywords:
            return None
        patterns = self._patterns.get(place, set())
        if len(patterns) == 1 and text and _pattern_of(text) not in patterns:
            return "a text in another form than the tests'"
        words = self._words.get(place, set())
        is_listed = all(len(word) > 1 and word.lower() in self._statement for word in words)
        is_a_choice = (len(words) > 3 and is_listed) or (words and words <= self._keywords)
        if is_a_choice and not words.issuperset(text.split()):
            return "a word that is not among the tests'"
        return None

    def _traits(self, arguments: Arguments) -> Iterator[Trait]:
        for place, part in parts_of(arguments):
            for trait in self._traits_of_part(part):
                yield place, trait
            if isinstance(part, tuple):
                yield from _relations(place, part)

    def _traits_of_part(self, part: Any) -> Iterator[str]:
        if is_number(part):
            if part <= 0:
                yield _NEGATIVE if part < 0 else _ZERO
            yield from (f"a number above {bound}" for bound in sorted(self._bounds) if part > bound)
            yield from (
                f"a number below {bound}" for bound in sorted(self._bounds) if 0 < part < bound
            )
        elif isinstance(part, (str, list, dict)) and not part:
            yield _EMPTY
        elif isinstance(part, str) and part not in self._keywords:
            yield from _traits_of_text(part)
        elif isinstance(part, list):
            if len(part) == 1:
                yield _SINGLE
            if len(set(map(repr, part))) < len(part):
                yield _REPEATED
            if all(map(is_number, part)) and part != sorted(part):
                yield _UNSORTED
            if len({len(row) for row in part if isinstance(row, list)}) > 1:
                yield "rows of different lengths"
            if isinstance(part[0], list) and len(part[0]) != len(part):
                yield "a grid that is not square"


def _limits_in(statement: str) -> str:
    """Its parts such as `1 <= n <= 100` and "at most 4"."""
    pattern = r"\d+\s*(?:<=?|≤|\\leq?)|(?:[<>]=?|[≤≥]|\\leq?|at most|at least|less th[ae]n)\s*\d+"
    return " ".join(re.findall(pattern, statement))


def _traits_of_text(text: str) -> Iterator[str]:
    if text != text.lower():
        yield _CAPITAL
    if text != " ".join(text.split()):
        yield "a space out of place"
    if any(map(str.islower, text)):
        yield "a small letter"
    if any(map(str.isdigit, text)):
        yield "a digit"
    if re.search("[2-9]", text):
        yield "a digit above 1"
    yield from (f"a {sign!r}" for sign in sorted(set(text)) if not sign.isalnum())
    for opening, closing in _BRACKETS.items():
        depths = list(itertools.accumulate((c == opening) - (c == closing) for c in text))
        if depths[-1] != 0 or min(depths) < 0:
            yield "brackets that do not match"


def _pattern_of(text: str) -> str:
    """The same for "12/5" and "7/10"."""
    return re.sub(r"\d+", "9", re.sub("[a-zA-Z]+", "a", text))


def _relations(place: Place, parts: tuple[Any, ...]) -> Iterator[Trait]:
    """How two arguments compare: by their sizes, or by their values if they are numbers."""
    measures = [len(part) if hasattr(part, "__len__") else part for part in parts]
    for one, other in itertools.permutations(range(len(parts)), 2):
        if not is_number(measures[one]) or not is_number(measures[other]):
            continue
        where = (*place, one, other)
        if is_number(parts[one]) == is_number(parts[other]) and measures[one] != measures[other]:
            yield where, "two values or sizes that differ, where the tests' are the same"
        if is_number(parts[one]) and measures[one] > measures[other]:
            yield where, _LARGER if is_number(parts[other]) else "a number above an argument's size"
        if is_number(parts[one]) and not is_number(parts[other]):
            if measures[one] < measures[other]:
                yield where, "a number that is not the size of another argument"
            elif measures[one] == measures[other]:
                yield where, "a number as large as the size of another argument"


def _expected_by_branches(solution: ast.AST) -> Iterator[str]:
    """From conditions such as `n < 0`, `n == 0` and `not items`."""
    for node in ast.walk(solution):
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "abs":
            yield _NEGATIVE
        conditions = getattr(node, "ifs", [])
        if isinstance(node, (ast.If, ast.IfExp)):
            conditions = [node.test]
        for source in map(ast.unparse, conditions):
            if re.search(r"(?<![%/&] )\b[a-z_][\w\[\]]* (?:<=?|>=?) 0\b", source):
                yield from (_NEGATIVE, _ZERO)
            if re.search(r"(?<![%/&] )\b[a-z_][\w\[\]]* (?:[=!]= 0|< 1)\b", source):
                yield _ZERO
            if re.search(
                r"\bnot \w+(?![\w(.\[])|len\(\w+\) (?:== 0|<=? [12])\b|== (?:\[\]|'')", source
            ):
                yield _EMPTY
