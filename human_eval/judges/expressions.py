"""CRUXEval's rule: a sample is an expression, pasted into an assertion that is run as a program."""

from __future__ import annotations

from ..sandbox.spec import Sandbox
from .job import Job, Outcome, Tests
from .judge import Judge
from .python_tests.judge import PythonTestsJudge


class ExpressionJudge(Judge):
    def __init__(self, tests: Tests, sandbox: Sandbox) -> None:
        super().__init__(tests, sandbox)

        def judge_of(source: str) -> Judge:
            payload = {"source": source, "setup": "", "names": ["answer"], "functions": ["answer"]}
            return PythonTestsJudge(tests._replace(payload=payload), sandbox)

        self._official = judge_of("")
        self._strict = judge_of(f"assert ({tests.payload['output']}) == answer()\n")

    def check(self, job: Job) -> Outcome:
        payload = self.tests.payload
        sample, is_input = job.code.removeprefix(payload["start"]), payload["mode"] == "input"
        if "f(" not in sample if is_input else payload["call"] in sample:
            reason = "is no call of f" if is_input else "only repeats the call"
            return Outcome(f"failed: the sample {reason}", "wrong_answer", 0.0, {"refused": True})
        outcome = self._official.check(job._replace(strict=False, mode="test"))
        if not job.strict or outcome.kind != "passed":
            return outcome
        # An output must be given, and not computed with the function.
        code = f"{payload['code'] * is_input}\nanswer = lambda: (\n{sample}\n)"
        return self._strict.check(job._replace(code=code, mode="test"))
