"""Which instances a data set keeps, and in what order."""

from __future__ import annotations

import collections
import datetime
import random
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, TypedDict

from ...benchmarks.livecodebench import releases
from ...core.errors import UsageError
from ...settings import choice, number, several, switch, whole
from .instance import LiveCodeBenchInstance, keep_first_tests

_DIFFICULTIES = "easy", "medium", "hard"
_TEST_TYPES = "stdin", "functional"


class CommonSelectionKeywords(TypedDict, total=False):
    """Every field of `Selection` but `start_date`, which `from_hf` takes by position."""

    end_date: str | None
    difficulties: Iterable[str] | None
    testtypes: Iterable[str] | None
    holdout: Literal["train", "test"] | None
    test_frac: float
    seed: int
    shuffle: bool
    max_instances: int | None
    max_tests_per_problem: int | None


class SelectionKeywords(CommonSelectionKeywords, total=False):
    start_date: str | None


@dataclass
class Selection:
    """`LiveCodeBenchDataset.from_jsonl` describes each field."""

    start_date: str | None = None
    end_date: str | None = None
    difficulties: Iterable[str] | None = None
    testtypes: Iterable[str] | None = None
    holdout: str | None = None
    test_frac: float = 0.3
    seed: int = 12345
    shuffle: bool = False
    max_instances: int | None = None
    max_tests_per_problem: int | None = None

    def __post_init__(self) -> None:
        if self.holdout not in (None, "train", "test"):
            raise UsageError(f"holdout must be 'train', 'test' or None, not {self.holdout!r}")
        self.start_date = _moment("start_date", self.start_date)
        self.end_date = _moment("end_date", self.end_date)
        self.difficulties = _choices("difficulties", self.difficulties, _DIFFICULTIES)
        self.testtypes = _choices("testtypes", self.testtypes, _TEST_TYPES)
        self.test_frac = number("test_frac", self.test_frac, 0, 1, "a share from 0 to 1")
        self.shuffle = switch("shuffle", self.shuffle)
        if self.max_instances is not None:
            self.max_instances = whole("max_instances", self.max_instances, least=0)
        if self.max_tests_per_problem is not None:
            self.max_tests_per_problem = whole("max_tests_per_problem", self.max_tests_per_problem)

    def apply(self, instances: Iterable[LiveCodeBenchInstance]) -> list[LiveCodeBenchInstance]:
        kept = [instance for instance in _without_repeats(instances) if self._matches(instance)]
        if self.holdout:
            kept = self._side_of_holdout(kept)
        if self.shuffle:
            random.Random(self.seed).shuffle(kept)
        if self.max_tests_per_problem is not None:
            for instance in kept:
                keep_first_tests(instance, self.max_tests_per_problem)
        return kept[: self.max_instances]

    def _matches(self, instance: LiveCodeBenchInstance) -> bool:
        is_in_period = releases.is_between(
            instance.instance_id, instance.contest_date, self.start_date, self.end_date
        )
        return (
            is_in_period
            and _is_allowed(instance.difficulty, self.difficulties)
            and _is_allowed(instance.testtype, self.testtypes)
        )

    def _side_of_holdout(
        self, instances: list[LiveCodeBenchInstance]
    ) -> list[LiveCodeBenchInstance]:
        """The test side gets the same share of each group of one test type and difficulty."""
        groups = collections.defaultdict(list)
        for instance in instances:
            groups[instance.testtype, instance.difficulty].append(instance)

        generator = random.Random(self.seed)
        test_side = set()
        for _, group in sorted(groups.items()):
            count = round(self.test_frac * len(group))
            test_side.update(generator.sample(group, count))

        if self.holdout == "test":
            return [instance for instance in instances if instance in test_side]
        return [instance for instance in instances if instance not in test_side]


def _without_repeats(instances: Iterable[LiveCodeBenchInstance]) -> list[LiveCodeBenchInstance]:
    first_by_id: dict[str, LiveCodeBenchInstance] = {}
    for instance in instances:
        first_by_id.setdefault(instance.instance_id, instance)
    return list(first_by_id.values())


def _moment(name: str, value: object) -> str | None:
    """A day, which may have a time. Contests' dates have no time zone."""
    if not value:
        return None
    try:
        moment = datetime.datetime.fromisoformat(str(value))
    except ValueError:
        moment = None
    if moment is None or moment.tzinfo is not None:
        raise UsageError(f"`{name}` must be a date as YYYY-MM-DD, not {value!r}")
    return moment.isoformat()


def _choices(name: str, value: object, options: tuple[str, ...]) -> list[str]:
    """`value` is one name or several, in any case."""
    return [choice(name, word, options) for word in several(value, ",")]


def _is_allowed(value: str, allowed: Iterable[str] | None) -> bool:
    """With no names, every value is allowed."""
    return not allowed or value.lower() in allowed
