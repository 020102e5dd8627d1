"""From a reply to a program in a language with braces, ready for MultiPL-E's tests to follow it."""

from __future__ import annotations

import re
from collections.abc import Callable

from ..judges.languages.table import LANGUAGES, Language
from . import Extracted, replies
from .outline import ANNOTATION, Item, items_of

_MOST = 100_000  # characters
_PROSE = re.compile(r"^(?:(?:[A-Z]|\d+\. )[^\n]* [^\n]*[.:!?]|[-*]+ .*[^;{}/\s])[ \t]*$", re.M)
_HEADINGS = re.compile(r"<\?php|^\?>|^\s*(?:package|namespace) [\w.\\]+;", re.MULTILINE)
_ACCESS = r"(?:(?:public|private|protected|internal|export|default|static|final) )*"
_EXAMPLE = re.compile(
    r"^\s*(?:console\.|echo\b|print|var_dump|exit\b|read\b|assert|module\.exports|export\s*[{;])"
    r"|process\.|readline|STDIN|\$[1#@]",
    re.MULTILINE,
)


def extract_program(reply: str, prompt: str, tests: str, key: str) -> Extracted:
    language, steps = LANGUAGES[key], list[str]()
    found = replies.blocks(replies.answers(reply[-_MOST:], steps)[0])
    fenced = [each for each in found if each.tag is not None]
    own = [each for each in fenced if each.tag in ("", *language.tags.split())] or fenced
    texts = [each.text for each in own] or [_PROSE.sub("", each.text) for each in found[:1]] or [""]
    steps += ["fence"] * bool(fenced)
    opened = _Prompt(prompt, language)
    blocks = [list(items_of(_HEADINGS.sub("", text), language)) for text in texts]
    defining = [x for each in blocks if (x := opened.around(each)) is not None]
    # The prompt may be repeated first, and an example of the function's use may follow.
    if filled := [each for each in defining if not _is_empty(each, opened.name)] or defining:
        items = filled[-1]
        steps.append("whole_function")
    else:  # a body, which may go on to close the prompt's class
        whole = items_of(f"{opened.signature}{texts[0]}\n", language)
        items = [each for each in whole if each.mask.strip() != "}"]
    others = [x for each in blocks for x in each if filled and x.kind in ("function", "import")]
    theirs = set(re.findall(r"^(?:function |const |declare var )?(\w+) ?[(=:]", tests, re.M))
    kept = _needed(items, [*others, *opened.helpers], opened.name, theirs, language)
    steps += ["drop_unused"] * any(each not in kept for each in items)
    code = opened.program(kept, tests)
    for name in theirs.intersection(each.name for each in kept) - {opened.name}:
        code = re.sub(
            rf"(?<![.\w]){name}\b", f"{name}_", code
        )  # a helper that the tests would replace
    return Extracted(code, tuple(steps))


def _is_empty(items: list[Item], name: str) -> bool:
    return all(re.search(r"\{\s*\}\s*\Z", each.mask) for each in items if each.name == name)


def _needed(
    items: list[Item], spare: list[Item], name: str, theirs: set[str], language: Language
) -> list[Item]:
    """`items` without main and the examples, after any of `spare` that they use.

    `theirs` are the names that the tests define.
    """
    own = {each.name for each in items if each.name}
    extra = {each.name or each.text: each for each in spare if each.name not in own}
    candidates = [
        each
        for each in (*extra.values(), *items)
        if each.name != (language.main or None)
        and (each.name == name or each.kind == "function" or each.name not in theirs)
    ]
    words = {each: each.words for each in candidates}
    used, kept = {name}, set[Item]()

    def keep(is_needed: Callable[[Item], object]) -> None:
        while new := [each for each in candidates if each not in kept and is_needed(each)]:
            kept.update(new)
            used.update(*(words[each] for each in new if each.kind != "import"))

    keep(lambda item: item.name in used)
    shown = {name}  # the function, and what only examples define
    for each in candidates:
        if each not in kept and each.name and words[each] & shown:
            shown.add(each.name)

    def is_set_up(item: Item) -> bool:
        if item.kind == "import":
            bound = words[item] - {"import", "from", "as"} - theirs
            return not item.text.startswith("import ") or bool(language.main or bound & used)
        if language.main:  # where a definition does nothing by being there
            is_call = re.search(
                rf"(?:[=.(]|^\s*)[^\w]*\b{name}\s*\(|\b{language.main}\s*\(", item.mask
            )
            return item in items and (item.kind == "function" or not is_call)
        return not (item.name or words[item] & shown or _EXAMPLE.search(item.mask))

    keep(lambda item: item.name in used or is_set_up(item))
    return [each for each in candidates if each in kept]


