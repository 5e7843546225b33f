"""Plots of partial dependence."""

from typing import Any, NamedTuple

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.spelling import CATEGORY, DATE
from oobforest.display import style
from oobforest.display.text import figure
from oobforest.inspection.grids import Axis

_FEW_POINTS = 6  # a pair with so few on one side is drawn as a line for each
_TICKS = 7
_FAINT = {"linewidth": 0.6, "alpha": 0.2}


class Lines(NamedTuple):
    means: Array  # points (by points) by lines
    names: list[str]
    numbers: list[int]  # which choose their colours
    measure: str
    limits: tuple[float, float] | None
    individual: Array | None  # rows by points by lines
    title: str | None = None  # of the legend

    def colour(self, line: int) -> str:
        return style.BLUE if len(self.names) == 1 else f"C{self.numbers[line] % 10}"


def spell(axis: Axis) -> list[str]:
    """A grid's values as text."""
    if axis.kind == DATE:
        words = np.datetime_as_string(axis.values, "auto").tolist()
    elif axis.kind != CATEGORY and (axis.values[~axis.missing] % 1 == 0).all():
        words = [f"{value:.0f}" if abs(value) < 1e4 else figure(value) for value in axis.values]
    else:
        words = [str(value) if axis.kind == CATEGORY else figure(value) for value in axis.values]
    return ["missing" if gap else word for word, gap in zip(words, axis.missing, strict=True)]


def draw(axes: list[Axis], lines: Lines, ax: Any) -> Any:
    if len(axes) == 2:
        few = int(len(axes[1].values) <= len(axes[0].values))
        if len(axes[few].values) > _FEW_POINTS:
            return _draw_map(axes, lines, ax)
        names, means = spell(axes[few]), lines.means[..., 0] if few else lines.means[..., 0].T
        lines = lines._replace(means=means, names=names, numbers=[*range(len(names))], title=axes[few].name)
        axes = [axes[1 - few]]
    ax = (_draw_levels if axes[0].kind == CATEGORY else _draw_line)(axes[0], lines, ax)
    if len(lines.names) > 1:
        labels = [style.literal(name, 20) for name in lines.names]
        title = lines.title and style.literal(lines.title)
        handles = [line for line in ax.lines if line.get_gid() == "mean"]
        ax.legend(handles, labels, title=title, frameon=False, fontsize="small")
    return ax


def _padded(limits: tuple[float, float]) -> tuple[float, float]:
    margin = 0.05 * (limits[1] - limits[0]) or 0.5
    return limits[0] - margin, limits[1] + margin


def _draw_levels(axis: Axis, lines: Lines, ax: Any) -> Any:
    ax = style.axes(ax, 1.4 + 0.22 * len(axis.values), title=axis.name, xlabel=lines.measure)
    places = np.arange(len(axis.values))
    order = np.lexsort((places if axis.is_ordered else -lines.means[:, 0], axis.missing))
    for line in range(len(lines.names)):
        if lines.individual is not None:
            ax.plot(lines.individual[:, order, line].T, places, "|", color=lines.colour(line), **_FAINT)
        ax.plot(lines.means[order, line], places, "o", color=lines.colour(line), gid="mean")
    ax.set_yticks(places, [style.literal(word, 24) for word in np.take(spell(axis), order)])
    ax.set_ylim(len(places) - 0.5, -0.5)
    ax.grid(axis="y", color="#e4e6ea")
    ax.locator_params(axis="x", nbins=5)
    if lines.limits is not None:
        ax.set_xlim(_padded(lines.limits))
    return ax


def _draw_line(axis: Axis, lines: Lines, ax: Any) -> Any:
    ax = style.axes(ax, title=axis.name, ylabel=lines.measure)
    known = np.flatnonzero(~axis.missing)
    known = known[np.argsort(axis.values[known])]
    for line in range(len(lines.names)):
        colour = lines.colour(line)
        if lines.individual is not None:
            ax.plot(axis.values[known], lines.individual[:, known, line].T, color=colour, **_FAINT)
        ax.plot(axis.values[known], lines.means[known, line], ".-", color=colour, linewidth=1.8, gid="mean")
        # A gap has no place on the axis, so it is a level across the plot.
        for height in lines.means[axis.missing, line][:1]:
            ax.axhline(height, color=colour, linestyle=":", linewidth=1.2)
            if line == 0:
                ax.text(1, height, "missing", transform=ax.get_yaxis_transform(), ha="right", va="bottom")
    if axis.kind == DATE:
        from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

        ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=_TICKS))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    elif len(known) <= 2:
        ax.set_xticks(axis.values[known], np.take(spell(axis), known))
    else:
        ax.locator_params(axis="x", nbins=5, integer=bool((axis.values[known] % 1 == 0).all()))
    if lines.limits is not None:
        ax.set_ylim(_padded(lines.limits))
    return ax


def _draw_map(axes: list[Axis], lines: Lines, ax: Any) -> Any:
    """Every point gets a cell of the same size, so a column's scale is that of its quantiles."""
    ax = style.axes(ax, 5.2, xlabel=axes[0].name, ylabel=axes[1].name)
    means, (low, high) = lines.means[..., 0], lines.limits or (None, None)
    orders = [
        np.lexsort(
            (np.arange(len(axis.values)) if axis.is_ordered else means.mean(axis=1 - side), axis.missing)
        )
        for side, axis in enumerate(axes)
    ]
    image = ax.imshow(means[np.ix_(*orders)].T, origin="lower", aspect="auto", vmin=low, vmax=high)
    ax.figure.colorbar(image, ax=ax, label=style.literal(lines.measure, 60))
    for axis, order, side in zip(axes, orders, (ax.xaxis, ax.yaxis), strict=True):
        count = len(order) if axis.kind == CATEGORY else min(len(order), _TICKS)
        places = np.linspace(0, len(order) - 1, count).round().astype(int)
        side.set_ticks(places, [style.literal(word, 20) for word in np.take(spell(axis), order[places])])
    if axes[0].kind in (CATEGORY, DATE):
        ax.tick_params(axis="x", labelrotation=90)
    return ax
