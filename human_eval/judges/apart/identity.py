"""Numbers and texts that cross as objects, so that `is` holds for them too.

A NaN needs this even for `==`, since a list that holds one equals only a list that holds the same.
"""

from __future__ import annotations

import sys

from ...sandbox import REAL_BUILTINS

__builtins__ = REAL_BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

KIND = "atom"  # of such a value's node
ATOMS = frozenset({type(None), bool, int, float, str, bytes})
_SHARED_INTS = range(-5, 257)
_MODULES_WITH_A_NAN = "math", "cmath", "numpy"
_INTERNED = "interned"


def is_a_singleton(atom: Any) -> bool:
    """Whether the interpreter has only one object with this value."""
    if type(atom) in (str, bytes):
        return len(atom) <= 1
    if type(atom) is int:
        return atom in _SHARED_INTS
    return type(atom) is not float


def describe(atom: Any) -> list[Any]:
    """The value, and where the other side can find the same object, or ""."""
    if type(atom) is str and _is_interned(atom):
        return [atom, _INTERNED]
    for module in _MODULES_WITH_A_NAN:
        if module in sys.modules and atom is sys.modules[module].nan:
            return [atom, module]
    return [atom, ""]


def rebuild(atom: Any, origin: str) -> Any:
    if type(atom) not in ATOMS:
        raise ValueError("an object was sent as an atom")
    if origin == _INTERNED:
        return sys.intern(atom)
    if origin in _MODULES_WITH_A_NAN:
        return __import__(origin).nan
    return atom


def _is_interned(text: str) -> bool:
    """It asks about a copy, since `intern` would add the text itself."""
    copy = (text + ".")[:-1]
    return sys.intern(copy) is text
