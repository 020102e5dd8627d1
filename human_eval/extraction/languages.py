"""From a reply to a program in a language with braces, ready for MultiPL-E's tests to follow it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..judges.languages.braces import end_of_block, masked, unclosed
from ..judges.languages.table import LANGUAGES, Language
from . import Extracted, replies

_MOST = 200_000  # characters
_NAME = re.compile(
    r"\b(?P<kind>class|struct|union|enum|interface|namespace|type|function|fn|const|let|var)"
    r"[\s*&]+(?P<declared>\w+)\s*(?=[({<=:;]|extends|implements)"
    r"|(?P<called>\b\w+)\s*\(|^\s*\$?(?P<assigned>\w+)\s*=(?!=)"
)
_STATEMENT = re.compile(r"\s*(?:if|for|foreach|while|switch|return|do|try|match|else)\b")
_GOES_ON = re.compile(r"\s*(?:[{.?:+*|&]|(?:else|catch|finally)\b)")
_PROSE = re.compile(r"^(?:[A-Z][\w']*,? [^;{}\n]*[.:!]|[-*] .*[^;{}/\s])[ \t]*$", re.MULTILINE)
_MODIFIERS = re.compile(r"^(\s*)(?:(?:public|private|protected|static|export|default) )+")


class _Item(NamedTuple):
    """A definition or a statement, at the top level or in a class."""

    text: str
    mask: str
    name: str = ""  # what it defines
    kind: str = ""  # "import", "function", "class" or "value"; empty for any other

    @property
    def inside(self) -> str:
        opening = self.mask.find("{")
        return self.text[opening + 1 : end_of_block(self.mask, opening)]


def _items(source: str, language: Language) -> Iterator[_Item]:
    """Each ends at the end of a line, and takes the comments before it."""
    mask, start, depth = masked(source, language), 0, 0
    for line in re.finditer(r".*(?:\n|\Z)", mask):
        depth += sum(line[0].count(x) * (-1) ** at for at, x in enumerate(language.brackets))
        code = line[0].strip()
        is_whole = code.endswith((";", "}")) or bool(re.match(rf"#(?!\[)|{language.imports}", code))
        if not language.main and code and code[-1] not in ",=>+-*/|&?:\\":
            is_whole = is_whole or _GOES_ON.match(mask, line.end()) is None
        if (
            depth <= 0
            and is_whole
            and not re.match(r"\s*(?:else|catch)\b", mask[line.end() :][:80])
        ):
            yield _item(source[start : line.end()], mask[start : line.end()], language)
            start, depth = line.end(), 0
    if mask[start:].strip():
        closing = "\n}" * max(unclosed(mask[start:]), 0)
        yield _item(source[start:] + closing, mask[start:] + closing, language)


def _item(text: str, mask: str, language: Language) -> _Item:
    if re.match(language.imports, mask.strip()):
        return _Item(text[len(mask) - len(mask.lstrip()) :].strip(), mask, kind="import")
    head = re.sub(r"#\[.*\]|@\w+(?:\(.*\))?|template\s*<.*>", "", mask.partition("{")[0])
    if _STATEMENT.match(head) or not (found := _NAME.search(head + "{")):
        return _Item(text, mask)
    if found["called"]:
        is_function = "{" in mask and "=" not in head[: found.start()] and "=>" not in head
        is_function = is_function and head.count("(") == head.count(")")
        return _Item(text, mask, found["called"], "function") if is_function else _Item(text, mask)
    kind = {"function": "function", "fn": "function", "class": "class", "namespace": "class"}
    return _Item(
        text, mask, found["declared"] or found["assigned"], kind.get(found["kind"], "value")
    )


def _around(
    items: list[_Item], name: str, language: Language, depth: int = 0
) -> list[_Item] | None:
    """`items` with the classes around the function `name` opened. None if that is not there."""
    if any(each.name == name and each.kind != "class" for each in items):
        return items
    for at, each in enumerate(items if depth < 4 else ()):
        if each.kind == "class":
            inner = _around(list(_items(each.inside, language)), name, language, depth + 1)
            if inner is not None:
                return [*items[:at], *inner, *items[at + 1 :]]
    return None


def extract_program(reply: str, prompt: str, tests: str, key: str) -> Extracted:
    language = LANGUAGES[key]
    steps: list[str] = []
    found = replies.blocks(replies.answers(reply[-_MOST:], steps)[0])
    fenced = [each for each in found if each.tag is not None]
    own = [each for each in fenced if each.tag in ("", *language.tags.split())] or fenced
    texts = [each.text for each in own] or [_PROSE.sub("", each.text) for each in found[:1]] or [""]
    texts = [re.sub(r"<\?php|^\?>", "", text, flags=re.MULTILINE) for text in texts]
    steps += ["fence"] * bool(fenced)
    opened = _Prompt(prompt, language)
    blocks = [list(_items(text, language)) for text in texts]
    defining = [x for each in blocks if (x := _around(each, opened.name, language)) is not None]
    # The prompt may be repeated first, and an example of the function's use may follow.
    filled = [each for each in defining if not _is_empty(each, opened.name)] or defining
    if filled:
        items = filled[-1]
        steps.append("whole_function")
    else:
        items = _as_the_body(texts[0], opened, language)
    others = [x for each in blocks for x in each if filled and x.kind in ("function", "import")]
    kept = _needed(items, [*others, *opened.helpers], opened.name, tests, language)
    steps += ["drop_unused"] * any(each not in kept for each in items)
    return Extracted(opened.program(kept, tests), tuple(steps))


def _as_the_body(text: str, opened: _Prompt, language: Language) -> list[_Item]:
    """A body may go on to close the prompt's class, whose brace is left to the tests."""
    whole = list(_items(f"{opened.signature}{text}\n", language))
    return [each for each in whole if each.mask.strip() != "}"]


