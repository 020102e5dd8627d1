"""Runs compared task by task, as the document that `compare --json` prints."""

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
    recorded = [run for run in runs if run.manifest]
    for run in recorded:
        if run.manifest["inputs"]["datasetHash"] != recorded[0].manifest["inputs"]["datasetHash"]:
            raise InputError(
                f"{recorded[0].name} and {run.name} were run on different data sets, so their "
                "scores cannot be compared. Score both on the same problems"
            )
    pairs = [_pair(runs[0], run) for run in runs[1:]]
    for pair, adjusted in zip(pairs, intervals.holm([pair["p_value"] for pair in pairs])):
        pair.update(p_adjusted=adjusted, significant=adjusted < _LEVEL)
        pair["conclusion"] = _conclusion(pair)
    return {"version": scores.VERSION, "runs": list(map(scores.report, runs)), "comparisons": pairs}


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
        return ["a plain results file does not record its data set, prompt, judge or limits"]
    a, b = (
        {**(run.manifest["inputs"]["decoding"] or {}), **run.manifest["inputs"]}
        for run in (first, second)
    )
    labels = {**_CONDITIONS, **{name: name for name in a["decoding"] or ()}}
    unknown = [run.name for run in (first, second) if not run.manifest["generation"]]
    if len(unknown) == 1:
        labels = {name: _CONDITIONS[name] for name in _CONDITIONS if name != "promptTemplate"}
    unrecorded = [f"{name} does not record its prompt or decoding" for name in unknown]
    return unrecorded * (len(unknown) == 1) + [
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
