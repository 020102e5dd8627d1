"""A task of inputs and outputs. New inputs become tests, so that the row's own rules judge them."""

from __future__ import annotations

import collections
import functools
import json
import re
from collections.abc import Iterator

from ...benchmarks.discovery import tree_of
from ...benchmarks.training.task import constant_program, tests_for
from ...core.job import Tests
from ...core.verdict import Verdict
from ...judges.contests.cases import Pairs
from ...judges.contests.problem import Payload, pairs_of, payload_of
from .doubts import Doubts
from .mutants import Mutant, mutants_of
from .nearby import Arguments, Nearby, is_number
from .subject import ECHO, MOST_CONSTANTS, TABLE, Subject, Witness, always

_INPUTS = 60  # that are made for a task. Each costs a process for each program
_LONGEST_INPUT = 600  # characters, of a test that inputs are made from
_LONGEST_ANSWER = 20_000  # characters, of a constant
_SMALL_ANSWERS = "-1", "0", "1", "2"
_SOLUTION_SECONDS = 1.0
_SHORT_LINE = 4  # tokens. Each of such a line's has a meaning of its own
_INTEGER = re.compile(r"0|-?[1-9]\d{0,18}")


class ContestSubject(Subject):
    @functools.cached_property
    def _pairs(self) -> Pairs:
        return pairs_of(self.task.tests)

    @property
    def _payload(self) -> Payload:
        return payload_of(self.task.tests)

    def cheap_answers(self) -> list[Mutant]:
        if not any(given.strip() for given, _ in self._pairs):
            return []  # with no input, a constant is the right answer
        counts = collections.Counter(out for _, out in self._pairs if len(out) < _LONGEST_ANSWER)
        constants = [output for output, _ in counts.most_common(MOST_CONSTANTS)]
        if self._payload.get("checker"):  # which may accept an answer that no test records
            constants += sorted(set(_SMALL_ANSWERS) - set(map(str.strip, constants)))
        answers = [
            Mutant(constant_program(self._payload, output), always(output)) for output in constants
        ]
        if function := self._payload["function"]:
            echo = f"def {function}(*args):\n    return args[0]\n"
        else:
            echo = self._script("given")
        answers.append(Mutant(echo, ECHO))
        if shown := self._shown_pairs():
            answers.append(Mutant(self._table_of(shown), TABLE))
        return answers

    def _shown_pairs(self) -> Pairs:
        statement = _tokens(self.task.fields.get("prompt") or "")
        return [
            (given, output)
            for given, output in self._pairs
            if len(given) < len(statement)
            and _tokens(given) in statement
            and _tokens(output) in statement
        ]

    def _table_of(self, pairs: Pairs) -> str:
        function = self._payload["function"]
        if not function:
            table = {" ".join(given.split()): output for given, output in pairs}
            return self._script(f"{table!r}.get(' '.join(given.split()), '')")
        values = {repr(self._read(given)): json.loads(output) for given, output in pairs}
        return f"def {function}(*args):\n    return {values!r}.get(repr(args))\n"

    def _script(self, expression: str) -> str:
        """A program that writes `expression`, in which `given` is its input."""
        source = self._payload.get("input_file", 0)
        target = self._payload.get("output_file", 1)
        return f"given = open({source!r}).read()\nopen({target!r}, 'w').write({expression})\n"

    def mutants(self) -> list[Mutant]:
        assert self.solution is not None
        return mutants_of(self.solution, 1, only_functions=bool(self._payload["function"]))

    def _read(self, given: str) -> Arguments:
        if not self._payload["function"]:
            first, *others = map(_read_line, given.strip().splitlines() or [""])
            return first, others
        if self._payload.get("has_arguments"):
            return tuple(json.loads(given))
        return tuple(map(json.loads, given.split("\n")))

    def _write(self, arguments: Arguments) -> str:
        if not self._payload["function"]:
            return "".join(" ".join(map(str, line)) + "\n" for line in _lines_of(arguments))
        if self._payload.get("has_arguments"):
            return json.dumps(arguments)
        return "\n".join(map(json.dumps, arguments))

    def _made_up(self) -> Iterator[tuple[str, str | None]]:
        """Inputs, each with any doubt."""
        assert self.solution is not None
        known = [self._read(given) for given, _ in self._pairs if len(given) < _LONGEST_INPUT]
        if not known:
            return
        tree = tree_of(self.solution)
        doubts = Doubts(known, tree, self.task.fields.get("prompt", ""))
        if self._payload["function"]:
            inputs = Nearby(known, tree, self.chance, keeps_sizes=False).inputs(_INPUTS)
        else:
            inputs = Nearby(known, tree, self.chance, keeps_sizes=True).inputs(
                _INPUTS, _keeps_counts
            )
        for arguments in inputs:
            yield self._write(arguments), doubts.about(arguments)

    def _tests_of(self, pairs: Pairs) -> Tests:
        options = self._payload.copy()
        options["is_wrapped"] = False
        own = self.task.tests
        tests = tests_for(pairs, options["function"], options)
        return tests._replace(key=f"{tests.key} {own.key}", origin=own.origin, files=own.files)

    def witnesses(self, programs: list[str]) -> list[Witness | None] | None:
        assert self.solution is not None
        made_up = sorted(self._made_up(), key=lambda pair: pair[1] is not None)
        if not made_up:
            return None
        asking = self._tests_of([(given, "0") for given, _ in made_up])
        asking = asking._replace(kind="outputs", key=f"outputs {asking.key}")
        [answered] = self.runner.judge(
            [self.runner.job_for(asking, self.solution, _SOLUTION_SECONDS)]
        )
        cases = [
            Witness(given, output, "", "", doubt)
            for (given, doubt), output in zip(made_up, answered.details["outputs"])
            if output is not None
        ]
        if not cases:
            return None
        tests = self._tests_of([(case.input, case.expected) for case in cases])
        jobs = (self.runner.job_for(tests, code, 2 * _SOLUTION_SECONDS) for code in programs)
        return [_witness_in(verdict, cases) for verdict in self.runner.judge(jobs)]


