"""What every benchmark's task can do, and a set of them."""

from __future__ import annotations

import copy
import datetime
import re
from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from typing import Any, ClassVar, Union

from ..core.digests import digest
from ..core.errors import InputError, UnknownTaskError, UsageError
from ..core.findings import Finding
from ..core.job import Details, Extractor, Tests
from ..core.verdict import Verdict
from ..extraction import Extracted, extract
from ..judges.languages.record import PYTHON_ALLOWANCE, Allowance
from .prompts import Template

Problem = Union[Mapping[str, Any], str, int]  # a row, or a task's id
CUSTOM = "custom"  # the name of a set that is not a published one, or how its name ends
Facts = list[tuple[str, str]]  # the labels and texts that explain a failure

_CASE_LABELS = {
    "inputs": "Input",
    "expected": "Expected",
    "output": "Actual",
    "checker": "Checker",
    "error": "Raised",
}


class Task:
    """One problem of a benchmark. Each family of benchmarks has a subclass.

    A subclass must write `__init__`, which reads a row and sets `id`, `fields` and `tests`. It
    raises InputError for a row that it cannot read:

        def __init__(self, row):
            self.id = row.get("task_id", "")
            self.fields = {"prompt": row["question"]}
            self.solution = row.get("answer")  # before `tests`, whose key covers it
            self.tests = tests_of(self, kind, payload)  # a judge's name, and its `Payload`

    Every other attribute and method is optional. The defaults suit a task whose answer is a whole
    Python program. If the tests are Python source that calls the answer's functions, subclass
    `FunctionTask`, which makes `fields` and `tests` for you.
    """

    # Required.
    id: str | int  # "" for a row that has none
    fields: dict[str, str]  # the texts that a template may mention. The default ones use "prompt"
    tests: Tests  # what the judge is given. `tests_of` makes it

    # Optional: how a sample is judged.
    timeout = 3.0  # in seconds, unless the user sets another
    memory_limit: int | None = None  # in bytes, if the row has one of its own
    stated_memory = 0  # that limit as the row gives it, before any allowance for the language
    is_a_contest: ClassVar[bool] = False  # True if it is judged by inputs and outputs
    rule_columns: tuple[str, ...] = ()  # those of `rules.py`'s columns that it follows
    solution: str | None = None  # a whole program that passes. The controls run it
    has_solutions: ClassVar[bool] = True  # False if no row has one, which rules out timeout="auto"
    contract = ""  # assertions that the arguments of its function must meet
    compares = True  # False if the tests can reject no value. The controls then report them
    blocked: str | None = None  # why the tests cannot pass without `allow_processes`
    may_start_processes: ClassVar[bool] = False  # True if its judge always uses the open profile
    needs_packages: ClassVar[bool] = False  # True to try the solutions on each host before scoring

    # Optional: how rows and samples are read.
    aliases: tuple[str, ...] = ()  # other spellings of the id, in lower case
    caveat: str | None = None  # for a finding, on what the row's author may not expect
    prompt_is_code: ClassVar[bool] = False  # True if a row's `prompt` is code, and not prose
    answers_are_values: ClassVar[bool] = False  # True if a list that is saved as text is one answer
    needs_its_set: ClassVar[bool] = False  # True if only a set's name says what a row asks for
    ignores_test: ClassVar[bool] = False  # True if a row may have a `test` that is not what runs

    # Optional: how a model is asked.
    style = "program"  # the key of this task's text in each template
    templates: ClassVar[Mapping[str, Template]] = {  # by mode
        "chat": Template(
            None, {style: "{prompt}\n\nWrite it in Python, in one fenced code block."}
        ),
        "completion": Template(None, {style: '"""\n{prompt}\n"""\n'}),
    }
    required_fields: tuple[str, ...] = ("prompt",)  # those that a user's template must mention
    stop: tuple[str, ...] = ()  # the texts at which a base model's completion ends
    sample_key = "completion"  # the key under which a generated row holds its code
    has_public_tests: ClassVar[bool] = False  # True if it has `public_tests`, for `repair_turns`

    # Optional: how results are stored and shown.
    language = "python"  # Pygments' name for it
    extension = "py"  # of the code's file in a run folder
    native_results: ClassVar[type[NativeResults] | None] = None  # the benchmark's own result files

    def __init__(self, row: Mapping[str, Any]) -> None:
        raise NotImplementedError

    @classmethod
    def of_set(cls, row: Mapping[str, Any], name: str | None) -> Task:
        """Make the task. Override this if a row's meaning depends on the set's `name`."""
        return cls(row)

    def refuse(self, reason: str) -> None:
        """The row asks for what cannot be done."""
        raise InputError(reason)

    def give_files(self, files: Mapping[str, str]) -> None:
        """Put these texts in the folder of every run."""
        if files:
            self.tests = self.tests._replace(key=digest([self.tests.key, files]), files=files)

    def set_limits(self, seconds: float | None, memory: int | None) -> None:
        """Take a row's own limits. A contest's are meant for C++, so Python gets more."""
        self.scale_limits(seconds, memory, PYTHON_ALLOWANCE if self.is_a_contest else Allowance())

    def scale_limits(self, seconds: float | None, memory: int | None, by: Allowance) -> None:
        if seconds is not None:
            self.timeout = by.seconds_for(seconds)
        if memory is not None:
            self.stated_memory = memory
            self.memory_limit = by.memory_for(memory)

    def in_language(self, key: object) -> Task:
        """This task for an answer in that language of `LANGUAGES`, if it lets the answer choose."""
        return self

    def for_reply(self, reply: str) -> Task:
        """`in_language`, for the language that the reply's fence names."""
        return self

    def result_columns(self, verdict: Verdict) -> dict[str, object]:
        """More columns for a sample's row in the results file, as the benchmark's harness has."""
        return {}

    def program(self, text: str, key: str = "completion") -> str:
        """The code to run, from the text that a sample holds under `key`."""
        return text

    def misreading(self, code: str) -> str | None:
        """Why the verdict on `code` would not be the one that the row means, if so.

        Only a row in the reference's shape may have one. Any other is refused when it is read.
        """
        return None

    def obstacle(self, code: str, allow_processes: bool) -> str | None:
        """`misreading`, or else why the tests cannot pass in this profile."""
        if reason := self.misreading(code):
            return reason
        return None if allow_processes else self.blocked

    def complaint(self) -> str | None:
        """A likely slip in the row that running its controls might not show."""
        return None

    def empty_answer(self, raises: bool = False) -> str:
        """A program that does nothing, or one that raises an error when it is used."""
        return "raise LookupError('a control')" if raises else "pass"

    def constant_answer(self) -> str | None:
        """A program that gives a value that some test expects, whatever its input."""
        return None

    def may_be_a_reply(self, key: str) -> bool:
        """Whether a sample's text under `key` may be a chat reply, with code to extract."""
        return True

    def is_worth_extracting(self, code: str) -> bool:
        """Whether a trial of extraction, which judges the sample again, might show anything."""
        return True

    def extractor(self, judge: str) -> Extractor:
        """The function of `extraction` that finds the code in a reply, and its other arguments."""
        return "scripts:extract_python", None

    def extract(self, reply: str, judge: str) -> Extracted:
        """Run the `extractor` in this process."""
        return extract(reply, self.extractor(judge))

    def runnable(self, code: str) -> str:
        """`code` as a file that can be run by itself."""
        return code

    def explain(self, code: str, verdict: Verdict) -> Facts:
        """Why `code` failed, from a run in the mode "explain"."""
        if "error" in verdict.details:
            return [("Raised", verdict.details["error"])]
        return []

    def explain_stored(self, details: Details) -> Facts | None:
        """`explain` from a run folder's details, or None if the sample must run again."""
        return None

    def public_tests(self) -> list[Tests]:
        """Each test that a model may be shown, by itself."""
        return []

    def on_public_tests(self) -> Task | None:
        """This task with only the tests that a model may be shown, if it has any."""
        return None

    def repair_fields(self, code: str, verdicts: list[Verdict]) -> dict[str, str]:
        """`fields`, for asking again when `code` has these verdicts on the public tests."""
        return self.fields

    def with_at_most(self, count: int) -> Task:
        """This task with a seeded choice of `count` of its tests, if they come as a list."""
        return self

    def require_solutions(self) -> None:
        if not self.has_solutions:
            raise UsageError('`timeout="auto"` needs reference solutions, and this set has none')


