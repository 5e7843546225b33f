"""What, beside the table, decides the bags: weights, groups and time."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.levels import sort_levels
from oobforest.data.spelling import CATEGORY, DATE
from oobforest.data.vectors import read_complete, read_weights


@dataclass(frozen=True, eq=False)
class Design:
    n_rows: int
    weights: Array | None = None
    groups: Array | None = None  # numbered in the order of their labels, which are not kept
    times: Array | None = None  # since the first; in seconds if `dated`
    dated: bool = False

    @classmethod
    def read(cls, n_rows: int, sample_weight: Any = None, groups: Any = None, time: Any = None) -> "Design":
        codes = times = None
        if groups is not None:
            vector = read_complete(groups, "groups", n_rows, as_category=True)
            places = {level: place for place, level in enumerate(sort_levels(vector.levels))}
            codes = vector.positions_in(places).astype(np.int32)
        dated = False
        if time is not None:
            vector = read_complete(time, "time", n_rows)
            if vector.kind == CATEGORY:
                raise ValueError(
                    f"time holds text such as {vector.levels[0]!r}. Convert it to dates or numbers."
                )
            times, dated = vector.values - vector.values.min(), vector.kind == DATE
        weights = read_weights(sample_weight, n_rows)
        return cls(n_rows, None if weights is None else within_range(weights), codes, times, dated)

    @property
    def absent(self) -> Array | None:
        return None if self.weights is None or self.weights.all() else self.weights == 0

    def matches(self, other: "Design") -> bool:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return all(np.array_equal(mine, theirs) for mine, theirs in pairs)


def within_range(weights: Array) -> Array:
    """Only the ratios of weights matter, and products of several must neither overflow nor vanish."""
    scaled = weights if 1e-20 < weights.max() < 1e20 else weights / weights.max()
    return np.maximum(scaled, 1e-300 * (weights > 0))
