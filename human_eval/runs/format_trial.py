"""Whether a score is low because of the samples' format: extract some failures, and judge them."""

from __future__ import annotations

import array
import random
from collections.abc import Iterable

from ..benchmarks.samples import Sample, reply_of, text_of
from ..engine.engine import Engine
from ..errors import HarnessError, note
from ..judges.job import Job
from ..verdict import Verdict

_TRIED = {"syntax": 32, "other": 12}  # of each group of failures; format mostly shows as the first
_WORTH_A_NOTE = 0.02  # of all samples
_SHARE_OF_LIMIT = 0.1  # so that a loop does not hold up the run


class FormatTrial:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._failures = {group: array.array("q") for group in _TRIED}  # the samples' numbers
        self._tried, self._estimate, self._needs_renaming = 0, 0.0, False

    def add(self, number: int, verdict: Verdict) -> None:
        if verdict.kind not in ("passed", "timeout"):
            self._failures["syntax" if verdict.kind == "syntax" else "other"].append(number)

    def run(self, samples: Iterable[Sample]) -> None:
        weights = {}  # how many failures each chosen one stands for
        for group, numbers in self._failures.items():
            chosen = random.Random(0).sample(sorted(numbers), min(_TRIED[group], len(numbers)))
            weights.update({number: len(numbers) / len(chosen) for number in chosen})
        self._tried = len(weights)
        tried = zip(range(max(weights, default=-1) + 1), samples)
        jobs = [(n, x, job) for n, x in tried if n in weights and (job := self._job(x))]
        for (number, sample, _), future in zip(jobs, [self._engine.submit(x[2]) for x in jobs]):
            try:
                passed = future.result().passed
            except HarnessError:  # the score does not rest on this verdict
                continue
            self._estimate += passed * weights[number]
            self._needs_renaming |= passed and not sample.task.may_be_a_reply(
                text_of(sample.row)[0]
            )

    def _job(self, sample: Sample) -> Job | None:
        if sample.code is None:
            return None
        code = sample.task.extract(reply_of(sample.row), self._engine.settings.judging.judge).code
        job = self._engine.job_for_task(sample.task, code) if code != sample.code else None
        return job and job._replace(timeout=job.timeout * _SHARE_OF_LIMIT, auto_timeout=False)

    def note_result(self, total: int, remedy: str) -> None:
        if self._estimate >= _WORTH_A_NOTE * total:
            rename = ", once they are under 'completion'" * self._needs_renaming
            note(
                f"about {self._estimate:.0f} of {total} samples failed only because they are not "
                "plain code (fences, prose, tokens or indentation), going by a trial of "
                f"{self._tried} failures. They would pass with {remedy}{rename}"
            )