class NativeResults:
    """What a run folder holds in a benchmark's own formats. By default, nothing."""

    def __init__(self, benchmark: Benchmark) -> None:
        self.benchmark = benchmark

    def add(self, task: Task, reply: str, code: str | None, verdict: Verdict) -> None:
        """Record one sample. `code` is None if the model gave none."""

    def files(self) -> dict[str, object]:
        """JSON values, by file name."""
        return {}

    def summary(self) -> dict[str, object]:
        """More keys for summary.json."""
        return {}


class ResultsByTask(NativeResults):
    """An `eval_results.json` with a list of rows for each task, as several harnesses write."""

    def __init__(self, benchmark: Benchmark) -> None:
        super().__init__(benchmark)
        self.rows: dict[str, list[dict[str, object]]] = {}

    def add(self, task: Task, reply: str, code: str | None, verdict: Verdict) -> None:
        row = {"task_id": task.id, "solution": code or "", **task.result_columns(verdict)}
        if "status" in row:
            outcomes = verdict.details.get("tests", {})
            row["details"] = {
                name: outcome for name, outcome in outcomes.items() if outcome.startswith("failed")
            }
        self.rows.setdefault(str(task.id), []).append(row)

    def files(self) -> dict[str, object]:
        date = datetime.datetime.now().strftime("%Y-%m-%d %H:%M")
        return {
            "eval_results.json": {"date": date, "hash": self.benchmark.sha256, "eval": self.rows}
        }


