"""Run a program on the base inputs, and then in a new process on the plus inputs."""

from __future__ import annotations

from math import inf
from types import CodeType

from ...sandbox.spec import OPEN, Limits, Profile, Program, RunResult, RunSpec
from .. import compiling
from ..job import Details, Job, Outcome
from ..judge import Judge, report_of
from ..preloading import likely_imports
from .expected import Chunk, chunks_of

_FACTOR, _MOST_SECONDS, _SPARE_SECONDS = 4, 60, 2
_KEPT_BYTES = 128 << 20
_STRICT_SLOWDOWN = 5


class PlusJudge(Judge):
    decoded: dict[str, tuple[list[Chunk], int]] = {}  # with its size, the latest last

    def check(self, job: Job) -> Outcome:
        in_child = job.compile_in_child or compiling.is_risky(job.code)
        program = job.code if in_child else compiling.compiled(job.code)
        if isinstance(program, Outcome):
            program.details.update(base_status="fail", plus_status="fail")
            return program
        chunks = self._chunks()
        parts = {
            name: [each for each in chunks if each[0] == at]
            for at, name in enumerate(("base", "plus"))
        }
        outcomes = {name: self._part(job, program, part) for name, part in parts.items()}
        details: Details = {}
        for name, outcome in outcomes.items():
            details[f"{name}_status"] = outcome.details.pop("status")
            if "test" in outcome.details:
                details[f"{name}_failed"] = outcome.details.pop("test")
        passed = sum(each.details.pop("tests_passed", 0) for each in outcomes.values())
        if job.mode == "count":
            details.update(tests_passed=passed, tests_total=sum(len(each[3]) for each in chunks))
        shown = outcomes["plus" if outcomes["base"].kind == "passed" else "base"]
        seconds = round(sum(each.seconds for each in outcomes.values()), 6)
        return shown._replace(seconds=seconds, details={**shown.details, **details})

    def _chunks(self) -> list[Chunk]:
        kept = PlusJudge.decoded
        if (found := kept.pop(self.tests.key, None)) is None:
            chunks = chunks_of(self.tests, self.sandbox)
            found = chunks, sum(len(each[1]) + len(each[2]) for each in chunks)
            while sum(size for _, size in kept.values()) > _KEPT_BYTES:
                del kept[next(iter(kept))]
        kept[self.tests.key] = found
        return found[0]

    def _part(self, job: Job, program: CodeType | str, chunks: list[Chunk]) -> Outcome:
        payload, source = self.tests.payload, job.code if "while" in job.code else ""
        timed = [
            (asked, answers, [max(job.timeout, _FACTOR * each) for each in times])
            for _, asked, answers, times in chunks
        ]
        most = max(_MOST_SECONDS, job.timeout)
        total = min(most, sum(sum(limits) for _, _, limits in timed)) + _SPARE_SECONDS
        rules = payload["name"], payload["rule"], payload["atol"], job.mode
        run = self._run(job, "check", [(source, program, *rules), *timed], total)
        outcome = self.outcome(job, run, report_of(run))
        if job.strict and job.mode != "explain" and self._has_earned(job, outcome):
            total *= _STRICT_SLOWDOWN
            inputs = [
                (x, None, [_STRICT_SLOWDOWN * each for each in limits]) for x, _, limits in timed
            ]
            run = self._run(
                job, "record", [(source, program, payload["name"]), *inputs], total, b""
            )
            if not run.exceeded:
                slow = [
                    (x, answers, limits) for (x, answers, _), (*_, limits) in zip(timed, inputs)
                ]
                run = self._run(job, "check", [("", None, *rules), *slow], total, run.stdout)
            strict = self.outcome(job._replace(capture=False), run, report_of(run))
            if strict.details.get("tests_passed", -1) < outcome.details.get("tests_passed", 0) or (
                outcome.kind == "passed" != strict.kind
            ):
                outcome = strict
        # EvalPlus calls an input that takes too long a failure, and a silent end a time-out.
        is_late = outcome.kind == "crash" or (
            outcome.kind == "timeout" and "test" not in outcome.details
        )
        outcome.details["status"] = (
            "pass" if outcome.kind == "passed" else "timeout" if is_late else "fail"
        )
        return outcome

    @staticmethod
    def _has_earned(job: Job, outcome: Outcome) -> bool:
        return outcome.kind == "passed" or (
            job.mode == "count" and bool(outcome.details.get("tests_passed"))
        )

    def _run(
        self, job: Job, function: str, given: list[object], total: float, stdin: bytes | None = None
    ) -> RunResult:
        program = Program(f"{__package__}.inside", function, likely_imports(job.code))
        limits = Limits(total, job.memory_limit, grace=inf, total=total)
        profile = OPEN if job.allow_processes else Profile()
        return self.sandbox.run(RunSpec(program, [*given, ()], limits, profile, stdin))
