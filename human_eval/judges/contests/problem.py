"""A contest problem as a worker gets it, and the tests that it is judged on."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any, TypedDict, cast

from ...core import integers
from ...core.job import BadTestsError, Job, Outcome, Tests
from . import cases
from .cases import Pairs

if TYPE_CHECKING:
    from .checking import CheckerSource

_QUOTED = 60  # characters of a test, in an error


class Payload(TypedDict, total=False):
    """The tests themselves are the attachment: a LiveCodeBench row, as JSON."""

    id: str
    function: str | None  # None for a program that reads stdin
    most: int | None  # use only this many tests
    total: float | None  # seconds for all of them together
    choose: int  # use only a seeded choice of this many
    rules: str  # "contest" or "leaderboard", whichever judge was asked for
    has_arguments: bool  # a function's input is one JSON list, and not an argument on each line
    is_wrapped: bool  # each expected value is a list of one, which may only wrap it
    comparison: dict[str, Any]  # a `Comparison`'s fields
    checker: CheckerSource  # which takes the place of the comparison
    input_file: str  # in place of standard input
    output_file: str  # in place of standard output


# Decoded tests can take hundreds of megabytes, so a worker keeps only the latest problem's, under
# their key. An `lru_cache` would still hold the old ones while it decodes the new.
_latest_pairs: dict[str, Pairs] = {}


def payload_of(tests: Tests) -> Payload:
    return cast(Payload, tests.payload)


def pairs_of(tests: Tests) -> Pairs:
    """Raises BadTestsError if there are none, or if they cannot be read."""
    pairs = _latest_pairs.get(tests.key)
    if pairs is None:
        _latest_pairs.clear()
        pairs = _latest_pairs[tests.key] = _selected_pairs(tests)
    return pairs


def _selected_pairs(tests: Tests) -> Pairs:
    payload = payload_of(tests)
    pairs = cases.of_row(tests.attached(), payload["id"])
    pairs = pairs[: payload["most"]]
    if not pairs:
        raise BadTestsError("the problem has no tests")
    count = payload.get("choose", len(pairs))
    if len(pairs) > count:
        import random

        indexes = random.Random(0).sample(range(len(pairs)), count)
        pairs = [pairs[index] for index in sorted(indexes)]
    if payload["function"]:
        with integers.of_any_length():
            _check_json(pairs)
    return pairs


def _check_json(pairs: Pairs) -> None:
    for index, (test_input, wanted) in enumerate(pairs):
        for number, line in enumerate(test_input.split("\n"), start=1):
            if not _is_json(line):
                raise BadTestsError(
                    f"line {number} of the input of test {index} is not JSON: {_quoted(line)}. "
                    "Write one argument on each line, as JSON, with no newline after the last"
                )
        if not _is_json(wanted):
            raise BadTestsError(
                f"the output of test {index} is not JSON: {_quoted(wanted)}. "
                "Write the function's value as JSON, with any text in double quotes"
            )


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _quoted(text: str) -> str:
    if len(text) > _QUOTED:
        return f"{text[:_QUOTED]!a}..."
    return ascii(text)


def with_counts(job: Job, outcome: Outcome, pairs: Pairs) -> Outcome:
    """`outcome`, with the numbers for partial credit if the job asks for them."""
    if job.mode == "count":
        passed = sum(result is True for result in outcome.details["results"])
        outcome.details.update(tests_passed=passed, tests_total=len(pairs))
    return outcome


def numpy_if_used(code: str) -> tuple[str, ...]:
    """For a `Program`'s `preload`."""
    return ("numpy",) if "numpy" in code else ()
