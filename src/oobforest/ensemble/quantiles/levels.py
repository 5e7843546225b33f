"""Levels of quantiles, and tables of a distribution's quantiles."""

import math

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.compiled.kernels import inline


def grid(size: int) -> Array:
    """Levels from 0 to 1, closer together in the tails, where quantiles change fastest."""
    even = np.linspace(0, 1, size)
    return np.where(even < 0.5, 2 * even**2, 1 - 2 * (1 - even) ** 2)


@inline
def place_in_grid(level: float, size: int) -> float:
    from_end = math.sqrt(min(level, 1 - level) / 2)
    return (from_end if level < 0.5 else 1 - from_end) * (size - 1)


def weighted_quantiles(ascending: Array, weights: Array, levels: Array) -> Array:
    """Linear between the values, each of which stands at the middle of its weight."""
    ends = np.cumsum(weights)
    return np.interp(levels * ends[-1], ends - weights / 2, ascending)
