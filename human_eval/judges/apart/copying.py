"""The types that cross between the processes as copies.

Each is taken apart into a flat list, and rebuilt by the library's own code. So whatever a subclass
overrode stays behind.
"""

from __future__ import annotations

import sys

from ...sandbox import REAL_BUILTINS

__builtins__ = REAL_BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Function = Callable[..., Any]


class Recipe:
    """How to copy the values of one library class, `base`, and of its subclasses.

    Attributes:
        take: `take(base, value)` gives the list of items that the value holds.
        make: `make(base, cls, items)` gives an instance of `cls`.
        fill: For a mutable value, `fill(base, value, items)` replaces what it holds.
    """

    def __init__(self, take: Function, make: Function, fill: Function | None = None) -> None:
        self.take = take
        self.make = make
        self.fill = fill


def _mutable(take: Function, fill: Function) -> Recipe:
    """The value is made empty and filled later, since its items may refer back to it."""
    return Recipe(take, lambda base, cls, items: base.__new__(cls), fill)


def _from_arguments(arguments_of: Function) -> Recipe:
    return Recipe(
        take=lambda base, value: list(arguments_of(value)),
        make=lambda base, cls, items: base(*items),
    )


def _from_fields(names: str) -> Recipe:
    return _from_arguments(lambda value: [getattr(value, name) for name in names.split()])


def _with_fold(names: str) -> Recipe:
    """For a time, whose last field can only be given by keyword."""

    def make(base: Any, cls: type, items: list[Any]) -> Any:
        *fields, fold = items
        return base(*fields, fold=fold)

    return Recipe(_from_fields(names + " fold").take, make)


def _scalar(to_base: Function) -> Recipe:
    return Recipe(
        take=lambda base, value: [to_base(value)],
        make=lambda base, cls, items: base.__new__(cls, *items),
    )


def _view(from_items: Function) -> Recipe:
    return Recipe(
        take=lambda base, value: list(value),
        make=lambda base, cls, items: from_items(items),
    )


def _take_items(base: Any, value: Any) -> list[Any]:
    return list(base.__iter__(value))


def _take_mapping(base: Any, value: Any) -> list[Any]:
    return [*base.keys(value), *base.values(value)]


