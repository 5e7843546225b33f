"""Choosing which parts to keep, and their weights."""

from functools import cached_property

import numpy as np

from oobforest.auto.mixing import LeastSquares
from oobforest.auto.parts import ADDITIVE
from oobforest.auto.pool import Pool
from oobforest.auto.sample import bag_weights
from oobforest.compiled.buffers import Array

# A row outside a bag still sways the bag's weights, since it trains the juries of the rows inside. Moving
# each bag's weights this much further from their mean cancels that, and leaves the mean as it is.
# `validation/auto.py` measures the result.
_OVERSHOOT = 0.5
EXACT_FIT = 1e-8  # of the mean's loss: in a fit this close, a part can only chase rounding
# Where the signal is weak, dropping parts may cost only this share of it, unless that is lost in the noise.
_MOST_OF_GAIN, LEAST_TOLERANCE = 0.03, 2e-4
_CHANCE = 3.0  # the squared z-score that the best mix of useless candidates often reaches


class Chooser:
    """Each bag gets weights of its own, chosen on the rows that it drew.

    A row's jury then has weights that were chosen without the row's loss, so the forest's plain out-of-bag
    score already allows for the choice. Averaging over the bags steadies the weights too.
    """

    def __init__(self, pool: Pool) -> None:
        self.pool, self.candidates = pool, pool.candidates()
        self.covered = pool.draws.judges.sum(axis=0) > 0
        self.everything = np.ones(len(self.candidates.owners), bool)

    @cached_property
    def _all_rows(self) -> LeastSquares:
        return self._equations(self.pool.sample.observed.weights[None])

    @cached_property
    def _bag_weights(self) -> Array:
        """Bags by the sample's rows."""
        pool, sample = self.pool, self.pool.sample
        return bag_weights(pool.training.bags, pool.draws.counts, sample.rows) * sample.stands_for

    @cached_property
    def _bags(self) -> LeastSquares:
        return self._equations(self._bag_weights)

    @cached_property
    def _jury_shares(self) -> Array:
        """Bags by covered rows: the bag's share in the row's jury."""
        judges = self.pool.draws.judges.compress(self.covered, axis=1)
        return judges / judges.sum(axis=0)

    @cached_property
    def _jury_means(self) -> Array:
        """Covered rows by width: the mean of the jury's bags, from which its departures are measured."""
        return np.einsum("bk,br->rk", self.pool.draws.means, self._jury_shares)

    @cached_property
    def _targets(self) -> Array:
        targets = self.pool.sample.targets.copy()
        targets[self.covered] -= self._jury_means
        return targets

    def _equations(self, weights: Array) -> LeastSquares:
        return LeastSquares(self.candidates.departures, self._targets, weights * self.covered)

    def common_weights(self, allowed: Array) -> Array:
        """One weight for each candidate, chosen on all rows."""
        return self._all_rows.solve(allowed)[0]

    def weights(self, allowed: Array) -> Array:
        """Bags by candidates."""
        weights = self._bags.solve(allowed)
        weights *= self._trust(weights)[:, None]
        return weights + _OVERSHOOT * (weights - weights.mean(axis=0))

    def _trust(self, weights: Array) -> Array:
        """For each bag, James and Stein's factor, which takes a mix that chance could explain to the mean.

        The standard error adds up within groups or blocks, whose rows are not separate evidence.
        """
        pool, used = self.pool, weights.any(axis=0)
        mixes = np.tensordot(weights[:, used], self.candidates.departures[used], 1)
        errors = pool.sample.targets - np.array(pool.draws.means)[:, None] - mixes
        weighted = mixes * (self._bag_weights / self._bag_weights.max())[:, :, None]
        explained, terms = (
            np.einsum("brk,brk->b", weighted, mixes),
            np.einsum("brk,brk->br", weighted, errors),
        )
        terms /= np.where(explained > 0, explained, 1)[:, None]
        if (units := pool.training.bags.units) is not None:
            terms = np.array([np.bincount(units[pool.sample.rows], own) for own in terms])
        return np.maximum(0, 1 - _CHANCE * np.einsum("bu,bu->b", terms, terms))

    def worthwhile(self, tolerance: float) -> Array:
        """The candidates that remain when parts are dropped until the loss would rise by this share."""

        def loss(allowed: Array) -> float:
            return self._all_rows.losses(self._all_rows.solve(allowed))[0]

        allowed, candidates = self.everything, self.candidates
        least = loss(allowed)  # as a share of the mean's
        most = least + min(tolerance * least, max(_MOST_OF_GAIN * (1 - least), LEAST_TOLERANCE)) + EXACT_FIT
        while allowed.any():
            names = {*candidates.owners[allowed].tolist()}
            fewer = min(
                (allowed & ~candidates.including(name) for name in sorted(names, key=_cost)), key=loss
            )
            if loss(fewer) > most:
                break
            allowed = fewer
        return allowed

    def error(self, allowed: Array) -> float:
        """The mean squared error of the best mix, in the units of the leaves' values."""
        return float(self._all_rows.losses(self._all_rows.solve(allowed))[0] * self._all_rows.variances[0])

    def estimates(self, weights: Array) -> Array:
        """Of the sample's covered rows. A jury's bags are taken to share its mean weights."""
        own = weights.T @ self._jury_shares
        votes = np.einsum("cr,crk->rk", own, self.candidates.departures.compress(self.covered, axis=1))
        return self.pool.training.task.estimates(votes + self._jury_means)


def _cost(name: str) -> tuple[bool, str]:
    """Of parts that are equally useless, the additive model goes first: it has the most trees."""
    return name != ADDITIVE, name
