"""Plain values as bytes, safe to decode when a sample wrote them.

They are None, bool, int, float, str, bytes, list, tuple, and dict with str keys.
"""

from __future__ import annotations

from _struct import Struct
from _struct import error as StructError  # type: ignore[attr-defined]

from . import REAL_BUILTINS

__builtins__ = REAL_BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

MAX_DEPTH = 200
_SIZED = Struct("<cq")
_FLOAT = Struct("<cd")
_CONSTANTS = {b"N": None, b"T": True, b"F": False}


class Malformed(ValueError):
    """The bytes are not a value, or the value cannot be written."""


def encode(value: object) -> bytes:
    parts: list[bytes] = []
    _write(value, parts.append, 0)
    return b"".join(parts)


def _write(value: Any, put: Callable[[bytes], None], depth: int) -> None:
    kind = type(value)
    if kind is int:
        if -(1 << 63) <= value < 1 << 63:
            put(_SIZED.pack(b"i", value))
        else:
            raw = value.to_bytes(value.bit_length() // 8 + 1, "little", signed=True)
            put(_SIZED.pack(b"I", len(raw)) + raw)
    elif kind is str:
        raw = value.encode("utf-8", "surrogatepass")
        put(_SIZED.pack(b"s", len(raw)) + raw)
    elif kind is float:
        put(_FLOAT.pack(b"f", value))
    elif kind is bool or value is None:
        put(_SIZED.pack(b"N" if value is None else b"T" if value else b"F", 0))
    elif kind is bytes:
        put(_SIZED.pack(b"b", len(value)) + value)
    elif depth >= MAX_DEPTH:
        raise Malformed(f"a value is nested more than {MAX_DEPTH} deep")
    else:
        if kind is list or kind is tuple:
            tag, items = b"l" if kind is list else b"t", value
        elif kind is dict and all(type(key) is str for key in value):
            tag, items = b"d", [part for pair in value.items() for part in pair]
        else:
            raise Malformed(f"a {kind.__name__} is not a plain value")
        put(_SIZED.pack(tag, len(items)))
        for item in items:
            _write(item, put, depth + 1)


def decode(data: bytes) -> Any:
    """Raises Malformed, and nothing else, on bytes that `encode` could not have written."""
    try:
        value, end = _read(data, 0, 0)
    except (StructError, UnicodeDecodeError, RecursionError) as error:
        raise Malformed(str(error)) from None
    if end != len(data):
        raise Malformed("bytes follow the value")
    return value


def _read(data: bytes, at: int, depth: int) -> tuple[Any, int]:
    tag, number = _SIZED.unpack_from(data, at)
    start = at + _SIZED.size
    if tag == b"i":
        return number, start
    if tag == b"f":
        return _FLOAT.unpack_from(data, at)[1], start
    if tag in _CONSTANTS:
        return _CONSTANTS[tag], start
    if not 0 <= number <= len(data) - start:
        raise Malformed("a length runs past the end")
    if tag in b"sbI":
        raw = data[start : start + number]
        if tag == b"s":
            return raw.decode("utf-8", "surrogatepass"), start + number
        return raw if tag == b"b" else int.from_bytes(raw, "little", signed=True), start + number
    if tag not in b"ltd" or depth >= MAX_DEPTH:
        raise Malformed("unknown tag, or nested too deep")
    items = []
    for _ in range(number):
        item, start = _read(data, start, depth + 1)
        items.append(item)
    if tag == b"l":
        return items, start
    if tag == b"t":
        return tuple(items), start
    if number % 2 or any(type(name) is not str for name in items[::2]):
        raise Malformed("a name is not text")
    return dict(zip(items[::2], items[1::2])), start
