"""The distribution of some value among the rows with about the same prediction."""

from dataclasses import dataclass

import numpy as np

from oobforest.compiled.buffers import Array, Floats
from oobforest.compiled.structs import Struct
from oobforest.ensemble.quantiles.levels import grid, weighted_quantiles

N_LEVELS = 65
_LEVELS = grid(N_LEVELS)


class Placed(Struct):
    """Some rows' places among distributions."""

    table: Floats  # distributions by N_LEVELS
    places: Floats  # 2.25 is a quarter of the way from the third distribution to the fourth


NOT_PLACED = Placed(table=np.empty(0), places=np.empty(0))


@dataclass(frozen=True, eq=False)
class Bins:
    centres: Array  # each bin's median prediction
    tables: Array  # folds by bins by N_LEVELS: the quantiles of the rows outside the fold

    @classmethod
    def learn(cls, predictions: Array, values: Array, weights: Array, n_bins: int, folds: Array) -> "Bins":
        """`predictions` are ascending. The last table is of all the rows."""
        shares = np.cumsum(weights) / weights.sum()
        edges = predictions[np.searchsorted(shares, np.arange(1, n_bins) / n_bins)]
        starts = np.unique([0, *np.searchsorted(predictions, edges, "right"), len(predictions)])
        tables = np.empty((folds.max() + 2, len(starts) - 1, N_LEVELS))
        for place in range(len(starts) - 1):
            rows = starts[place] + np.argsort(values[starts[place] : starts[place + 1]], stable=True)
            for fold, table in enumerate(tables):
                others = rows[folds[rows] != fold]
                others = others if len(others) else rows
                table[place] = weighted_quantiles(values[others], weights[others], _LEVELS)
        return cls(predictions[(starts[:-1] + starts[1:]) // 2], tables)

    def for_new_rows(self) -> "Bins":
        return Bins(self.centres, self.tables[-1:].copy())

    def place(self, predictions: Array, folds: Array | int) -> Placed:
        """Rows of a fold that had no part in the tables get the last table."""
        n_bins = len(self.centres)
        if self.tables.shape[1:] != (n_bins, N_LEVELS) or len(self.tables) == 0:
            raise ValueError("The model is damaged: a table of quantiles has the wrong shape.")
        places = np.fmin(np.interp(predictions, self.centres, np.arange(n_bins)), n_bins - 1)
        firsts = np.minimum(folds, len(self.tables) - 1) * n_bins
        return Placed(table=self.tables, places=firsts + np.maximum(places, 0))
