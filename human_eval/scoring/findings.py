"""Put into words what a reader of the score should know."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence

from ..core.errors import first_few
from ..core.findings import Finding
from ..engine.controls import PASSES_A_CONSTANT
from ..samples.file import SampleFile
from ..settings import DEFAULT_K
from .tally import Tally

# For each of `Tally.remarks`, what follows "3 of 164".
_REMARKS = {
    "cut_off_in_reasoning": (
        "replies end inside their reasoning. They have no answer, and fail as cut off"
    ),
    "filtered": "samples failed after the provider's content filter stopped each of their replies",
    "repetition": "samples failed after the server stopped a reply that repeated itself",
    "fenced": 'samples failed with a fence in their code. A chat model needs `mode="chat"`',
    "empty": "replies were empty, or held no code in a fence",
    "timed_out": "samples timed out without being proved endless. A faster core might pass some",
    "near_limit": "samples passed in over half of their time limit. A slower core might fail them",
    "hook_refused": "samples failed after this host's audit hook refused what Linux allows",
    "host_memory": "samples ran out of memory on this host, which has less than `memory_limit`",
}
_NEARLY_ALL = 0.9
_FEWEST_TO_GENERALISE = 3


def about_left_out_ks(samples: SampleFile, ks: Sequence[int]) -> Iterator[Finding]:
    fewest = min(samples.counts.values())
    if left_out := [f"pass@{k}" for k in ks if k > fewest]:
        message = f"{', '.join(left_out)} left out: the fewest samples of a task is {fewest}"
        yield Finding("too_few_samples", message)


def about_format(samples: SampleFile, tally: Tally, trial: Finding | None) -> Iterator[Finding]:
    """`trial` is what trying extraction showed, if anything."""
    count = tally.remarks["syntax"]
    if trial is not None:
        yield trial
    elif count >= max(_FEWEST_TO_GENERALISE, _NEARLY_ALL * len(samples)):
        message = (
            f"{count} of {len(samples)} samples do not compile. If they are in another language "
            f"than {samples.benchmark.name}'s, name their `benchmark`"
        )
        yield Finding("syntax", message, count)


def about_samples(samples: SampleFile, tally: Tally, ks: Sequence[int]) -> Iterator[Finding]:
    total = len(samples)
    if tally.has_overturned:
        yield _overturned(total, tally, list(ks or DEFAULT_K))
    for limit, count in sorted(tally.cut_off.items()):
        message = f"{count} of {total} samples failed after being cut off by {limit}"
        yield Finding("cut_off", message, count)
    for kind, words in _REMARKS.items():
        if count := tally.remarks[kind]:
            yield Finding(kind, f"{count} of {total} {words}", count)
    if tally.missing_packages:
        yield about_imports(tally.missing_packages, total)
    for hint in sorted(tally.copy_hints):
        yield Finding("missing_file", f"some samples could not import or open a file. {hint}")
    if count := sum(tally.refused.values()):
        message = (
            f"{count} of {total} samples were refused. Where another of a task passes, they are "
            "not counted"
        )
        yield Finding("refused", message, count)


def about_filtered(filtered: Mapping[str, int], remaining: int) -> Iterator[Finding]:
    """`filtered` counts by task the samples that a content filter stopped."""
    if count := sum(filtered.values()):
        tasks = tuple(sorted(filtered))
        message = (
            f"the provider's content filter stopped {count} of {count + remaining} samples, of "
            f"{first_few(tasks)}. They are left out, so a score is that of the rest"
        )
        yield Finding("left_out_by_filter", message, count, tasks)


def about_imports(missing_packages: Counter[str], total: int) -> Finding:
    count = sum(missing_packages.values())
    names = sorted(missing_packages, key=lambda name: (-missing_packages[name], name))
    message = f"{count} of {total} samples import what is not installed: {first_few(names, 10)}"
    return Finding("missing_import", message, count)


def _overturned(total: int, tally: Tally, ks: list[int]) -> Finding:
    count = sum(tally.overturned.values())
    how_many = f"{count} of {total} samples"
    if tally.overturned_base:
        how_many += f" ({sum(tally.overturned_base.values())} on the base inputs)"
    message = (
        f"{how_many} did not earn their pass, and are overturned. The benchmark's own harness "
        f"would give {tally.harness_scores(ks)}. Each row's 'result' says why"
    )
    return Finding("overturned", message, count)


def about_tasks(
    samples: SampleFile, tally: Tally, misbehaving: dict[str, str]
) -> Iterator[Finding]:
    total = len(samples.counts)
    for reason, misread in sorted(tally.misread.items()):
        keys = tuple(key for key in samples.counts if key in misread)
        message = (
            f"{len(keys)} of {total} tasks ({first_few(keys)}) are scored as the reference scores "
            f"them, though for each, {reason}"
        )
        yield Finding("misread", message, tasks=keys)
    if misbehaving:
        complaints = [f"{key} ({complaint})" for key, complaint in misbehaving.items()]
        message = (
            f"{len(misbehaving)} of {total} tasks misbehave, which may skew the score: "
            f"{first_few(complaints, 10)}"
        )
        yield Finding("misbehaving", message, tasks=tuple(misbehaving))
    yield from about_faulty_tasks(samples.benchmark.faults, samples.counts)


def about_constants(keys: list[str], total: int) -> Iterator[Finding]:
    """`keys` are the tasks whose tests a constant passes."""
    if keys:
        message = f"{len(keys)} of {total} tasks ({first_few(keys)}) {PASSES_A_CONSTANT}"
        yield Finding("constant_passes", message, tasks=tuple(keys))


def about_faulty_tasks(faults: Mapping[str, str], keys: Container[str]) -> Iterator[Finding]:
    """`faults` are a published set's, and `keys` are the tasks that were scored."""
    by_fault: dict[str, list[str]] = {}
    for key, fault in faults.items():
        if key in keys:
            by_fault.setdefault(fault, []).append(key)
    for fault, faulty in by_fault.items():
        message = f"scored as published, though known to be faulty: {', '.join(faulty)} ({fault})"
        yield Finding("faulty", message, tasks=tuple(faulty))
