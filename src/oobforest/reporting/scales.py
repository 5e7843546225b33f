"""The axes of the page's charts: where a value lies, and round values to mark."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array

_MOST_STEPS = 6
_GAP = 2  # letters between two labels
_MARGIN = 0.04  # of the range, at each end, so that no mark lies on the frame
_PREFIXES = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))
_SECONDS = {"Y": 31_556_952, "M": 2_629_746, "D": 86_400, "m": 60, "s": 1}  # in each of NumPy's units
_CALENDAR_STEPS = {
    "M": (1, 2, 3, 6),
    "D": (1, 2, 7, 14, 28),
    "m": (1, 5, 15, 60, 180, 360, 720),
    "s": (1, 5, 15),
}

NUMBER, WHOLE, SHARE, DATE = "number", "whole", "share", "date"


@dataclass(frozen=True)
class Scale:
    """
    Attributes:
        kind: A share is marked in percent. A date is given as seconds since 1970.
        room: How many letters fit along the axis on a phone. Labels that are stacked need no such limit.
    """

    low: float
    high: float
    kind: str = NUMBER
    room: float = math.inf

    @classmethod
    def around(cls, values: Any, kind: str = NUMBER, room: float = math.inf) -> "Scale":
        finite = np.asarray(values, float)[np.isfinite(values)]
        low, high = (float(finite.min()), float(finite.max())) if len(finite) else (0.0, 1.0)
        if high - low <= 1e-12 * abs(high):  # one value, but for rounding
            margin = _SECONDS["D"] if kind == DATE else 0.1 * abs(high) or 0.1
        else:
            margin = _MARGIN * (high - low)
        return cls(low - margin, high + margin, kind, room)

    def place(self, values: Any) -> Any:
        """In percent of the axis."""
        return np.round(100 * (np.asarray(values, float) - self.low) / (self.high - self.low), 2)

    @cached_property
    def ticks(self) -> list[tuple[float, str]]:
        """The places and labels of the finest round values that have room."""
        ends = []
        for values, labels in self._dates() if self.kind == DATE else self._numbers():
            ticks = list(zip(self.place(values).tolist(), labels, strict=True))
            if len(ticks) < 2:
                break
            if self._has_room(ticks):
                return ticks
            ends.append([ticks[0], ticks[-1]])
        # Long labels: only the outer two are kept, or else one.
        return next(filter(self._has_room, reversed(ends)), ends[-1][:1] if ends else ticks)

    def _has_room(self, ticks: list[tuple[float, str]]) -> bool:
        places, labels = zip(*ticks, strict=True)
        needed = max((max(map(len, labels)) + _GAP) / self.room, 1 / (_MOST_STEPS + 1))
        return bool(np.diff(places).min() >= 100 * needed)

    @property
    def longest(self) -> int:
        """The letters in the longest label."""
        return max((len(label) for _, label in self.ticks), default=0)

    def _numbers(self) -> Iterator[tuple[Array, list[str]]]:
        for step in _round_steps(self.high - self.low):
            if self.kind != WHOLE or step >= 1:
                values = _multiples(self.low, self.high, step)
                yield values, self._spell(values)

    def _spell(self, values: Array) -> list[str]:
        if self.kind == SHARE:
            return [f"{100 * value:.10g}%" for value in values]
        largest = abs(values).max(initial=0)
        plain = [f"{value:,.14g}" if largest >= 1e4 else f"{value:.14g}" for value in values]
        for size, prefix in _PREFIXES:
            if max(size, 1e4) <= largest < 1e4 * size:
                short = [f"{value / size:.14g}{prefix}" if value else "0" for value in values]
                return min(plain, short, key=lambda labels: max(map(len, labels)))
        return plain

    def _dates(self) -> Iterator[tuple[Array, list[str]]]:
        for unit, seconds in reversed(_SECONDS.items()):
            span = (self.high - self.low) / seconds
            for step in _CALENDAR_STEPS.get(unit) or _round_steps(max(span, 10)):
                if span / step > 3 * _MOST_STEPS:
                    continue
                counts = _multiples(self.low / seconds - 1, self.high / seconds + 1, step)
                dates = counts.astype(np.int64).astype(f"datetime64[{unit}]")
                values = dates.astype("datetime64[s]").astype(float)
                inside = (self.low <= values) & (values <= self.high)
                yield values[inside], [str(date).replace("T", " ") for date in dates[inside]]


def round_edges(low: float, high: float, most: int) -> Array:
    """Even steps from below `low` to above `high`, of which about `most` or fewer lie between them."""
    step = next(step for step in _round_steps(high - low) if high - low <= most * step)
    # Rounded, so that a value of 0.3 is not below an edge of 3 × 0.1.
    return np.array([float(f"{edge:.14g}") for edge in _multiples(low - 2 * step, high + 2 * step, step)])


def _round_steps(span: float) -> list[float]:
    """From a tenth of the span or less, to the whole of it or more."""
    power = math.floor(math.log10(span)) - 1
    return [factor * 10.0**exponent for exponent in range(power, power + 3) for factor in (1, 2, 5)]


def _multiples(low: float, high: float, step: float) -> Array:
    return step * np.arange(math.ceil(low / step), math.floor(high / step) + 1)
