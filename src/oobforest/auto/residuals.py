"""In each bag, the additive model and the trees on its residuals.

Both see the bag's rows alone, so neither can leak a row's target into its out-of-bag prediction.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from oobforest.auto.additive import Additive, fit_additive
from oobforest.auto.sample import bag_weights
from oobforest.compiled.buffers import Array
from oobforest.data.ranks import Ranks
from oobforest.ensemble.builder import Runner
from oobforest.runtime.threads import count_threads, in_order, slices
from oobforest.sampling.bags import Bags
from oobforest.tasks.base import weighted_mean
from oobforest.tasks.response import Response
from oobforest.trees.backfitting import Bins
from oobforest.trees.growing.parallel import grow_trees, join
from oobforest.trees.nodes import Trees
from oobforest.trees.splitting.state import TreeOptions

_MOST_ROWS = 50_000  # of a bag, for the additive model: it has few coefficients
_ROWS_PER_TASK = 2**16
_CELLS_FOR_THREADS = 20_000  # a smaller table spends its time in Python, which threads cannot share


class Batch(NamedTuple):
    """What was fitted in some consecutive bags."""

    additives: list[Additive]
    forests: list[Trees]  # one for each set of options


@dataclass(frozen=True, eq=False)
class ResidualJob:
    """All that is needed, on this machine or another."""

    ranks: Ranks
    bins: Bins
    shares: Array
    bags: Bags
    targets: Array  # rows by width
    options: list[TreeOptions]

    def run(self, bags: range, runner: Runner, n_jobs: int | None) -> Iterator[Batch]:
        if runner.spread is not None:
            return runner.spread(ResidualJob.fit, self, bags)
        threads = count_threads(n_jobs) if self.bins.codes.size > _CELLS_FOR_THREADS else 1
        size = max(1, min(_ROWS_PER_TASK // self.bins.n_rows, len(bags) // threads))
        return in_order(self.fit, slices(bags.stop, size, bags.start), threads)

    def fit(self, bags: range) -> Batch:
        counts = self.bags.draw(bags)
        additives, residuals = zip(*map(self._fit_additive, bags, counts), strict=True)
        response = Response.of_numbers(np.zeros_like(self.targets))

        def draw(one: range) -> Array:
            place = one.start - bags.start
            response.values[:] = residuals[place]
            return counts[place : place + 1]

        def grow(options: TreeOptions) -> Trees:
            trees = grow_trees(self.ranks, lambda: response, options, draw, bags, threads=1, rows_per_task=1)
            return join(trees, len(bags))

        return Batch(list(additives), [grow(options) for options in self.options])

    def _fit_additive(self, bag: int, counts: Array) -> tuple[Additive, Array]:
        """The bag's model, and its residuals: rows by width, and 0 for rows that were not drawn."""
        weights = bag_weights(self.bags, counts)
        rows = some = np.flatnonzero(weights > 0)
        if len(rows) > _MOST_ROWS:
            random = np.random.default_rng([self.bags.sampling.seed, bag])
            some = np.sort(random.choice(rows, _MOST_ROWS, replace=False))
        targets = self.targets - weighted_mean(self.targets[some], weights[some])
        additive = fit_additive(self.bins, self.shares, some, weights[some], targets[some])
        residuals = np.zeros_like(targets)
        residuals[rows] = targets[rows] - additive.predict(self.bins, rows)
        return additive, residuals
