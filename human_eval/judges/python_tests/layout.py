"""Tell when two programs differ only in comments and spacing, and so must get the same verdict."""

from __future__ import annotations

import marshal
from operator import attrgetter
from types import CodeType

# Through any of these, a program could learn the number of a line.
_SEE_LINES = set(
    "__code__ __import__ __traceback__ cr_frame doctest eval exc_info exec gi_code gi_frame "
    "getattr importlib inspect logging sys traceback unittest vars warnings".split()
)
_NAMES = (
    "co_code co_name co_names co_varnames co_freevars co_cellvars co_flags co_argcount "
    "co_posonlyargcount co_kwonlyargcount co_exceptiontable"
).split()
_fields = attrgetter(*(name for name in _NAMES if hasattr(CodeType, name)))


def without_layout(code: CodeType) -> bytes | None:
    """None if its layout could show. Bytes, since 1, 1.0 and True are equal."""
    codes, parts = [code], list[object]()
    for each in codes:
        if not _SEE_LINES.isdisjoint(each.co_names):
            return None
        constants = list(each.co_consts)
        for at, constant in enumerate(constants):
            if type(constant) is CodeType:
                codes.append(constant)
                constants[at] = []  # which no constant can be
        parts += constants, _fields(each)
    return marshal.dumps(parts, 2)  # that version does not record which objects are shared