def _is_empty(items: list[_Item], name: str) -> bool:
    return all(re.search(r"\{\s*\}\s*\Z", each.mask) for each in items if each.name == name)


def _needed(
    items: list[_Item], spare: list[_Item], name: str, tests: str, language: Language
) -> list[_Item]:
    """`items` without main and the examples, after any of `spare` that they use."""
    taken = {
        language.main,
        *re.findall(r"^(?:function |const |declare var )?(\w+) ?[(=:]", tests, re.M),
    }
    taken -= {name, ""}
    own = {each.name for each in items}
    extra = {
        each.name or each.text: each for each in spare if not each.name or each.name not in own
    }
    candidates = [each for each in (*extra.values(), *items) if each.name not in taken]
    used, kept = {name}, set[_Item]()

    def is_needed(item: _Item) -> bool:
        if item.kind == "import" or item.name in used:
            return True
        if language.main:  # where nothing runs by being there
            is_example = item.kind == "class" and re.search(rf"\b{language.main}\s*\(", item.mask)
            return not is_example and (not item.name or item in items)
        first = re.findall(r"\w+", item.mask)[:1]
        is_set_up = ".prototype." in item.mask or (not item.name and used.intersection(first))
        return bool(is_set_up) and not re.search(rf"\b{name}\b", item.mask)

    while new := [each for each in candidates if each not in kept and is_needed(each)]:
        kept.update(new)
        # A shell function is often called inside quotes.
        code = (re.sub(r"(?m)^\s*(?:#|//|/?\*).*", "", each.text) for each in new)
        used.update(word for text in code for word in re.findall(r"\w+", text))
    return [each for each in candidates if each in kept]


class _Prompt:
    """What comes before the function that a prompt leaves open, and that function's name."""

    def __init__(self, prompt: str, language: Language) -> None:
        self._language = language
        *before, last = list(_items(prompt, language)) or [_Item("", "")]
        self._imports = [each.text for each in before if each.kind == "import"]
        self._class = ""
        if last.kind == "class":
            self._class = last.text[: last.mask.find("{") + 1].strip()
            *members, last = list(_items(last.inside, language)) or [_Item("", "")]
            before += members
        self.helpers = [each for each in before if each.kind != "import"]
        self.name, self.signature = last.name or "(?!)", last.text[: last.mask.find("{") + 1] + "\n"

    def program(self, items: list[_Item], tests: str) -> str:
        imports = [*self._imports, *(each.text for each in items if each.kind == "import")]
        outside, inside = [], []
        for each in items:
            start = len(each.mask) - len(each.mask.lstrip())
            comments, code = each.text[:start], each.text[start:]
            if each.kind == "import":
                continue
            if not self._class or each.kind == "class":
                is_plain = self._language.main and not self._class
                outside.append(each.text if is_plain else comments + _MODIFIERS.sub(r"\1", code))
            elif each.kind == "function":  # the tests call it on no object
                inside.append(comments + "public static " + _MODIFIERS.sub(r"\1", code))
            else:
                inside.append(each.text)
        spare = self._language.spare * tests.lstrip().startswith("}")
        parts = [*dict.fromkeys(imports), *outside, self._class, *inside, spare]
        return "\n".join(part.strip("\n") for part in parts if part.strip()) + "\n"
