"""Which of the tests' objects the program gets, and what it may do with them."""

from __future__ import annotations

import io
import sys

from ...sandbox import REAL_BUILTINS
from ..libraries import is_in_a_library, module_of
from . import copying, proxies
from .connection import IS_HEAP_TYPE

__builtins__ = REAL_BUILTINS
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MODULE = type(sys)
_MODULES_OF_FUNCTION_TYPES = "builtins", "functools", "operator"
_SAFE_CLASSES = "random.Random", "re.Pattern", "re.Match"
# Attributes that lead into the interpreter or into a mock, and from there to the expected values.
_INNER_PREFIXES = "__", "gi_", "cr_", "ag_", "_mock"
_READABLE = "__name__", "__doc__"


class Exports:
    """The objects for which the program holds a proxy that it may use."""

    def __init__(self) -> None:
        self._ids: set[int] = set()

    def add(self, value: object) -> None:
        """A library's class is left out, since calling one could do anything."""
        if not isinstance(value, type) or is_own_class(value):
            self._ids.add(id(value))

    def check_request(self, operation: str, operands: list[Any]) -> None:
        """Raise TypeError or AttributeError if the program may not ask for this."""
        target = operands[0]
        if id(target) not in self._ids:
            reads_a_copy = operation == "getattr" and is_own_class(type(target))
            if not reads_a_copy:
                raise TypeError("this is not an object of the tests'")
        if operation.endswith("attr"):
            name = str.__str__(operands[1])
            if not _may_access(operation, target, name):
                raise AttributeError(name)


def _may_access(operation: str, target: object, name: str) -> bool:
    is_inner = name.startswith(_INNER_PREFIXES)
    if operation == "getattr":
        return not is_inner or name in _READABLE
    is_method = callable(getattr(type(target), name, None))
    return not (is_method or is_inner or isinstance(target, type))


def is_own_class(cls: type) -> bool:
    """Whether the prompt or the tests defined `cls`."""
    return bool(cls.__flags__ & IS_HEAP_TYPE) and not is_in_a_library(cls)


def is_safe(value: object) -> bool:
    """Whether the program may have a proxy for `value`."""
    cls = type(value)
    if callable(value) and module_of(cls) in _MODULES_OF_FUNCTION_TYPES:
        return True
    if isinstance(value, type) or is_own_class(cls) or cls is object:
        return True
    if hasattr(cls, "__next__") or isinstance(value, io.IOBase):
        return True
    return any(copying.is_a(cls, name) for name in _SAFE_CLASSES)


def is_offered(name: str, value: object, given: list[str]) -> bool:
    """Whether the program gets a name that the tests defined, as it would in one process.

    `given` are those that the task says it may use.
    """
    if name in given and callable(value):
        return True
    if name.lower().startswith("test") or proxies.is_proxy(value):
        return False
    if isinstance(value, type):
        return not copying.is_a(value, "unittest.TestCase")
    return type(value) is _MODULE or (callable(value) and is_in_a_library(value))
