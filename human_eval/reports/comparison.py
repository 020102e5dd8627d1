"""Runs compared task by task, as the document that `compare --json` prints."""

from __future__ import annotations

import itertools
import json
from collections.abc import Sequence

from ..core.errors import InputError
from ..core.estimator import chance_of_a_pass
from ..inputs.records import Document
from ..settings import DEFAULT_K
from . import intervals, scores
from .loading import Run

SIGNIFICANCE_LEVEL = 0.05
# The inputs that a manifest records, each with its name for a reader.
_CONDITION_LABELS = {
    "promptTemplate": "prompt",
    "judge": "judge",
    "timeout": "time limit",
    "totalTimeout": "total time limit",
    "memoryLimit": "memory limit",
    "extract": "extraction",
    "isolation": "isolation",
    "allowRead": "readable paths",
    "allowProcesses": "child processes",
    "copy": "copied files",
    "samplesPerTask": "samples per task",
}


def compare(runs: list[Run], ks: Sequence[int] = (1,), all_pairs: bool = False) -> Document:
    """Each later run against the first, or with `all_pairs` against every earlier one.

    Raises InputError for runs on different data sets, or with too few samples.
    """
    for one, other in itertools.permutations(runs, 2):
        _check_same_set(one, other)
    for run in runs:
        _check_enough_samples(run, max(ks))
    if all_pairs:
        run_pairs = list(itertools.combinations(runs, 2))
    else:
        run_pairs = [(runs[0], later) for later in runs[1:]]
    return {
        "version": scores.VERSION,
        "runs": [scores.report(run, [*DEFAULT_K, *run.stored_k, *ks]) for run in runs],
        "comparisons": [pair for k in ks for pair in tested(run_pairs, k)],
    }


def _check_same_set(one: Run, other: Run) -> None:
    """The check is not symmetric, so it is made in both orders."""
    if not one.label:
        return
    if not other.label:
        # A set with extra tests shares its task ids with the set that it extends.
        has_extra_tests = one.label.name.endswith("+")
        if has_extra_tests and not one.manifest and not one.is_told:
            raise InputError(
                f"{one.name} is on {one.label.name}, and {other.name} does not say that it is, so "
                "they may be on different data sets. If both are, pass "
                f'`benchmark="{one.label.name}"`'
            )
        return
    known_hashes = {one.label.sha256, other.label.sha256} - {None}
    # A plain results file of a published set may be on another release of it, with another hash.
    hashes_must_match = bool(one.manifest and other.manifest) or one.label.name == "custom"
    if one.label.name != other.label.name or (hashes_must_match and len(known_hashes) > 1):
        raise InputError(
            f"{one.name} ({one.label.name}) and {other.name} ({other.label.name}) were run on "
            "different data sets, so their scores cannot be compared. Score both on the same "
            "problems"
        )


def _check_enough_samples(run: Run, k: int) -> None:
    if run.fewest_samples < k:
        raise InputError(
            f"pass@{k} needs {k} samples of each task, and {run.name} has a task "
            f"with {run.fewest_samples}. Choose a smaller `k`"
        )


def tested(run_pairs: list[tuple[Run, Run]], k: int) -> list[Document]:
    """The pairs' differences in pass@k, as one family of tests."""
    family_size = len(run_pairs)
    pairs = [_compare_pair(first, second, k, family_size) for first, second in run_pairs]
    adjusted = intervals.holm([pair["p_value"] for pair in pairs])
    for pair, p_adjusted in zip(pairs, adjusted):
        pair["p_adjusted"] = p_adjusted
        pair["significant"] = p_adjusted < SIGNIFICANCE_LEVEL
        pair["conclusion"] = conclusion(pair, family_size)
    return pairs


