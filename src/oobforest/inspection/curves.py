"""The result of `partial_dependence`."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.errors import suggestion
from oobforest.data.limits import check_memory
from oobforest.display.results import Result
from oobforest.display.text import figure
from oobforest.inspection import curve_plots
from oobforest.inspection.grids import Axis
from oobforest.inspection.sweeping import Sweeper
from oobforest.primitives.random import generator
from oobforest.tasks.base import PROBABILITIES, numbered
from oobforest.trees.traversal.walk import ALL_ROWS

_CELLS_KEPT = 2**23  # larger individual curves are found again when they are asked for
_CLASSES_DRAWN, _CURVES_DRAWN = 5, 50


@dataclass(frozen=True, eq=False)
class Curves:
    """The rows whose curves are averaged."""

    sweeper: Sweeper
    positions: Array
    weights: Array  # 0 for a row that has no jury
    index: Any

    def sample(self, most: int | None) -> "Curves":
        if most is None or most >= len(self.positions):
            return self
        rows = np.sort(generator().permutation(np.flatnonzero(self.weights))[:most])
        return replace(self, positions=self.positions[rows], weights=self.weights[rows])

    def sweep(self, columns: list[int], cells: list[list[Any]], keep: bool = False) -> tuple[Array, Any]:
        """The mean as points by channels and, with `keep`, each row's own curve."""
        total, kept, done = np.zeros(1), None, 0
        for part in self.sweeper.curves(columns, cells, self.positions):
            weights = self.weights[done : done + len(part)]
            total = total + np.einsum("i,ijk->jk", weights, part if weights.all() else np.nan_to_num(part))
            if keep:
                kept = np.empty((len(self.positions), *part.shape[1:])) if kept is None else kept
                kept[done : done + len(part)] = part
            done += len(part)
        return total / self.weights.sum(), kept


