"""Find the code in a model's reply. It never mends logic and never sees the tests.

Each piece of the reply is parsed a bounded number of times, so the time is linear in its length.
"""

from __future__ import annotations

import ast
import re
import textwrap

from . import Extracted, replies
from .pruning import BUILTINS, compiles, first_line, parse, prune

_MAX_BLOCKS = 16
_MAX_CUTS = 12
_STATEMENT = re.compile(
    r"(?:def|class|import|from|async|if|for|while|try|with|return|assert|raise)\b.*[^.!?]$"
    r"|[@#]|[\w.\[\], ]{1,200}(?::[\w\[\], ]{1,200})?[-+*/|&]?=|[\w.]{1,200}\(|\"\"\"|'''"
)
_FINAL = re.compile(r"\bfinal (?:answer|body|code|solution|version)\b.{0,40}\s*$", re.IGNORECASE)
_INNER_IMPORT = re.compile(r"^    ((?:from [\w.]+ )?import [\w., ]+)$", re.MULTILINE)


def extract_function(reply: str, prompt: str, names: list[str]) -> Extracted:
    """A program that defines `names`, beginning with `prompt`, which may open the first of them."""
    steps: list[str] = []
    code = prompt + reply
    if not _implements(code, names):
        for text in replies.answers(reply, steps):
            found = _from_text(text, prompt, names)
            # A model that writes JSON may escape its line ends twice.
            if not found and "\\n" in text and (":\\n" in text or "\n" not in text.strip()):
                found = _from_text(replies.unescaped(text), prompt, names)
                steps += ["unescape"] * bool(found)
            if found:
                code = found.code
                steps += found.steps
                break
        else:
            return _likeliest_code(reply, prompt, names)
    pruned = prune(_with_inner_imports(code, prompt, names), len(prompt), names)
    return Extracted(pruned, tuple(dict.fromkeys(steps + ["drop_unused"] * (pruned != code))))


def extract_after(reply: str, start: str, prompt: str, names: list[str]) -> Extracted:
    code, steps = extract_function(reply, prompt, names)
    return Extracted(start + code, steps)


def extract_script(reply: str, function: str | None) -> Extracted:
    """A contest program, whose top level is the point and so is kept whole."""
    steps: list[str] = []
    if compiles(reply) and reply.lstrip()[:1] != "{":
        return Extracted(reply)
    for text in replies.answers(reply, steps):
        found = replies.blocks(text)
        fenced = [block for block in found if block.tag in replies.PYTHON_TAGS]
        sources = [textwrap.dedent(block.text) for block in (fenced or found)[-_MAX_BLOCKS:]]
        wanted = rf"def\s+{re.escape(function)}\b" if function else r"input|stdin|open\(0|os\.read"
        ranked = sorted(sources, key=lambda source: _rank(source, wanted, not function))
        if ranked and (fenced or compiles(ranked[-1])):
            return Extracted(ranked[-1], (*steps, *["fence"] * bool(fenced)))
    return Extracted(reply)


def _rank(source: str, wanted: str, must_print: bool) -> tuple[bool, bool, bool]:
    """A block that only quotes a line of the program, or shows its input, is not the program."""
    code = re.sub(r"(?m)^\s*#.*", "", source)
    is_wanted = bool(re.search(wanted, code))
    prints = not must_print or bool(re.search("print|write|stdout", code))
    return is_wanted and prints, is_wanted, bool(compiles(source))


def _with_inner_imports(code: str, prompt: str, names: list[str]) -> str:
    """A function written anew may rely on what the prompt imports inside the old one."""
    imports = _INNER_IMPORT.findall(prompt.rpartition("\ndef ")[2])
    tree = parse(code) if imports and _defines(code[len(prompt) :], names) else None
    for node in tree.body if tree else ():
        if (first := first_line(node)) > prompt.rstrip().count("\n") + 1 and not node.col_offset:
            lines = code.split("\n")
            usable = [each for each in imports if compiles(each)]
            return "\n".join([*lines[: first - 1], *usable, *lines[first - 1 :]])
    return code


def _likeliest_code(reply: str, prompt: str, names: list[str]) -> Extracted:
    """Nothing works. Give the likeliest code, so that the error is about the model's mistake."""
    steps: list[str] = []
    text = replies.answers(reply, steps)[0]
    fenced = [block.text for block in replies.blocks(text) if block.tag in replies.PYTHON_TAGS]
    if fenced:
        text = next((each for each in reversed(fenced) if _defines(each, names)), fenced[0])
        steps.append("fence")
    return Extracted(prompt + text, tuple(steps))


