"""A reward function for reinforcement learning, in the shape that TRL's GRPO trainer calls."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence, Sized
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from .. import benchmarks
from ..core.errors import HarnessError, InputError, UnknownTaskError, note
from ..core.verdict import Verdict
from ..engine.engine import Answer, Engine
from ..engine.evaluator import checked_max_tests, mode_for
from ..inputs.records import Row
from ..keywords import EvaluatorKeywords
from ..samples.sample import as_continued
from ..settings import Keywords, Settings
from .rewarding import REWARD_DEFAULTS, OnError, last_text, problem_and_reply

if TYPE_CHECKING:
    from typing_extensions import Unpack

# The keywords that a reward has and an `Evaluator` lacks.
_OWN_DEFAULTS = {"name": "code_reward", "on_error": "raise", "max_tests": None}


class RewardKeywords(EvaluatorKeywords, total=False):
    """The keywords of `CodeReward`."""

    name: str
    on_error: Literal["raise", "skip"] | float
    max_tests: int | None


class _Submission(NamedTuple):
    future: Future[Verdict]
    check_controls: Callable[[Verdict], Verdict]


class CodeReward:
    """A reward of 1.0 for a completion that passes, and 0.0 for one that does not.

    A fault of the harness is never a reward of 0. A pickled copy starts workers of its own.

    Args:
        partial_credit: Give a failing completion the share of the tests that it passed.
        name: The reward's label in TRL's logs. The default is "code_reward".
        on_error: With "skip", a row that cannot be judged gets None, and with a number it gets
            that. The default is "raise".
        max_tests: Judge a seeded choice of this many of a row's tests. The default is all.
        **settings: `Evaluator`'s keywords. Here `judge` is "strict" and `extract` is True by
            default.

    Attributes:
        skipped: How many completions could not be judged, and got what `on_error` says.

    Raises:
        InputError: A keyword is unknown, or its value cannot be used.
    """

    skipped = 0
    _shares_host = False

    def __init__(self, partial_credit: bool = False, **settings: Unpack[RewardKeywords]) -> None:
        keywords: dict[str, object] = {**REWARD_DEFAULTS, **settings}
        own = {name: keywords.pop(name, default) for name, default in _OWN_DEFAULTS.items()}
        self._own_keywords = own
        self.__name__ = str(own["name"])
        self._on_error = OnError.of(own["on_error"])
        self._max_tests = checked_max_tests(own["max_tests"])
        self._mode = mode_for(partial_credit)
        engine_settings = Settings.of(keywords, also=_OWN_DEFAULTS)
        self._engine = Engine(engine_settings, shares_host=self._shares_host)

    def __call__(
        self,
        prompts: Sequence[Any] | None = None,
        completions: Sequence[Any] = (),
        **columns: object,
    ) -> list[float | None]:
        """Judge a batch of completions.

        Args:
            prompts: The prompt of each completion, as text or as a chat.
            completions: The model's replies, as text or as chats.
            **columns: The data set's columns, with an item for each completion. They hold each
                problem's row, or only the `task_id` of a task of `benchmark` or `problem_file`.
                Values that are not columns, such as the trainer's state, are ignored.

        Returns:
            A reward from 0.0 to 1.0 for each completion, or None for one that was skipped.

        Raises:
            InputError: A column has the wrong length, or a row cannot be judged.
            HarnessError: No verdict could be reached.
        """
        columns.setdefault("prompt", prompts)
        rows = _rows_of(columns, len(completions))
        replies = [last_text(completion, "assistant") for completion in completions]
        return self._rewards(zip(rows, replies))

    def close(self) -> None:
        """Stop the workers."""
        self._engine.close()

    def __getstate__(self) -> Keywords:
        return {
            "partial_credit": self._mode == "count",
            **self._own_keywords,
            **self._engine.settings.keywords(),
        }

    def __setstate__(self, keywords: Keywords) -> None:
        CodeReward.__init__(self, **keywords)

    def _rewards(self, pairs: Iterable[tuple[Any, str | None]]) -> list[float | None]:
        """The reward for each pair of a problem's label and a reply."""
        if self._on_error.skips:
            self._engine.start()  # this may raise: a host that can judge nothing is no row's fault
            submissions = [self._submit_or_skip(label, reply) for label, reply in pairs]
            return [self._collect_or_skip(submission) for submission in submissions]
        answers = (self._answer(label, reply) for label, reply in pairs)
        return [verdict.score for verdict in self._engine.check_answers(answers)]

    def _row_of(self, label: Any) -> Row:
        """Here a label is a row already."""
        row: Row = label
        return row

    def _prompt_of(self, label: Any, row: Row) -> object:
        """The text that the reply goes on from."""
        return row.get("prompt")

    def _answer(self, label: Any, reply: str | None) -> Answer:
        row = self._row_of(label)
        if reply is not None and self._engine.settings.judging.extract:
            reply = as_continued(reply, self._prompt_of(label, row))
        problem, reply = problem_and_reply(row, reply, self._engine.settings.tasks)
        try:
            return self._engine.answer(problem, reply, self._mode, max_tests=self._max_tests)
        except UnknownTaskError as error:
            keys = benchmarks.TEST_KEYS
            raise InputError(f"the row has no tests under {keys}, and names an {error}") from None

    def _submit_or_skip(self, label: Any, reply: str | None) -> _Submission | None:
        try:
            job, check_controls = self._answer(label, reply)
            return _Submission(self._engine.submit(job), check_controls)
        except (InputError, HarnessError) as error:
            self._count_skipped(error)
            return None

    def _collect_or_skip(self, submission: _Submission | None) -> float | None:
        if submission is None:
            return self._on_error.reward
        try:
            verdict = submission.check_controls(submission.future.result())
        except (InputError, HarnessError) as error:
            self._count_skipped(error)
            return self._on_error.reward
        return verdict.score

    def _count_skipped(self, error: Exception) -> None:
        self.skipped += 1
        if _is_power_of_two(self.skipped):  # so that a long run's log stays short
            note(f"{self.skipped} completions could not be judged so far. The latest: {error}")


def _rows_of(arguments: dict[str, Any], count: int) -> list[Row]:
    """A row for each of `count` completions, from the keywords of a trainer's call."""
    arguments.pop("completion_ids", None)
    if not arguments["prompt"]:
        arguments["prompt"] = [""] * count
    columns = {name: value for name, value in arguments.items() if _is_column(value, count)}

    test_keys = [key for family in benchmarks.FAMILIES for key in family.keys]
    for name in ("prompt", "task_id", *test_keys):
        if name in arguments and name not in columns:
            raise InputError(f"{name!r} must be a list with an item for each completion")

    rows: list[Row] = []
    for index in range(count):
        cells = {name: column[index] for name, column in columns.items()}
        rows.append({name: cell for name, cell in cells.items() if cell is not None})
    return rows


def _is_column(value: object, length: int) -> bool:
    if isinstance(value, (str, dict)):
        return False
    return isinstance(value, Sized) and len(value) == length


def _is_power_of_two(number: int) -> bool:
    return bin(number).count("1") == 1
