"""Draw a table of statistics with matplotlib, and say where on the picture each figure lies."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import MaxNLocator

from cadx.domain.clinic.audit import STATED_RANGES
from cadx.domain.clinic.figures import Figure, Table
from cadx.domain.geometry import Box
from cadx.imaging.picture import Array

MOST_ROWS = 36
# The width of one entry in a legend.
_LEGEND_INCHES = 1.45
_SERIES = ("#4c9be8", "#e6a23c", "#e5675f", "#57b88a", "#98a2ad", "#a886d9", "#4fb8c4")
_FALLBACKS = ("Noto Sans CJK JP", "Microsoft YaHei", "Yu Gothic", "Malgun Gothic", "PingFang SC", "Arial Unicode MS")


class Look(NamedTuple):
    background: str = "white"
    text: str = "#16191d"
    line: str = "#d9dde3"


class Spot(NamedTuple):
    box: Box
    row: int
    # Among the row's cells, which leave out its label.
    cell: int


@dataclass(frozen=True)
class Chart:
    pixels: Array
    spots: list[Spot]


# Axes, two corners in their units, row and cell.
_Area = tuple[Axes, tuple[float, float], tuple[float, float], int, int]


def draw(table: Table, width: int, height: int, look: Look, scale: float = 1) -> Chart | None:
    """Draw a table's chart, or return None when there is nothing to draw. The size is in pixels before `scale`."""
    series = _series(table)
    if not series:
        return None
    canvas = Canvas((width / 100, height / 100), 100 * scale, facecolor=look.background, layout="constrained")
    painter = FigureCanvasAgg(canvas)
    labels = [label if len(label) < 44 else f"{label[:20]}…{label[-22:]}" for label, _ in table.rows[:MOST_ROWS]]
    if len(table.rows) > MOST_ROWS:
        canvas.supxlabel(f"The first {MOST_ROWS} rows of {len(table.rows)}", color=look.text, fontsize=9)
    areas = (_rates if table.chart in ("rates", "ranges") else _counts)(canvas, table, labels, series, look)
    painter.draw()
    pixels = np.asarray(painter.buffer_rgba())[..., :3].copy()
    spots = []
    for axes, first, second, row, cell in areas:
        (left, top), (right, bottom) = axes.transData.transform([first, second])
        spots.append(Spot(Box.between(left, len(pixels) - top, right, len(pixels) - bottom), row, cell))
    return Chart(pixels, spots)


def _series(table: Table) -> dict[int, list[Figure]]:
    """The columns that have something to show, by their place among the cells."""
    rates = table.chart in ("rates", "ranges")
    series = {}
    for place, name in enumerate(table.columns[1:]):
        figures = [cell for _, cells in table.rows[:MOST_ROWS] if isinstance(cell := cells[place], Figure)]
        if name != "Total" and any(figure.of if rates else figure.count for figure in figures):
            series[place] = figures
    return series


def _counts(
    canvas: Canvas, table: Table, labels: list[str], series: dict[int, list[Figure]], look: Look
) -> list[_Area]:
    upright = table.chart == "columns"
    axes = _styled(canvas.subplots(), labels, look, upright)
    (axes.yaxis if upright else axes.xaxis).set_major_locator(MaxNLocator("auto", integer=True))
    areas: list[_Area] = []
    base = np.zeros(len(labels))
    first = table.columns[1] == "Total"
    for place, figures in series.items():
        counts = [figure.count for figure in figures]
        bar: Any = axes.bar if upright else axes.barh
        bars = bar(range(len(labels)), counts, 0.7, base, color=_SERIES[place - first], label=table.columns[place + 1])
        for row in np.flatnonzero(counts).tolist():
            corner, opposite = bars[row].get_bbox().get_points()
            areas.append((axes, corner, opposite, row, place))
        base = base + counts
    (axes.set_ylim if upright else axes.set_xlim)(0, base.max() * 1.04)
    rows = math.ceil(len(series) * _LEGEND_INCHES / canvas.get_figwidth())
    columns = math.ceil(len(series) / rows)
    canvas.legend(loc="outside upper right", ncols=columns, frameon=False, labelcolor=look.text, fontsize=9)
    return areas


def _rates(canvas: Canvas, table: Table, labels: list[str], series: dict[int, list[Figure]], look: Look) -> list[_Area]:
    areas: list[_Area] = []
    panels = canvas.subplots(1, len(series), sharey=True, squeeze=False, gridspec_kw={"wspace": 0.1})[0]
    for axes, (place, figures) in zip(panels, series.items(), strict=True):
        _styled(axes, labels, look, upright=False)
        title = table.columns[place + 1] + (", %" if figures[0].per == 100 else "")
        if table.chart == "ranges":
            title += ", against the stated range (shaded)"
            for row, (least, most) in enumerate(STATED_RANGES[label] for label in labels):
                axes.barh(row, most - least, 0.7, least, color=_SERIES[3], alpha=0.3)
        axes.set_title(title.replace(" ", "\n", len(series) > 4 and len(title) > 14), color=look.text, fontsize=9)
        estimates = {row: estimate for row, figure in enumerate(figures) if (estimate := figure.estimate)}
        top = max(high for _, _, high in estimates.values())
        for row, (value, low, high) in estimates.items():
            axes.plot([low, high], [row, row], color=_SERIES[0], linewidth=2, alpha=0.6)
            axes.plot(value, row, "o", color=_SERIES[0], markersize=5, clip_on=False)
            areas.append((axes, (0, row - 0.45), (top, row + 0.45), row, place))
        axes.set_xlim(0, 100 if figures[0].per == 100 and (top > 60 or table.chart == "ranges") else top * 1.05)
        axes.xaxis.set_major_locator(MaxNLocator(2 if len(series) > 3 else 10))
    return areas


def _styled(axes: Axes, labels: list[str], look: Look, upright: bool) -> Axes:
    axes.set_facecolor(look.background)
    axes.spines[:].set_visible(False)
    axes.tick_params(colors=look.text, labelsize=9, length=0, pad=6)
    axes.grid(axis="y" if upright else "x", color=look.line, linewidth=0.7)
    axes.set_axisbelow(True)
    # A dollar sign in a reader's or scanner's name is not mathematics.
    text: dict[str, Any] = {"parse_math": False, "family": _families()}
    if upright:
        axes.set_xticks(range(len(labels)), labels, rotation=90 if len(labels) > 11 else 0, **text)
    else:
        axes.set_yticks(range(len(labels)), labels, **text)
        axes.set_ylim(len(labels) - 0.5, -0.5)
    return axes


@cache
def _families() -> list[str]:
    installed = set(font_manager.get_font_names())
    return ["DejaVu Sans", *(name for name in _FALLBACKS if name in installed)]
