"""What a reader of a stored run's score should know, and its short form for a table."""

from __future__ import annotations

import collections
from collections.abc import Iterator

from ..core.errors import first_few
from ..core.findings import Finding
from ..core.verdict import NO_COMPLETION
from ..inputs.records import Document
from ..runs.omissions import UNFINISHED
from ..runs.summary import read_findings
from ..scoring.findings import about_faulty_tasks, about_filtered, about_imports
from ..scoring.tally import MISSING_PACKAGE
from .loading import Entry, Run

# The findings about samples that failed, and what follows their share, as in "12% cut off".
REMARKS = {
    "cut_off": "cut off",
    "cut_off_in_reasoning": "cut off",
    "repetition": "looping",
    "filtered": "filtered",
    "null_completion": "null",
    "empty": "empty",
    "not_code": "not code",
    "fenced": "fenced",
    "syntax": "not compiling",
    "overturned": "overturned",
    "refused": "refused",
    "missing_import": "lacking a package",
    "timed_out": "timed out",
    "hook_refused": "stopped by the audit hook",
    "host_memory": "out of host memory",
}


def findings_of(run: Run) -> list[Finding]:
    """The stored ones. A plain results file or an older folder has those that its rows show."""
    if "findings" in run.summary:
        return read_findings(run.summary)
    return [*_about_samples(run), *_about_tasks(run)]


def _entries(run: Run) -> list[Entry]:
    return [entry for entries in run.tasks.values() for entry in entries]


def _about_samples(run: Run) -> Iterator[Finding]:
    entries = _entries(run)
    kinds = collections.Counter(entry.kind for entry in entries)
    nulls = sum(entry.details["result"] == NO_COMPLETION.result for entry in entries)
    for kind, count, words in (
        ("cut_off", kinds["cut_off"], "samples failed after being cut off"),
        ("overturned", kinds["overturned"], "samples did not earn their pass, and are overturned"),
        ("null_completion", nulls, "completions are null. Each counts as a failure"),
    ):
        if count:
            yield Finding(kind, f"{count} of {len(entries)} {words}", count)
    packages: collections.Counter[str] = collections.Counter()
    for entry in entries:
        if missing := MISSING_PACKAGE.search(entry.details["result"]):
            packages[missing[1]] += 1
    if packages:
        yield about_imports(packages, len(entries))
    yield from about_filtered(run.summary.get("filtered", {}), len(entries))
    if run.has_unfinished_rows:
        yield UNFINISHED


def _about_tasks(run: Run) -> Iterator[Finding]:
    names = sorted(name for name in run.models if name)
    if len(names) > 1:
        message = f"the rows name {len(names)} models, and are scored as one: {first_few(names)}"
        yield Finding("mixed_models", message)
    if run.published is not None:
        yield from about_faulty_tasks(run.published.faults, run.tasks)


def remarks(run: Run, findings: list[Finding]) -> list[str]:
    """The shares of the run's samples that failed for a cause other than their answer."""
    entries = _entries(run)
    counts: collections.Counter[str] = collections.Counter()
    for finding in findings:
        if finding.kind in REMARKS and finding.samples:
            counts[REMARKS[finding.kind]] += finding.samples
    if "cut off" in counts:  # a reply can be in both of those findings
        counts["cut off"] = sum(entry.kind == "cut_off" for entry in entries)
    return [f"{_share(count / len(entries))} {words}" for words, count in counts.items() if count]


def _share(share: float) -> str:
    """Never 0% for some, nor 100% for less than all."""
    if share < 0.001:
        return "under 0.1%"
    if 0.999 < share < 1:
        return "over 99.9%"
    if share < 0.01 or 0.99 < share < 1:
        return f"{share:.1%}"
    return f"{share:.0%}"


def messages(report: Document) -> Iterator[str]:
    """Those of a report's findings that its `faulty_tasks` and `filtered` do not repeat."""
    for finding in report["findings"]:
        is_about_faults = finding["kind"] in ("faulty", "misbehaving")
        if is_about_faults and report["faulty_tasks"].keys() >= set(finding["tasks"]):
            continue
        if finding["kind"] != "left_out_by_filter":
            yield finding["message"]
