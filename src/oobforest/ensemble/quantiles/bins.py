"""The distribution of some value among the rows with about the same prediction."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from oobforest.compiled.buffers import Array, Floats, Longs
from oobforest.compiled.kernels import kernel
from oobforest.compiled.structs import Struct
from oobforest.ensemble.quantiles.levels import fill_quantiles, grid

N_LEVELS = 65
_LEVELS = grid(N_LEVELS)


class Placed(Struct):
    """Some rows' places among distributions."""

    table: Floats  # distributions by N_LEVELS
    places: Floats  # 2.25 is a quarter of the way from the third distribution to the fourth


NOT_PLACED = Placed(table=np.empty(0), places=np.empty(0))


@kernel
def _tabulate(
    values: Floats, weights: Floats, folds: Longs, starts: Longs, levels: Floats, kept: Floats, tables: Floats
) -> None:
    """Each bin's values are ascending. `kept` has room for all the values and weights."""
    n_bins, kept_weights = len(starts) - 1, kept[len(values) :]
    for table in range(len(tables) // len(levels)):
        fold, start, stop, count = table // n_bins, starts[table % n_bins], starts[table % n_bins + 1], 0
        for row in range(start, stop):
            kept[count], kept_weights[count] = values[row], weights[row]
            count += folds[row] != fold
        out = tables[table * len(levels) :]
        if count:
            fill_quantiles(kept[:count], kept_weights[:count], levels, out)
        else:
            fill_quantiles(values[start:stop], weights[start:stop], levels, out)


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
        order = np.concatenate(
            [start + values[start:stop].argsort(stable=True) for start, stop in pairwise(starts.tolist())]
        )
        _tabulate(
            values[order], weights[order], folds[order], starts, _LEVELS, np.empty(2 * len(order)), tables
        )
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