class _Prompt:
    """What comes before the function that a prompt leaves open, and that function's name."""

    def __init__(self, prompt: str, language: Language) -> None:
        self._language, self._class, self._class_name = language, "", ""
        *before, last = list(items_of(prompt, language)) or [Item("", "")]
        self._imports = [each.text for each in before if each.kind == "import"]
        if last.kind == "class":
            self._class, self._class_name = last.text[: last.mask.find("{") + 1].strip(), last.name
            *members, last = list(items_of(last.inside, language)) or [Item("", "")]
            before += members
        self.helpers = [each for each in before if each.kind != "import"]
        self.name, self.signature = (
            last.name or "(?!)",
            last.text[: last.mask.rfind("{") + 1] + "\n",
        )

    def around(self, items: list[Item], depth: int = 0) -> list[Item] | None:
        """`items` with the classes around the function opened. None if that is not there."""
        if any(each.name == self.name and each.kind != "class" for each in items):
            return items
        for at, each in enumerate(items if depth < 4 else ()):
            if each.kind == "class" and self.name in each.mask:
                members = list(items_of(self._without_its_class(each), self._language))
                if (inner := self.around(members, depth + 1)) is not None:
                    return [*items[:at], *inner, *items[at + 1 :]]
        return None

    def _without_its_class(self, item: Item) -> str:
        if self._class:
            text = re.sub(rf"\b{item.name}\b", self._class_name, item.inside)
            # A nested class has a `this` of its own.
            return text if re.search(r"\bclass\b", text) else re.sub(r"\bthis\.(?=\w+\()", "", text)
        owners = rf"(?:\$this|\bthis|\b[sS]elf|\b{item.name})(?:->|::|\.)(?=\w+\()"
        return re.sub(rf"{owners}|(?m:^\s*(?:public|private|protected):)", "", item.inside)

    def program(self, items: list[Item], tests: str) -> str:
        imports = [*self._imports, *(each.text for each in items if each.kind == "import")]
        outside, inside = [], []
        for each in (each for each in items if each.kind != "import"):
            words = re.compile(rf"(?:\s|{ANNOTATION})*({_ACCESS})", re.M).match(each.mask)
            start, end = words.span(1) if words else (0, 0)
            before, access, rest = each.text[:start], each.text[start:end], each.text[end:]
            is_nested = re.search("static|private|protected", access) and "(this " not in rest
            if not self._class:
                is_method = (
                    each.kind == "function" and not self._language.main and self._is_bare(rest)
                )
                outside.append(
                    each.text if self._language.main else before + "function " * is_method + rest
                )
            elif each.kind == "class" and not is_nested:
                outside.append(before + access.replace("public ", "") + rest)
            elif each.kind == "function" and "static" not in access and self._has_no_object(each):
                inside.append(f"{before}{access}static {rest}")
            else:
                inside.append(each.text)
        macros = re.findall(r"(?m)^\s*#\s*define (\w+)", "".join(outside))
        undone = [
            f"#undef {name}"
            for name in macros
            if self._language.main and re.search(rf"\b{name}\b", tests)
        ]
        spare = self._language.spare * tests.lstrip().startswith("}")
        parts = [*dict.fromkeys(imports), *outside, *undone, self._class, *inside, spare]
        return "\n".join(part.strip("\n") for part in parts if part.strip()) + "\n"

    def _is_bare(self, function: str) -> bool:
        """A method of a script's class lacks the keyword that the prompt's function has."""
        return bool(re.search(r"(?m)^function ", self.signature)) and not re.match(
            r"(?:async )?function\b", function
        )

    def _has_no_object(self, method: Item) -> bool:
        """The tests call the function on none."""
        return method.name != self._class_name and not re.search(r"(?i)\boverride\b", method.mask)
