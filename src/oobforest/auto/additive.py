"""An additive model of one bag: the sum of one effect for each column.

Trees follow a smooth trend badly, and need many rows to add up small effects. This model does both. The
columns' straight lines are fitted together by ridge regression, because correlated columns would make
backfitting slow; curves and categories are backfitted. Every choice is made from the bag's own rows.
"""

from dataclasses import dataclass

import numpy as np

from oobforest.auto.binning import LINE
from oobforest.compiled.buffers import Array
from oobforest.trees.backfitting import SHAPES, Backfit, Bins, add_effects, refit_columns

MOST_COLUMNS = 32  # each costs a tree in every bag
_MOST_LINES = 128  # the joint fit takes time by the cube of this
_ROUNDS = 2
_PENALTIES = 10 ** np.arange(-4, 6, 0.5)  # in rows
_NEGLIGIBLE = 1e-3  # of the residual variance: a column whose effect varies less is not worth its tree
_LEAST_FREE = 0.25  # of the rows, when the residual variance is estimated


@dataclass(frozen=True, eq=False)
class Additive:
    columns: Array  # those with an effect
    effects: Array  # bins by width

    def predict(self, bins: Bins, rows: Array) -> Array:
        """Rows by width: the departure from the bag's mean."""
        sums = np.zeros((len(rows), self.effects.shape[1]))
        add_effects(bins, self.effects, sums.shape[1], self.columns, rows, sums)
        return sums


def fit_additive(bins: Bins, shares: Array, rows: Array, weights: Array, targets: Array) -> Additive:
    """`targets` is the bag's rows by width, about their mean. `shares` is each bin's share of all rows."""
    columns = np.arange(len(bins.n_shapes))
    for most in (_MOST_LINES, MOST_COLUMNS):
        if len(columns) > most:
            effects, _ = _alternate(bins, columns, rows, weights, targets, rounds=1)
            columns = np.sort(np.argsort(-effect_variances(bins, shares, effects), stable=True)[:most])
    effects, noise = _alternate(bins, columns, rows, weights, targets, _ROUNDS)
    return Additive(np.flatnonzero(effect_variances(bins, shares, effects) > _NEGLIGIBLE * noise), effects)


def effect_variances(bins: Bins, shares: Array, effects: Array) -> Array:
    return np.add.reduceat(shares * np.einsum("ij,ij->i", effects, effects), bins.starts[:-1])


def _alternate(
    bins: Bins, columns: Array, rows: Array, weights: Array, targets: Array, rounds: int
) -> tuple[Array, float]:
    """The effects of these columns, and the residual variance."""
    fit = _start(bins, rows, weights, targets)
    lined = columns[bins.n_shapes[columns] > LINE]
    lines = _Lines(bins, lined, fit) if len(lined) and len(columns) <= _MOST_LINES else None
    for _ in range(rounds):
        degrees = lines.refit(fit) if lines else 0.0
        refit_columns(bins, fit, columns, _noise(fit, degrees))
    if lines:
        degrees = lines.refit(fit)
        lines.add_to(fit.effects)
    return fit.effects, _noise(fit, degrees)


def _start(bins: Bins, rows: Array, weights: Array, targets: Array) -> Backfit:
    width, weights = targets.shape[1], effective(weights)
    counts, sums, fitted = np.empty((3, np.diff(bins.starts).max() * width))
    return Backfit(
        width=width,
        free_channels=max(width - 1, 1),
        rows=rows,
        weights=weights,
        total=weights.sum(),
        residuals=targets.copy(),
        effects=np.zeros((bins.starts[-1], width)),
        degrees=np.zeros(len(bins.n_shapes)),
        counts=counts,
        sums=sums,
        fitted=fitted,
        coefficients=np.empty(SHAPES * width),
    )


def effective(weights: Array) -> Array:
    """Scaled to sum to Kish's effective number of rows, so that a repeated row is no new evidence."""
    weights = weights / weights.max()
    return weights * (weights.sum() / np.square(weights).sum())


def _squares(fit: Backfit) -> float:
    return float(np.einsum("i,ij,ij->", fit.weights, fit.residuals, fit.residuals))


def _noise(fit: Backfit, other_degrees: float) -> float:
    free = max(fit.total - 1 - fit.degrees.sum() - other_degrees, _LEAST_FREE * fit.total)
    return _squares(fit) / free / fit.free_channels


class _Lines:
    """Ridge regression on the columns' lines, with the penalty that has the highest marginal likelihood."""

    def __init__(self, bins: Bins, columns: Array, fit: Backfit) -> None:
        self.bins, self.columns = bins, columns
        line, starts = np.ascontiguousarray(bins.shapes[:, LINE]), bins.starts[columns, None]
        self.cells = line.take(bins.codes[columns].take(fit.rows, axis=1) + starts)  # columns by rows
        self.means = np.einsum("ci,i->c", self.cells, fit.weights) / fit.total
        self.cells -= self.means[:, None]
        weighted = self.cells * np.sqrt(fit.weights)
        variances, self.axes = np.linalg.eigh(weighted @ weighted.T)
        self.variances = np.maximum(variances, 0)[:, None]
        self.complexities = np.log1p(self.variances / _PENALTIES).sum(axis=0)
        self.slopes = np.zeros((len(columns), fit.width))  # along the axes

    def refit(self, fit: Backfit) -> float:
        """Fit to what the backfitted effects leave, and return the degrees of freedom used."""
        # Sums over rows are not matrix products, whose order of adding can depend on the number of threads.
        by_channel = np.ascontiguousarray(fit.residuals.T * fit.weights)
        unexplained = self.axes.T @ np.einsum("ci,ki->ck", self.cells, by_channel)
        products = unexplained + self.variances * self.slopes
        total = _squares(fit) + np.sum(self.slopes * (products + unexplained))
        left = total - np.square(products).sum(axis=1) @ (1 / (self.variances + _PENALTIES))
        costs = (fit.total - 1) * np.log(np.maximum(left, total * 1e-12 + 1e-300)) + self.complexities
        penalty = _PENALTIES[costs.argmin()]
        slopes = products / (self.variances + penalty)
        fit.residuals -= np.einsum("ci,ck->ki", self.cells, self.axes @ (slopes - self.slopes)).T
        self.slopes = slopes
        return float(np.sum(self.variances / (self.variances + penalty)))

    def add_to(self, effects: Array) -> None:
        slopes, means = (
            np.zeros((len(self.bins.n_shapes), effects.shape[1])),
            np.zeros(len(self.bins.n_shapes)),
        )
        slopes[self.columns], means[self.columns] = self.axes @ self.slopes, self.means
        sizes = np.diff(self.bins.starts)
        effects += (self.bins.shapes[:, LINE] - means.repeat(sizes))[:, None] * slopes.repeat(sizes, axis=0)
