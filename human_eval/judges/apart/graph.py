"""The objects that have crossed between the two processes, by number.

Sharing, cycles and identity survive, since an object keeps its number. Each message carries the
objects that are new, and those that have changed since the last one. An object that either side
can no longer reach is forgotten by both, so after a call of a pure function nothing is left.

In a message, a list of one number stands for an object. Anything else stands for itself.
A node gives an object's number, a recipe's name or another kind, and a flat list of parts. For a
copy, the parts are:

    its class or None, the number of attributes, their names, their values, the recipe's items
"""

from __future__ import annotations

from marshal import dumps
from sys import getrefcount

from ...sandbox import REAL_BUILTINS
from . import copying, identity
from .attributes import attributes_of, set_attributes
from .copying import RECIPES, base_named
from .identity import ATOMS

__builtins__ = REAL_BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Node = tuple[str, list[Any]]  # a recipe's name or another kind, and the parts

_COMMON: dict[type, str] = {cls: f"builtins.{cls.__name__}" for cls in (list, tuple, dict, set)}
_STEP = 2  # between one side's numbers. The program's are odd, and the tests' are even
_MARSHAL_VERSION = 2  # later ones give other bytes for equal values, by their reference counts
_MOST_OBJECTS = 1000  # in the table, beyond which atoms are not added. Each slows every message
_OWN_REFERENCES = 2  # to an object: one in the table, and the argument of `getrefcount`


