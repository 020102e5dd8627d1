"""A sample file with its verdicts, which stay in the journal."""

from __future__ import annotations

import itertools
from array import array
from collections.abc import Callable, Iterator

from ..core.job import Job
from ..core.verdict import NO_COMPLETION, Verdict
from ..engine.batch import Numbered, stored_verdict
from ..engine.engine import Engine
from ..engine.journal import Journal
from ..samples.file import SampleFile
from ..samples.sample import Sample

_DEEP_LOOP = " " * 12 + "for "  # within two other blocks of a function


class JudgedSamples:
    def __init__(self, samples: SampleFile, journal: Journal) -> None:
        self._samples = samples
        self._journal = journal
        self._places = array("Q", [0]) * len(samples)  # of each verdict in the journal

    def judge(self, engine: Engine, on_verdict: Callable[[int, Sample, Verdict], None]) -> None:
        """Call `on_verdict` with each sample and its number, in the order that they finish."""
        waiting: dict[int, Sample] = {}
        first_jobs: dict[object, Job | None] = {}  # a task's others differ only in their code

        def job_for(sample: Sample) -> Job | None:
            if sample.code is None:
                return None
            kind = sample.task.id, sample.task.extension, sample.is_reply
            first = first_jobs.get(kind)
            if first is None:
                first = engine.job_for_task(sample.task, sample.code, "test", sample.is_reply)
                first_jobs[kind] = first
                return first
            return first.with_code(sample.code)

        def jobs() -> Iterator[Numbered]:
            for number, sample in self._slow_ones_first():
                waiting[number] = sample
                yield number, job_for(sample)

        def record(number: int, verdict: Verdict, place: int) -> None:
            self._places[number] = place
            on_verdict(number, _as_run(waiting.pop(number), verdict), verdict)

        engine.batch(self._journal).judge_all(jobs(), record)

    def _slow_ones_first(self) -> Iterator[tuple[int, Sample]]:
        """So that the run does not end with a wait for one sample."""
        return itertools.chain(
            self._samples.numbered(_may_be_slow), self._samples.numbered(_is_likely_quick)
        )

    def __iter__(self) -> Iterator[tuple[Sample, Verdict]]:
        """In the order of the file."""
        for sample, place in zip(self._samples, self._places):
            verdict = stored_verdict(self._journal, place) if place else NO_COMPLETION
            yield _as_run(sample, verdict), verdict


def _may_be_slow(code: str) -> bool:
    return "while" in code or _DEEP_LOOP in code


def _is_likely_quick(code: str) -> bool:
    return not _may_be_slow(code)


def _as_run(sample: Sample, verdict: Verdict) -> Sample:
    """With the code that was taken from it, if it is a reply."""
    if not sample.is_reply:
        return sample
    return Sample(sample.task, sample.row, verdict.details["extracted_code"])
