"""One self-contained web page about one or more runs.

This file gathers the values, and page/page.html lays them out. The template escapes every value.
"""

from __future__ import annotations

import base64
import hashlib
import math
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..core import files
from ..core.errors import printable, require
from ..inputs.records import Document, PathLike
from ..runs.overwriting import check_output
from . import findings, html_tasks, scores
from .comparison import conclusion, power_of
from .intervals import Estimate
from .kinds import LABELS
from .loading import Run

if TYPE_CHECKING:
    import jinja2

MOST_PAIRED = 6  # runs, of which every pair is compared
_PAGE_FOLDER = Path(__file__).with_name("page")
_SAMPLES_PER_PAGE = 700  # but every outcome of every task gets one
_SAMPLES_PER_TASK = 6
_CURVE_SEGMENTS = 24
_ROUND_KS = [digit * 10**power for power in range(7) for digit in (1, 2, 5)]
_TICK_CLEARANCE = 1.3  # the least ratio of the last tick to the one before, so that both fit


class _Tally(NamedTuple):
    samples: int
    passed: int


class _Point(NamedTuple):
    x: float  # from 0 to 1, on a logarithmic axis of k
    estimate: Estimate


class _Tick(NamedTuple):
    k: int
    x: float


class _Curves(NamedTuple):
    lines: list[list[_Point]]  # one for each run
    ticks: list[_Tick]


def check(path: str, runs: list[Run]) -> Path:
    """Where the page will go. Raises InputError now, and not after the work."""
    return checked_path(path, [file for run in runs for file in run.files()])


def checked_path(path: str, inputs: Sequence[PathLike]) -> Path:
    _require_the_extra()
    return check_output(path, "html", inputs)


def _require_the_extra() -> None:
    for module in ("jinja2", "pygments"):
        require(module, "report")


def write(path: Path, runs: list[Run], reports: list[Document], pairs: list[Document]) -> None:
    """`reports` has a document for each run, and `pairs` one for each comparison."""
    titles = _titles(runs)
    pairs = _retitled(pairs, titles)
    tasks = html_tasks.listed_tasks(runs, pairs)
    per_task = _SAMPLES_PER_PAGE // (len(tasks) * len(runs))
    per_task = min(_SAMPLES_PER_TASK, per_task)
    run_views = [
        _run_view(run, report, titles[run.name], per_task) for run, report in zip(runs, reports)
    ]
    page = template("page.html").render(
        runs=run_views,
        pairs=pairs,
        tasks=tasks,
        faulty_tasks={
            key: fault for report in reports for key, fault in report["faulty_tasks"].items()
        },
        curves=_curves(runs),
        difference_axis=_axis_end(_largest_difference(pairs)),
        largest_failure_share=_largest_failure_share(reports),
        shown_count=sum(len(samples) for view in run_views for samples in view["shown"].values()),
        labels={"passed": "passed", **LABELS},
        script=(_PAGE_FOLDER / "page.js").read_text(encoding="utf-8"),
    )
    with files.replacing(path) as file:
        file.write(page)


def template(name: str) -> jinja2.Template:
    """Raises InputError without the `report` extra."""
    _require_the_extra()
    import jinja2

    from .highlighting import highlight

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_PAGE_FOLDER),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_printable_if_text,
    )
    environment.filters.update(
        highlight=highlight,
        policy_hash=_policy_hash,
        percent=lambda share: f"{100 * share:.1f}",
        power=power_of,
        error_sources=scores.error_sources,
        finding_messages=findings.messages,
    )
    return environment.get_template(name, globals={"script": None})


def _printable_if_text(value: object) -> object:
    if type(value) is str:  # and not Markup, which must keep its class to stay unescaped
        return printable(value)
    return value


def _policy_hash(script: str) -> str:
    """The hash by which the page's content security policy allows this script, and no other."""
    sha256 = hashlib.sha256(script.encode()).digest()
    return base64.b64encode(sha256).decode()


def _titles(runs: list[Run]) -> dict[str, str]:
    """A title for each run's name: the run's model, unless another run has that model too."""
    models = [run.model for run in runs]
    titles = {}
    for run in runs:
        if run.model and models.count(run.model) == 1:
            titles[run.name] = run.model
        else:
            titles[run.name] = run.name
    return titles


