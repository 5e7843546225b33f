"""Prediction intervals and sets, from how wrong the juries were."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.ensemble.base import Ensemble
from oobforest.metrics.intervals import check_level
from oobforest.metrics.scores import Observed

_KEPT = 2000
_ROWS_PER_KNOT = 200


@dataclass(frozen=True, eq=False)
class Conformal:
    """The distribution of the juries' misses.

    A miss is one less the true class's probability, or a residual over its row's scale. The scale is a
    piecewise-linear function of the prediction plus a multiple of the members' standard deviation. With
    so few coefficients, no row's own residual has a say in its scale.
    """

    n_rows: int
    misses: Array  # ascending, and thinned
    shares: Array  # of the weight, at or below each
    centre: float
    knots: Array
    coefficients: Array  # one for each knot, and one for the standard deviation

    @classmethod
    def learn(cls, observed: Observed, estimates: Array, spreads: Array, centre: float) -> "Conformal":
        knots = coefficients = np.empty(0)
        if observed.target.classes is None:
            predictions = estimates[:, 0]
            misses = np.abs(observed.y[:, 0] - predictions)
            knots = np.unique(
                np.quantile(
                    predictions, np.linspace(0.02, 0.98, np.clip(len(misses) // _ROWS_PER_KNOT, 1, 5))
                )
            )
            coefficients = _fit_scale(knots, predictions, np.sqrt(spreads), misses, observed.weights)
            misses = misses / _scale(knots, coefficients, predictions, spreads)
        else:
            misses = 1 - np.take_along_axis(estimates, observed.channels, 1)[:, 0]
        order = np.argsort(misses, stable=True)
        shares = np.cumsum(observed.weights[order])
        kept = np.unique(np.searchsorted(shares, np.linspace(0, 1, _KEPT + 1) * shares[-1]))
        return cls(len(misses), misses[order[kept]], shares[kept] / shares[-1], centre, knots, coefficients)

    def _allowed_miss(self, level: float) -> float:
        check_level(level)
        share = level * (self.n_rows + 1) / self.n_rows - 1e-12
        if share > 1:
            raise ValueError(
                f"A level of {level:g} needs at least {int(np.ceil(level / (1 - level) - 1e-9)):,} "
                f"out-of-bag rows, and the model has {self.n_rows:,}. Lower the level, or fit on more rows."
            )
        return self.misses[np.searchsorted(self.shares, share)]

    def intervals(self, ensemble: Ensemble, rows: Any, level: float, criterion: Any) -> tuple[Array, Array]:
        """The predictions and their bounds. Those of counts stop at zero."""
        miss, votes = self._allowed_miss(level), ensemble.poll(rows, centre=self.centre)
        predictions = ensemble.estimates(votes)[:, 0]
        reach = miss * _scale(self.knots, self.coefficients, predictions, ensemble.spreads(votes))
        bounds = np.column_stack([predictions - reach, predictions + reach])
        return predictions, np.maximum(bounds, 0) if criterion == "poisson" else bounds

    def sets(self, estimates: Array, level: float) -> Array:
        chosen = 1 - estimates <= self._allowed_miss(level) + 1e-12
        chosen[np.arange(len(chosen)), estimates.argmax(axis=1)] = True
        return chosen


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