def tests_of(task: Task, kind: str, payload: Mapping[str, Any]) -> Tests:
    """Tests for the judge of that `kind`. `payload` holds JSON values."""
    key = digest([kind, payload, task.solution])
    return Tests(kind, key, origin_of(task), payload, solution=task.solution)


def origin_of(task: Task) -> str:
    """The task, as an error names it."""
    return "the problem" if task.id == "" else f"task {task.id}"


def case_facts(details: Details) -> Facts | None:
    """The failing test of a task that is judged by inputs and outputs, if the details hold it."""
    metadata = details.get("metadata")
    if not isinstance(metadata, dict):
        return None
    facts = []
    if "test" in details:
        facts.append(("Test", f"{details['test']}, counted from 0"))
    for key, label in _CASE_LABELS.items():
        if key in metadata:
            facts.append((label, str(metadata[key]).rstrip()))
    return facts


def with_a_choice_of(task: Task, count: int) -> Task:
    """A copy of a contest task, whose judge is to choose `count` of the tests."""
    smaller = copy.copy(task)
    smaller.tests = task.tests._replace(
        key=digest([task.tests.key, count]), payload={**task.tests.payload, "choose": count}
    )
    return smaller


def _loose(task_id: object) -> str:
    """The id in lower case, with a slash for each separator: `Set_12` becomes `set/12`."""
    return re.sub(r"[/_\- ]", "/", str(task_id).strip().lower())


def _spellings(task: Task) -> set[str]:
    """The loose ids that may mean this task."""
    loose_id = _loose(task.id)
    with_its_function = _loose(f"{task.id}/{task.fields.get('entry_point')}")
    spellings = {loose_id, with_its_function, *task.aliases}
    if numbered := re.match(r"[a-z+]+/(\d+)$", loose_id):
        spellings.add(numbered[1])
    return spellings


@dataclass
class Benchmark:
    """The tasks in use, and where they came from."""

    name: str  # a known set's name, or "custom"
    tasks: dict[str, Task]  # by `str(task.id)`, in the set's order
    files: list[str]
    sha256: str
    standard: set[str]  # the ids that the name stands for; empty if the files hold only some
    faults: Mapping[str, str] = field(default_factory=dict)  # published tasks known to be wrong
    native_results: type[NativeResults] = NativeResults
    left_out: Set[str] = frozenset()  # the ids that a filter removed
    unreadable: dict[str, str] = field(default_factory=dict)  # by id, why a row was not read
    caveats: list[Finding] = field(default_factory=list)  # about some tasks, or else the whole set
    _aliases: dict[str, list[Task]] = field(default_factory=dict, init=False, repr=False)

    @property
    def is_pinned(self) -> bool:
        """Whether the files are a published set's, by their hashes."""
        return not self.name.endswith(CUSTOM)

    def find(self, task_id: object) -> Task:
        """The task that `task_id` can only mean. Raises InputError."""
        if type(task_id) is float and task_id.is_integer():
            task_id = int(task_id)
        if str(task_id) in self.tasks:
            return self.tasks[str(task_id)]
        if not self._aliases:
            self._aliases = self._tasks_by_spelling()
        matches = self._aliases.get(_loose(task_id), [])
        if len(matches) > 1:
            names = " or ".join(repr(task.id) for task in matches[:3])
            raise InputError(f"task {task_id!r} could be {names}. Write the id in full")
        if not matches:
            raise UnknownTaskError(
                f"unknown task {task_id!r}. The problems in use are {len(self.tasks)} of "
                f"{self.name}, from {next(iter(self.tasks))} to {next(reversed(self.tasks))}. Did "
                "you mean to pass `problem_file`, `benchmark` or other filters?",
                task_id,
            )
        return matches[0]

    def _tasks_by_spelling(self) -> dict[str, list[Task]]:
        tasks: dict[str, list[Task]] = {}
        for task in self.tasks.values():
            for spelling in _spellings(task):
                tasks.setdefault(spelling, []).append(task)
        return tasks
