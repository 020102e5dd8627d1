"""Try wrong programs on one task."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ...benchmarks.functions import FunctionTask
from ...benchmarks.task import Task
from ...core.job import Job
from ...engine.engine import Engine
from ...engine.journal import Journal
from ...samples.sample import Sample
from .contests import ContestSubject
from .functions import FunctionSubject
from .mutants import Mutant, traps_of
from .subject import SEVERAL_ANSWERS, Runner, Subject, Witness

LEAST_CAUGHT = 0.9  # the share of the mutants known to differ, under which a task is weak
_MOST_MUTANTS = 60
_LEAST_SECONDS = 0.25  # for a mutant, which otherwise gets ten times the solution's time
_TIMES_THE_SOLUTION = 10


class WrongProgram(NamedTuple):
    """One that passes the tests."""

    kind: Literal["cheap", "mutant", "sample"]
    change: str
    witness: Witness | None

    @property
    def is_sure(self) -> bool:
        return self.witness is not None and self.witness.doubt is None


@dataclass
class Strength:
    task_id: str | int
    remark: str | None = None  # why it was not tried in full
    mutants: int = 0
    caught: int = 0  # by the tests
    passing: list[WrongProgram] = field(default_factory=list)
    samples: int = 0
    samples_passed: int = 0

    def count(self, kind: str, is_sure: bool = True) -> int:
        return sum(found.kind == kind and found.is_sure == is_sure for found in self.passing)

    @property
    def has_a_cheap_pass(self) -> bool:
        return any(found.kind == "cheap" for found in self.passing)

    @property
    def is_weak(self) -> bool:
        known_to_differ = self.caught + self.count("mutant")
        return self.has_a_cheap_pass or self.caught < LEAST_CAUGHT * known_to_differ


class Trial:
    """Its samples come with their numbers in the user's file."""

    def __init__(
        self, task: Task, samples: list[tuple[int, Sample]], engine: Engine, journal: Journal
    ) -> None:
        self._task = task
        self._samples = samples
        self._engine = engine
        self._runner = Runner(
            engine.job_for_tests, lambda jobs: list(engine.batch(journal).in_order(jobs))
        )
        self.strength = Strength(task.id)

    def run(self) -> None:
        """Fill in `strength`. Raises InputError or HarnessError if a program gets no verdict."""
        passing_samples = self._passing_samples()
        subject_class = _subject_class_for(self._task)
        if subject_class is None:
            self.strength.remark = (
                "only tasks in Python that call functions or read input are tried"
            )
            return
        solution, seconds = self._working_solution()
        subject = subject_class(self._task, solution, self._runner)
        cheap = self._passing(subject.cheap_answers(), seconds)
        if solution is None:
            self.strength.passing = [WrongProgram("cheap", change, None) for _, change in cheap]
            return

        mutants = subject.mutants()
        mutants = subject.chance.sample(mutants, min(len(mutants), _MOST_MUTANTS))
        survivors = self._passing(mutants, seconds)
        self.strength.mutants = len(mutants)
        self.strength.caught = len(mutants) - len(survivors)
        untaken = self._passing(traps_of(solution)[:_MOST_MUTANTS], seconds)
        self._find_witnesses(subject, cheap, survivors, passing_samples, untaken)

    def _job(self, code: str) -> Job:
        job = self._engine.job_for_task(self._task, code)
        assert job is not None
        return job

    def _working_solution(self) -> tuple[str | None, float]:
        """The solution, and the seconds that a wrong program gets."""
        if self._task.solution is None:
            self.strength.remark = "it has no solution, so only cheap answers were tried"
            return None, self._task.timeout
        [verdict] = self._runner.judge([self._job(self._task.solution)])
        if not verdict.passed:
            self.strength.remark = "its solution fails, so only cheap answers were tried"
            return None, self._task.timeout
        return self._task.solution, _LEAST_SECONDS + _TIMES_THE_SOLUTION * verdict.seconds

    def _passing(self, programs: list[Mutant], seconds: float) -> list[Mutant]:
        jobs = [self._job(code) for code, _ in programs]
        jobs = [job._replace(timeout=min(job.timeout, seconds), auto_timeout=False) for job in jobs]
        verdicts = self._runner.judge(jobs)
        return [program for program, verdict in zip(programs, verdicts) if verdict.passed]

    def _passing_samples(self) -> list[Mutant]:
        """Those in Python, each as its program and its number."""
        answered = [(number, sample) for number, sample in self._samples if sample.code is not None]
        jobs = [
            self._engine.job_for_task(sample.task, sample.code, is_reply=sample.is_reply)
            for _, sample in answered
        ]
        verdicts = self._runner.judge(job for job in jobs if job is not None)
        self.strength.samples = len(self._samples)
        self.strength.samples_passed = sum(verdict.passed for verdict in verdicts)
        return [
            Mutant(str(verdict.details.get("extracted_code", sample.code)), f"sample {number}")
            for (number, sample), verdict in zip(answered, verdicts)
            if verdict.passed and not sample.task.tests.language
        ]

    def _find_witnesses(
        self,
        subject: Subject,
        cheap: list[Mutant],
        survivors: list[Mutant],
        samples: list[Mutant],
        untaken: list[Mutant],
    ) -> None:
        """`untaken` are the traps in the branches that no test takes."""
        codes = list(dict.fromkeys(code for code, _ in (*cheap, *survivors, *samples, *untaken)))
        witnesses = subject.witnesses(codes) if codes else []
        if witnesses is None:
            self.strength.remark = "no inputs could be made, so its mutants are not counted"
            self.strength.mutants = self.strength.caught = 0
        by_code = dict(zip(codes, witnesses or ()))
        _clear_doubts(by_code, untaken)
        passing = self.strength.passing
        passing += [WrongProgram("cheap", change, by_code.get(code)) for code, change in cheap]
        for code, change in survivors:
            if witness := by_code.get(code):
                passing.append(WrongProgram("mutant", change, witness))
        for code, change in samples:
            if witness := by_code.get(code):
                passing.append(WrongProgram("sample", change, witness))


def _clear_doubts(by_code: dict[str, Witness | None], untaken: list[Mutant]) -> None:
    """The task expects an input for which its solution has a branch of its own."""
    trapped = filter(None, (by_code.get(code) for code, _ in untaken))
    expected_inputs = {witness.input for witness in trapped}
    for code, witness in by_code.items():
        if witness and witness.input in expected_inputs and witness.doubt != SEVERAL_ANSWERS:
            by_code[code] = witness._replace(doubt=None)


def _subject_class_for(task: Task) -> type[Subject] | None:
    if task.tests.kind == "contest" and not task.tests.language:
        return ContestSubject
    if isinstance(task, FunctionTask):
        return FunctionSubject
    return None
