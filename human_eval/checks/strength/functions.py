"""A task whose tests call its functions: by assertions, as a suite, or on a list of inputs."""

from __future__ import annotations

import ast
import collections
import functools
import re
from typing import Any

from ...benchmarks.discovery import tree_of
from ...benchmarks.examples import Example
from ...benchmarks.functions import FunctionTask
from ...judges.calls.judge import Request, tests_for
from .doubts import Doubts
from .mutants import Mutant, mutants_of
from .nearby import Nearby
from .subject import ECHO, MOST_CONSTANTS, SEVERAL_ANSWERS, TABLE, Subject, Witness, always

_INPUTS = 600  # that are made for a task
_SECONDS = 30.0  # for all the calls of one program
_IGNORES_ORDER = re.compile(r"\b(?:set|sorted|Counter|assertCountEqual)\(")


class FunctionSubject(Subject):
    task: FunctionTask

    def _ask(self, programs: list[str], request: Request) -> list[list[Any]]:
        request["functions"] = self.task.functions()
        request["is_a_suite"] = self.task.tests.payload.get("runner") == "pytest"
        tests = tests_for(request, self.task.tests)
        jobs = (self.runner.job_for(tests, program, _SECONDS) for program in programs)
        return [verdict.details["calls"] for verdict in self.runner.judge(jobs)]

    @functools.cached_property
    def _calls(self) -> list[Example]:
        """The tests' calls. One whose value is no literal has "" for it."""
        if self.solution is None:
            return list(dict.fromkeys(self.task.examples()))
        [rows] = self._ask([self.solution], Request(action="record", test=self.task.calling_test()))
        calls = (Example(name, arguments, value or "") for name, arguments, value in rows)
        return list(dict.fromkeys(calls))

    def cheap_answers(self) -> list[Mutant]:
        calls = [call for call in self._calls if call.value]
        if not any(call.arguments != "()" for call in self._calls):
            return []  # with no input, a constant is the right answer
        counts = collections.Counter(call.value for call in calls)
        bodies = {
            f"return {value}": always(value) for value, _ in counts.most_common(MOST_CONSTANTS)
        }
        bodies["return [*args, *kwargs.values()][0]"] = ECHO
        statement = _compact(self.task.fields["prompt"])
        if shown := [call for call in calls if _is_shown(call.arguments, statement)]:
            table = ", ".join(f"{call.arguments!r}: {call.value}" for call in shown)
            bodies[f"return {{{table}}}.get(repr((*args, *kwargs.values())))"] = TABLE
        return [Mutant(self.task.answer_with(body), words) for body, words in bodies.items()]

    def mutants(self) -> list[Mutant]:
        assert self.solution is not None
        start = self.task.prompt if self.solution.startswith(self.task.prompt) else ""
        return mutants_of(self.solution, start.count("\n") + 1, only_functions=True)

    def _made_up(self) -> list[tuple[Example, str | None]]:
        """Calls on which the solution returns, each with any doubt. The doubtful ones are last."""
        assert self.solution is not None
        tree = tree_of(self.solution)
        known = collections.defaultdict(list)
        for call in self._calls:
            known[call.function].append(ast.literal_eval(call.arguments))
        calls = []
        doubts = []
        for function, inputs in known.items():
            about = Doubts(inputs, tree, self.task.fields["prompt"]).about
            nearby = Nearby(inputs, tree, self.chance, keeps_sizes=False)
            for arguments in nearby.inputs(_INPUTS // len(known)):
                calls.append((function, repr(arguments)))
                doubts.append(None if self.task.contract else about(arguments))
        request = Request(action="call", calls=calls, contract=self.task.contract)
        [values] = self._ask([self.solution], request)
        made_up = [
            (Example(*call, value), doubt)
            for call, [value], doubt in zip(calls, values, doubts)
            if value is not None
        ]
        return sorted(made_up, key=lambda pair: pair[1] is not None)

    def witnesses(self, programs: list[str]) -> list[Witness | None] | None:
        made_up = self._made_up()
        if all(call.value == "None" for call, _ in made_up):  # as if it changes its arguments
            return None
        # A program that passes, and differs on a test's own input, shows that the tests allow that.
        own = [(call, SEVERAL_ANSWERS) for call in self._calls if call.value]
        cases = [*own, *made_up]
        request = Request(
            action="compare",
            calls=[(call.function, call.arguments) for call, _ in cases],
            values=[call.value for call, _ in cases],
            ignores_order=_IGNORES_ORDER.search(self.task.test) is not None,
        )
        return [_first_witness(rows, cases) for rows in self._ask(programs, request)]


def _first_witness(
    rows: list[list[Any]], cases: list[tuple[Example, str | None]]
) -> Witness | None:
    by_index = {str(index): case for index, case in enumerate(cases)} if rows else {}
    for index, actual in (row for row in rows if len(row) == 2 and row[0] in by_index):
        call, doubt = by_index[index]
        source = f"{call.function.replace('.', '().')}({_listed(call.arguments)})"
        return Witness(source, call.value, str(actual), f"assert {source} == {call.value}", doubt)
    return None


def _listed(arguments: str) -> str:
    return arguments[1:-1].removesuffix(",")


def _compact(text: str) -> str:
    """Without spaces, arguments' names, or a choice of quotes."""
    text = re.sub(r"\b\w+ ?=(?![=>])", "", text)
    return re.sub(r"\s", "", text).replace('"', "'").lower()


def _is_shown(arguments: str, statement: str) -> bool:
    pattern = rf"[(:]{re.escape(_compact(_listed(arguments)))}(?![\d.,\]])"
    return re.search(pattern, statement) is not None
