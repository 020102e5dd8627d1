"""A sample file with its verdicts, and what a reader of its score should know."""

import collections
from collections.abc import Callable, Iterable, Iterator

from ..benchmarks.samples import Sample, SampleFile, text_of
from ..engine.engine import Engine
from ..engine.journal import Journal
from ..errors import note
from ..extraction.replies import is_format_failure
from ..verdict import Verdict


class JudgedSamples:
    """The verdicts stay in the journal. Going through them, in input order, also counts them."""

    def __init__(self, samples: SampleFile, engine: Engine, journal: Journal) -> None:
        self._samples, self._engine, self._batch = samples, engine, engine.batch(journal)
        self.correct: collections.Counter[str] = collections.Counter()
        self._not_code = self._cut_off = self._empty = 0

    def judge_all(self, on_verdict: Callable[[], object]) -> None:
        jobs = (self._engine.job_for_task(sample.task, sample.code) for sample in self._samples)
        self._batch.judge_all(enumerate(jobs), lambda *_: on_verdict())

    def __iter__(self) -> Iterator[tuple[Sample, Verdict]]:
        self.correct.clear()
        self._not_code = self._cut_off = self._empty = 0
        for number, sample in enumerate(self._samples):
            verdict = self._batch.stored(
                number, self._engine.job_for_task(sample.task, sample.code)
            )
            self.correct[str(sample.task.id)] += verdict.passed
            text = text_of(sample.row)[1] or ""
            self._not_code += is_format_failure(text, verdict.kind, verdict.result)
            self._cut_off += not verdict.passed and sample.row.get("finish_reason") == "length"
            self._empty += "reply" in sample.row and not text.strip()
            yield sample, verdict

    def note_findings(self, suggest_extract: bool, ks: Iterable[int]) -> None:
        counts, total = self._samples.counts, len(self._samples)
        fewest = min(counts.values())
        if dropped := [f"pass@{k}" for k in ks if k > fewest]:
            note(f"{', '.join(dropped)} left out: the fewest samples of a task is {fewest}")
        if suggest_extract and self._not_code >= 0.05 * total:
            note(
                f"{self._not_code} of {total} samples failed because they are not plain code "
                "(fences, prose or end tokens). `extract=True` takes the code out of such replies"
            )
        if self._cut_off:
            note(f"{self._cut_off} of {total} samples failed after being cut off by `max_tokens`")
        if self._empty:
            note(f"{self._empty} of {total} replies were empty, or held no code in a fence")
        faulty: dict[str, list[str]] = {}
        for key, fault in self._samples.benchmark.faults.items():
            if key in counts:
                faulty.setdefault(fault, []).append(key)
        for fault, keys in faulty.items():
            note(f"scored as published, though known to be faulty: {', '.join(keys)} ({fault})")
