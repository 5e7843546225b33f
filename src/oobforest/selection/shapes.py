"""A column as a few simple functions of its values, which residuals are tested against."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import ndtri
from scipy.stats import rankdata

from oobforest.compiled.buffers import Array
from oobforest.data.tables import Table
from oobforest.inspection.related import by_frequency, dense

_DEGREE = 3  # of the polynomial in a column's ranks
_MOST_LEVELS, _ROWS_PER_LEVEL = 20, 20


class Shapes:
    def __init__(self, table: Table, rows: Array) -> None:
        if table.schema is None:
            raise ValueError("OOBSelector needs columns of numbers, dates or categories.")
        matrix = table.matrix(rows)
        self._matrix: Any = matrix.tocsc() if sparse.issparse(matrix) else np.asfortranarray(matrix)
        self._levels = table.schema.levels

    def of(self, column: int) -> Array:
        """Rows by functions. For a number, the first is its trend, and the others are curves and its gaps."""
        values = dense(self._matrix[:, [column]])[:, 0]
        if not self.has_trend(column):
            codes = by_frequency(values, min(_MOST_LEVELS, 1 + len(values) // _ROWS_PER_LEVEL))
            return (codes[:, None] == np.arange(codes.max())).astype(float)
        gaps, shares = np.isnan(values), np.full(len(values), 0.5)
        shares[~gaps] = (rankdata(values[~gaps]) - 0.5) / np.count_nonzero(~gaps)
        curves = np.polynomial.legendre.legvander(2 * shares - 1, _DEGREE)[:, 2:]
        return np.column_stack([ndtri(shares), curves, gaps])

    def main(self, column: int) -> Array:
        """A number's trend alone, or all of a category's levels."""
        return self.of(column)[:, : 1 if self.has_trend(column) else None]

    def has_trend(self, column: int) -> bool:
        return column not in self._levels
