"""The straight lines of an additive model, fitted together by ridge regression.

Backfitting them one by one would be slow where columns are correlated. The penalty is the one with the
highest marginal likelihood.
"""

import math

from oobforest.compiled.buffers import Floats, Longs
from oobforest.compiled.kernels import inline, kernel, step
from oobforest.compiled.structs import Struct
from oobforest.trees.backfitting import LINE, SHAPES, Backfit, Bins, refit_columns, residual_squares

_LEAST_FREE = 0.25  # of the rows, when the residual variance is estimated


class Lines(Struct):
    columns: Longs
    cells: Floats  # columns by the bag's rows: the lines about their means, times the root of the weight
    means: Floats
    roots: Floats  # of the rows' weights
    axes: Floats  # columns by axes: the eigenvectors of the products of `cells`
    variances: Floats  # their eigenvalues
    penalties: Floats
    slopes: Floats  # axes by width
    products: Floats  # axes by width
    work: Floats  # a place for each of the bag's rows


@kernel
def read_lines(bins: Bins, fit: Backfit, columns: Longs, roots: Floats, cells: Floats, means: Floats) -> None:
    """Fill in the `cells` and `means` of `Lines`."""
    n_rows = len(fit.rows)
    for line in range(len(columns)):
        codes, own = bins.codes[columns[line] * bins.n_rows :], cells[line * n_rows :]
        shapes, total = bins.shapes[bins.starts[columns[line]] * SHAPES + LINE :], 0.0
        for i in range(n_rows):
            own[i] = shapes[codes[fit.rows[i]] * SHAPES]
            total += fit.weights[i] * own[i]
        mean = means[line] = total / fit.total
        for i in range(n_rows):
            own[i] = (own[i] - mean) * roots[i]


@inline
def _project(fit: Backfit, lines: Lines) -> float:
    """Find the products of the axes with what the backfitted effects leave, and return its sum of squares."""
    n_lines, n_rows, width, squares = len(lines.columns), len(fit.rows), fit.width, residual_squares(fit)
    products, work = lines.products, lines.work
    for channel in range(width):
        for i in range(n_rows):
            work[i] = lines.roots[i] * fit.residuals[i * width + channel]
        for axis in range(n_lines):
            products[axis * width + channel] = 0.0
        for line in range(n_lines):
            own, product = lines.cells[line * n_rows :], 0.0
            for i in range(n_rows):
                product += own[i] * work[i]
            for axis in range(n_lines):
                products[axis * width + channel] += lines.axes[line * n_lines + axis] * product
    for place in range(n_lines * width):
        unexplained = products[place]
        products[place] += lines.variances[place // width] * lines.slopes[place]
        squares += lines.slopes[place] * (products[place] + unexplained)
    return squares


@inline
def _likeliest_penalty(fit: Backfit, lines: Lines, squares: float) -> float:
    best, least = lines.penalties[0], math.inf
    for i in range(len(lines.penalties)):
        penalty, left, cost = lines.penalties[i], squares, 0.0
        for axis in range(len(lines.columns)):
            cost += math.log(1 + lines.variances[axis] / penalty)
            for place in range(axis * fit.width, (axis + 1) * fit.width):
                left -= lines.products[place] ** 2 / (lines.variances[axis] + penalty)
        cost += (fit.total - 1) * math.log(max(left, squares * 1e-12 + 1e-300))
        if cost < least:
            best, least = penalty, cost
    return best


@inline
def _slope(lines: Lines, along_axes: Floats, line: int, channel: int, width: int) -> float:
    n_lines, slope = len(lines.columns), 0.0
    for axis in range(n_lines):
        slope += lines.axes[line * n_lines + axis] * along_axes[axis * width + channel]
    return slope


@step
def _refit_lines(fit: Backfit, lines: Lines) -> float:
    """Fit to what the backfitted effects leave, and return the degrees of freedom used."""
    n_lines, n_rows, width, degrees = len(lines.columns), len(fit.rows), fit.width, 0.0
    if n_lines == 0:
        return 0.0
    penalty, changes, work = _likeliest_penalty(fit, lines, _project(fit, lines)), lines.products, lines.work
    for axis in range(n_lines):
        degrees += lines.variances[axis] / (lines.variances[axis] + penalty)
        for place in range(axis * width, (axis + 1) * width):
            slope = lines.products[place] / (lines.variances[axis] + penalty)
            changes[place], lines.slopes[place] = slope - lines.slopes[place], slope
    for channel in range(width):
        for i in range(n_rows):
            work[i] = 0.0
        for line in range(n_lines):
            own, change = lines.cells[line * n_rows :], _slope(lines, changes, line, channel, width)
            for i in range(n_rows):
                work[i] += change * own[i]
        for i in range(n_rows):
            if lines.roots[i] > 0:
                fit.residuals[i * width + channel] -= work[i] / lines.roots[i]
    return degrees


@inline
def _add_to_effects(bins: Bins, fit: Backfit, lines: Lines) -> None:
    for line in range(len(lines.columns)):
        column = lines.columns[line]
        for channel in range(fit.width):
            slope = _slope(lines, lines.slopes, line, channel, fit.width)
            for code in range(bins.starts[column], bins.starts[column + 1]):
                height = bins.shapes[code * SHAPES + LINE] - lines.means[line]
                fit.effects[code * fit.width + channel] += slope * height


@kernel
def alternate(bins: Bins, fit: Backfit, lines: Lines, columns: Longs, rounds: int) -> float:
    """Fit the lines and backfit the columns in turn, ending with the lines. Returns the residual variance."""
    noise = 0.0
    for done in range(rounds + 1):
        free = fit.total - 1 - _refit_lines(fit, lines)
        for column in range(len(fit.degrees)):
            free -= fit.degrees[column]
        noise = residual_squares(fit) / max(free, _LEAST_FREE * fit.total) / fit.free_channels
        if done < rounds:
            refit_columns(bins, fit, columns, noise)
    _add_to_effects(bins, fit, lines)
    return noise
