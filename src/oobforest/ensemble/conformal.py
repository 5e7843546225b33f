"""Prediction sets, from how wrong the juries were."""

from dataclasses import dataclass

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.metrics.base import Observed
from oobforest.metrics.intervals import check_level

_KEPT, _KEPT_PER_CLASS = 2000, 500
_ROUNDING = 1e-12


def _rows_needed(level: float) -> int:
    return int(np.ceil(level / (1 - level) - 1e-9))


def check_enough_rows(level: float, n_rows: int) -> None:
    check_level(level)
    if n_rows < _rows_needed(level):
        raise ValueError(
            f"A level of {level:g} needs at least {_rows_needed(level):,} "
            f"out-of-bag rows, and the model has {n_rows:,}. Lower the level, or fit on more rows."
        )


@dataclass(frozen=True, eq=False)
class Misses:
    """The distribution of how far the out-of-bag predictions missed."""

    n_rows: int
    misses: Array  # some of them, ascending
    shares: Array  # of the weight, at or below each

    @classmethod
    def of(cls, misses: Array, weights: Array, most: int) -> "Misses":
        if len(misses) == 0:
            return cls(0, misses, weights)
        order = np.argsort(misses, stable=True)
        shares = np.cumsum(weights[order])
        kept = np.unique(np.searchsorted(shares, np.linspace(0, 1, most + 1) * shares[-1]))
        return cls(len(misses), misses[order[kept]], shares[kept] / shares[-1])

    def allowed(self, level: float) -> float:
        """The miss that `level` of new rows stay within. Infinite if there are too few rows to tell."""
        if self.n_rows < max(_rows_needed(level), 1):
            return np.inf
        share = min(level * (self.n_rows + 1) / self.n_rows - _ROUNDING, 1)
        return self.misses[np.searchsorted(self.shares, share)]


@dataclass(frozen=True, eq=False)
class ConformalSets:
    """A miss is one less the true class's probability."""

    misses: Misses
    by_class: list[Misses] | None = None  # format version 1 lacked this

    @classmethod
    def learn(cls, observed: Observed, estimates: Array) -> "ConformalSets":
        classes, weights = observed.channels[:, 0], observed.weights
        misses = 1 - estimates[np.arange(len(classes)), classes]
        ends = np.cumsum(np.bincount(classes, minlength=estimates.shape[1]))
        members = np.split(np.argsort(classes, stable=True), ends[:-1])
        by_class = [Misses.of(misses[rows], weights[rows], _KEPT_PER_CLASS) for rows in members]
        return cls(Misses.of(misses, weights, _KEPT), by_class)

    def sets(self, estimates: Array, level: float, per_class: bool = False) -> Array:
        check_enough_rows(level, self.misses.n_rows)
        allowed = np.array([own.allowed(level) for own in (per_class and self.by_class) or [self.misses]])
        chosen = 1 - estimates <= allowed + _ROUNDING
        fallback = ~chosen.any(axis=1)
        chosen[fallback, estimates[fallback].argmax(axis=1)] = True
        return chosen
