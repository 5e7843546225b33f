"""How large a row's residual is likely to be."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array

_ROWS_PER_KNOT, _MOST_KNOTS = 200, 5
_SMALLEST = 0.02  # of the mean residual, so that no scale is zero
_SIZE_SQUARED = 2 / np.pi  # the square of a standard normal's mean size


@dataclass(frozen=True, eq=False)
class Scale:
    """A piecewise-linear function of the prediction, plus a multiple of the members' standard deviation.

    With so few coefficients, no row's own residual has a say in its scale.
    """

    knots: Array
    coefficients: Array  # one for each knot, and one for the standard deviation

    @classmethod
    def learn(cls, predictions: Array, spreads: Array, residuals: Array, weights: Array) -> "Scale":
        """Non-negative least squares, then again with each row weighted down by its first scale."""
        from scipy.optimize import nnls

        n_knots = np.clip(len(residuals) // _ROWS_PER_KNOT, 1, _MOST_KNOTS)
        knots = np.unique(np.quantile(predictions, np.linspace(0.02, 0.98, n_knots)))
        typical = float(np.abs(residuals).mean()) or 1.0
        hats = [np.interp(predictions, knots, hat) for hat in np.eye(len(knots))]
        basis = np.column_stack([*hats, np.sqrt(spreads) / typical])
        floor, scales = np.append(np.full(len(knots), _SMALLEST), 0), np.ones(len(residuals))
        for _ in range(2):
            roots = np.sqrt(weights / scales)
            coefficients = nnls(basis * roots[:, None], np.abs(residuals) / typical * roots)[0] + floor
            scales = basis @ coefficients
        return cls(knots, coefficients * np.append(np.full(len(knots), typical), 1))

    def __call__(self, predictions: Array, spreads: Array, noises: Any = None) -> Array:
        """`noises` is the variance that a small jury adds to each prediction."""
        by_prediction = np.interp(predictions, self.knots, self.coefficients[:-1])
        scales = by_prediction + self.coefficients[-1] * np.sqrt(spreads)
        return scales if noises is None else np.hypot(scales, np.sqrt(noises * _SIZE_SQUARED))
