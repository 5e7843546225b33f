"""The intervals of a model file of format version 1, which keeps its answers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.ensemble.base import Ensemble
from oobforest.ensemble.conformal import Misses, check_enough_rows
from oobforest.ensemble.quantiles.scale import Scale


@dataclass(frozen=True, eq=False)
class SymmetricIntervals:
    """A miss is the size of a residual over its row's scale."""

    misses: Misses
    centre: float
    scale: Scale
    floor: float

    def intervals(self, ensemble: Ensemble, rows: Any, level: float) -> Array:
        check_enough_rows(level, self.misses.n_rows)
        votes = ensemble.poll(rows, centre=self.centre)
        predictions = ensemble.estimates(votes)[:, 0]
        reach = self.misses.allowed(level) * self.scale(predictions, ensemble.spreads(votes))
        return np.maximum(np.column_stack([predictions - reach, predictions + reach]), self.floor)