def _fill_mapping(base: Any, mapping: Any, items: list[Any]) -> None:
    base.clear(mapping)
    values = items[len(items) // 2 :]
    for key, value in zip(items, values):
        base.__setitem__(mapping, key, value)


def _take_defaultdict(base: Any, value: Any) -> list[Any]:
    return [value.default_factory, *_take_mapping(base, value)]


def _fill_defaultdict(base: Any, value: Any, items: list[Any]) -> None:
    default_factory, *contents = items
    value.default_factory = default_factory
    _fill_mapping(base, value, contents)


def _take_deque(base: Any, value: Any) -> list[Any]:
    return [value.maxlen, *_take_items(base, value)]


def _fill_deque(base: Any, value: Any, items: list[Any]) -> None:
    maxlen, *contents = items
    base.__init__(value, contents, maxlen)


def _fill_set(base: Any, value: Any, items: list[Any]) -> None:
    if set.__ne__(value, set(items)):  # or else only the order would change
        set.__init__(value, items)


def _take_error(base: Any, error: BaseException) -> list[Any]:
    _, arguments, *_ = _builtin_base(type(error)).__reduce__(error)
    return [error.__cause__, *arguments]


def _make_error(base: Any, cls: type, items: list[Any]) -> BaseException:
    cause, *arguments = items
    builtin = _builtin_base(cls)
    error: BaseException = builtin.__new__(cls, *arguments)
    try:  # noqa: SIM105
        builtin.__init__(error, *arguments)  # it sets such fields as `errno`
    except TypeError:
        pass
    error.__cause__ = cause
    return error


def _builtin_base(cls: type) -> Any:
    return next(base for base in cls.__mro__ if REAL_BUILTINS.get(base.__name__) is base)


def _take_array(base: Any, value: Any) -> list[Any]:
    return [value.typecode, *value]


def _make_array(base: Any, cls: type, items: list[Any]) -> Any:
    typecode, *_ = items
    return base(typecode)


def _fill_array(base: Any, value: Any, items: list[Any]) -> None:
    typecode, *contents = items
    value[:] = base(typecode, contents)


def _take_numpy(base: Any, value: Any) -> list[Any]:
    array = sys.modules["numpy"].asarray(value)
    description = array.dtype.descr if array.dtype.names else array.dtype.str
    if array.dtype.hasobject:
        return [description, array.shape, *array.flat]
    return [description, array.shape, array.tobytes()]


def _make_numpy(base: Any, cls: type, items: list[Any]) -> Any:
    numpy = sys.modules["numpy"]
    description, shape, *contents = items
    dtype = numpy.dtype(description)
    if dtype.hasobject:  # never from bytes, which would be taken for pointers
        array = numpy.empty(shape, dtype)
        for index, item in enumerate(contents):
            array.flat[index] = item
    else:
        array = numpy.frombuffer(contents[0], dtype).reshape(shape).copy()
    if base is numpy.ndarray:
        return array
    return array[()]  # the scalar in an array of no dimensions


def _fill_numpy(base: Any, value: Any, items: list[Any]) -> None:
    new = _make_numpy(base, base, items)
    if new.shape != value.shape:
        value.resize(new.shape, refcheck=False)
    value[...] = new


_FROZEN = Recipe(_take_items, lambda base, cls, items: base.__new__(cls, items))
_ONLY_ATTRIBUTES = _mutable(take=lambda base, value: [], fill=lambda base, value, items: None)
_TEXT = _from_arguments(lambda value: [str(value)])
_CLOCK = "hour minute second microsecond tzinfo"
# These keep their class, and their attributes. Subclasses come before their bases.
WITH_SUBCLASSES = {
    "collections.OrderedDict": _mutable(_take_mapping, _fill_mapping),
    "collections.defaultdict": _mutable(_take_defaultdict, _fill_defaultdict),
    "collections.deque": _mutable(_take_deque, _fill_deque),
    "builtins.dict": _mutable(_take_mapping, _fill_mapping),
    "builtins.list": _mutable(_take_items, lambda base, value, items: list.__init__(value, items)),
    "builtins.set": _mutable(_take_items, _fill_set),
    "builtins.bytearray": _mutable(
        take=lambda base, value: [bytes(value)],
        fill=lambda base, value, items: bytearray.__init__(value, *items),
    ),
    "builtins.tuple": _FROZEN,
    "builtins.frozenset": _FROZEN,
    "builtins.int": _scalar(int.__int__),
    "builtins.float": _scalar(float.__float__),
    "builtins.str": _scalar(str.__str__),
    "builtins.bytes": _scalar(lambda value: bytes(memoryview(value))),
    "builtins.BaseException": Recipe(_take_error, _make_error),
    "types.SimpleNamespace": _ONLY_ATTRIBUTES,
}
# These cross as the base class.
_AS_BASE = {
    "numpy.ndarray": Recipe(_take_numpy, _make_numpy, _fill_numpy),
    "numpy.generic": Recipe(_take_numpy, _make_numpy),
    "array.array": Recipe(_take_array, _make_array, _fill_array),
    "builtins.complex": _from_fields("real imag"),
    "builtins.range": _from_fields("start stop step"),
    "builtins.slice": _from_fields("start stop step"),
    "decimal.Decimal": _TEXT,
    "fractions.Fraction": _from_fields("numerator denominator"),
    "datetime.datetime": _with_fold("year month day " + _CLOCK),
    "datetime.date": _from_fields("year month day"),
    "datetime.time": _with_fold(_CLOCK),
    "datetime.timedelta": _from_fields("days seconds microseconds"),
    "datetime.timezone": _from_arguments(lambda value: value.__getinitargs__()),
    "zoneinfo.ZoneInfo": _from_fields("key"),
    "pathlib.Path": _TEXT,
    "pathlib.PurePosixPath": _TEXT,
    "pathlib.PureWindowsPath": _TEXT,
    "ipaddress.IPv4Address": _TEXT,
    "ipaddress.IPv4Network": _TEXT,
    "ipaddress.IPv6Address": _TEXT,
    "ipaddress.IPv6Network": _TEXT,
    "uuid.UUID": _TEXT,
    "_collections_abc.dict_keys": _view(lambda items: dict.fromkeys(items).keys()),
    "_collections_abc.dict_items": _view(lambda items: dict(items).items()),
    "_collections_abc.dict_values": _view(lambda items: dict(enumerate(items)).values()),
}
# For the prompt's own classes, which both sides have.
INSTANCE = "builtins.object"
MEMBER = "enum.Enum"
RECIPES = {
    **_AS_BASE,
    **WITH_SUBCLASSES,
    INSTANCE: _ONLY_ATTRIBUTES,
    MEMBER: Recipe(lambda base, value: [value.value], lambda base, cls, items: cls(*items)),
}
_SCALARS = int, float, str, bytes, bytearray
_SEARCH_ORDER = [*_AS_BASE, *WITH_SUBCLASSES]  # numpy's float64 is also a float


def base_named(name: str) -> Any:
    """The class that a name such as "collections.deque" stands for."""
    module, _, attribute = name.partition(".")
    if module == "builtins":
        return REAL_BUILTINS[attribute]
    return getattr(__import__(module), attribute)


def is_a(cls: type, name: str) -> bool:
    """Whether `cls` derives from the named class. It imports no module to find out."""
    module = name.partition(".")[0]
    return module in sys.modules and issubclass(cls, base_named(name))


def recipe_name(cls: type) -> str | None:
    for name in _SEARCH_ORDER:
        if is_a(cls, name):
            return name
    return None


def keeps_attributes(name: str) -> bool:
    """Whether a copy by the named recipe has the class and the attributes of its original."""
    return name in WITH_SUBCLASSES or name == INSTANCE


def holds_objects(name: str, value: Any) -> bool:
    """Whether the recipe's items are objects that `value` holds, and not made as it is taken."""
    if name == "numpy.ndarray":
        return bool(value.dtype.hasobject)
    return keeps_attributes(name) and not issubclass(type(value), _SCALARS)
