"""Backfitting an additive model, in which each column has one effect for each of its bins.

A column's effect is built from shapes: a straight line, ever faster waves, and at last each bin on its own.
A group of shapes is shrunk by James and Stein's rule, and is left out unless it explains more than noise.
"""

import math
from typing import Annotated, TypeAlias

import numpy as np

from oobforest.compiled.buffers import Array, Floats, Ints, Longs
from oobforest.compiled.kernels import inline, kernel, step
from oobforest.compiled.structs import Struct

Codes: TypeAlias = Annotated[Array, np.dtype(np.uint16)]

SHAPES = 13
LINE = 1  # among a column's shapes, after the one that marks missing values
_GROUP_ENDS = (1, 2, 4, 7, SHAPES)  # missing or not; the line; slow, medium and fast waves
# Noise explains a sum of squares of df ± √(2 df) variances. A group must beat df + margin × √df.
_MARGIN = 1.5
_MARGIN_FOR_SINGLE_VALUES = 2.5
_LEAST_NORM = 0.8  # of what is expected; a bag that lacks a shape's outliers must not extrapolate to them


class Bins(Struct):
    """The training rows in bins. A column's bin 0 holds its missing values."""

    n_rows: int
    codes: Codes  # columns by rows
    starts: Longs  # each column's first bin in the arrays of all bins, and the end of the last
    shapes: Floats  # bins by SHAPES: orthonormal over the rows; zero where a column has fewer
    n_shapes: Ints  # per column; 0 for a category


class Backfit(Struct):
    """An additive model being fitted to a bag."""

    width: int
    free_channels: int  # probabilities sum to 1, so one of their channels is not free
    rows: Longs
    weights: Floats  # per row of the bag, scaled to sum to the effective number of rows
    total: float
    residuals: Floats  # rows of the bag by width
    effects: Floats  # bins by width
    degrees: Floats  # per column: the degrees of freedom that its effect uses
    # For the column at hand, per bin:
    counts: Floats
    sums: Floats
    fitted: Floats
    coefficients: Floats  # SHAPES by width


@inline
def _add_up_bins(fit: Backfit, codes: Codes, effects: Floats, n_bins: int) -> None:
    """Each bin's weight, and its sum of what the other columns leave unexplained."""
    width = fit.width
    for i in range(n_bins * width):
        fit.counts[i] = fit.sums[i] = fit.fitted[i] = 0.0
    for i in range(len(fit.rows)):
        code, weight = codes[fit.rows[i]], fit.weights[i]
        fit.counts[code] += weight
        if width == 1:
            fit.sums[code] += weight * fit.residuals[i]
        else:
            for channel in range(width):
                fit.sums[code * width + channel] += weight * fit.residuals[i * width + channel]
    for code in range(n_bins):
        for place in range(code * width, (code + 1) * width):
            fit.sums[place] += fit.counts[code] * effects[place]


@inline
def _noise_explains(fit: Backfit, degrees: float, margin: float, noise: float) -> float:
    degrees *= fit.free_channels
    return (degrees + margin * math.sqrt(degrees)) * noise


@step
def _fit_group(fit: Backfit, shapes: Floats, first: int, last: int, noise: float) -> float:
    """Add a group of shapes to the column's effect. Returns the degrees of freedom used."""
    width, n_bins, explained, degrees = fit.width, len(shapes) // SHAPES, 0.0, 0.0
    for shape in range(first, last):
        norm = 0.0
        for code in range(n_bins):
            norm += fit.counts[code] * shapes[code * SHAPES + shape] ** 2
        degrees += norm > 0
        norm = max(norm, _LEAST_NORM * fit.total)
        for channel in range(width):
            product = 0.0
            for code in range(n_bins):
                product += shapes[code * SHAPES + shape] * fit.sums[code * width + channel]
            fit.coefficients[shape * width + channel] = product / norm
            explained += product * product / norm
    by_chance = _noise_explains(fit, degrees, _MARGIN, noise)
    if explained <= by_chance:
        return 0.0
    kept = 1 - by_chance / explained
    for shape in range(first, last):
        for code in range(n_bins):
            for channel in range(width):
                effect = kept * fit.coefficients[shape * width + channel] * shapes[code * SHAPES + shape]
                fit.fitted[code * width + channel] += effect
                fit.sums[code * width + channel] -= effect * fit.counts[code]
    return kept * degrees


