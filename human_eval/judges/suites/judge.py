"""Choose a suite's runner, and under the strict judge run its tests apart if that can be done."""

from __future__ import annotations

import ast
import builtins
import functools
import os
import re
from importlib.machinery import PathFinder

from ...sandbox.spec import OPEN, Limits, Peer, Program, RunSpec
from .. import compiling
from ..job import BadTestsError, Job, Outcome
from ..judge import Judge, report_of
from ..preloading import likely_imports
from ..python_tests import analysis
from .inside import CANARY, CASE, SOLUTION

_GRACE, _STRICT_SLOWDOWN = 1.0, 5
_CANARIES = {
    "pytest": f"\ndef {CANARY}():\n    assert 0 == 1\n",
    "script": f"\nwith {CASE}({CANARY!r}):\n    assert 0 == 1\n",
}
_DEFINITIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef


class SuiteJudge(Judge):
    """The payload has `source`, and `runner`: pytest, script or bigcodebench."""

    def check(self, job: Job) -> Outcome:
        runner, tests = self.tests.payload["runner"], self.tests.payload["source"]
        limits = Limits(job.timeout, job.memory_limit, _GRACE)
        if runner == "bigcodebench":
            program = Program(
                f"{__package__}.bigcodebench", "run", tuple(self.tests.payload["preload"])
            )
            run = self.sandbox.run(
                RunSpec(program, [(f"{job.code}\n{tests}", job.strict)], limits, OPEN)
            )
            return self.outcome(job, run, report_of(run))
        file = self._file(True) if job.mode == "explain" else self._plain_file
        given = job.code, file + _CANARIES[runner] * job.strict
        files = {SOLUTION: job.code.encode("utf-8", "backslashreplace")}
        spec = RunSpec(self._program("inside", "run"), [given], limits, OPEN, files=files)
        run = self.sandbox.run(spec)
        outcome = self.outcome(job, run, report_of(run))
        earned = outcome.kind == "passed" or (
            job.mode == "count" and outcome.details.get("tests_passed")
        )
        if job.strict and job.mode != "explain" and earned and self._plan is not None:
            return self._confirmed(job, spec, outcome)
        return outcome

    def _program(self, module: str, function: str) -> Program:
        preload = likely_imports(self.tests.payload["imports"], is_open=True)
        if self.tests.payload["runner"] == "pytest":
            return Program(f"{__package__}.with_pytest", function, preload)
        return Program(f"{__package__}.{module}", "run", preload)

    def _confirmed(self, job: Job, first: RunSpec, official: Outcome) -> Outcome:
        """`official`, unless the program earns less when it is kept apart from the tests."""
        tests = self._program("apart", "run_apart")
        spec = first._replace(
            program=Program("human_eval.judges.strict.program", preload=tests.preload),
            input=[("", job.code)],
            limits=first.limits._replace(seconds=_STRICT_SLOWDOWN * job.timeout),
            peer=Peer(tests, [(self._plain_file, {**(self._plan or {}), "timeout": job.timeout})]),
        )
        run = self.sandbox.run(spec)
        if isinstance(run.report, str):  # the tests did something that cannot cross between the two
            return official
        strict = self.outcome(job, run, report_of(run))
        counted, confirmed = (each.details.get("tests_passed", 0) for each in (official, strict))
        holds = strict.kind == "passed" or (official.kind != "passed" and confirmed >= counted)
        return official if holds else strict

    @functools.cached_property
    def _fixtures(self) -> str:
        """A copied conftest.py. It is read from the original, which no sample can have changed."""
        copies = self.sandbox.config.get("copies", []) * (self.tests.payload["runner"] == "pytest")
        for path in copies:
            if os.path.basename(path) == "conftest.py":
                with open(path, encoding="utf-8-sig", errors="replace") as file:
                    return file.read()
        return ""

    @functools.cached_property
    def _plain_file(self) -> str:
        return self._file(False)

    def _file(self, shows_values: bool) -> str:
        """The tests, after a star import of the program, with each top-level assertion a case.

        pytest shows an assertion's values by rewriting it, which costs more than most tests do.
        """
        is_pytest = self.tests.payload["runner"] == "pytest"
        if is_pytest and not PathFinder.find_spec("pytest", self.sandbox.config["import_path"]):
            raise BadTestsError(
                "its tests need pytest where the samples run. In the human-eval checkout, run: pip "
                "install '.[pytest]'"
            )
        future, body, cases = [] if shows_values else ['"PYTEST_DONT_REWRITE"'], [], 0
        for node in (*_parsed(self._fixtures).body, *_parsed(self.tests.payload["source"]).body):
            asserts = [each for each in ast.walk(node) if isinstance(each, ast.Assert)]
            defines = isinstance(node, _DEFINITIONS) or any(map(_is_named_test, ast.walk(node)))
            is_case = bool(asserts) and not defines
            for each in asserts if is_case or not (shows_values and is_pytest) else ():
                each.msg = each.msg or ast.Constant(ast.unparse(each)[:200])
            if isinstance(node, ast.ImportFrom) and node.module == "__future__":
                future.append(ast.unparse(node))
            elif is_case:
                case = ast.parse(f"with {CASE}('line {node.lineno}'): pass").body[0]
                vars(case)["body"], cases = [node], cases + 1
                body.append(ast.unparse(case))
            else:
                body.append(ast.unparse(node))
        last = [f"with {CASE}('script'): pass"] * (not cases and not is_pytest)
        return "\n".join([*future, "from solution import *", *body, *last, ""])

    @functools.cached_property
    def _plan(self) -> analysis.Plan | None:
        """None if the tests share more with the program than values can carry."""
        source = f"{self._fixtures}\n{self.tests.payload['source']}"
        apart = re.sub(
            r"(?m)^\s*(?:from solution import (?:\([^)]*\)|.*)|import solution\b.*)", "", source
        )
        words = sorted(set(re.findall(r"[A-Za-z_]\w*", source)))
        if re.search(r"monkeypatch|capfd|caplog|recwarn|subprocess|solution\.\w+ *=[^=]", source):
            return None
        if analysis.obstacle("", "", apart, ["solution"], ""):
            return None
        explicit = " ".join(re.findall(r"from solution import (\([^)]*\)|.*)", source))
        # A program may not replace a builtin or a test, unless the tests ask it for that name.
        names = [
            word
            for word in words
            if word in re.findall(r"\w+", explicit)
            or not (
                hasattr(builtins, word) or word.lower().startswith(("test", "pytest", "unittest"))
            )
        ]
        classes = [name for name in names if name[0].isupper() and name != "Solution"]
        return {"names": names, "classes": classes, "mentioned": [], "timeout": 0}


def _is_named_test(node: ast.AST) -> bool:
    return isinstance(node, _DEFINITIONS) and node.name.startswith("test")


def _parsed(source: str) -> ast.Module:
    try:
        return ast.parse(source)
    except compiling.ERRORS as error:
        raise BadTestsError(f"its tests do not compile ({error}). Mend them") from None
