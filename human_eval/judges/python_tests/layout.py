"""Tell when two programs differ only in comments and spacing, and so must get the same verdict."""

from __future__ import annotations

import marshal
from types import CodeType

# Through any of these, a program could learn the number of a line.
_SEE_LINES = set(
    "__code__ __import__ __traceback__ cr_frame doctest eval exc_info exec gi_code gi_frame "
    "getattr importlib inspect logging sys traceback unittest vars warnings".split()
)
_FIELDS = (
    "co_code co_name co_names co_varnames co_freevars co_cellvars co_flags co_argcount "
    "co_posonlyargcount co_kwonlyargcount co_exceptiontable"
).split()


def sees_lines(code: CodeType) -> bool:
    inner = (each for each in code.co_consts if type(each) is CodeType)
    return not _SEE_LINES.isdisjoint(code.co_names) or any(map(sees_lines, inner))


def _parts(code: CodeType) -> list[object]:
    constants = [_parts(each) if type(each) is CodeType else each for each in code.co_consts]
    return [constants, *(getattr(code, name, None) for name in _FIELDS)]


def without_layout(code: CodeType) -> bytes:
    """As bytes, since 1, 1.0 and True are equal. Version 2 does not record what is shared."""
    return marshal.dumps(_parts(code), 2)
