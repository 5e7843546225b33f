"""Levels of quantiles, and tables of a distribution's quantiles."""

import math

import numpy as np

from oobforest.compiled.buffers import Array, Floats
from oobforest.compiled.kernels import inline, kernel


def grid(size: int) -> Array:
    """Levels from 0 to 1, closer together in the tails, where quantiles change fastest."""
    even = np.linspace(0, 1, size)
    return np.where(even < 0.5, 2 * even**2, 1 - 2 * (1 - even) ** 2)


@inline
def place_in_grid(level: float, size: int) -> float:
    from_end = math.sqrt(min(level, 1 - level) / 2)
    return (from_end if level < 0.5 else 1 - from_end) * (size - 1)


@inline
def fill_quantiles(ascending: Floats, weights: Floats, levels: Floats, out: Floats) -> None:
    """Linear between the values, each of which stands at the middle of its weight. `levels` ascend."""
    total, last = 0.0, len(weights) - 1
    for i in range(len(weights)):
        total += weights[i]
    below, end = 0, weights[0]
    for i in range(len(levels)):
        wanted = levels[i] * total
        while below < last and end + weights[below + 1] / 2 <= wanted:
            below += 1
            end += weights[below]
        middle = end - weights[below] / 2
        out[i] = ascending[below]
        if below < last and wanted > middle:
            share = (wanted - middle) / (end + weights[below + 1] / 2 - middle)
            out[i] += share * (ascending[below + 1] - ascending[below])


@kernel
def _weighted_quantiles(ascending: Floats, weights: Floats, levels: Floats, out: Floats) -> None:
    fill_quantiles(ascending, weights, levels, out)


def weighted_quantiles(ascending: Array, weights: Array, levels: Array) -> Array:
    out = np.empty(len(levels))
    _weighted_quantiles(ascending, weights, levels, out)
    return out