def _defines_function(text: str, names: list[str]) -> bool:
    name = "|".join(map(re.escape, names)) or r"\w+"
    starts = rf"[ \t]{{0,16}}(?:(?:async )?def|class) +(?:{name})\b|(?:{name}) *= *lambda\b"
    return bool(re.search(rf"^(?:{starts})", text, re.MULTILINE))


def _defines(text: str, names: list[str]) -> bool:
    if _defines_function(text, names):
        return True
    # In a function's body, a variable may be named like the function.
    is_body = re.search(r"^return\b", text, re.M) or re.search(
        r"^[ \t]{1,16}return\b", text.partition("def ")[0], re.M
    )
    name = "|".join(map(re.escape, names)) or r"\w+"
    assigns = rf"^(?:{name}) *(?::[^=\n]{{1,200}})?=(?! *[-\d])"
    return not is_body and bool(re.search(assigns, text, re.MULTILINE))


def _implements(code: str, names: list[str]) -> bool:
    """Whether `code` is a program in which one of `names` is more than a signature."""
    tree = parse(code) if compiles(code) else None
    for node in tree.body if tree else ():
        if isinstance(node, (ast.Assign, ast.AnnAssign)) and node.value:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            if any(getattr(target, "id", None) in names for target in targets):
                return True
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            idle = ast.Pass, ast.Import, ast.ImportFrom
            acts = any(
                not isinstance(each, idle)
                and not isinstance(getattr(each, "value", 0), ast.Constant)
                or isinstance(each, ast.Return)
                for each in node.body
            )
            if acts and (node.name in names or not names):
                return True
    return False


def _from_text(text: str, prompt: str, names: list[str]) -> Extracted | None:
    found = replies.blocks(text)
    if not found:
        return None
    steps = ["fence"] * any(block.tag is not None for block in found)
    # A base model continues the prompt, and whatever follows its function is noise.
    first = found[0]
    continues = first.tag is None and first.text.lstrip("\n")[0] in " \t"
    continues = continues and bool(prompt) and not _defines(first.text, names)
    if continues and (body := _as_body(first.text, prompt, names)):
        return Extracted(body.code, (*steps, *body.steps))
    fenced = [block.text for block in found if block.tag in replies.PYTHON_TAGS][-_MAX_BLOCKS:]
    others = [block.text for block in found if block.tag not in replies.PYTHON_TAGS][-_MAX_BLOCKS:]
    if prompt and (final := _announced_body(found)) and (body := _as_body(final, prompt, names)):
        return Extracted(_join(body.code, fenced, Extracted(""), names), (*steps, *body.steps))
    in_python = [x.text for x in found if x.tag in (*replies.PYTHON_TAGS, None)][-2 * _MAX_BLOCKS :]
    in_others = [each for each in others if each not in in_python]
    # An explanation may assign a result to the function's name, so a real definition comes first.
    latest_first = *reversed(in_python), *reversed(in_others)
    for candidate in sorted(latest_first, key=lambda each: not _defines_function(each, names)):
        if _defines(candidate, names) and (whole := _as_program(candidate, names)):
            code = _join(prompt, [each for each in fenced if each is not candidate], whole, names)
            later = fenced[fenced.index(candidate) + 1 :] if candidate in fenced else []
            return Extracted(
                code + _corrections(whole.code, later, names),
                (*steps, *whole.steps, "whole_function"),
            )
    for candidate in (*reversed(fenced), *others) if prompt else ():
        if not _defines(candidate, names) and (body := _as_body(candidate, prompt, names)):
            support = [each for each in fenced if each is not candidate]
            code = _join(body.code, support, Extracted(""), names)
            return Extracted(code, (*steps, *body.steps))
    return None


def _announced_body(found: list[replies.Block]) -> str | None:
    """An explanation often quotes a piece of the function, so only this body beats a definition."""
    for before, block in reversed(list(zip(found, found[1:]))[-2:]):
        is_announced = before.tag is None and _FINAL.search(before.text[-200:])
        is_body = "def " not in block.text and re.search(r"^ {0,4}return\b", block.text, re.M)
        if is_announced and is_body and block.tag in replies.PYTHON_TAGS:
            return block.text
    return None


def _join(start: str, support: list[str], answer: Extracted, names: list[str]) -> str:
    """`start`, then the definitions that other blocks hold, then the answer."""
    if start and not compiles(start):  # it ends in a bare signature
        start = start.rstrip() + "\n" + " " * 16 + "pass"
    parts = [start]
    for text in map(textwrap.dedent, support):
        tree, lines = parse(text) if compiles(text) else None, text.split("\n")
        is_usage = any(re.search(rf"\b{re.escape(name)}\(", text) for name in names)
        for node in tree.body if tree else ():
            source = "\n".join(lines[first_line(node) - 1 : node.end_lineno])
            if _supports(node, names, is_usage) and not _defines(source, names):
                parts += [source] * (not node.col_offset)
    future = re.compile(r"^from __future__ import [\w, ]+\n", re.MULTILINE)
    parts.append(future.sub("", answer.code))
    return "".join(future.findall(answer.code)) + "\n".join(filter(None, parts))


