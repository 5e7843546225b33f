"""Carrying SHAP values through a calibration."""

from collections.abc import Callable

import numpy as np

from oobforest.compiled.buffers import Array

_LEAST_STEP = 1e-7  # of a probability; the slope over a shorter step would be mostly rounding


def through_calibration(
    calibrated: Callable[[Array], Array], values: Array, base: Array
) -> tuple[Array, Array]:
    """The values and the base of `calibrated`, which maps mean votes to probabilities.

    Each value is multiplied by the mean slope between the base and the prediction. With two classes that is
    one positive number for a row, so signs and order stay. With more it is a matrix, since each calibrated
    probability depends on all the votes: they are moved one at a time, forwards and backwards.
    """
    steps, width = values.sum(axis=1), base.shape[1]
    end = calibrated(base + steps)
    steps = np.where(abs(steps) < _LEAST_STEP, _LEAST_STEP, steps)
    orders = [range(width), range(width - 1, -1, -1)] if width > 1 else [range(1)]
    mapped = np.zeros((*values.shape[:2], end.shape[1]))
    for order in orders:
        votes, before = base.copy(), calibrated(base)
        for channel in order:
            votes[:, channel] += steps[:, channel]
            after = calibrated(votes)
            slopes = (after - before) / (steps[:, channel, None] * len(orders))
            mapped += values[:, :, channel, None] * slopes[:, None, :]
            before = after
    return mapped, end - mapped.sum(axis=1)
