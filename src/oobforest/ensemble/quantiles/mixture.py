"""A weighted mean of three quantile functions for each row, and its inverse."""

import numpy as np

from oobforest.compiled.bits import pick
from oobforest.compiled.buffers import Array, Floats
from oobforest.compiled.kernels import inline, kernel, step
from oobforest.compiled.structs import Struct
from oobforest.ensemble.quantiles.bins import N_LEVELS, NOT_PLACED, Placed
from oobforest.ensemble.quantiles.levels import place_in_grid
from oobforest.ensemble.quantiles.neighbours import NO_NEIGHBOURS, Neighbours

_HALVINGS = 12
PRECISION = 2.0**-_HALVINGS  # of the levels that `levels_of` finds


class Mixture(Struct):
    """A part of weight 0 may be empty. Below level 0 and above 1, a quantile goes on by the row's scale."""

    weights: Floats  # of the three parts
    predictions: Floats
    scales: Floats
    neighbours: Neighbours = NO_NEIGHBOURS
    targets: Placed = NOT_PLACED  # of the rows with like predictions
    residuals: Placed = NOT_PLACED  # of those rows, each over its scale

    def quantiles(self, levels: Array) -> Array:
        """Rows by levels."""
        out = np.empty((len(self.predictions), len(levels)))
        _quantiles(self, np.nan_to_num(levels), out)
        return out

    def levels_of(self, bounds: Array) -> Array:
        """For each row, the highest level whose quantile is at most its bound."""
        out = np.empty(len(bounds))
        _levels_of(self, bounds, out)
        return out


@inline
def _between(low: float, high: float, share: float) -> float:
    """Exact where the two are equal, so that a value that many rows have comes out as it is."""
    return low + (high - low) * share


@inline
def _of_neighbours(neighbours: Neighbours, row: int, level: float) -> float:
    codes, count = neighbours.codes[row * neighbours.width :], neighbours.counts[row]
    place = max(level * count - 0.5, 0.0)
    below, above = int(place), min(int(place) + 1, count - 1)
    return _between(neighbours.values[codes[below]], neighbours.values[codes[above]], place - below)


@inline
def _of_bins(placed: Placed, row: int, place: float) -> float:
    own, column = placed.places[row], min(int(place), N_LEVELS - 2)
    first = placed.table[int(own) * N_LEVELS + column :]
    second = first[pick(own > int(own), N_LEVELS, 0) :]
    low, high = _between(first[0], second[0], own - int(own)), _between(first[1], second[1], own - int(own))
    return _between(low, high, place - column)


@step
def _quantile(mixture: Mixture, row: int, level: float) -> float:
    weights, inside = mixture.weights, min(max(level, 0.0), 1.0)
    place, mean = place_in_grid(inside, N_LEVELS), 0.0
    if weights[0] > 0:
        mean = _of_neighbours(mixture.neighbours, row, inside)
    if weights[1] > 0:
        mean = _between(mean, _of_bins(mixture.targets, row, place), weights[1] / (weights[0] + weights[1]))
    if weights[2] > 0:
        residual = mixture.scales[row] * _of_bins(mixture.residuals, row, place)
        mean = _between(mean, mixture.predictions[row] + residual, weights[2])
    return mean + (level - inside) * mixture.scales[row]


@kernel
def _quantiles(mixture: Mixture, levels: Floats, out: Floats) -> None:
    for row in range(len(mixture.predictions)):
        for i in range(len(levels)):
            out[row * len(levels) + i] = _quantile(mixture, row, levels[i])


@kernel
def _levels_of(mixture: Mixture, bounds: Floats, out: Floats) -> None:
    for row in range(len(bounds)):
        out[row] = 0.0
    # Each halving is done for all rows in turn, so that no step waits for the one before.
    span = 1.0
    for _ in range(_HALVINGS):
        span /= 2
        for row in range(len(bounds)):
            out[row] += span * (_quantile(mixture, row, out[row] + span) <= bounds[row])
    for row in range(len(bounds)):
        lowest, highest = _quantile(mixture, row, 0.0), _quantile(mixture, row, 1.0)
        if bounds[row] < lowest:
            out[row] = (bounds[row] - lowest) / mixture.scales[row]
        elif bounds[row] >= highest:
            out[row] = 1 + (bounds[row] - highest) / mixture.scales[row]
