"""The parts of a run folder's summary that are counted from its samples, or that name its host."""

from __future__ import annotations

import collections
from collections.abc import Mapping
from typing import Any

from ..benchmarks.task import Benchmark
from ..core.findings import Finding
from ..core.verdict import Verdict
from ..inputs.records import Document, Row
from ..samples.sample import Sample, reply_of
from ..scoring import usage
from ..scoring.tally import Tally
from . import fingerprint

_NOT_PROTECTIONS = ("python", "environment", "toolchains")  # of the facts about a host


class Totals:
    """Counts a run's samples as they are written. `generation` is None if they were given."""

    def __init__(self, benchmark: Benchmark, generation: Document | None) -> None:
        self.passed = 0
        self.tokens: collections.Counter[str] = collections.Counter()
        self.native = benchmark.native_results(benchmark)
        self._generation = generation or {}
        self._row_of_each_decoding: dict[str, Row] = {}
        self._never_sent = set(fingerprint.PARAMETERS)

    def add(self, sample: Sample, verdict: Verdict) -> None:
        row = sample.row
        if verdict.passed:
            self.passed += 1
        self.native.add(sample.task, reply_of(row), sample.code, verdict)
        if not self._generation:
            return
        self.tokens.update(usage.tokens_of(row))
        self._row_of_each_decoding[fingerprint.decoding_of([row])] = row
        if row.get("request"):
            self._never_sent.difference_update(row["request"])
            if "max_completion_tokens" in row["request"]:  # the same limit, by its newer name
                self._never_sent.discard("max_tokens")
        else:
            self._never_sent.clear()  # no server was asked, so none refused anything

    @property
    def decoding(self) -> str:
        if not self._generation:
            return "unknown"
        return fingerprint.decoding_of(self._row_of_each_decoding.values())

    @property
    def dropped(self) -> list[str]:
        """The parameters that the user set, and the server refused."""
        return sorted(name for name in self._never_sent if self._generation.get(name) is not None)


def beside_the_score(tally: Tally, ks: list[int]) -> Document:
    """The counts of samples that failed although their benchmark's harness would pass some."""
    counts: Document = {}
    if tally.has_overturned:
        overturned: Document = {"samples": sum(tally.overturned.values())}
        if tally.passed_base:
            overturned["base_samples"] = sum(tally.overturned_base.values())
        overturned["harness_scores"] = tally.harness_scores(ks)
        counts["overturned"] = overturned
    if cut_off := tally.remarks["cut_off_in_reasoning"]:
        counts["cut_off_in_reasoning"] = cut_off
    return counts


def stored_findings(findings: list[Finding]) -> list[Document]:
    """Without those that are only about what one command was asked to print."""
    return [finding.as_document() for finding in findings if finding.kind != "too_few_samples"]


def read_findings(summary: Document) -> list[Finding]:
    return [
        Finding(stored["kind"], stored["message"], stored["samples"], tuple(stored["tasks"]))
        for stored in summary.get("findings", ())
    ]


def about_the_host(host: Mapping[str, Any]) -> Document:
    facts = {"python": host["python"]}
    if "toolchains" in host:
        facts["toolchains"] = host["toolchains"]
    facts["protections"] = {name: host[name] for name in host if name not in _NOT_PROTECTIONS}
    return facts
