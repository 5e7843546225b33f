"""Survival and cumulative hazard: the mean of the leaves' Kaplan–Meier or Nelson–Aalen curves."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.limits import check_memory
from oobforest.data.tables import count_rows
from oobforest.ensemble.survival.steps import LeafSteps, add_curves
from oobforest.runtime.threads import count_threads, in_order, slices
from oobforest.tasks.base import SURVIVAL

_CELLS_AT_ONCE = 2**18  # of rows by trees, or by times


@dataclass(frozen=True, eq=False)
class Curves:
    """Some rows' curves, held as the leaves that they reach."""

    steps: LeafSteps
    roots: Array
    leaves: Array  # trees by rows
    is_survival: bool
    threads: int = 1

    @classmethod
    def of(cls, fitted: Any, rows: Any, is_survival: bool) -> "Curves":
        forest = fitted.ensemble
        if SURVIVAL not in forest.task.offers:
            raise ValueError(f"A model for {forest.task.name} has no survival curves.")
        if fitted.leaf_targets is None:
            raise ValueError(
                "This model has no curves: it was fitted with low_memory=True, or its estimators_ were "
                "changed. Fit afresh."
            )
        steps = fitted.leaf_targets.value
        if len(steps.counts) != len(forest.trees.nodes):
            raise ValueError("This model is damaged: its survival curves belong to other trees.")
        roots = forest.trees.roots[:-1, None]
        return cls(steps, roots, forest.leaves(rows), is_survival, count_threads(forest.n_jobs))

    def at(self, times: Array, rows: slice = slice(None)) -> Array:
        """Rows by times, which may come in any order."""
        steps, leaves = self.steps, self.leaves[:, rows]
        wanted, columns = np.unique(times, return_inverse=True)
        slots = np.searchsorted(wanted, steps.times).astype(np.int32)
        arrays = steps.starts, steps.wide_places, steps.hazards, slots
        out = np.empty((leaves.shape[1], len(times)))

        def fill(some: range) -> None:
            sums, part = np.zeros((len(some), len(wanted) + 1)), slice(some.start, some.stop)
            nodes = np.ascontiguousarray(leaves[:, part] + self.roots)
            add_curves(*arrays, nodes, len(some), self.is_survival, sums)
            means = np.cumsum(sums, axis=1)[:, columns] / len(leaves)
            out[part] = np.maximum(1 - means, 0) if self.is_survival else means

        parts = slices(len(out), 1 + _CELLS_AT_ONCE // max(len(leaves), len(times)))
        for _ in in_order(fill, parts, min(self.threads, len(parts))):
            pass
        return out

    def functions(self) -> Array:
        functions = np.empty(self.leaves.shape[1], object)
        functions[:] = [StepFunction(self, row) for row in range(len(functions))]
        return functions


class StepFunction:
    """One row's curve, used as scikit-survival's: call it with times, or plot `y` against `x`.

    Its values are found when they are asked for. After the last training time it stays level.
    """

    a, b = 1.0, 0.0

    def __init__(self, curves: Curves, row: int) -> None:
        self._curves, self._row = curves, row

    @property
    def x(self) -> Array:
        return self._curves.steps.times

    @property
    def y(self) -> Array:
        return self(self.x)

    @property
    def domain(self) -> tuple[float, float]:
        return 0.0, float(self.x[-1])

    def __call__(self, x: Any) -> Any:
        values = self._curves.at(read_times(x), slice(self._row, self._row + 1))[0]
        return values if np.ndim(x) else values[0]

    def __repr__(self) -> str:
        return f"StepFunction(x={self.x!r}, y={self.y!r})"


def read_times(times: Any) -> Array:
    values = np.atleast_1d(np.asarray(times))
    if values.dtype.kind not in "iuf" or values.ndim != 1 or not len(values) or not (values >= 0).all():
        raise ValueError(f"times must be one or more numbers, none negative or missing, not {times!r}.")
    return values.astype(float)


def curves_at(fitted: Any, rows: Any, times: Any, is_survival: bool) -> Array:
    times, n_rows = read_times(times), count_rows(rows)
    what = f"Curves of {n_rows:,} rows at {len(times):,} times"
    check_memory(8 * n_rows * len(times), what, "Ask for a few times, as in times=[365, 730].")
    return Curves.of(fitted, rows, is_survival).at(times)


def survival_at(fitted: Any, rows: Any, times: Any) -> Array:
    """Rows by times: the chance of having had no event by then. `fitted` is a Fitted."""
    return curves_at(fitted, rows, times, is_survival=True)
