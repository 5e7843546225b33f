"""Charts of partial dependence, all on one scale."""

from dataclasses import replace
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data import vectors
from oobforest.ensemble.forest import Forest
from oobforest.inspection.curve_plots import spell
from oobforest.inspection.dependence import partial_dependence
from oobforest.inspection.grids import Axis
from oobforest.reporting.charts import CHART_ROOM, COLOURS, TRACK_ROOM, Chart, LevelChart, Series
from oobforest.reporting.scales import DATE, NUMBER, SHARE, WHOLE, Scale
from oobforest.reporting.wording import Words, short
from oobforest.tasks.base import LABELS

_ROWS_OF_A_FOREST, _ROWS_OF_BAGGING = 500, 150  # other models predict far more slowly than trees
_LINES = 4  # more classes than this in one chart cannot be told apart


def class_in_focus(task: Any) -> int | None:
    """The class that charts and reasons are about: the positive one, if there are two or one was chosen."""
    if LABELS not in task.offers:
        return None
    if task.width == 1:
        return int(task.scored_channels[0])
    return int(task.positive) if task.positive >= 0 else None


def effect_charts(model: Any, columns: dict[int, str], words: Words) -> list[Chart | LevelChart]:
    """`columns` gives a name for each position. One that holds a single value gets no chart."""
    oob, axes, means = model.oob_, [], []
    rows = _ROWS_OF_A_FOREST if isinstance(oob.ensemble, Forest) else _ROWS_OF_BAGGING
    for column, name in columns.items():
        result = partial_dependence(model, column, max_rows=rows)
        if len(result.grid) > 1:
            axes.append(replace(result._axes[0], name=name))
            means.append(result.values.reshape(len(result.grid), -1))
    if not axes:
        return []
    focus = class_in_focus(oob.task)
    if focus is None and LABELS in oob.task.offers:
        drawn = choose_classes([np.ptp(own, axis=0) for own in means])
    else:
        drawn = [[focus or 0]] * len(axes)
    colours = sorted({channel for channels in drawn for channel in channels})
    values = np.concatenate([own[:, channels].ravel() for own, channels in zip(means, drawn, strict=True)])
    scale = Scale.around(values, SHARE if words.is_share else NUMBER)
    labels = oob.task.stratum_names if LABELS in oob.task.offers else []
    charts = []
    for axis, own, channels in zip(axes, means, drawn, strict=True):
        lines = [
            Series(None, own[:, channel], "line dots", colours.index(channel), str(labels[channel]))
            if len(colours) > 1
            else Series(None, own[:, channel], "line dots")
            for channel in channels
        ]
        measure = "probability" if len(colours) > 1 else words.measure(labels[colours[0]] if labels else None)
        is_levels = axis.kind == vectors.CATEGORY or int(np.count_nonzero(~axis.missing)) <= 2
        draw = _level_chart if is_levels else _line_chart
        charts.append(draw(axis, lines, scale, f"average {measure}", _caption(axis, lines, words, is_levels)))
    return charts


def choose_classes(ranges: list[Array]) -> list[list[int]]:
    """For each chart the classes that move most, and in all so few that each has a colour of its own."""
    orders = [np.argsort(-own, stable=True).tolist() for own in ranges]
    by_rank = (order[rank] for rank in range(min(_LINES, len(orders[0]))) for order in orders)
    coloured = list(dict.fromkeys(by_rank))[:COLOURS]
    return [[channel for channel in order[:_LINES] if channel in coloured] for order in orders]


def _caption(axis: Axis, lines: list[Series], words: Words, is_levels: bool) -> str:
    """Reads out the line that moves most, as an example of how to read them all."""
    first = lines[0]
    low, high = int(first.y.argmin()), int(first.y.argmax())
    subject = "the average" if first.name is None else f"“{first.name}”"
    how = "Further right is higher" if is_levels else "A steep stretch is where it matters"
    if words.amount(first.y[low]) == words.amount(first.y[high]):
        return f"{how}. Here {subject} stays at {words.amount(first.y[low])}."

    def reading(point: int) -> str:
        where = f"at {_points(axis)[point]}"
        if axis.missing[point]:
            where = "when the value is missing"
        elif axis.kind == vectors.CATEGORY:
            where = f"for “{axis.values[point]}”"
        return f"{where} ({words.amount(first.y[point])})"

    return f"{how}. Here {subject} is lowest {reading(low)} and highest {reading(high)}."


def _points(axis: Axis) -> list[str]:
    if axis.kind != vectors.NUMERIC:
        return spell(axis)
    return ["missing" if np.isnan(value) else short(value) for value in axis.values]


def _level_chart(axis: Axis, lines: list[Series], scale: Scale, measure: str, caption: str) -> Any:
    order = np.lexsort((np.arange(len(axis.values)) if axis.is_ordered else -lines[0].y, axis.missing))
    dots = [replace(line, x=line.y[order], marks="dots") for line in lines]
    levels = np.take(_points(axis), order).tolist()
    return LevelChart(axis.name, measure, replace(scale, room=TRACK_ROOM), levels, dots, caption)


def _line_chart(axis: Axis, lines: list[Series], scale: Scale, measure: str, caption: str) -> Any:
    known = ~axis.missing
    if axis.kind == vectors.DATE:
        x, kind = axis.values[known].astype("datetime64[us]").astype(float) / 1e6, DATE
    else:
        x = axis.values[known].astype(float)
        kind = WHOLE if (x % 1 == 0).all() else NUMBER
    across = Scale.around(x, kind, CHART_ROOM)
    series = [replace(line, x=x, y=line.y[known]) for line in lines]
    if not known.all():
        ends = [across.low, across.high]
        series += [Series(ends, [line.y[~known][0]] * 2, "dashes", line.colour) for line in lines]
        caption += " Dashes show the level when the value is missing."
    return Chart(axis.name, axis.name, measure, across, scale, series, caption)
