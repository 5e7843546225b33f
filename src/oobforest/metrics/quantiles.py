"""The score of predicted quantiles."""

import reprlib
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.metrics.base import Metric, Observed
from oobforest.tasks.base import NUMBERS

_USUAL_LEVELS = tuple(step / 20 for step in range(1, 20))


def read_quantiles(quantiles: Any) -> Array:
    """One level or several, as a vector."""
    levels = np.atleast_1d(quantiles)
    is_vector = levels.ndim == 1 and len(levels) > 0 and levels.dtype.kind in "iuf"
    if not (is_vector and np.all((levels >= 0) & (levels <= 1))):
        raise ValueError(
            f"quantiles must be numbers from 0 to 1, such as [0.1, 0.5, 0.9], not {reprlib.repr(quantiles)}."
        )
    return levels.astype(float)


def pinball_losses(errors: Array, levels: Array) -> Array:
    """`errors` is rows by levels: each target less its predicted quantile."""
    return np.maximum(errors * levels, errors * (levels - 1))


@dataclass(frozen=True, kw_only=True)
class Pinball(Metric):
    """Its estimates are rows by `levels`."""

    levels: tuple[float, ...]


def pinball(quantiles: Any = _USUAL_LEVELS) -> Pinball:
    """The pinball loss of a regressor's quantiles, as a metric for `oob_.score` and `oob_.interval`.

    Args:
        quantiles: A level, or several to average over. The name "pinball" stands for 0.05, 0.1, ..., 0.95.
    """
    levels = read_quantiles(quantiles)
    return Pinball("pinball", NUMBERS, False, partial(_mean_loss, levels), levels=tuple(levels.tolist()))


def as_pinball(metric: Any) -> Pinball | None:
    return metric if isinstance(metric, Pinball) else pinball() if metric == "pinball" else None


def _mean_loss(levels: Array, observed: Observed, y: Array, estimates: Array) -> Array:
    return pinball_losses(y - estimates, levels).mean(axis=1)
