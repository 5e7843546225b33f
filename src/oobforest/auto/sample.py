"""The rows on which choices are made, and what shrunk trees say of them out of bag."""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.tables import RankedTable
from oobforest.ensemble.training import TrainingSet
from oobforest.metrics.base import Observed
from oobforest.primitives.random import generator
from oobforest.runtime.threads import count_threads, in_order, slices
from oobforest.sampling.bags import Bags, pack_oob
from oobforest.sampling.draw import OUT_OF_BAG
from oobforest.tasks.base import PROBABILITIES, Task
from oobforest.trees.nodes import Trees
from oobforest.trees.shrinkage import departures
from oobforest.trees.traversal.predict import leaves_reached
from oobforest.trees.traversal.walk import OOBMask

# More rows would hardly change a choice. Many classes or columns lower the number, to bound the memory.
_MOST_ROWS, _FEWEST_ROWS = 20_000, 2_000
_MOST_VALUES, _MOST_CELLS = 100_000, 2**23
# These do not depend on the threads, so that sums are made in one order on any number of them.
_TREES_AT_ONCE, _WALKS_AT_ONCE = 16, 2**17
_NODES_FOR_THREADS = 10**5


def as_votes(task: Any, estimates: Array) -> Array:
    """Rows by width: estimates as leaves hold them."""
    return task.votes(estimates) if PROBABILITIES in task.offers else estimates


def bag_weights(bags: Bags, counts: Array, rows: Any = slice(None)) -> Array:
    """The weight that a tree gives each of these rows, from their counts in its bag."""
    return np.maximum(counts, 0) * (1.0 if bags.split_weights is None else bags.split_weights[rows])


@dataclass(frozen=True, eq=False)
class Sample:
    """The training rows or, of a large table, some of them.

    Attributes:
        rows: Their positions.
        matrix: Their cells.
        targets: Rows by width.
        stands_for: How many rows of the table each stands for.
        observed: The rows as scores take them, weighted by that too.
    """

    rows: Array
    matrix: Any
    targets: Array
    stands_for: Array
    observed: Observed

    @classmethod
    def of(cls, training: TrainingSet) -> "Sample":
        table, present = cast(RankedTable, training.table), training.bags.present
        task: Task = training.task
        size = min(_MOST_ROWS, _MOST_VALUES // task.width, _MOST_CELLS // table.schema.n_columns)
        chances = _chances(task.strata(training.y[present]), len(present), max(size, _FEWEST_ROWS))
        kept = generator(training.sampling.seed).random(len(present)) < chances
        rows, stands_for = present[kept].astype(np.int64), 1 / chances[kept]
        own = training.observed.take(rows)
        observed = Observed(task, own.y, own.weights * stands_for)
        return cls(rows, table.take(rows), as_votes(task, task.ideal(own.y)), stands_for, observed)

    def departures(self, trees: Trees, judges: Array, strengths: Array, n_jobs: int | None) -> Array:
        """Strengths by rows by width: the sum over each row's jury of its steps from the root.

        `judges` is trees by rows: whether the row is out of the tree's bag.
        """
        bits = np.packbits(judges, axis=1, bitorder="little")

        def add_up(some: range) -> Array:
            part, mask = trees.part(some), OOBMask.of(bits[some.start : some.stop])
            return departures(part, leaves_reached(part, self.matrix, 1, mask), strengths)

        threads = count_threads(n_jobs) if len(trees.nodes) > _NODES_FOR_THREADS else 1
        batches = slices(len(trees), max(_TREES_AT_ONCE, _WALKS_AT_ONCE // len(self.rows)))
        return cast(Array, sum(in_order(add_up, batches, min(threads, len(batches)))))


class Draws:
    """What the choices need to know of each bag.

    Attributes:
        counts: Bags by the sample's rows.
        means: For each bag, the mean target, as a leaf would hold it.
        bits: For each bag, the rows of the whole table that are out of it.
        row_weight: The mean weight of a row in a bag, which is the unit of a strength of shrinkage.
    """

    def __init__(self, training: TrainingSet, sample: Sample) -> None:
        self.training, self.sample = training, sample
        self.counts = np.empty((0, len(sample.rows)), np.int32)
        self.means: list[Array] = []
        self.bits: list[Array] = []
        weights = bag_weights(training.bags, training.bags.draw(range(1))[0])
        self.row_weight = float(weights.sum() / np.count_nonzero(weights))

    @property
    def judges(self) -> Array:
        """Bags by the sample's rows: whether the row is out of the bag."""
        return self.counts == OUT_OF_BAG

    def extend(self, n_bags: int) -> None:
        bags, task, y, counts = self.training.bags, self.training.task, self.training.y, []
        for some in slices(n_bags, 1 + _MOST_CELLS // 8 // len(y), len(self.counts)):
            drawn = bags.draw(some)
            counts.append(drawn[:, self.sample.rows])
            self.bits.extend(pack_oob(drawn))
            self.means.extend(
                as_votes(task, np.array([task.baseline(y, bag_weights(bags, bag)) for bag in drawn]))
            )
        self.counts = np.concatenate([self.counts, *counts])


def _chances(strata: Array | None, n_rows: int, size: int) -> Array:
    """Each row's chance of being in the sample. Classes get equal room, so a rare one keeps all its rows."""
    if n_rows <= size or strata is None:
        return np.full(n_rows, min(1, size / n_rows))
    counts = np.bincount(strata)
    return np.minimum(1, size / np.count_nonzero(counts) / counts[strata])