class Graph:
    """A subclass says which classes are copied, and how everything else crosses."""

    def __init__(self, first_number: int) -> None:
        self.is_rebuilding = False
        self.is_exact = False  # whether atoms and flat tuples get numbers too
        self._next = first_number
        self._objects: dict[int, Any] = {}
        self._numbers: dict[int, int] = {}  # by id
        self._copies: dict[int, tuple[str, bytes]] = {}  # the recipe, and the state last agreed
        self._children: dict[int, list[int]] = {}  # the objects that each copy holds
        self._recipes: dict[type, str | None] = {**_COMMON}

    def choose_recipe(self, cls: type) -> str | None:
        """The name of the recipe that copies instances of `cls`, if they are copied."""
        raise NotImplementedError

    def describe(self, value: Any) -> Node:
        """For a value that is not copied. It crosses once, and is never forgotten."""
        raise NotImplementedError

    def rebuild(self, kind: str, parts: list[Any]) -> Any:
        """What stands here for a value that the other side's `describe` gave."""
        raise NotImplementedError

    def on_received(self, value: Any) -> None:
        """`value` was named in a message from the other side."""

    def on_copied(self, recipe: str, value: Any, items: list[Any] | None) -> None:
        """`value` was rebuilt here from `items`, or with None it is about to be rebuilt there."""

    def recipe_for(self, cls: type) -> str | None:
        if cls not in self._recipes:
            self._recipes[cls] = self.choose_recipe(cls)
        return self._recipes[cls]

    def pack(self, values: list[Any]) -> tuple[list[Any], list[Any]]:
        """`values` and the nodes that the other side needs, as plain values."""
        queue = list(self._copies)  # any of them may have changed. New objects are added to it
        nodes = []
        first_new = self._next
        try:
            root = self._references(values, queue, [], self.is_exact)
            for number in queue:
                node = self._node(number, queue)
                if node is not None:
                    nodes.append((number, *node))
        except BaseException:
            for number in range(first_new, self._next, _STEP):
                self._drop(number)
            raise
        return root, nodes

    def _node(self, number: int, queue: list[int]) -> Node | None:
        """None if the other side's copy is up to date."""
        value = self._objects[number]
        is_new = number not in self._copies
        if type(value) in ATOMS:
            self._note_atom(number)
            return (identity.KIND, identity.describe(value)) if is_new else None
        name: str | None
        if is_new:
            name = self.recipe_for(type(value))
            agreed_state = b""
        else:
            name, agreed_state = self._copies[number]
        if name is None:
            kind, parts = self.describe(value)
            return kind, self._references(parts, queue, [], is_exact=False)
        self.on_copied(name, value, None)
        cls, attributes, items = _take_apart(name, value)
        self._children[number] = []
        is_exact = self.is_exact and copying.holds_objects(name, value)
        parts = [cls, *attributes, *attributes.values(), *items]
        parts = self._references(parts, queue, self._children[number], is_exact)
        parts.insert(1, len(attributes))
        state = dumps(parts, _MARSHAL_VERSION)
        self._copies[number] = name, state
        is_mutable = RECIPES[name].fill is not None
        if is_new or (is_mutable and state != agreed_state):
            return name, parts
        return None

    def _note_atom(self, number: int) -> None:
        self._copies[number] = identity.KIND, b""
        self._children[number] = []

    def _references(
        self, items: list[Any], queue: list[int], children: list[int], is_exact: bool
    ) -> list[Any]:
        """`items`, with a reference in place of each object.

        Each object's number is added to `children`, and also to `queue` if the object is new.
        """
        if not is_exact and ATOMS.issuperset(map(type, items)):
            return items
        references = []
        for item in items:
            cls = type(item)
            is_flat = cls in ATOMS or (cls is tuple and ATOMS.issuperset(map(type, item)))
            if is_flat and not (is_exact and self._keeps_identity(item)):
                references.append(item)
                continue
            number = self._numbers.get(id(item))
            if number is None:
                number = self._next
                self._next += _STEP
                self._add(number, item)
                queue.append(number)
            children.append(number)
            references.append([number])
        return references

    def _keeps_identity(self, flat: Any) -> bool:
        """Whether an atom, or a tuple of them, crosses by its number in an exact run."""
        parts = flat if type(flat) is tuple else [flat]
        if id(flat) in self._numbers or any(part != part for part in parts):
            return True
        if len(self._objects) >= _MOST_OBJECTS:
            return False
        return type(flat) is tuple or not identity.is_a_singleton(flat)

    def release(self) -> list[int]:
        """Forget the copies that only this table and other such copies refer to, and list them."""
        outside_references = {
            number: getrefcount(self._objects[number]) - _OWN_REFERENCES for number in self._copies
        }
        for number in self._copies:
            for child in self._children[number]:
                if child in outside_references:
                    outside_references[child] -= 1
        unreached = dict.fromkeys(self._copies)
        reachable = [number for number, count in outside_references.items() if count > 0]
        for number in reachable:
            if number in unreached:
                del unreached[number]
                reachable += self._children[number]
        released = list(unreached)
        self.forget(released)
        return released

    def forget(self, numbers: list[int]) -> None:
        """Only copies are ever forgotten."""
        for number in numbers:
            if number in self._copies:
                self._drop(number)

    def _drop(self, number: int) -> None:
        self._copies.pop(number, None)
        self._children.pop(number, None)
        value = self._objects.pop(number)
        self._numbers.pop(id(value), None)

    def unpack(self, root: list[Any], nodes: list[Any]) -> list[Any]:
        """Apply what the other side's `pack` gave. It may raise anything if that was forged."""
        self.is_rebuilding = True
        try:
            waiting = nodes[::-1]  # the parts of an object mostly come after it
            while waiting:
                objects_before = len(self._objects)
                still_waiting = [node for node in waiting if not self._apply(*node)]
                if len(still_waiting) == len(waiting) and len(self._objects) == objects_before:
                    raise ValueError("an object cannot be rebuilt")
                waiting = still_waiting
            return self._resolve(root)
        finally:
            self.is_rebuilding = False

    def _apply(self, number: int, name: str, parts: list[Any]) -> bool:
        """Make or update an object. False if it needs a part that is not yet rebuilt."""
        if number in self._objects and not self._may_change(number, name):
            raise ValueError("an object that cannot change was changed")
        try:
            if name in RECIPES:
                self._apply_copy(number, name, parts)
            elif name == identity.KIND:
                self._add(number, identity.rebuild(*parts))
                self._note_atom(number)
            else:
                self._add(number, self.rebuild(name, self._resolve(parts)))
        except (KeyError, AttributeError):  # the second comes from the hash of an unfilled key
            return False
        return True

    def _may_change(self, number: int, name: str) -> bool:
        if name not in RECIPES or RECIPES[name].fill is None:
            return False
        agreed_name, _ = self._copies[number]
        return agreed_name == name

    def _apply_copy(self, number: int, name: str, parts: list[Any]) -> None:
        recipe = RECIPES[name]
        base = base_named(name)
        class_part, attribute_count, *rest = parts
        attribute_parts = rest[: 2 * attribute_count]
        item_parts = rest[2 * attribute_count :]
        [cls] = self._resolve([class_part])
        cls = cls or base
        if not issubclass(cls, base):
            raise ValueError("an object is not of its class")
        if number not in self._objects:
            starts_empty = recipe.fill is not None and copying.keeps_attributes(name)
            items = [] if starts_empty else self._resolve(item_parts)
            if recipe.fill is None:
                # It cannot be updated later, so it is not made until its attributes exist.
                self._resolve(attribute_parts)
            self._add(number, recipe.make(base, cls, items))
            self._copies[number] = name, b""
        value = self._objects[number]
        attributes = self._resolve(attribute_parts)
        items = self._resolve(item_parts)
        if recipe.fill is not None:
            recipe.fill(base, value, items)
        self.on_copied(name, value, items)
        if class_part is not None and name != copying.MEMBER:
            attribute_names = attributes[:attribute_count]
            attribute_values = attributes[attribute_count:]
            set_attributes(value, dict(zip(attribute_names, attribute_values)))
        self._copies[number] = name, dumps(parts, _MARSHAL_VERSION)

    def _add(self, number: int, value: object) -> None:
        self._objects[number] = value
        self._numbers.setdefault(id(value), number)

    def _resolve(self, items: list[Any]) -> list[Any]:
        """`items`, with its object in place of each reference. KeyError if one is not made yet."""
        if list not in map(type, items):
            return items
        values = [self._objects[item[0]] if type(item) is list else item for item in items]
        for value in values:
            self.on_received(value)
        return values


def _take_apart(name: str, value: Any) -> tuple[type | None, dict[str, Any], list[Any]]:
    """The class, the attributes and the items of a copy by the named recipe."""
    cls = None
    attributes = {}
    if name == copying.MEMBER:
        cls = type(value)
    elif type(value) not in _COMMON and copying.keeps_attributes(name):
        cls = type(value)
        attributes = attributes_of(value)
    items = RECIPES[name].take(base_named(name), value)
    return cls, attributes, items
