"""Pictures of SHAP values."""

from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.display import style
from oobforest.display.text import figure
from oobforest.inspection.explaining.cells import as_numbers, as_text

_SWARM_BINS = 80
_SWARM_HEIGHT = 0.4  # each side of a column's line, in lines
_NO_RANK = "#b9bdc4"  # lighter than any colour of the ramp
_FEWEST_DOTS_NAMED = 5
_MOST_CLASSES = 9  # with colours of their own


def _axes(ax: Any, names: list[str], title: str, xlabel: str, line: float = 0.32) -> Any:
    """A line for each name, the first on top."""
    ax = style.axes(ax, 1.6 + line * len(names), 7.0, title=title, xlabel=xlabel)
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.locator_params(axis="x", nbins=5)
    return ax


def waterfall(
    ax: Any,
    base: float,
    values: Array,
    order: Array,
    names: list[str],
    cells: list[str] | None,
    title: str,
    what: str,
) -> Any:
    """From the base at the bottom to the prediction at the top. `names` and `cells` follow `order`."""
    labels, steps = [style.literal(name) for name in names], values[order]
    if cells is not None:
        labels = [f"{label} = {style.literal(cell, 22)}" for label, cell in zip(labels, cells, strict=True)]
    if hidden := len(values) - len(order):
        labels.append(f"{hidden:,} other column{'s' * (hidden > 1)}")
        steps = np.append(steps, np.delete(values, order).sum())
    ends = base + steps[::-1].cumsum()[::-1]
    starts, places = ends - steps, np.arange(len(steps))
    ax = _axes(ax, labels, "", what)
    ax.set_title(f"{style.literal(title, 45)}\n{figure(ends[0])}, from a base of {figure(base)}")
    ax.barh(places, steps, 0.7, starts, color=[style.ORANGE if step > 0 else style.BLUE for step in steps])
    ax.vlines(starts[:-1], places[:-1] + 0.35, places[1:] - 0.35, color=style.GREY, linewidth=0.8)
    ax.axvline(base, color=style.GREY, linewidth=0.8, linestyle=":", zorder=0)
    for place, step, edge in zip(places, steps, np.maximum(starts, ends), strict=True):
        text = "+" * bool(step > 0) + figure(step)
        ax.annotate(text, (edge, place), (4, 0), textcoords="offset points", va="center", fontsize="small")
    low, high = min(base, ends.min()), max(base, ends.max())
    span = (high - low) or abs(high) or 1.0
    ax.set_xlim(low - 0.04 * span, high + 0.2 * span)  # room for the numbers
    return ax


def swarm(ax: Any, values: Array, names: list[str], cells: list[Array] | None, title: str, what: str) -> Any:
    """A dot for each row and column, coloured by the rank of its cell."""
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import LinearSegmentedColormap, Normalize

    ax = _axes(ax, [style.literal(name) for name in names], title, f"effect on the {what}", 0.38)
    ax.axvline(0, color="black", linewidth=0.8, zorder=0)
    ramp = LinearSegmentedColormap.from_list("", [style.BLUE, "#a884b8", style.ORANGE])
    colours = ramp.with_extremes(bad=_NO_RANK)
    width = (np.ptp(values) or 1.0) / _SWARM_BINS
    coloured = False
    for place, column in enumerate(values.T):
        shades = np.full(len(column), np.nan)
        if cells is not None:
            numbers, ordered = as_numbers(cells[place])
            if ordered:
                shades, coloured = _shades(numbers), True
            else:
                _name_levels(ax, place, column, cells[place], width)
        heights = place + _heights(np.floor(column / width))
        ax.scatter(column, heights, 9, colours(shades), linewidths=0, alpha=0.8)
    if coloured:
        key = ax.figure.colorbar(ScalarMappable(Normalize(), colours), ax=ax, aspect=40)
        key.set_ticks([0, 1], labels=["low", "high"])
        key.set_label("the row's value (grey: text or missing)", labelpad=-12, fontsize="small")
        key.outline.set_visible(False)
    return ax


def _name_levels(ax: Any, place: int, values: Array, cells: Array, letter_width: float) -> None:
    """Write the levels with the lowest and the highest mean effect beside their means."""
    texts = [as_text(cell) or "missing" for cell in cells]
    levels, which, counts = np.unique(texts, return_inverse=True, return_counts=True)
    common = counts >= _FEWEST_DOTS_NAMED
    levels, means = levels[common], (np.bincount(which, values) / counts)[common]
    if len(means) > 1:
        for level, side, way in (means.argmin(), "right", -1), (means.argmax(), "left", 1):
            text = style.literal(levels[level], 18)
            ax.text(means[level], place - 0.12, text, ha=side, va="bottom", fontsize="x-small")
            ax.update_datalim([(means[level] + way * len(text) * letter_width, place)])


def _shades(cells: Array) -> Array:
    """Ranks among the distinct values, from 0 to 1, so that neither outliers nor ties hide the others."""
    distinct = np.unique(cells[~np.isnan(cells)])
    return np.where(np.isnan(cells), np.nan, distinct.searchsorted(cells) / max(len(distinct) - 1, 1))


def _heights(bins: Array) -> Array:
    """The dots of a bin pile up on both sides of the line."""
    order = np.argsort(bins, stable=True)
    ranks = np.empty(len(bins))
    ranks[order] = np.arange(len(bins)) - bins[order].searchsorted(bins[order])
    layers = np.ceil(ranks / 2) * np.where(ranks % 2, 1, -1)
    return layers * _SWARM_HEIGHT / max(layers.max(), 5)


def stacked_bars(ax: Any, sizes: Array, names: list[str], labels: list[Any], title: str, what: str) -> Any:
    """`sizes` are columns by classes."""
    xlabel = f"mean effect, up or down, on the {what}"
    ax = _axes(ax, [style.literal(name) for name in names], title, xlabel)
    places, starts = np.arange(len(names)), sizes.cumsum(axis=1) - sizes
    if len(labels) > _MOST_CLASSES:
        ax.barh(places, sizes.mean(axis=1), 0.7, color=style.BLUE)
        return ax
    bars = [ax.barh(places, sizes[:, channel], 0.7, starts[:, channel]) for channel in range(len(labels))]
    ax.legend(bars, [style.literal(label) for label in labels], frameon=False, loc="lower right")
    return ax