def _witness_in(verdict: Verdict, cases: list[Witness]) -> Witness | None:
    """A time-out shows nothing, since the program may be right."""
    if verdict.kind not in ("wrong_answer", "exception") or "test" not in verdict.details:
        return None
    metadata = verdict.details["metadata"]
    error = str(metadata.get("error")).removesuffix(": ")
    actual = metadata.get("output", f"raises {error}")
    case: Witness = cases[verdict.details["test"]]
    return case._replace(actual=actual)


def _tokens(text: str) -> str:
    return " " + " ".join(re.findall(r"[^\s,\[\]\"']+", text)) + " "


def _read_line(line: str) -> tuple[object, ...] | list[object]:
    tokens = [int(token) if _INTEGER.fullmatch(token) else token for token in line.split()]
    return tuple(tokens) if len(tokens) <= _SHORT_LINE else list(tokens)


def _lines_of(arguments: Arguments) -> list[tuple[object, ...]]:
    first, others = arguments
    return [first, *others]


def _keeps_counts(origin: Arguments, new: Arguments) -> bool:
    """Whether no number was changed that may say how much input follows it."""
    lines = _lines_of(origin)
    for index, (line, new_line) in enumerate(zip(lines, _lines_of(new))):
        if any(" " in str(token) for token in new_line):
            return False
        later = lines[index + 1 :]
        if not later or len(line) > _SHORT_LINE:
            continue
        sizes = {len(other) for other in later}
        sizes.update(len(str(other[0])) for other in later if len(other) == 1)
        sizes.update(size + 1 for size in list(sizes))  # as a tree has n - 1 edges
        if index == 0 or len(later[0]) != len(line):
            sizes.update(range(len(later) + 2))
        if any(
            is_number(old) and old != token and old in sizes for old, token in zip(line, new_line)
        ):
            return False
    return True
