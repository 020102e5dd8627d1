"""Runs compared task by task, as the document that `compare --json` prints."""

import itertools

from ..errors import InputError
from ..inputs.records import Document
from . import intervals, scores
from .loading import Run

_LEVEL = 0.05
_CONDITIONS = {
    "promptTemplate": "prompt",
    "judge": "judge",
    "timeout": "time limit",
    "memoryLimit": "memory limit",
    "extract": "extraction",
    "isolation": "isolation",
    "allowRead": "readable paths",
    "samplesPerTask": "samples per task",
}


def compare(runs: list[Run]) -> Document:
    """Each later run against the first. Raises InputError for runs on different data sets."""
    for one, other in itertools.combinations(runs, 2):
        _check_same_set(one, other)
        _check_same_set(other, one)
    pairs = [_pair(runs[0], run) for run in runs[1:]]
    for pair, adjusted in zip(pairs, intervals.holm([pair["p_value"] for pair in pairs])):
        pair.update(p_adjusted=adjusted, significant=adjusted < _LEVEL)
        pair["conclusion"] = _conclusion(pair)
    return {"version": scores.VERSION, "runs": list(map(scores.report, runs)), "comparisons": pairs}


def _check_same_set(one: Run, other: Run) -> None:
    if one.label and other.label:
        hashes = {one.label.sha256, other.label.sha256} - {None}
        # A plain file may be on other files of the same set, as LiveCodeBench's releases are.
        by_hash = (one.manifest and other.manifest) or one.label.name == "custom"
        if one.label.name != other.label.name or (by_hash and len(hashes) > 1):
            raise InputError(
                f"{one.name} ({one.label.name}) and {other.name} ({other.label.name}) were run on "
                "different data sets, so their scores cannot be compared. Score both on the same "
                "problems"
            )
    elif one.label and one.label.name.endswith("+") and not (one.manifest or one.is_told):
        raise InputError(
            f"{one.name} is on {one.label.name}, and {other.name} does not say that it is, so they "
            f'may be on different data sets. If both are, pass `benchmark="{one.label.name}"`'
        )


def _pair(first: Run, second: Run) -> Document:
    a, b = first.counts(), second.counts()
    if not (shared := [key for key in a if key in b]):
        raise InputError(
            f"{first.name} and {second.name} have no task in common, so they are runs on different "
            "data sets or subsets. Score both on the same problems"
        )
    change = {key: b[key][1] / b[key][0] - a[key][1] / a[key][0] for key in shared}
    by_size = sorted(shared, key=lambda key: -abs(change[key]))
    better, worse = ([key for key in by_size if sign * change[key] > 0] for sign in (1, -1))
    totals = [counts[key][0] for counts in (a, b) for key in shared]
    exact, differences = max(totals) == 1, list(change.values())
    caveats = _caveats(first, second)
    if len(shared) < max(len(a), len(b)):
        caveats.append(
            f"the task subsets differ ({len(a)} and {len(b)} tasks). Only the {len(shared)} in "
            "both are compared"
        )
    return {
        "a": first.name,
        "b": second.name,
        "tasks": len(shared),
        "difference": intervals.of_differences(differences, 1 / min(totals))._asdict(),
        "p_value": intervals.sign_test(len(better), len(worse))
        if exact
        else intervals.flip_test(differences),
        "exact": exact,
        "better_in_b": better,
        "better_in_a": worse,
        "caveats": caveats,
    }


def _caveats(first: Run, second: Run) -> list[str]:
    if not (first.manifest and second.manifest):
        unknown = "" if first.label and second.label else "data set, "
        return [f"a plain results file does not record its {unknown}prompt, judge or limits"]
    a, b = (
        {**(run.manifest["inputs"]["decoding"] or {}), **run.manifest["inputs"]}
        for run in (first, second)
    )
    labels = {**_CONDITIONS, **{name: name for each in (a, b) for name in each["decoding"] or ()}}
    given = [run.name for run in (first, second) if not run.manifest["generation"]]
    if len(given) == 1:
        labels = {name: _CONDITIONS[name] for name in _CONDITIONS if name != "promptTemplate"}
    unrecorded = [f"{name} does not record its prompt or decoding" for name in given]
    return unrecorded * (len(given) == 1) + [
        f"they differ in {label}" + f" ({a.get(name)} and {b.get(name)})" * (label != "prompt")
        for name, label in labels.items()
        if a.get(name) != b.get(name)
    ]


def _conclusion(pair: Document) -> str:
    points = 100 * pair["difference"]["value"]
    if not points:
        return f"{pair['b']} and {pair['a']} score the same, so any difference is within noise."
    gap = f"{abs(points):.1f} points {'above' if points > 0 else 'below'}"
    noise = "more than noise" if pair["significant"] else "within noise"
    if not pair["significant"] and pair["difference"]["low"] * pair["difference"]["high"] > 0:
        noise += " by the test, though not by the interval: more tasks would settle it"
    return f"{pair['b']} is {gap} {pair['a']}, which is {noise}."
