"""Fitting a forest on a Dask DataFrame that no worker could hold."""

import numbers
from collections.abc import Iterator
from dataclasses import replace

import dask
import numpy as np

from oobforest.data.schema import Schema
from oobforest.data.tables import RankedTable
from oobforest.distributed.cluster import count_slots
from oobforest.distributed.oob import PartitionedOutOfBag
from oobforest.distributed.partitions import Partitions
from oobforest.distributed.pools import Piece, Pools
from oobforest.ensemble.builder import Runner
from oobforest.ensemble.fitted import Fitted
from oobforest.ensemble.forest import Forest
from oobforest.ensemble.training import TrainingSet
from oobforest.ensemble.tree_builder import TreeBuilder
from oobforest.runtime.progress import progress
from oobforest.runtime.threads import slices
from oobforest.sampling.bags import SamplingOptions
from oobforest.sampling.design import Design
from oobforest.sampling.samplers import DRAWN_SHARE, Balanced, Subsample
from oobforest.tasks.base import Task
from oobforest.trees.growing.parallel import join
from oobforest.trees.nodes import Trees

_POOLS = 25  # enough to give every row a jury
_BYTES_PER_SPLIT = 56
_IDLE_WORKER = 350 * 10**6  # bytes that Python and the libraries take
_FOREST_SHARE, _POOLS_SHARE = 0.1, 0.1  # of the rest of a worker's memory


def fit_partitions(
    parts: Partitions, builder: TreeBuilder, sampling: SamplingOptions, n_trees: int, verbose: bool
) -> Fitted:
    workers = parts.client.scheduler_info(n_workers=-1)["workers"].values()
    limit = min((worker["memory_limit"] or 2**32 for worker in workers), default=2**32)
    memory = max(limit - _IDLE_WORKER, limit // 10)
    share = min(DRAWN_SHARE, _pool_rows(parts, builder, sampling.size, n_trees, memory) / parts.n_rows)
    per_pool = max(1, n_trees // _POOLS) if share < DRAWN_SHARE else 1
    pools = Pools(sampling.seed, share, per_pool, parts.grouped)
    pool_bytes = 8 * (parts.schema.n_columns + 4) * share * parts.n_rows
    at_once = max(count_slots(parts.client), int(_POOLS_SHARE * memory * len(workers) / pool_bytes))
    # A pool as large as a bag is itself the bag.
    drawn_again = share < DRAWN_SHARE or isinstance(sampling.sampler, Balanced)
    in_pool = replace(
        sampling, sampler=sampling.sampler if drawn_again else Subsample(1.0), replace=True, size=None
    )
    shared = dask.delayed((replace(builder, n_jobs=1), in_pool, parts.schema, parts.task), traverse=False)

    def grow_all() -> Iterator[Trees]:
        """Each pass over the partitions fills as many pools as the cluster can hold."""
        members = slices(n_trees, per_pool)
        with progress("Fitting", n_trees, verbose) as advance:
            for batch in slices(len(members), at_once):
                drawn = parts.map(_draw_pools, _join_pools, pools, batch)
                jobs = [
                    dask.delayed(_grow_pool)(shared, [own[place] for own in drawn], members[pool])
                    for place, pool in enumerate(batch)
                ]
                for trees in parts.compute(jobs):
                    advance(len(trees))
                    yield trees

    forest = Forest(
        schema=parts.schema, task=parts.task, n_jobs=builder.n_jobs, trees=join(grow_all(), n_trees)
    )
    oob = PartitionedOutOfBag(forest, parts, pools)
    return Fitted(ensemble=forest, oob=oob, why_no_oob=None, seed=pools.seed, n_rows=parts.n_rows)


def _pool_rows(
    parts: Partitions, builder: TreeBuilder, size: float | None, n_trees: int, memory: int
) -> float:
    """As many as leave a worker room for a pool and, later, for the whole forest."""
    if size is not None:
        return (size if isinstance(size, numbers.Integral) else size * parts.n_rows) / DRAWN_SHARE
    splits = _FOREST_SHARE * memory / n_trees / _BYTES_PER_SPLIT
    most_leaves = min(2 ** min(builder.max_depth or 62, 62), builder.max_leaf_nodes or np.inf)
    small_anyway = most_leaves <= splits or not isinstance(builder.min_samples_leaf, numbers.Integral)
    for_forest = np.inf if small_anyway else splits * builder.min_samples_leaf / DRAWN_SHARE
    return max(100, min(for_forest, _POOLS_SHARE * memory / (8 * parts.schema.n_columns + 200)))


def _draw_pools(piece: Piece, pools: Pools, batch: range) -> list[Piece]:
    return [piece.take(pools.holds(piece, pool) & (piece.weights > 0)) for pool in batch]


def _join_pools(drawn: list[list[Piece]]) -> list[Piece]:
    return [Piece.join(list(pieces)) for pieces in zip(*drawn, strict=True)]


def _grow_pool(
    shared: tuple[TreeBuilder, SamplingOptions, Schema, Task], pieces: list[Piece], members: range
) -> Trees:
    (builder, sampling, schema, task), pool = shared, Piece.join(pieces)
    if len(pool.y) == 0:
        raise ValueError(
            "A tree was left with no row: there are too few rows or groups to fit by partitions. "
            "compute() the table first."
        )
    table = RankedTable(schema, pool.matrix, None, 1)
    training = TrainingSet(table, task, pool.y, Design(len(pool.y), pool.weights), sampling)
    return builder.build(training, members, Runner())[0].trees
