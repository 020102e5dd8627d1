"""One run's scores and failures, as the document that `report --json` prints."""

from __future__ import annotations

import collections
from collections.abc import Iterable

from ..evaluation import estimate_pass_at_k
from ..inputs.records import Document
from ..settings import DEFAULT_K
from . import intervals
from .kinds import LABELS
from .loading import Run

VERSION = 1  # of the documents that `report` and `compare` print


def estimates(run: Run, ks: Iterable[int]) -> dict[int, intervals.Estimate]:
    """pass@k for each k that every task has enough samples for."""
    totals, correct = zip(*run.counts().values())
    found = {}
    for k in sorted(k for k in set(ks) if k <= min(totals)):
        rates = estimate_pass_at_k(totals, correct, k)
        # numpy's own mean, so that the last digit is the one that `evaluate` printed.
        found[k] = intervals.of_rates(rates.tolist())._replace(value=float(rates.mean()))
    return found


def report(run: Run, ks: Iterable[int] | None = None) -> Document:
    scores = estimates(run, [*DEFAULT_K, *run.stored_k] if ks is None else ks)
    entries = [entry for entries in run.tasks.values() for entry in entries]
    kinds = collections.Counter(entry.kind for entry in entries)
    errors = collections.Counter(entry.error for entry in entries if entry.error)
    return {
        "version": VERSION,
        "run": run.name,
        "model": run.summary.get("model"),
        "tasks": len(run.tasks),
        "samples": len(entries),
        "passed": kinds["passed"],
        "scores": {f"pass@{k}": estimate._asdict() for k, estimate in scores.items()},
        "failures": {kind: kinds[kind] for kind in LABELS if kinds[kind]},
        "exceptions": dict(errors.most_common()),
        "kinds_inferred": not run.manifest,
        **{name: table for name, table in run.summary.items() if name.startswith("by_")},
        "fingerprint": run.results or None,
    }
