"""Count verdicts, and estimate pass@k from the counts."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np

from ..core.estimator import chance_of_a_pass, counted
from ..core.verdict import Verdict
from ..engine.controls import copy_hint
from ..samples.file import SampleFile
from ..samples.sample import Sample, text_of
from ..settings import Settings
from .usage import limit_reached

MISSING_PACKAGE = re.compile(r"No module named '(\w+)")


def pass_at_k(
    totals: Mapping[str, int],
    passed: Mapping[str, int],
    ks: Iterable[int],
    refused: Mapping[str, int] = {},
) -> dict[str, float]:
    """The mean over tasks, for each k that no task has fewer samples than."""
    fewest = min(totals.values())
    counts = [counted(total, passed[key], refused.get(key, 0)) for key, total in totals.items()]
    scores = {}
    for k in ks:
        if k <= fewest:
            scores[f"pass@{k}"] = float(np.mean([chance_of_a_pass(n, c, k) for n, c in counts]))
    return scores


class Tally:
    """The samples may be added in any order."""

    def __init__(self, samples: SampleFile, settings: Settings) -> None:
        self._totals = samples.counts
        self._is_published = samples.benchmark.is_pinned
        self._settings = settings
        # Samples, by task:
        self.passed: Counter[str] = Counter()
        self.refused: Counter[str] = Counter()  # that their benchmark leaves out of the count
        self.overturned: Counter[str] = Counter()
        self.passed_base: Counter[str] = Counter()  # on the base inputs, for a set that has such
        self.overturned_base: Counter[str] = Counter()

        self.remarks: Counter[str] = Counter()  # samples, by the kind of a finding
        self.cut_off: Counter[str] = Counter()  # samples, by the limit that they reached
        self.missing_packages: Counter[str] = Counter()  # samples, by what they could not import
        self.misread: dict[str, set[str]] = {}  # tasks, by what is misread in them
        self.copy_hints: set[str] = set()

    def scores(self, ks: Iterable[int]) -> dict[str, float]:
        return pass_at_k(self._totals, self.passed, ks, self.refused)

    def base_scores(self, ks: Iterable[int]) -> dict[str, float]:
        """On the base inputs alone, for a set that has such."""
        return self._on_base_inputs(self.passed_base, ks)

    @property
    def has_overturned(self) -> bool:
        return bool(self.overturned or self.overturned_base)

    def harness_scores(self, ks: list[int]) -> dict[str, float]:
        """Those of the benchmark's own harness, which passes every sample that is overturned."""
        scores = pass_at_k(self._totals, self.passed + self.overturned, ks, self.refused)
        return {**scores, **self._on_base_inputs(self.passed_base + self.overturned_base, ks)}

    def _on_base_inputs(self, passed: Counter[str], ks: Iterable[int]) -> dict[str, float]:
        if not self.passed_base:
            return {}
        scores = pass_at_k(self._totals, passed, ks)
        return {f"base_{name}": score for name, score in scores.items()}

    def add(self, sample: Sample, verdict: Verdict) -> None:
        key = str(sample.task.id)
        if verdict.passed:
            self.passed[key] += 1
        elif verdict.kind == "syntax":
            self.remarks["syntax"] += 1
        elif verdict.kind == "timeout" and "endless_line" not in verdict.details:
            self.remarks["timed_out"] += 1
        elif missing := MISSING_PACKAGE.search(verdict.result):
            self.missing_packages[missing[1]] += 1
        self._add_details(key, verdict)
        if "finish_reason" in sample.row or "reply" in sample.row:
            self._add_reply(sample, verdict)
        if not self._is_published:
            self._check_row(sample, verdict)

    def _add_details(self, key: str, verdict: Verdict) -> None:
        details = verdict.details
        if "base_status" in details:
            self.passed_base[key] += details["base_status"] == "pass"
        if "refused" in details:
            self.refused[key] += 1
        if "overturned" in details:
            self.overturned[key] += 1
        if "base_overturned" in details:
            self.overturned_base[key] += 1
        if "cut_off" in details:
            self.remarks["cut_off_in_reasoning"] += 1
        if "near_limit" in details:
            self.remarks["near_limit"] += 1
        if "hook_refused" in details:
            self.remarks["hook_refused"] += 1
        if "host_memory" in details:
            self.remarks["host_memory"] += 1

    def _add_reply(self, sample: Sample, verdict: Verdict) -> None:
        """For a row that says how its model answered."""
        row = sample.row
        if not verdict.passed and row.get("finish_reason") == "content_filter":
            self.remarks["filtered"] += 1
        if not verdict.passed and row.get("finish_reason") == "repetition":
            self.remarks["repetition"] += 1
        if not verdict.passed and row.get("finish_reason") == "length":
            self.cut_off[limit_reached(row)] += 1
        if "reply" not in row:
            return
        _, text = text_of(row)
        if text is None:
            return  # the sample file has counted it as null
        if "extraction_steps" not in row and verdict.kind == "syntax" and "```" in text:
            self.remarks["fenced"] += 1
        if not text.strip() and "cut_off" not in verdict.details:
            self.remarks["empty"] += 1

    def _check_row(self, sample: Sample, verdict: Verdict) -> None:
        """Of a set that is the user's own."""
        task = sample.task
        if verdict.kind == "exception":
            tests = task.tests.payload.get("source", "")
            if hint := copy_hint(verdict.result, tests, self._settings.tasks.problem_file):
                self.copy_hints.add(hint)
        if reason := task.obstacle(sample.code or "", self._settings.judging.allow_processes):
            self.misread.setdefault(reason, set()).add(str(task.id))
