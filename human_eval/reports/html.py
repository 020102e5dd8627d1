"""One self-contained web page about one or more runs. The template escapes every value."""

from __future__ import annotations

import base64
import hashlib
import json
import math
import re
from pathlib import Path
from typing import Any

from .. import files
from ..errors import InputError, note, printable, require
from ..inputs.records import Document
from ..runs.folder import files_in
from . import scores
from .explanation import Explanation, explain
from .kinds import LABELS
from .loading import Entry, Run

_PAGE = Path(__file__).with_name("page")
_SAMPLES = 700  # shown on one page; but every task gets one
_PER_TASK = 6
_CODE_CHARS, _FACT_CHARS = 4000, 600


def check(path: str, runs: list[Run]) -> Path:
    """Where the page will go. Raises InputError now, and not after the work."""
    for module in ("jinja2", "pygments"):
        require(module, "report")
    inputs = [str(path) for run in runs for path in (run.path, *files_in(run.path))]
    return files.check_writable(Path(path), "html", inputs)


def write(path: Path, runs: list[Run], reports: list[Document], pairs: list[Document]) -> None:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_PAGE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters.update(highlight=_highlight, percent=lambda x: f"{100 * x:.1f}")
    keys = sorted({key for run in runs for key in run.tasks}, key=_in_counting_order)
    most = max(1, min(_PER_TASK, _SAMPLES // (len(keys) * len(runs))))
    shown = [_shown(run, most) for run in runs]
    script = (_PAGE / "page.js").read_text(encoding="utf-8")
    page = environment.get_template("page.html").render(
        runs=[
            {**report, "counts": run.counts(), "shown": samples, "conditions": _conditions(run)}
            for run, report, samples in zip(runs, reports, shown)
        ],
        pairs=pairs,
        tasks=[_task(key, runs) for key in keys],
        curves=_curves(runs),
        shown=sum(len(each) for samples in shown for each in samples.values()),
        labels={"passed": "passed", **LABELS},
        style=(_PAGE / "page.css").read_text(encoding="utf-8"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    with files.replacing(path) as file:
        file.write(page)


def _in_counting_order(key: str) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), key), key


def _task(key: str, runs: list[Run]) -> Document:
    groups = [run.tasks[key] for run in runs if key in run.tasks]
    rates = {sum(entry.passed for entry in group) / len(group) for group in groups}
    tags = {entry.kind for group in groups for entry in group}
    tags.add("always" if rates == {1} else "never" if rates == {0} else "sometimes")
    return {"id": key, "tags": sorted(tags) + ["differs"] * (len(rates) > 1)}


def _varied(entries: list[Entry], most: int) -> list[int]:
    """The samples worth showing: one of each outcome first, and never the same text twice."""
    first_of_text = {str(entry.row): at for at, entry in reversed(list(enumerate(entries)))}
    distinct = sorted(first_of_text.values(), key=lambda at: (entries[at].passed, at))
    first_of_kind = {entries[at].kind: at for at in reversed(distinct)}
    best = [*distinct[:1], *[first_of_kind.get("passed", distinct[0])], *first_of_kind.values()]
    return sorted(list(dict.fromkeys(best + distinct))[:most])


def _shown(run: Run, most: int) -> dict[str, list[Document]]:
    places = [(key, at) for key, entries in run.tasks.items() for at in _varied(entries, most)]
    entries = [run.tasks[key][at] for key, at in places]
    try:
        tasks = [run.problems().find(key) for key, _ in places]
        explanations = explain(run, list(zip(tasks, entries)), brief=True)
    except InputError as error:
        note(f"the page explains no failure of {run.name}: {error}")
        explanations = [
            Explanation(next(iter(each.row.values())) or "", [("Result", each.details["result"])])
            for each in entries
        ]
    shown: dict[str, list[Document]] = {}
    for (key, at), entry, (code, facts) in zip(places, entries, explanations):
        short = [(label, _cut(text, _FACT_CHARS)) for label, text in facts]
        sample = {"number": at, "kind": entry.kind, "code": _cut(code, _CODE_CHARS), "facts": short}
        shown.setdefault(key, []).append(sample)
    return shown


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}\n... ({len(text) - most} more characters)"


def _highlight(code: str) -> Any:
    """Lines of spans, with a class only where there is a colour: that halves the page."""
    from markupsafe import Markup, escape
    from pygments.lexers.python import PythonLexer
    from pygments.token import Comment, Keyword, Name, Number, Operator, String

    colours: dict[Any, str] = {Comment: "c", String: "s", Number: "m", Keyword: "k"}
    colours.update({Operator.Word: "k", Name.Function: "f", Name.Class: "f", Name.Builtin: "b"})
    parts = []
    for token, text in PythonLexer(stripnl=False).get_tokens(code.rstrip()):
        colour = next((colours[kind] for kind in colours if token in kind), None)
        lines = (escape(printable(line)) for line in text.split("\n"))
        parts.append("\n".join(f"<i class={colour}>{x}</i>" if colour and x else x for x in lines))
    return Markup("".join(f"<u></u>{line}\n" for line in "".join(parts).split("\n")[:-1]))


def _curves(runs: list[Run]) -> Document | None:
    """Points from 0 to 1 on a logarithmic axis of k, where some run has several samples a task."""
    limits = [min(map(len, run.tasks.values())) for run in runs]
    if (most := max(limits)) == 1:
        return None
    ticks = [m * 10**e for e in range(7) for m in (1, 2, 5) if 1.3 * m * 10**e < most] + [most]
    lines = []
    for run, limit in zip(runs, limits):
        found = scores.estimates(run, {round(limit ** (step / 24)) for step in range(25)})
        lines.append([(math.log(k, most), estimate) for k, estimate in found.items()])
    return {"lines": lines, "ticks": [(k, math.log(k, most)) for k in ticks]}


def _conditions(run: Run) -> list[tuple[str, str]]:
    if not run.manifest:
        return []
    inputs = run.manifest["inputs"]
    facts = {
        **{name: run.results.get(name) for name in run.results if name not in ("score", "unit")},
        **{name: inputs.get(name) for name in ("judge", "timeout", "extract", "decoding")},
        **{name: run.summary.get(name) for name in ("python", "harness", "protections")},
    }
    return [
        (name, value if isinstance(value, str) else json.dumps(value))
        for name, value in facts.items()
        if value is not None
    ]
