"""Permutation importance over Dask partitions."""

from dataclasses import replace
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.tables import RankedTable
from oobforest.distributed.oob import observed_in
from oobforest.distributed.pools import Piece, Pools
from oobforest.ensemble.forest import Forest
from oobforest.inspection.evaluation import Evaluation
from oobforest.inspection.permutation import FOLDS_OF_LOSSES, drops_from_rises, loss_rises
from oobforest.metrics.base import Metric
from oobforest.primitives.random import generator
from oobforest.trees.traversal.walk import OOBMask

_DONORS = 2000


def _rises(
    piece: Piece,
    forest: Forest,
    pools: Pools,
    sample: Piece,
    request: tuple[Metric, list[list[int]], int, int, Array],
) -> Array:
    """Folds by sets, then each fold's loss and weight.

    Donors are a sample of all partitions, since one may be sorted.
    """
    metric, sets, n_repeats, seed, variances = request
    random = generator(seed, int(piece.row_hashes[0]))
    both = Piece.join([piece, sample._replace(weights=0 * sample.weights)])
    table = RankedTable(forest.schema, both.matrix, None, 1)
    mask = OOBMask.of(pools.out_of_bag(both, len(forest)))
    votes, n_folds = forest.poll(table.rows, mask), FOLDS_OF_LOSSES
    folds = (both.unit_hashes % np.uint64(n_folds)).astype(np.intp)
    observed = observed_in(both, forest.task, both.weights * (votes.sizes > 0), variances)
    evaluation = Evaluation(forest, table, mask, votes, observed, None, np.flatnonzero(both.weights), "")

    def donors(numbers: list[int], rows: range) -> Array:
        return random.integers(len(piece.y), len(both.y), (len(numbers), len(rows)))

    rises = sum(loss_rises(evaluation, metric, sets, donors, folds, n_folds) for _ in range(n_repeats))
    losses = observed.weights * metric.losses(observed, np.nan_to_num(forest.estimates(votes)))
    totals = [np.bincount(folds, amounts, n_folds) for amounts in (losses, observed.weights)]
    return np.column_stack([rises / n_repeats, *totals])


def drops_over_partitions(
    oob: Any, metric: Metric, sets: list[list[int]], n_repeats: int, seed: int
) -> Array:
    parts, donors = oob.partitions, oob.sample.take(np.argsort(oob.sample.row_hashes)[:_DONORS])
    tasks = parts.map(
        _rises,
        sum,
        replace(oob.ensemble, n_jobs=1),
        oob.pools,
        donors,
        (metric, sets, n_repeats, seed, parts.variances),
    )
    sums = np.sum(parts.compute(tasks), axis=0)
    sums = sums[sums[:, -1] > 0]
    return drops_from_rises(metric, sums[:, :-2], sums[:, -2], sums[:, -1])