def _corrections(answer: str, later: list[str], names: list[str]) -> str:
    """The helpers of `answer` that later blocks define again."""
    sources = []
    for text in map(textwrap.dedent, later):
        tree, lines = parse(text) if compiles(text) else None, text.split("\n")
        for node in tree.body if tree else ():
            if isinstance(node, ast.FunctionDef) and node.name not in names:
                source = "\n".join(lines[first_line(node) - 1 : node.end_lineno])
                if _defines(answer, [node.name]) and _implements(source, [node.name]):
                    sources.append("\n" + source)
    return "".join(sources)


def _supports(node: ast.stmt, names: list[str], is_usage: bool) -> bool:
    """Whether the answer may need a statement of another block, which may show it in use."""
    if isinstance(node, ast.ImportFrom):
        imports_answer = is_usage and any(each.name in (*names, "*") for each in node.names)
        return node.module != "__future__" and not imports_answer
    if isinstance(node, ast.Assign):
        return not is_usage or BUILTINS.isdisjoint(getattr(each, "id", "") for each in node.targets)
    if isinstance(node, (ast.For, ast.Try)):
        return not is_usage
    return isinstance(
        node, (ast.Import, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.AnnAssign)
    )


def _as_program(text: str, names: list[str]) -> Extracted | None:
    steps = []
    if (dedented := textwrap.dedent(text)).lstrip("\n")[:1] != text.lstrip("\n")[:1]:
        text, steps = dedented, ["indent"]
    for attempt in dict.fromkeys((text, text.lstrip(" "))):
        code = _without_noise("", attempt, names)
        if code is not None:
            return Extracted(code, (*steps, *["drop_noise"] * (code != attempt)))
    return None


def _as_body(text: str, prompt: str, names: list[str]) -> Extracted | None:
    last_line = prompt.rstrip().rpartition("\n")[2]
    margin = last_line[: len(last_line) - len(last_line.lstrip())]
    margin += "    " * last_line.endswith(":")
    lines = text.split("\n")
    start = next((at for at, line in enumerate(lines) if _is_code(line)), 0)
    body = "\n".join(lines[start:])
    whole, first_only = textwrap.indent(textwrap.dedent(body), margin), margin + body.lstrip(" ")
    attempts = [body, whole, first_only] if body[:1].isspace() else [whole, first_only]
    steps = ["drop_noise"] * any(map(str.strip, lines[:start]))
    # A reading that needs nothing cut is better than any that does.
    for attempt in attempts:
        if _implements(prompt + attempt, names):
            return Extracted(prompt + attempt, (*steps, *["indent"] * (attempt != body)))
    if not body[:1].isspace():
        end = next((at for at, line in enumerate(lines) if at > start and _is_prose(line)), None)
        cut = textwrap.indent("\n".join(lines[start:end]), margin)
        attempts = [cut, first_only]
    for attempt in attempts:
        code = _without_noise(prompt, attempt, names)
        if code is not None and re.search(r"\b(?:return|yield)\b", code[len(prompt) :]):
            return Extracted(code, ("drop_noise", *["indent"] * (attempt != body)))
    return None


def _is_code(line: str) -> bool:
    return bool(line.strip()) and (line[0] in " \t" or _STATEMENT.match(line[:500]) is not None)


def _is_prose(line: str) -> bool:
    return (
        bool(line.strip())
        and not _is_code(line)
        and not line.startswith(("el", "ex", "fi", *")]}"))
    )


def _without_noise(prompt: str, text: str, names: list[str]) -> str | None:
    """Drop the top-level pieces of `text` that are not Python: prose, or a cut-off run-on."""
    offset = prompt.count("\n")
    lines = text.split("\n")
    for cuts in range(_MAX_CUTS + 1):
        code = prompt + "\n".join(lines)
        line = compiles(code).error_line
        if line is None:
            return code if _implements(code, names) else None
        tops = [at for at, each in enumerate(lines) if each[:1].strip() and each[0] not in "#)]}"]
        start = max((at for at in tops if at < line - offset), default=None)
        if start is None:
            return None
        later = [at for at in tops if at > start]
        if _is_prose(lines[start]):
            later = [at for at in later if not _is_prose(lines[at])]
        del lines[start : later[0] if later and cuts < _MAX_CUTS - 1 else None]
    return None