@dataclass(repr=False, eq=False)
class PartialDependence(Result):
    """The mean prediction at each point of a grid.

    Attributes:
        feature: The column's name, or a pair of names.
        grid: Its numbers, dates or levels, or a pair of such arrays. NaN, NaT or None stands for missing.
        values: One for each point, or points by points for a pair. A classifier's are probabilities, with
            a last axis for `classes_`. Several outputs have such an axis too.
        rows: The positions of the rows that `individual` follows.
    """

    feature: Any
    grid: Any
    values: Array
    rows: Array
    _axes: list[Axis]
    _curves: Curves
    _sweep: Callable[..., tuple[Array, Any]]  # of some Curves, on this grid
    _kept: Array | None

    _most_rows = 45

    @classmethod
    def of(
        cls, curves: Curves, axes: list[Axis], columns: list[int], cells: list[Any]
    ) -> "PartialDependence":
        sweep = partial(Curves.sweep, columns=columns, cells=cells)
        size = len(curves.positions) * math.prod(map(len, cells)) * curves.sweeper.ensemble.task.channels
        means, kept = sweep(curves, keep=size <= _CELLS_KEPT)
        task = curves.sweeper.ensemble.task
        channels = [means.shape[1]] if means.shape[1] > 1 or PROBABILITIES in task.offers else []
        names, grids = tuple(axis.name for axis in axes), tuple(axis.values for axis in axes)
        feature, grid = (names, grids) if len(axes) == 2 else (names[0], grids[0])
        values = means.reshape(*map(len, cells), *channels)
        return cls(feature, grid, values, curves.positions, axes, curves, sweep, kept)

    @cached_property
    def individual(self) -> Array:
        """Each row's own curve: rows by the shape of `values`. NaN for a row that has no jury."""
        kept = self._kept
        if kept is None:
            check_memory(8 * len(self.rows) * self.values.size, "The individual curves", "Set max_rows.")
            kept = self._sweep(self._curves, keep=True)[1]
        return kept.reshape(len(self.rows), *self.values.shape)

    @property
    def limits(self) -> tuple[float, float]:
        """The lowest and highest mean that `plot` draws."""
        drawn = self._by_channel[..., self._drawn(None)]
        return float(drawn.min()), float(drawn.max())

    def plot(
        self,
        ax: Any = None,
        *,
        individual: int = 0,
        label: Any = None,
        target: str | None = None,
        limits: tuple[float, float] | None = None,
    ) -> Any:
        """Draw the mean prediction over the grid, and return the axes.

        Args:
            ax: Matplotlib axes; by default, new ones.
            individual: For one column, how many rows' own curves to draw behind the mean.
            label: The class, or the number of the output, to draw. By default, those that move most.
            target: What is predicted, for the axis.
            limits: The range of predictions to show, so that several plots can share it.
        """
        channels, own = self._drawn(label), None
        if individual and len(self._axes) == 1:
            count = _CURVES_DRAWN if individual is True else individual
            own = self._sweep(self._curves.sample(count), keep=True)[1][..., channels]
        names = [str(self._labels[channel]) for channel in channels]
        measure = "mean prediction" if target is None else f"mean predicted {target}"
        if PROBABILITIES in self._task.offers:
            measure = f"mean probability of {names[0]}" if len(names) == 1 else "mean probability"
        elif len(self._labels) > 1 and len(names) == 1:
            measure += f" ({names[0]})"
        lines = curve_plots.Lines(self._by_channel[..., channels], names, channels, measure, limits, own)
        return curve_plots.draw(self._axes, lines, ax)

    @property
    def _task(self) -> Any:
        return self._curves.sweeper.ensemble.task

    @property
    def _by_channel(self) -> Array:
        return self.values.reshape(*(len(axis.values) for axis in self._axes), -1)

    @property
    def _labels(self) -> list[Any]:
        """Of the channels: the classes, or else numbers."""
        classes, count = self._task.stratum_names, self._by_channel.shape[-1]
        return classes if PROBABILITIES in self._task.offers and len(classes) == count else list(range(count))

    def _drawn(self, label: Any) -> list[int]:
        if label is not None:
            if label not in self._labels:
                raise ValueError(f"There is no class or output {label!r}. {suggestion(label, self._labels)}")
            return [self._labels.index(label)]
        if PROBABILITIES in self._task.offers and self._task.width == 1:
            return self._task.scored_channels
        ranges = np.ptp(self._by_channel.reshape(-1, len(self._labels)), axis=0)
        return sorted(
            np.argsort(-ranges, stable=True)[: _CLASSES_DRAWN if len(self._axes) == 1 else 1].tolist()
        )

    def _headline(self) -> list[str]:
        rows = f"{np.count_nonzero(self._curves.weights):,} rows"
        if self._curves.sweeper.mask is not ALL_ROWS:
            rows = rows.replace("rows", "training rows, each predicted by its jury")
        low, high = map(figure, self.limits)
        return [
            f"Partial dependence on {' and '.join(axis.name for axis in self._axes)}: from {low} to {high}",
            f"The mean over {rows}",
        ]

    def _columns(self) -> dict[str, Any]:
        places = np.indices(self._by_channel.shape[:-1]).reshape(len(self._axes), -1)
        values = self.values.reshape(places.shape[1], *self.values.shape[len(self._axes) :])
        if PROBABILITIES in self._task.offers:
            means = {f"probability_{label}": values[:, k] for k, label in enumerate(self._labels)}
        else:
            means = numbered("prediction", values)
        grids = {axis.name: axis.values[own] for axis, own in zip(self._axes, places, strict=True)}
        # The user's column may have the name of one of ours.
        return grids | {f"mean_{name}" if name in grids else name: own for name, own in means.items()}

    def _shown(self) -> dict[str, Any]:
        places = np.indices(self._by_channel.shape[:-1]).reshape(len(self._axes), -1)
        words = {
            axis.name: np.take(curve_plots.spell(axis), own)
            for axis, own in zip(self._axes, places, strict=True)
        }
        return self._columns() | words
