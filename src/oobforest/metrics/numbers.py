"""Scores of predicted numbers."""

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.metrics.base import Metric, Observed, complement
from oobforest.tasks.base import NUMBERS


def _squared(observed: Observed, y: Array, estimates: Array) -> Array:
    return ((estimates - y) ** 2).mean(axis=1)


def _absolute(observed: Observed, y: Array, estimates: Array) -> Array:
    return np.abs(estimates - y).mean(axis=1)


def _unexplained(observed: Observed, y: Array, estimates: Array) -> Array:
    varies = observed.variances > 0
    shares = (estimates - y) ** 2 / np.where(varies, observed.variances, 1)
    return (shares if varies.all() else np.where(varies, shares, ~np.isclose(estimates, y, atol=0))).mean(
        axis=1
    )


METRICS = [
    Metric("r2", NUMBERS, True, _unexplained, complement, is_squared=True, is_relative=True),
    Metric("mse", NUMBERS, False, _squared, is_squared=True, scorer="neg_mean_squared_error"),
    Metric("rmse", NUMBERS, False, _squared, np.sqrt, is_squared=True, scorer="neg_root_mean_squared_error"),
    Metric("mae", NUMBERS, False, _absolute),
]
