"""The page's charts, which templates/charts.html draws.

Marks are SVG and every word is HTML. So the browser wraps names, keeps text at its size on a phone, and
follows the theme, and no plotting library is loaded.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.reporting.scales import Scale

COLOURS = 10  # as many as report.css defines
GUIDE = "guide"  # the colour of a line that is there to compare with
CHART_ROOM, TRACK_ROOM = 30, 20  # letters that fit along a chart, and beside a level's name, on a phone


@dataclass
class Series:
    """`marks` holds any of "line", "dashes" and "dots", or else "cloud" for many faint dots."""

    x: Any
    y: Any
    marks: str = "line"
    colour: int | str = 0
    name: str | None = None  # in the key


@dataclass
class Chart:
    title: str
    x_title: str
    y_title: str
    x: Scale
    y: Scale
    series: list[Series]
    caption: str  # how to read it

    def points(self, series: Series) -> list[str]:
        """In a box of 100 by 100, with y downward."""
        x, y = self.x.place(series.x), 100 - self.y.place(series.y)
        drawn = np.isfinite(x + y)
        return [f"{across:g} {down:g}" for across, down in zip(x[drawn], y[drawn], strict=True)]


@dataclass
class LevelChart:
    """A line for each level, with a dot for each series at its `x`."""

    title: str
    x_title: str
    x: Scale
    levels: list[str]
    series: list[Series]
    caption: str


def diagonal(scale: Scale, name: str) -> Series:
    ends: Array = np.array([scale.low, scale.high])
    return Series(ends, ends, "dashes", GUIDE, name)
