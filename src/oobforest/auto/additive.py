"""An additive model of one bag: the sum of one effect for each column.

Trees follow a smooth trend badly, and need many rows to add up small effects. This model does both. The
columns' straight lines are fitted together by ridge regression; curves and categories are backfitted. Every
choice is made from the bag's own rows.
"""

from dataclasses import dataclass

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.trees.backfitting import LINE, SHAPES, Backfit, Bins, add_effects
from oobforest.trees.ridge import Lines, alternate, read_lines

MOST_COLUMNS = 32  # each costs a tree in every bag
_MOST_LINES = 128  # the joint fit takes time by the cube of this
_ROUNDS = 2
_PENALTIES = 10 ** np.arange(-4, 6, 0.5)  # in rows
_NEGLIGIBLE = 1e-3  # of the residual variance: a column whose effect varies less is not worth its tree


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
    lined = columns[bins.n_shapes[columns] > LINE] if len(columns) <= _MOST_LINES else columns[:0]
    noise = alternate(bins, fit, _lines(bins, fit, lined), columns, rounds)
    return fit.effects, noise


def _lines(bins: Bins, fit: Backfit, columns: Array) -> Lines:
    cells, means, roots = (
        np.empty((len(columns), len(fit.rows))),
        np.empty(len(columns)),
        np.sqrt(fit.weights),
    )
    read_lines(bins, fit, columns, roots, cells, means)
    variances, axes = np.linalg.eigh(cells @ cells.T)
    slopes, products = np.zeros((2, len(columns) * fit.width))
    return Lines(
        columns=columns,
        cells=cells,
        means=means,
        roots=roots,
        axes=np.ascontiguousarray(axes),
        variances=np.maximum(variances, 0),
        penalties=_PENALTIES,
        slopes=slopes,
        products=products,
        work=np.empty(len(fit.rows)),
    )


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
