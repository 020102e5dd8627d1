"""Make inputs near the tests' own, of the same types, with the solution's constants among them."""

from __future__ import annotations

import ast
import collections
import random
import re
import string
from collections.abc import Callable, Iterator
from typing import Any

from .keywords import keywords_of

Arguments = tuple[Any, ...]
Place = tuple[object, ...]  # an argument's number, and then the way to a part of it

_TRIES_FOR_EACH = 4
_MOST_CHANGES = 4  # to one of the tests' inputs
_LARGEST_CONSTANT = 10**6
_MANY_LETTERS = 6  # fewer are taken for symbols, as in "ab" or "LRUD"


def parts_of(value: Any, place: Place = ()) -> Iterator[tuple[Place, Any]]:
    """The value and all that it holds. The items of a list share a place."""
    yield place, value
    if isinstance(value, tuple):
        for index, item in enumerate(value):
            yield from parts_of(item, (*place, index))
    elif isinstance(value, (list, set)):
        for item in value if isinstance(value, list) else sorted(value, key=repr):
            yield from parts_of(item, (*place, "item"))
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from parts_of(key, (*place, "key"))
            yield from parts_of(item, (*place, "value"))


def is_number(value: object) -> bool:
    return type(value) in (int, float)


class Nearby:
    """With `keeps_sizes`, nothing gets longer or shorter."""

    def __init__(
        self, known: list[Arguments], solution: ast.AST, chance: random.Random, keeps_sizes: bool
    ) -> None:
        self._known = known
        self._chance = chance
        self._keeps_sizes = keeps_sizes
        self._seen: dict[Place, list[Any]] = collections.defaultdict(list)
        for arguments in known:
            for place, part in parts_of(arguments):
                self._seen[place].append(part)
        self._sizes = {
            place: {len(part) for part in parts if hasattr(part, "__len__")}
            for place, parts in self._seen.items()
        }
        constants = [node.value for node in ast.walk(solution) if isinstance(node, ast.Constant)]
        self._numbers: list[Any] = [0, 1, 2]
        self._numbers += [n for n in constants if type(n) is int and n <= _LARGEST_CONSTANT]
        self._texts = [text for text in constants if type(text) is str and 0 < len(text) < 30]
        self._keywords = keywords_of(solution)

    def inputs(
        self, count: int, is_allowed: Callable[[Arguments, Arguments], bool] = lambda *_: True
    ) -> list[Arguments]:
        """At most `count` new ones, the shortest first. `is_allowed` gets the old and the new."""
        taken = set(map(repr, self._known))
        found: dict[str, Arguments] = {}
        for _ in range(_TRIES_FOR_EACH * count):
            origin = arguments = self._chance.choice(self._known)
            for _ in range(self._chance.randint(1, _MOST_CHANGES)):
                arguments = self._changed(arguments, (), arguments)
            if repr(arguments) not in taken and is_allowed(origin, arguments):
                found[repr(arguments)] = arguments
            if len(found) == count:
                break
        return [found[source] for source in sorted(found, key=len)]

    def _changed(self, value: Any, place: Place, whole: Arguments) -> Any:
        if isinstance(value, bool):
            return not value
        if is_number(value):
            return self._number_near(value, place, whole)
        if isinstance(value, str):
            return self._text_near(value, place)
        if isinstance(value, tuple) and value:
            index = self._chance.randrange(len(value))
            item = self._changed(value[index], (*place, index), whole)
            return (*value[:index], item, *value[index + 1 :])
        if isinstance(value, list):
            return self._list_near(value, place, whole)
        if isinstance(value, dict) and value:
            return self._dict_near(value, place, whole)
        return self._another(value, place)

    def _another(self, value: Any, place: Place) -> Any:
        """What some test has at this place."""
        other = self._chance.choice(self._seen.get(place) or [value])
        is_resized = hasattr(value, "__len__") and len(str(other)) != len(str(value))
        if type(other) is not type(value) or (self._keeps_sizes and is_resized):
            return value
        return other

    def _number_near(self, value: Any, place: Place, whole: Arguments) -> Any:
        chance = self._chance
        beside = chance.choice([part for _, part in parts_of(whole) if is_number(part)])
        step = chance.choice((-1, 0, 0, 1))
        choices = [
            value + chance.choice((-2, -1, -1, 1, 1, 2)),
            self._another(value, place) + step,
            chance.choice(self._numbers) + step,
            beside + step,
            chance.choice((-value, 2 * value, value // 2, 10 * value + step)),
            chance.randint(1, int(min(abs(value), _LARGEST_CONSTANT)) + 12),
        ]
        number = chance.choice(choices)
        if isinstance(value, float):
            return round(number + chance.choice((0.0, 0.0, 0.5, chance.random())), 3)
        return int(number)

    def _text_near(self, text: str, place: Place) -> str:
        chance = self._chance
        other = self._another(text, place)
        characters = [*text, *other] or ["a"]
        if len(set(filter(str.isalpha, text + other))) >= _MANY_LETTERS:
            characters += chance.sample(string.ascii_lowercase, 4)
        if text.isdigit() and not set(text + other) <= {"0", "1"}:
            characters += chance.sample(string.digits, 4)
        constant = chance.choice(self._texts or [""])
        new = chance.choice([*chance.choices(characters, k=4), constant[:1], constant[-1:]])
        at = chance.randint(0, len(text))
        choices = [text[:at] + new + text[at + 1 :], other, text[::-1]]
        choices.append(text[:at] + text[at : at + 1].swapcase() + text[at + 1 :])
        choices += [text[:at] + new + text[at:], text[:at] + text[at + 1 :], text[:at], text[at:]]
        choices += [text + other, text[:at] + other + text[at:], text + new, new + text, new]
        choices.append(text[:at] + text[at : at + 1] * 2 + text[at:])
        choices += [self._with_a_word_changed(text, other)] * 3
        if self._keywords:
            choices += chance.choices(self._keywords, k=4)
        if self._keeps_sizes:
            choices = [choice for choice in choices if len(choice) == len(text)]
        return chance.choice(choices)

    def _with_a_word_changed(self, text: str, other: str) -> str:
        if " " not in text + other:
            return re.sub(r"\d+", lambda _: str(self._chance.randint(0, 40)), text, count=1)
        words = text.split(" ")
        at = self._chance.randrange(len(words))
        new = self._chance.choice([*words, *other.split(" ")])
        words[at : at + 1] = self._chance.choice(([], [new], [words[at], new]))
        return " ".join(words)

    def _list_near(self, items: list[Any], place: Place, whole: Arguments) -> list[Any]:
        chance = self._chance
        inner = (*place, "item")
        is_fixed = self._keeps_sizes or (len(self._known) > 3 and len(self._sizes[place]) == 1)
        if not items:
            return (
                items
                if is_fixed
                else chance.choices(self._seen[inner] or [], k=bool(self._seen[inner]))
            )
        at = chance.randrange(len(items))
        changed = self._changed(items[at], inner, whole)
        choices = [[*items[:at], changed, *items[at + 1 :]]] * 4
        if self._keeps_sizes and not is_number(items[at]):
            return choices[0]
        choices.append([*items[:at], chance.choice(items), *items[at + 1 :]])
        choices += [chance.sample(items, len(items)), items[::-1]]
        if not is_fixed:
            choices += [items[:at] + items[at + 1 :], items[:at], items[at:], [changed]]
            choices += [[*items[:at], items[at], *items[at:]], [*items, changed], [changed, *items]]
            choices.append(items + self._another(items, place))
        return chance.choice(choices)

    def _dict_near(self, entries: dict[Any, Any], place: Place, whole: Arguments) -> dict[Any, Any]:
        key = self._chance.choice(list(entries))
        others = {name: item for name, item in entries.items() if name != key}
        new_key = self._changed(key, (*place, "key"), whole)
        item = self._changed(entries[key], (*place, "value"), whole)
        choices = [{**entries, key: item}]
        if len(self._sizes[place]) > 1:  # otherwise it may be a record, with fixed keys
            choices += [others, {**entries, new_key: item}, {**others, new_key: entries[key]}]
        return self._chance.choice(choices)
