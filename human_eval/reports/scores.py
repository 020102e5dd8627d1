"""One run's scores and failures, as the document that `report --json` prints."""

from __future__ import annotations

import collections
import math
from collections.abc import Iterable, Iterator

from ..core.estimator import chance_of_a_pass
from ..evaluation import estimate_pass_at_k
from ..inputs.records import Document
from ..settings import DEFAULT_K
from . import findings, intervals
from .kinds import LABELS
from .loading import Run

VERSION = 1  # of the documents that `report`, `compare` and `table` print
DIGITS = 12  # of a score. Any beyond these are rounding errors


def estimates(run: Run, ks: Iterable[int]) -> dict[int, intervals.Estimate]:
    """pass@k for each k that every task has enough samples for."""
    totals, correct = zip(*run.counts().values())
    by_k = {}
    for k in sorted(set(ks)):
        if k <= run.fewest_samples:
            rates = estimate_pass_at_k(totals, correct, k)
            # numpy's own mean, so that the last digit is the one that `evaluate` printed.
            by_k[k] = intervals.of_rates(rates.tolist())._replace(value=float(rates.mean()))
    return by_k


def _error_parts(run: Run, k: int, standard_error: float | None) -> Document | None:
    """The standard error's two parts, whose squares add up to its square."""
    from_samples = intervals.sampling_error(list(run.counts().values()), k)
    if standard_error is None or from_samples is None:
        return None
    from_samples = min(from_samples, standard_error)
    from_tasks = math.sqrt(standard_error**2 - from_samples**2)
    return {"samples": from_samples, "tasks": from_tasks}


def _score(run: Run, k: int, estimate: intervals.Estimate) -> Document:
    return {**estimate._asdict(), "error_from": _error_parts(run, k, estimate.standard_error)}


def _base_scores(run: Run, ks: Iterable[int]) -> Document:
    base = run.on_base_inputs()
    if base is None:
        return {}
    return {f"pass@{k}": estimate._asdict() for k, estimate in estimates(base, ks).items()}


def _faulty_tasks(run: Run) -> dict[str, str]:
    """What the run's controls found wrong with its tasks, and what is known of the set's."""
    faults = dict(run.summary.get("misbehaving", {}))
    published = run.presumed_set
    if published is not None:
        faults.update(published.faults)
        faults.update(published.remarks)
    return {key: fault for key, fault in faults.items() if key in run.tasks}


def report(run: Run, ks: Iterable[int] | None = None) -> Document:
    if ks is None:
        ks = [*DEFAULT_K, *run.stored_k]
    scores = estimates(run, ks)
    entries = [entry for entries in run.tasks.values() for entry in entries]
    kinds = collections.Counter(entry.kind for entry in entries)
    errors = collections.Counter(entry.error for entry in entries if entry.error)
    run_findings = findings.findings_of(run)
    return {
        "version": VERSION,
        "run": run.name,
        "model": run.model,
        "tasks": len(run.tasks),
        "samples": len(entries),
        "passed": kinds["passed"],
        "scores": {f"pass@{k}": _score(run, k, estimate) for k, estimate in scores.items()},
        "base_scores": _base_scores(run, scores),
        "faulty_tasks": _faulty_tasks(run),
        "findings": [finding.as_document() for finding in run_findings],
        "remarks": findings.remarks(run, run_findings),
        "failures": {kind: kinds[kind] for kind in LABELS if kinds[kind]},
        "exceptions": dict(errors.most_common()),
        "filtered": sum(run.summary.get("filtered", {}).values()),
        "kinds_inferred": not run.manifest,
        **{name: table for name, table in run.summary.items() if name.startswith("by_")},
        "fingerprint": run.results or None,
    }


def error_sources(report: Document) -> Iterator[str]:
    """How far more samples would narrow each score's error bar, as sentences."""
    scores = {name: score for name, score in report["scores"].items() if score["error_from"]}
    if not scores:
        yield (
            "To tell whether more samples would narrow pass@k's interval, each task needs "
            "twice k samples."
        )
    for name, score in scores.items():
        # In percentage points.
        total = 100 * score["standard_error"]
        from_samples = 100 * score["error_from"]["samples"]
        from_tasks = 100 * score["error_from"]["tasks"]
        if from_tasks:
            yield (
                f"{name}'s standard error of {total:.2f} points has {from_samples:.2f} from "
                f"sampling. However many samples you draw, {from_tasks:.2f} will remain, "
                "from the choice of tasks."
            )
        else:
            yield (
                f"{name} differs between tasks no more than chance would make it. So its standard "
                f"error of {total:.2f} points is all from sampling, and may be too small. "
                "Go by the interval."
            )


def task_rows(run: Run, ks: Iterable[int]) -> list[list[object]]:
    """A header, and a row for each task."""
    ks = list(ks)
    score_names = [f"pass@{k}" for k in ks]
    rows: list[list[object]] = [["task_id", "samples", "passed", *score_names, *LABELS]]
    for key, (samples, passed) in run.counts().items():
        chances = [round(chance_of_a_pass(samples, passed, k), DIGITS) for k in ks]
        kinds = collections.Counter(entry.kind for entry in run.tasks[key])
        failures = [kinds[kind] for kind in LABELS]
        rows.append([key, samples, passed, *chances, *failures])
    return rows
