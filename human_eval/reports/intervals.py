"""Error bars, with the task as the unit of sampling. docs/reports.md gives the methods."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from statistics import NormalDist, fmean
from typing import NamedTuple

import numpy as np

from ..core.estimator import chance_of_a_pass

_Z = NormalDist().inv_cdf(0.975)  # a 95% interval reaches this many standard errors each way
_WIDEST_VARIANCE = 0.25  # of a task's rate
_FEWEST_TASKS = 3  # with fewer, differences between tasks' rates could be anything
MOST_ENUMERATED = 12  # differences. With more, the normal approximation is close
_ROUNDING = 1e-9
_POWER = 0.8  # how often a test must find a difference for it to count as detectable


class Estimate(NamedTuple):
    value: float
    standard_error: float | None  # one task has none
    low: float
    high: float


class _Spread(NamedTuple):
    mean: float
    sum_of_squares: float  # about the mean
    standard_error: float | None  # of the mean


def _spread(values: Sequence[float]) -> _Spread:
    n = len(values)
    mean = fmean(values)
    sum_of_squares = math.fsum((value - mean) ** 2 for value in values)
    standard_error = None
    if n > 1:
        standard_error = math.sqrt(sum_of_squares / (n - 1) / n)
    return _Spread(mean, sum_of_squares, standard_error)


def of_rates(rates: Sequence[float]) -> Estimate:
    """The mean of per-task rates, with Wilson's interval at the effective number of tasks."""
    spread = _spread(rates)
    mean = spread.mean
    n = float(len(rates))
    max_variance = mean * (1 - mean)  # which the rates have if each is 0 or 1
    # One task is taken to vary as widely as any can, so a few similar rates do not look certain.
    seen = spread.sum_of_squares * (n - 1) / n + _WIDEST_VARIANCE
    if_all_or_nothing = max_variance * (n - 1) + _WIDEST_VARIANCE
    n *= if_all_or_nothing / seen

    centre = (n * mean + _Z**2 / 2) / (n + _Z**2)
    half_width = _Z * math.sqrt(n * max(max_variance, 0) + _Z**2 / 4) / (n + _Z**2)
    low = max(centre - half_width, 0.0)
    high = min(centre + half_width, 1.0)
    # Rounding must not leave the mean outside its own interval.
    return Estimate(mean, spread.standard_error, min(low, mean), max(high, mean))


def of_differences(differences: Sequence[float], step: float) -> Estimate:
    """The mean of paired differences, where one sample moves a task's rate by `step`.

    One imagined flip each way keeps the interval open when no task differs.
    """
    observed = _spread(differences)
    mean = observed.mean
    tasks = len(differences)
    if step == 1:  # Bonett and Price's interval, in which the flips are two more tasks
        adjusted = _spread([*differences, 1, -1])
        centre = adjusted.mean
        half_width = _Z * math.sqrt(adjusted.sum_of_squares) / (tasks + 2)
    elif tasks >= _FEWEST_TASKS:
        variance = (observed.sum_of_squares + 2 * step**2) / (tasks - 1)
        centre = mean
        half_width = student_t(tasks - 1) * math.sqrt(variance / tasks)
    else:
        return Estimate(mean, observed.standard_error, -1.0, 1.0)
    low = max(centre - half_width, -1.0)
    high = min(centre + half_width, 1.0)
    return Estimate(mean, observed.standard_error, min(low, mean), max(high, mean))


def student_t(degrees_of_freedom: int) -> float:
    """What takes the place of `_Z` for few tasks, by the Cornish-Fisher series."""
    z = _Z
    terms = (
        z,
        (z**3 + z) / 4,
        (5 * z**5 + 16 * z**3 + 3 * z) / 96,
        (3 * z**7 + 19 * z**5 + 17 * z**3 - 15 * z) / 384,
        (79 * z**9 + 776 * z**7 + 1482 * z**5 - 1920 * z**3 - 945 * z) / 92160,
    )
    return math.fsum(term / degrees_of_freedom**power for power, term in enumerate(terms))


def detectable(difference: Estimate, tasks: int, step: float, level: float) -> float | None:
    """The true difference that a test at `level` finds 4 times in 5. None if none is so large."""
    z = NormalDist().inv_cdf(1 - level / 2) + NormalDist().inv_cdf(_POWER)
    from_the_interval = z * (difference.high - difference.low) / (2 * _Z)
    # Tasks must flip for a difference to exist, so there is a floor even where the runs agree.
    share_that_must_flip = z**2 / tasks
    if share_that_must_flip > 1:
        return None
    floor: float = 1 - (1 - share_that_must_flip) ** step  # any one of a task's samples flips it
    size = max(from_the_interval, floor)
    if size > 1:
        return None
    return size


def sampling_error(counts: Sequence[tuple[int, int]], k: int) -> float | None:
    """The standard error of pass@k if the tasks stayed and their samples were drawn again.

    `counts` holds each task's samples and passes. It takes 2k samples of a task to estimate.
    """
    variances = []
    for samples, passes in counts:
        if samples < 2 * k:
            return None
        k_fail = 1 - chance_of_a_pass(samples, passes, k)
        # The true chance that k samples all fail, squared, is the chance that 2k do.
        twice_k_fail = 1 - chance_of_a_pass(samples, passes, 2 * k)
        variances.append(k_fail**2 - twice_k_fail)
    return math.sqrt(max(math.fsum(variances), 0)) / len(counts)


@functools.lru_cache(maxsize=1 << 16)  # a table's pairs repeat their counts
def sign_test(up: int, down: int) -> float:
    """The exact two-sided p-value for tasks that flipped each way: McNemar's test."""
    flips = up + down
    outcomes: int = 2**flips
    outcomes_in_one_tail = 0
    ways = 1  # in which `count` of the flips can go one way
    for count in range(min(up, down) + 1):
        outcomes_in_one_tail += ways
        ways = ways * (flips - count) // (count + 1)
    return min(1.0, 2 * outcomes_in_one_tail / outcomes)


def flip_test(differences: Sequence[float]) -> float:
    """The two-sided p-value if each difference could as well have had the other sign.

    Every choice of signs is tried if few tasks differ. Otherwise it is the normal approximation.
    """
    changes = [difference for difference in differences if difference]
    total = math.fsum(changes)
    if len(changes) > MOST_ENUMERATED:
        return flip_test_of_sums(total, math.fsum(change**2 for change in changes))
    totals = np.zeros(1)
    for change in changes:
        totals = np.concatenate([totals + change, totals - change])
    return float(np.mean(np.abs(totals) >= abs(total) - _ROUNDING))


def flip_test_of_sums(total: float, sum_of_squares: float) -> float:
    z = abs(total) / math.sqrt(sum_of_squares)
    return math.erfc(z / math.sqrt(2))


def holm(p_values: Sequence[float]) -> list[float]:
    """P-values adjusted by Holm's method for having made several comparisons."""
    count = len(p_values)
    smallest_first = sorted(range(count), key=lambda index: p_values[index])
    adjusted = [0.0] * count
    largest_so_far = 0.0
    for rank, index in enumerate(smallest_first):
        scaled = min(1.0, (count - rank) * p_values[index])
        largest_so_far = max(largest_so_far, scaled)
        adjusted[index] = largest_so_far
    return adjusted
