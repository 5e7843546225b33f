"""Which level to ask the mixture for, so that the right share of new targets falls below its answer."""

from dataclasses import dataclass

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.ensemble.quantiles.levels import grid, weighted_quantiles
from oobforest.ensemble.quantiles.mixture import PRECISION

_SHARES = grid(257)
_FAR = 1e6  # stands for an infinite level, between which and another nothing can be interpolated


@dataclass(frozen=True, eq=False)
class Correction:
    """Conformal scores: the levels at which each row's quantile reaches its target, and leaves it.

    The two differ only where a value has a probability of its own, as a count has.
    """

    n_rows: int
    n_independent: float  # rows that would say as much
    reached: Array  # quantiles over the rows, at _SHARES
    left: Array

    @classmethod
    def learn(
        cls, reached: Array, left: Array, weights: Array, n_rows: int, n_independent: float
    ) -> "Correction":
        def quantiles(levels: Array) -> Array:
            order = np.argsort(levels)
            return weighted_quantiles(np.clip(levels[order], -_FAR, _FAR), weights[order], _SHARES)

        return cls(n_rows, n_independent, quantiles(reached + PRECISION), quantiles(left))

    def levels(self, wanted: Array) -> Array:
        """The nearest levels that leave too many targets neither below their quantiles nor above."""
        n = self.n_independent
        shares = (wanted * (n + 1) - 0.5) / n  # a new row falls below the kth of n with chance k / (n + 1)
        least, most = np.interp(shares, _SHARES, self.reached), np.interp(shares, _SHARES, self.left)
        low, high = np.minimum(np.maximum(wanted, least), most), np.maximum(np.minimum(wanted, most), least)
        # Beyond the most extreme row the tail is taken to be exponential, down to a chance of half a row.
        tails = np.maximum(np.minimum(wanted, 1 - wanted), 0.5 / (self.n_rows + 1))
        beyond = -np.log(np.minimum(tails * (n + 1), 1))
        return np.where(wanted < 0.5, low - beyond, high + beyond)
