"""Run a program apart from its tests quickly, and if it fails, again with more care."""

from __future__ import annotations

from collections.abc import Callable

from ...core.job import Outcome
from ..confirming import steps

_VERDICTS = "wrong_answer", "exception"  # more care would not help a run that met a limit


def run_apart(first: Outcome, run: Callable[[bool], steps.Apart]) -> steps.Apart:
    """`first` is the outcome beside the tests, and `run` takes the plan's `is_exact`.

    An exact run also keeps the identity of numbers and texts, follows the program's changes of
    folder, and passes on the globals that either side binds between calls. Few tests can tell, and
    it slows every call.
    """
    quick = run(False)
    if quick.outcome is None or quick.obstacle or quick.outcome.kind not in _VERDICTS:
        return quick
    if steps.credit_of(quick.outcome) >= steps.credit_of(first):
        return quick
    return run(True)
