"""A sample file with its verdicts, and what a reader of its score should know."""

import collections
from collections.abc import Callable, Iterable, Iterator

from ..benchmarks.samples import Sample, SampleFile, text_of
from ..engine.engine import Engine
from ..engine.journal import Journal
from ..errors import first_few, note
from ..extraction.replies import is_format_failure
from ..verdict import Verdict

_FINDINGS = {
    "not code": "samples failed because they are not plain code (fences, prose or end tokens). "
    "`extract=True` takes the code out of such replies",
    "cut off": "samples failed after being cut off by `max_tokens`",
    "empty": "replies were empty, or held no code in a fence",
    "timed out": "samples timed out without being proved endless. A faster core might pass some",
    "near limit": "samples passed in over half of their time limit. A slower core might fail them",
    "host memory": "samples ran out of memory on this host, which has less than `memory_limit`",
}


def run_controls(engine: Engine, keys: Iterable[str]) -> dict[str, str]:
    """What is wrong with each of these tasks that misbehaves. A published set is not tried."""
    benchmark = engine.benchmark
    tasks = [] if benchmark.is_pinned else [benchmark.tasks[key] for key in keys]
    return {str(task.id): "; ".join(found) for task, found in engine.misbehaving(tasks) if found}


class JudgedSamples:
    """The verdicts stay in the journal. Going through them, in input order, also counts them."""

    def __init__(self, samples: SampleFile, engine: Engine, journal: Journal) -> None:
        self._samples, self._engine, self._batch = samples, engine, engine.batch(journal)
        self.correct: collections.Counter[str] = collections.Counter()
        self._counts: collections.Counter[str] = collections.Counter()
        self._misread: dict[str, dict[str, None]] = {}  # the tasks' ids, by the reason

    def judge_all(self, on_verdict: Callable[[], object]) -> None:
        jobs = (self._engine.job_for_task(sample.task, sample.code) for sample in self._samples)
        self._batch.judge_all(enumerate(jobs), lambda *_: on_verdict())

    def __iter__(self) -> Iterator[tuple[Sample, Verdict]]:
        self.correct.clear()
        counts, is_pinned = self._counts, self._samples.benchmark.is_pinned
        counts.clear()
        for number, sample in enumerate(self._samples):
            verdict = self._batch.stored(
                number, self._engine.job_for_task(sample.task, sample.code)
            )
            self.correct[str(sample.task.id)] += verdict.passed
            text = text_of(sample.row)[1] or ""
            counts["not code"] += is_format_failure(text, verdict.kind, verdict.result)
            counts["cut off"] += not verdict.passed and sample.row.get("finish_reason") == "length"
            counts["empty"] += "reply" in sample.row and not text.strip()
            counts["near limit"] += "near_limit" in verdict.details
            counts["timed out"] += (
                verdict.kind == "timeout" and "endless_line" not in verdict.details
            )
            counts["host memory"] += "host_memory" in verdict.details
            if not is_pinned and (reason := sample.task.misreading(sample.code or "")):
                self._misread.setdefault(reason, {})[str(sample.task.id)] = None
            yield sample, verdict

    def note_findings(
        self, misbehaving: dict[str, str], suggest_extract: bool, ks: Iterable[int]
    ) -> None:
        counts, total, found = self._samples.counts, len(self._samples), self._counts
        fewest = min(counts.values())
        if dropped := [f"pass@{k}" for k in ks if k > fewest]:
            note(f"{', '.join(dropped)} left out: the fewest samples of a task is {fewest}")
        if not suggest_extract or found["not code"] < 0.05 * total:
            del found["not code"]
        for name, finding in _FINDINGS.items():
            if found[name]:
                note(f"{found[name]} of {total} {finding}")
        for reason, keys in self._misread.items():
            tasks = f"{len(keys)} of {len(counts)} tasks ({first_few(list(keys))})"
            note(f"{tasks} are scored as the reference scores them, though for each, {reason}")
        if misbehaving:
            first = first_few(
                [f"{key} ({complaint})" for key, complaint in misbehaving.items()], 10
            )
            note(
                f"{len(misbehaving)} of {len(counts)} tasks misbehave, which may skew the score: "
                f"{first}"
            )
        faulty: dict[str, list[str]] = {}
        for key, fault in self._samples.benchmark.faults.items():
            if key in counts:
                faulty.setdefault(fault, []).append(key)
        for fault, listed in faulty.items():
            note(f"scored as published, though known to be faulty: {', '.join(listed)} ({fault})")
