"""Find the braces of a program, past its comments and strings."""

from __future__ import annotations

import re

from .table import Language


def masked(source: str, language: Language) -> str:
    """`source` with each comment as spaces and each string as quotes, and all else in place."""

    def blank(found: re.Match[str]) -> str:
        is_comment = found[0].startswith(("//", "/*", "#"))
        return re.sub(".", " ", found[0]) if is_comment else '"' * len(found[0])

    return re.sub(language.quoted, blank, source)


def unclosed(mask: str) -> int:
    return mask.count("{") - mask.count("}")


def end_of_block(mask: str, opening: int) -> int:
    """Where the brace at `opening` is closed, or else the end."""
    depth = 0
    for brace in re.compile("[{}]").finditer(mask, opening):
        if not (depth := depth + (1 if brace[0] == "{" else -1)):
            return brace.start()
    return len(mask)


def end_of_tests(tests: str, language: Language) -> int | None:
    """Where a statement would run after the last test. None if there is no such place."""
    mask, end = masked(tests, language), len(tests)
    if language.main:
        if not (main := re.search(rf"\b{language.main}\s*\([^{{;]*\{{", mask)):
            return None
        end = end_of_block(mask, main.end() - 1)
    leaving = re.search(
        r"(?:^|[;{}])\s*((?:return|[\w.:]*[eE]xit)\b\(?([^;\n]*);?)\s*\Z", mask[:end], re.M
    )
    if leaving is None:
        return end
    return None if "(" in leaving[2] else leaving.start(1)