@step
def _fit_bins(fit: Backfit, n_bins: int, used: float, margin: float, noise: float) -> float:
    """Give each bin a random effect, whose variance is estimated by moments. Returns the degrees used."""
    width, explained, degrees, spread = fit.width, 0.0, -1 - used, fit.total
    for code in range(n_bins):
        if fit.counts[code] > 0:
            degrees += 1
            spread -= fit.counts[code] ** 2 / fit.total
            for place in range(code * width, (code + 1) * width):
                explained += fit.sums[place] ** 2 / fit.counts[code]
    if degrees <= 0 or spread <= 0:
        return 0.0
    variance = (explained - _noise_explains(fit, degrees, margin, noise)) / spread / fit.free_channels
    if variance <= 0:
        return 0.0
    degrees = 0.0
    for code in range(n_bins):
        if fit.counts[code] > 0:
            damped = fit.counts[code] + noise / variance
            degrees += fit.counts[code] / damped
            for place in range(code * width, (code + 1) * width):
                fit.fitted[place] += fit.sums[place] / damped
    return degrees


@inline
def _replace_effect(fit: Backfit, codes: Codes, effects: Floats, n_bins: int) -> None:
    """Centre the new effect on the bag, and bring the residuals up to date."""
    width, changes, changed = fit.width, fit.sums, False
    for channel in range(width):
        mean = 0.0
        for code in range(n_bins):
            mean += fit.counts[code] * fit.fitted[code * width + channel] / fit.total
        for place in range(channel, n_bins * width, width):
            changes[place] = effects[place] - (fit.fitted[place] - mean)
            effects[place] = fit.fitted[place] - mean
            changed |= changes[place] != 0
    if changed:
        _add_by_code(codes, fit.rows, changes, width, fit.residuals)


@inline
def _add_by_code(codes: Codes, rows: Longs, table: Floats, width: int, out: Floats) -> None:
    for i in range(len(rows)):
        code = codes[rows[i]]
        if width == 1:
            out[i] += table[code]
        else:
            for channel in range(width):
                out[i * width + channel] += table[code * width + channel]


@step
def residual_squares(fit: Backfit) -> float:
    total = 0.0
    for channel in range(fit.width):
        for i in range(len(fit.rows)):
            total += fit.weights[i] * fit.residuals[i * fit.width + channel] ** 2
    return total


@step
def refit_columns(bins: Bins, fit: Backfit, columns: Longs, noise: float) -> None:
    """Fit each column's effect anew to what the others leave. `noise` is the residual variance."""
    for i in range(len(columns)):
        column = columns[i]
        start, stop, n_shapes = bins.starts[column], bins.starts[column + 1], bins.n_shapes[column]
        codes, effects = bins.codes[column * bins.n_rows :], fit.effects[start * fit.width :]
        _add_up_bins(fit, codes, effects, stop - start)
        first, used = 0, 0.0
        for end in _GROUP_ENDS:
            last = min(end, n_shapes)
            used += _fit_group(fit, bins.shapes[start * SHAPES : stop * SHAPES], first, last, noise)
            first = last
        if n_shapes == 0:
            used += _fit_bins(fit, stop - start, used, 0.0, noise)
        elif stop - start > SHAPES + 1:
            used += _fit_bins(fit, stop - start, used, _MARGIN_FOR_SINGLE_VALUES, noise)
        fit.degrees[column] = used
        _replace_effect(fit, codes, effects, stop - start)


@kernel
def add_effects(bins: Bins, effects: Floats, width: int, columns: Longs, rows: Longs, out: Floats) -> None:
    """Add the effects of some columns on some rows to `out`, which is those rows by width."""
    for i in range(len(columns)):
        column = columns[i]
        table = effects[bins.starts[column] * width :]
        _add_by_code(bins.codes[column * bins.n_rows :], rows, table, width, out)
