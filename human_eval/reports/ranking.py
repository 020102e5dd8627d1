"""Which scores of a column are the best, and which cannot be told from the best.

The tests are those of `comparison.py`, for every pair at once, since a sweep has hundreds of runs.
"""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from . import comparison, intervals, scores
from .intervals import Estimate
from .loading import Run

_NEARLY_ALL = 0.9  # of the largest run's tasks

if TYPE_CHECKING:
    _Matrix = np.ndarray[Any, Any]


def ranked(runs: list[Run]) -> list[Run]:
    """Those on nearly all of the largest run's tasks. A trial on three tasks is no rival."""
    largest = max((run.tasks for run in runs), key=len, default={})
    return [run for run in runs if len(run.tasks.keys() & largest) >= _NEARLY_ALL * len(largest)]


def marks(estimates: dict[Run, Estimate], k: int) -> dict[Run, str]:
    """Which runs are "best", and which are "tied": not significantly worse than any best one."""
    runs = ranked(list(estimates))
    if len(runs) < 2:
        return {}
    values = np.array([round(estimates[run].value, scores.DIGITS) for run in runs])
    is_best = values == values.max()
    # Every pair is tested, since which run is best was not known beforehand.
    differs = significant_pairs(runs, k)
    marked = {}
    for index, run in enumerate(runs):
        if not differs[index, is_best].any():
            marked[run] = "best" if is_best[index] else "tied"
    return marked


def significant_pairs(runs: list[Run], k: int) -> _Matrix:
    """At [i, j], whether run i and run j differ in pass@k, after Holm's adjustment."""
    rates, samples = _by_run_and_task(runs, k)
    p_values: list[float] = []
    for first in range(len(runs) - 1):
        p_values += _against_later_runs(first, rates, samples, k)
    is_significant = np.zeros((len(runs), len(runs)), dtype=bool)
    adjusted = np.array(intervals.holm(p_values))
    is_significant[np.triu_indices(len(runs), 1)] = adjusted < comparison.SIGNIFICANCE_LEVEL
    symmetric: _Matrix = is_significant | is_significant.T
    return symmetric


def _by_run_and_task(runs: list[Run], k: int) -> tuple[_Matrix, _Matrix]:
    """Each task's pass@k and its number of samples, which is 0 in a run that lacks the task."""
    keys = dict.fromkeys(key for run in runs for key in run.tasks)
    places = {key: place for place, key in enumerate(keys)}
    rates = np.zeros((len(runs), len(places)))
    samples = np.zeros((len(runs), len(places)), dtype=int)
    rate_of = functools.cache(comparison.rate)
    for index, run in enumerate(runs):
        for key, (count, passes) in run.counts().items():
            rates[index, places[key]] = rate_of(count, passes, k)
            samples[index, places[key]] = count
    return rates, samples


def _against_later_runs(first: int, rates: _Matrix, samples: _Matrix, k: int) -> list[float]:
    later = slice(first + 1, None)
    is_shared = (samples[later] > 0) & (samples[first] > 0)
    differences = (rates[later] - rates[first]) * is_shared
    most_samples = (np.maximum(samples[later], samples[first]) * is_shared).max(axis=1)
    p_values = []
    for row, is_exact, up, down, total, squares in zip(
        differences,
        (most_samples == k).tolist(),
        (differences > 0).sum(axis=1).tolist(),
        (differences < 0).sum(axis=1).tolist(),
        differences.sum(axis=1).tolist(),
        (differences**2).sum(axis=1).tolist(),
    ):
        if is_exact:
            p_values.append(intervals.sign_test(up, down))
        elif up + down <= intervals.MOST_ENUMERATED:
            p_values.append(intervals.flip_test(row[row != 0].tolist()))
        else:
            p_values.append(intervals.flip_test_of_sums(total, squares))
    return p_values
