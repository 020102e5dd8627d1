"""A table as a web page, with a chart of score against step for each column of a sweep."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from ..inputs.records import Document
from . import html, steps, table_formats

_MOST_TICKS = 6


class _Point(NamedTuple):
    x: float  # these four are from 0 to 1, on their axes
    y: float
    low: float
    high: float
    label: str


class _Chart(NamedTuple):
    title: str
    lines: dict[int, list[_Point]]  # by the number of their series
    x_ticks: list[tuple[str, float]]  # each label, with its place from 0 to 1
    y_ticks: list[tuple[str, float]]


def as_html(table: Document) -> str:
    """Raises InputError without the `report` extra."""
    step_by_model = _steps_of_sweeps(table["models"])
    series = list(dict.fromkeys(step.series for step in step_by_model.values()))
    return html.template("table.html").render(
        layout=table_formats.layout_of(table, table_formats.TEXT),
        charts=list(_charts(table, step_by_model, series)),
        series=series,
    )


def _steps_of_sweeps(models: list[str]) -> dict[str, steps.Step]:
    """Of each model that has another checkpoint in the table."""
    by_series: dict[str, dict[str, steps.Step]] = {}
    for model in models:
        if step := steps.step_of(model):
            by_series.setdefault(step.series, {})[model] = step
    step_by_model = {}
    for members in by_series.values():
        if len(members) > 1:
            step_by_model.update(members)
    return step_by_model


def _charts(
    table: Document, step_by_model: dict[str, steps.Step], series: list[str]
) -> Iterator[_Chart]:
    cells_by_column: dict[tuple[str, int], list[Document]] = {}
    for cell in table["cells"]:
        if cell["model"] in step_by_model:
            cells_by_column.setdefault((cell["benchmark"], cell["k"]), []).append(cell)
    for (benchmark, k), cells in cells_by_column.items():
        numbers = [step_by_model[cell["model"]].number for cell in cells]
        if len(set(numbers)) < 2:
            continue
        x_axis = _Axis(min(numbers), max(numbers))
        y_axis = _Axis(min(100 * c["low"] for c in cells), max(100 * c["high"] for c in cells))
        lines: dict[int, list[_Point]] = {}
        for cell in cells:
            step = step_by_model[cell["model"]]
            value, low, high = (100 * cell[field] for field in ("value", "low", "high"))
            label = f"{cell['model']}: {value:.1f} ({low:.1f} to {high:.1f})"
            places = map(y_axis.place, (value, low, high))
            point = _Point._make([x_axis.place(step.number), *places, label])
            lines.setdefault(series.index(step.series), []).append(point)
        for points in lines.values():
            points.sort()
        yield _Chart(f"{benchmark}, pass@{k}", lines, x_axis.ticks(), y_axis.ticks())


class _Axis:
    """From one round number to another, and so a little wider than `low` to `high`."""

    def __init__(self, low: float, high: float) -> None:
        least_gap = (high - low) / (_MOST_TICKS - 1)
        power = 10.0 ** math.floor(math.log10(least_gap))
        self._gap = next(n * power for n in (1, 2, 5, 10) if n * power >= least_gap)
        self._first = math.floor(round(low / self._gap, 9))
        self._last = math.ceil(round(high / self._gap, 9))

    def place(self, value: float) -> float:
        return (value / self._gap - self._first) / (self._last - self._first)

    def ticks(self) -> list[tuple[str, float]]:
        values = [n * self._gap for n in range(self._first, self._last + 1)]
        return [(f"{value:,.10g}", self.place(value)) for value in values]