def _compare_pair(first: Run, second: Run, k: int, family_size: int) -> Document:
    """In the document, `a` is the first run and `b` the second. A difference is b - a."""
    counts_a = first.counts()
    counts_b = second.counts()
    shared_tasks = [task_id for task_id in counts_a if task_id in counts_b]
    if not shared_tasks:
        raise InputError(
            f"{first.name} and {second.name} have no task in common, so they are runs on different "
            "data sets or subsets. Score both on the same problems"
        )

    changes = {}
    sample_counts: set[int] = set()
    for task_id in shared_tasks:
        samples_a, passes_a = counts_a[task_id]
        samples_b, passes_b = counts_b[task_id]
        changes[task_id] = rate(samples_b, passes_b, k) - rate(samples_a, passes_a, k)
        sample_counts.update((samples_a, samples_b))
    largest_first = sorted(shared_tasks, key=lambda task_id: abs(changes[task_id]), reverse=True)
    better_in_b = [task_id for task_id in largest_first if changes[task_id] > 0]
    better_in_a = [task_id for task_id in largest_first if changes[task_id] < 0]

    differences = list(changes.values())
    is_all_or_nothing = max(sample_counts) == k  # then each task's rate is 0 or 1
    has_few_changes = len(better_in_b) + len(better_in_a) <= intervals.MOST_ENUMERATED
    if is_all_or_nothing:
        p_value = intervals.sign_test(len(better_in_b), len(better_in_a))
    else:
        p_value = intervals.flip_test(differences)
    step = k / min(sample_counts)  # how far one sample can move a task's rate
    difference = intervals.of_differences(differences, step)
    level = SIGNIFICANCE_LEVEL / family_size

    caveats = _caveats(first, second)
    is_partial = len(shared_tasks) < max(len(counts_a), len(counts_b))
    if is_partial:
        caveats.append(
            f"the task subsets differ ({len(counts_a)} and {len(counts_b)} tasks). Only the "
            f"{len(shared_tasks)} in both are compared"
        )
    return {
        "a": first.name,
        "b": second.name,
        "k": k,
        "tasks": len(shared_tasks),
        "partial": is_partial,
        "difference": difference._asdict(),
        "detectable": intervals.detectable(difference, len(shared_tasks), step, level),
        "p_value": p_value,
        "exact": is_all_or_nothing or has_few_changes,
        "better_in_b": better_in_b,
        "better_in_a": better_in_a,
        "caveats": caveats,
    }


def rate(samples: int, passes: int, k: int) -> float:
    if k == 1:
        return passes / samples  # with no rounding, so that 1 of 2 is exactly 5 of 10
    return chance_of_a_pass(samples, passes, k)


def conditions(runs: Sequence[Run]) -> dict[str, list[object]]:
    """Each condition that these run folders differ in, with each run's value of it."""
    labels = dict(_CONDITION_LABELS)
    if all(run.manifest["generation"] for run in runs):
        for run in runs:
            for parameter in run.manifest["inputs"]["decoding"] or ():
                labels[parameter] = parameter
    else:
        del labels["promptTemplate"]

    recorded = [{**run.decoding, **run.manifest["inputs"]} for run in runs]
    differing = {}
    for name, label in labels.items():
        values: list[object] = [inputs.get(name) for inputs in recorded]
        if any(value != values[0] for value in values[1:]):
            differing[label] = values
    return differing


def shown(value: object) -> str:
    """A condition's value, as a sentence shows it."""
    if value is None:
        return "unset"
    if isinstance(value, str):
        return value
    return json.dumps(value)


def _caveats(first: Run, second: Run) -> list[str]:
    """What, other than the models, may explain a difference."""
    if not first.manifest or not second.manifest:
        unknown = "prompt, judge or limits"
        if not first.label or not second.label:
            unknown = f"data set, {unknown}"
        return [f"a plain results file does not record its {unknown}"]

    caveats = []
    not_generated = [run for run in (first, second) if not run.manifest["generation"]]
    if len(not_generated) == 1:
        caveats.append(f"{not_generated[0].name} does not record its prompt or decoding")
    for label, (value_a, value_b) in conditions([first, second]).items():
        if label == "prompt":  # which is too long to show
            caveats.append("they differ in prompt")
        else:
            caveats.append(f"they differ in {label} ({shown(value_a)} and {shown(value_b)})")
    return caveats


def conclusion(pair: Document, family_size: int) -> str:
    """One comparison of a family, as a sentence."""
    scope = ""
    if pair["k"] > 1:
        scope += f" in pass@{pair['k']}"
    if pair["partial"]:
        scope += f" on the {pair['tasks']} tasks that both have"
    points = 100 * pair["difference"]["value"]
    if points == 0:
        same = f"score the same{scope}, so any difference is within noise"
        return f"{pair['b']} and {pair['a']} {same}."
    direction = "above" if points > 0 else "below"
    gap = f"{abs(points):.1f} points {direction}"
    return f"{pair['b']} is {gap} {pair['a']}{scope}, which is {_against_noise(pair, family_size)}."


def _against_noise(pair: Document, family_size: int) -> str:
    interval_holds_zero = pair["difference"]["low"] <= 0 <= pair["difference"]["high"]
    if pair["significant"] and interval_holds_zero:
        return "more than noise by the test, though not by the interval: more tasks would settle it"
    if pair["significant"]:
        return "more than noise"
    if pair["p_value"] < SIGNIFICANCE_LEVEL:
        return f"within noise once all {family_size} comparisons are allowed for"
    if not interval_holds_zero:
        return "within noise by the test, though not by the interval: more tasks would settle it"
    return "within noise"


def power_of(pair: Document) -> str:
    """What difference the two runs could have detected, as a sentence."""
    if pair["detectable"] is None:
        return "These runs have too few tasks to detect even a large difference 4 times in 5."
    size = f"{100 * pair['detectable']:.1f}"
    return f"Runs like these would detect a true difference of {size} points 4 times in 5."
