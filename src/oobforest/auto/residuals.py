"""In each bag, the additive model and the trees on its residuals.

Both see the bag's rows alone, so neither can leak a row's target into its out-of-bag prediction.
"""

import copy
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from oobforest.auto.additive import Additive, fit_additive
from oobforest.auto.parts import ADDITIVE, BOOSTED, Part
from oobforest.auto.sample import bag_weights
from oobforest.compiled.buffers import Array
from oobforest.data.ranks import Ranks
from oobforest.ensemble.builder import Runner
from oobforest.primitives.random import generator
from oobforest.runtime.threads import count_threads, in_order, slices
from oobforest.sampling.bags import Bags
from oobforest.tasks.base import weighted_mean
from oobforest.tasks.response import Response
from oobforest.trees.assembling import interleave
from oobforest.trees.backfitting import Bins
from oobforest.trees.growing.parallel import grow_trees, join
from oobforest.trees.nodes import Trees
from oobforest.trees.shrinkage import subtract_departures
from oobforest.trees.splitting.state import TreeOptions
from oobforest.trees.traversal.predict import leaves_reached
from oobforest.trees.traversal.walk import OOBMask

_MOST_ROWS = 50_000  # of a bag, for the additive model: it has few coefficients
_VALUES_AT_ONCE = 2**22  # of bags by rows by width
_CELLS_FOR_THREADS = 20_000  # a smaller table spends its time in Python, which threads cannot share


class Batch(NamedTuple):
    """What was fitted in some consecutive bags."""

    additives: list[Additive]
    forests: list[Trees]  # one for each part, bag after bag


@dataclass(frozen=True, eq=False)
class ResidualJob:
    """All that is needed, on this machine or another."""

    ranks: Ranks
    rows: Any  # as a walk takes them
    bins: Bins
    shares: Array
    bags: Bags
    targets: Array  # rows by width
    row_weight: float
    parts: list[tuple[Part, TreeOptions]]  # a part that starts from boosted trees comes right after them

    def run(self, bags: range, runner: Runner, n_jobs: int | None) -> Iterator[Batch]:
        if runner.spread is not None:
            return runner.spread(ResidualJob.fit, self, bags)
        threads = count_threads(n_jobs)
        size = threads * max(1, _VALUES_AT_ONCE // self.targets.size // threads)
        return (self.fit(some, threads) for some in slices(bags.stop, size, bags.start))

    def fit(self, bags: range, threads: int = 1) -> Batch:
        counts, forests = self.bags.draw(bags), []
        fitted, residuals = np.zeros((2, len(bags), *self.targets.shape))

        def fit_one(place: int) -> Additive:
            return self._fit_additive(bags[place], counts[place], fitted[place])

        shared = threads if self.bins.codes.size > _CELLS_FOR_THREADS else 1
        additives = list(in_order(fit_one, range(len(bags)), shared))
        for part, options in self.parts:
            if BOOSTED not in part.starts_from:  # otherwise the boosted trees have just left their residuals
                np.multiply(fitted, -part.starts_from[ADDITIVE], out=residuals)
                residuals += self.targets
            stages = []
            for stage in range(part.stages):
                own = copy.copy(options)
                own.seed ^= crc32(f"{part.name} {stage}".encode())  # or all would try the same columns
                stages.append(self._grow(own, bags, counts, residuals, threads))
                if part.name == BOOSTED:
                    self._subtract(stages[-1], part.strengths[0], counts, residuals, threads)
            forests.append(interleave(stages, len(bags)))
        return Batch(additives, forests)

    def _grow(
        self, options: TreeOptions, bags: range, counts: Array, residuals: Array, threads: int
    ) -> Trees:
        def respond() -> Response:
            response = Response.of_numbers(np.empty_like(self.targets))
            response.by_member, response.first_member = residuals, bags.start
            return response

        def draw(some: range) -> Array:
            return counts[some.start - bags.start : some.stop - bags.start]

        return join(grow_trees(self.ranks, respond, options, draw, bags, threads), len(bags))

    def _subtract(self, trees: Trees, strength: float, counts: Array, residuals: Array, threads: int) -> None:
        drawn = OOBMask.of(np.packbits(counts > 0, axis=1, bitorder="little"))
        reached = leaves_reached(trees, self.rows, threads, drawn)
        subtract_departures(trees, reached, strength * self.row_weight, residuals)

    def _fit_additive(self, bag: int, counts: Array, fitted: Array) -> Additive:
        """The bag's model. Its departures from the mean are written to the drawn rows of `fitted`."""
        weights = bag_weights(self.bags, counts)
        rows = some = np.flatnonzero(weights > 0)
        if len(rows) > _MOST_ROWS:
            random = generator(self.bags.sampling.seed, bag)
            some = np.sort(random.choice(rows, _MOST_ROWS, replace=False))
        targets, weights = self.targets[some], weights[some]
        additive = fit_additive(
            self.bins, self.shares, some, weights, targets - weighted_mean(targets, weights)
        )
        fitted[rows] = additive.predict(self.bins, rows)
        return additive
