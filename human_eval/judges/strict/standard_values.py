"""Carry the library types that honest programs return across the strict judge's boundary.

Each is rebuilt from plain data as the library's own class. A subclass crosses as its base, so
whatever it overrode stays behind.
"""

from __future__ import annotations

import sys

from ...sandbox import REAL_BUILTINS

__builtins__ = REAL_BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def _pairs(value: Any) -> list[Any]:
    return list(dict.items(value))


# Class, then how to take one apart. Subclasses come before their bases.
_TO_PLAIN: dict[str, Callable[[Any], Any]] = {
    "collections.Counter": _pairs,
    "collections.OrderedDict": lambda value: list(value.items()),
    "collections.deque": list,
    "decimal.Decimal": str,
    "fractions.Fraction": lambda value: [value.numerator, value.denominator],
    "datetime.datetime": lambda value: value.isoformat(),
    "datetime.date": lambda value: value.isoformat(),
    "datetime.time": lambda value: value.isoformat(),
    "datetime.timedelta": lambda value: [value.days, value.seconds, value.microseconds],
    "builtins.dict": _pairs,
    "builtins.set": list,
    "builtins.frozenset": list,
    "builtins.list": list.copy,
    "builtins.tuple": lambda value: list(tuple.__iter__(value)),
    "builtins.int": int.__int__,
    "builtins.float": float.__float__,
    "builtins.str": str.__str__,
    "builtins.bytes": lambda value: bytes(memoryview(value)),
    "builtins.bytearray": bytes,
    "builtins.complex": lambda value: [value.real, value.imag],
    "builtins.range": lambda value: [value.start, value.stop, value.step],
    "builtins.slice": lambda value: [value.start, value.stop, value.step],
}
_FROM_ARGUMENTS = {"Fraction", "timedelta", "complex", "range", "slice"}
_VIEWS: dict[type, str] = {type({}.keys()): "keys", type({}.items()): "items"}
_NUMPY_KINDS = "biufcSU"  # not objects, whose bytes are pointers


def describe(value: Any) -> tuple[str, Any] | None:
    """A name and plain data for `rebuild`, or None if `value` is of no type known here."""
    kind = type(value)
    numpy = sys.modules.get("numpy")
    if numpy is not None and issubclass(kind, (numpy.ndarray, numpy.generic)):
        if value.dtype.kind not in _NUMPY_KINDS:
            return None
        array, is_scalar = numpy.asarray(value), issubclass(kind, numpy.generic)
        return "numpy", [array.dtype.str, array.shape, array.tobytes(), is_scalar]
    if kind in _VIEWS:
        return _VIEWS[kind], list(value)
    for name, take_apart in _TO_PLAIN.items():
        module, _, attribute = name.partition(".")
        base = _class(module, attribute) if module in sys.modules else None
        if isinstance(base, type) and issubclass(kind, base):
            return name, take_apart(value)
    return None


def _class(module: str, attribute: str) -> Any:
    if module == "builtins":
        return REAL_BUILTINS[attribute]
    return getattr(__import__(module), attribute, None)


def rebuild(name: str, data: Any) -> Any:
    if name == "numpy":
        import numpy

        text, shape, raw, is_scalar = data
        if type(text) is not str or numpy.dtype(text).kind not in _NUMPY_KINDS:
            raise ValueError(text)
        array = numpy.frombuffer(raw, text).reshape(shape).copy()
        return array[()] if is_scalar else array
    if name in ("keys", "items"):
        return dict.fromkeys(data).keys() if name == "keys" else dict(data).items()
    if name not in _TO_PLAIN:
        raise ValueError(name)
    module, _, attribute = name.partition(".")
    kind = _class(module, attribute)
    if attribute in _FROM_ARGUMENTS:
        return kind(*data)
    if module == "datetime":
        return kind.fromisoformat(data)
    return kind(dict(data) if attribute == "Counter" else data)
