"""Prediction intervals and sets, from how wrong the juries were."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.ensemble.base import Ensemble
from oobforest.metrics.base import Observed
from oobforest.metrics.intervals import check_level
from oobforest.tasks.base import NUMBERS, PROBABILITIES

_KEPT = 2000
_ROWS_PER_KNOT = 200


@dataclass(frozen=True, eq=False)
class Misses:
    """The distribution of how far the out-of-bag predictions missed."""

    n_rows: int
    misses: Array  # ascending; at most _KEPT of them
    shares: Array  # of the weight, at or below each

    @classmethod
    def of(cls, misses: Array, weights: Array) -> "Misses":
        order = np.argsort(misses, stable=True)
        shares = np.cumsum(weights[order])
        kept = np.unique(np.searchsorted(shares, np.linspace(0, 1, _KEPT + 1) * shares[-1]))
        return cls(len(misses), misses[order[kept]], shares[kept] / shares[-1])

    def allowed(self, level: float) -> float:
        check_level(level)
        share = level * (self.n_rows + 1) / self.n_rows - 1e-12
        if share > 1:
            raise ValueError(
                f"A level of {level:g} needs at least {int(np.ceil(level / (1 - level) - 1e-9)):,} "
                f"out-of-bag rows, and the model has {self.n_rows:,}. Lower the level, or fit on more rows."
            )
        return self.misses[np.searchsorted(self.shares, share)]


@dataclass(frozen=True, eq=False)
class ConformalSets:
    """A miss is one less the true class's probability."""

    misses: Misses

    @classmethod
    def learn(cls, observed: Observed, estimates: Array, spreads: Array, centre: float) -> "ConformalSets":
        return cls(Misses.of(1 - np.take_along_axis(estimates, observed.channels, 1)[:, 0], observed.weights))

    def sets(self, estimates: Array, level: float) -> Array:
        chosen = 1 - estimates <= self.misses.allowed(level) + 1e-12
        chosen[np.arange(len(chosen)), estimates.argmax(axis=1)] = True
        return chosen


@dataclass(frozen=True, eq=False)
class ScaledIntervals:
    """A miss is a residual over its row's scale.

    The scale is a piecewise-linear function of the prediction plus a multiple of the members' standard
    deviation. With so few coefficients, no row's own residual has a say in its scale.
    """

    misses: Misses
    centre: float
    knots: Array
    coefficients: Array  # one for each knot, and one for the standard deviation
    floor: float  # 0 for a target that is never negative

    @classmethod
    def learn(cls, observed: Observed, estimates: Array, spreads: Array, centre: float) -> "ScaledIntervals":
        predictions = estimates[:, 0]
        residuals = np.abs(observed.y[:, 0] - predictions)
        n_knots = np.clip(len(residuals) // _ROWS_PER_KNOT, 1, 5)
        knots = np.unique(np.quantile(predictions, np.linspace(0.02, 0.98, n_knots)))
        coefficients = _fit_scale(knots, predictions, np.sqrt(spreads), residuals, observed.weights)
        misses = Misses.of(residuals / _scale(knots, coefficients, predictions, spreads), observed.weights)
        return cls(misses, centre, knots, coefficients, 0.0 if observed.y.min() >= 0 else -np.inf)

    def intervals(self, ensemble: Ensemble, rows: Any, level: float) -> Array:
        miss, votes = self.misses.allowed(level), ensemble.poll(rows, centre=self.centre)
        predictions = ensemble.estimates(votes)[:, 0]
        reach = miss * _scale(self.knots, self.coefficients, predictions, ensemble.spreads(votes))
        return np.maximum(np.column_stack([predictions - reach, predictions + reach]), self.floor)


_KINDS: dict[str, Any] = {PROBABILITIES: ConformalSets, NUMBERS: ScaledIntervals}


def learn_conformal(observed: Observed, estimates: Array, spreads: Array, centre: float) -> Any:
    """Whichever kind the task's estimates allow, or None."""
    kinds = [kind for needs, kind in _KINDS.items() if needs in observed.task.offers]
    return kinds[0].learn(observed, estimates, spreads, centre) if kinds else None


def _scale(knots: Array, coefficients: Array, predictions: Array, spreads: Array) -> Array:
    return np.interp(predictions, knots, coefficients[:-1]) + coefficients[-1] * np.sqrt(spreads)


def _fit_scale(knots: Array, predictions: Array, deviations: Array, misses: Array, weights: Array) -> Array:
    """Non-negative least squares, then again with each row weighted down by its first scale."""
    from scipy.optimize import nnls

    typical = float(misses.mean()) or 1.0
    basis = np.column_stack(
        [*(np.interp(predictions, knots, hat) for hat in np.eye(len(knots))), deviations / typical]
    )
    floor, scales = np.append(np.full(len(knots), 0.02), 0), np.ones(len(misses))
    for _ in range(2):
        roots = np.sqrt(weights / scales)
        coefficients = nnls(basis * roots[:, None], misses / typical * roots)[0] + floor
        scales = basis @ coefficients
    return coefficients * np.append(np.full(len(knots), typical), 1)