def _retitled(pairs: list[Document], titles: dict[str, str]) -> list[Document]:
    """The comparisons, with the runs' titles in place of their names."""
    retitled = []
    for pair in pairs:
        family_size = sum(other["k"] == pair["k"] for other in pairs)
        view = {**pair, "a": titles[pair["a"]], "b": titles[pair["b"]], "family": family_size}
        view["conclusion"] = conclusion(view, family_size)
        retitled.append(view)
    return retitled


def _run_view(run: Run, report: Document, title: str, samples_per_task: int) -> Document:
    """The run's report, and what else the template shows of the run."""
    return {
        **report,
        "title": title,
        "tallies": {task_id: _Tally(*counts) for task_id, counts in run.counts().items()},
        "messages": {
            task_id: html_tasks.messages_of(entries) for task_id, entries in run.tasks.items()
        },
        "shown": html_tasks.shown_samples(run, samples_per_task),
        "conditions": _conditions(run),
    }


def _largest_difference(pairs: list[Document]) -> float:
    ends: list[float] = [pair["difference"][end] for pair in pairs for end in ("low", "high")]
    return max((abs(end) for end in ends), default=0)


def _largest_failure_share(reports: list[Document]) -> float:
    shares: list[float] = []
    for report in reports:
        shares += [count / report["samples"] for count in report["failures"].values()]
    return max(shares, default=0)


def _axis_end(share: float) -> float:
    """`share` rounded up to a multiple of 10 points, or of 2 points if it is under 10."""
    steps_in_the_whole = 50 if share < 0.1 else 10
    steps = max(math.ceil(share * steps_in_the_whole), 1)
    return steps / steps_in_the_whole


def _curves(runs: list[Run]) -> _Curves | None:
    """pass@k as k grows. None if no run has several samples of every task."""
    largest_ks = [min(len(entries) for entries in run.tasks.values()) for run in runs]
    axis_end = max(largest_ks)
    if axis_end == 1:
        return None
    lines = []
    for run, largest_k in zip(runs, largest_ks):
        ks = {round(largest_k ** (step / _CURVE_SEGMENTS)) for step in range(_CURVE_SEGMENTS + 1)}
        estimates = scores.estimates(run, ks)
        lines.append([_Point(math.log(k, axis_end), value) for k, value in estimates.items()])
    tick_ks = [k for k in _ROUND_KS if _TICK_CLEARANCE * k < axis_end]
    tick_ks.append(axis_end)
    return _Curves(lines, [_Tick(k, math.log(k, axis_end)) for k in tick_ks])


def _conditions(run: Run) -> list[tuple[str, str]]:
    """The labels and texts of a run folder's fingerprint."""
    if not run.manifest:
        return []
    inputs = run.manifest["inputs"]
    decoding = {name.replace("_", " ").capitalize(): value for name, value in run.decoding.items()}
    protections = run.summary.get("protections") or {}
    facts = {
        "Run folder": run.name,
        "Benchmark": run.results.get("benchmarkId"),
        "Run at": run.results.get("runAt"),
        "Data set's hash": run.results.get("datasetHash"),
        "Inputs' hash": run.results.get("benchmarkInputHash"),
        "Judge": inputs.get("judge"),
        "Time limit": _time_limit(inputs.get("timeout")),
        "Memory limit": _memory_limit(inputs.get("memoryLimit")),
        "Code extracted": inputs.get("extract"),
        **decoding,
        "Python": run.summary.get("python"),
        "Harness": run.summary.get("harness"),
        "Harness's source": run.results.get("harnessUrl"),
        "Protections": [name.replace("_", " ") for name, holds in protections.items() if holds],
    }
    return [(label, _in_words(value)) for label, value in facts.items() if value not in (None, [])]


def _time_limit(timeout: object) -> object:
    if isinstance(timeout, (int, float)):
        return f"{timeout:g} s"
    return timeout


def _memory_limit(size: object) -> str | None:
    if isinstance(size, int):
        return f"{size / 2**20:,.0f} MiB"
    return None


def _in_words(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict):
        return ", ".join(f"{name}: {_in_words(item)}" for name, item in value.items())
    if isinstance(value, list):
        return ", ".join(_in_words(item) for item in value)
    return str(value).replace("\n", r"\n")
