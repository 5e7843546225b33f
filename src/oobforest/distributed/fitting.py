"""Fitting a forest on a Dask DataFrame that no worker could hold."""

from collections.abc import Iterator
from typing import Any

import dask
import numpy as np
from distributed import default_client
from sklearn.base import clone

from oobforest.data.schema import Schema
from oobforest.data.tables import RankedTable
from oobforest.distributed.cluster import count_slots
from oobforest.distributed.oob import PartitionedOutOfBag
from oobforest.distributed.partitions import Partitions, Piece, Pools
from oobforest.ensemble.base import TrainingSet
from oobforest.ensemble.forest import Forest, Job
from oobforest.estimators.parameters import choose_seed, is_whole, tree_options, weigh_classes
from oobforest.runtime.progress import progress
from oobforest.runtime.threads import slices
from oobforest.sampling.bags import SamplingOptions
from oobforest.sampling.design import Design
from oobforest.sampling.samplers import DRAWN_SHARE, Balanced, Blocks, Fixed, Subsample
from oobforest.tasks.base import Task
from oobforest.trees.growing.parallel import join
from oobforest.trees.nodes import Trees

_POOLS = 25  # enough to give every row a jury
_BYTES_PER_SPLIT = 56
_IDLE_WORKER = 350 * 10**6  # bytes that Python and the libraries take
_FOREST_SHARE, _POOLS_SHARE = 0.1, 0.1  # of the rest of a worker's memory


def fit_partitions(
    model: Any, X: Any, y: Any, sample_weight: Any, groups: Any, time: Any, client: Any
) -> None:
    if (
        time is not None
        or model.warm_start
        or model.n_estimators == "auto"
        or callable(model.oob_score)
        or isinstance(model.sampler, Blocks | Fixed)
    ):
        raise ValueError(
            "time=, warm_start, n_estimators='auto', a function as oob_score, Blocks and Fixed "
            "need the table in memory. Leave them out, or compute() the table and pass client=."
        )
    beside = {"y": y, "sample_weight": sample_weight, "groups": groups}
    parts = Partitions(client or default_client(), X, beside, model.categorical_features, model._classifies)
    workers = parts.client.scheduler_info(n_workers=-1)["workers"].values()
    limit = min((worker["memory_limit"] or 2**32 for worker in workers), default=2**32)
    memory = max(limit - _IDLE_WORKER, limit // 10)
    share = min(DRAWN_SHARE, _pool_rows(model, parts, memory) / parts.n_rows)
    per_pool = max(1, model.n_estimators // _POOLS) if share < DRAWN_SHARE else 1
    pools = Pools(choose_seed(model.random_state), share, per_pool, groups is not None)
    pool_bytes = 8 * (parts.schema.n_columns + 4) * share * parts.n_rows
    at_once = max(count_slots(parts.client), int(_POOLS_SHARE * memory * len(workers) / pool_bytes))
    trees = join(_grow_all(model, parts, pools, at_once), model.n_estimators)
    forest = Forest(parts.schema, parts.target, model.n_jobs, trees)
    model._settle(forest, PartitionedOutOfBag(forest, parts, pools), None, pools.seed, parts.n_rows, None)


def _pool_rows(model: Any, parts: Partitions, memory: int) -> float:
    """As many as leave a worker room for a pool and, later, for the whole forest."""
    if model.max_samples is not None:
        return (
            model.max_samples if is_whole(model.max_samples) else model.max_samples * parts.n_rows
        ) / DRAWN_SHARE
    splits = _FOREST_SHARE * memory / model.n_estimators / _BYTES_PER_SPLIT
    small_anyway = min(
        2 ** min(model.max_depth or 62, 62), model.max_leaf_nodes or np.inf
    ) <= splits or not is_whole(model.min_samples_leaf)
    for_forest = np.inf if small_anyway else splits * model.min_samples_leaf / DRAWN_SHARE
    return max(100, min(for_forest, _POOLS_SHARE * memory / (8 * parts.schema.n_columns + 200)))


def _grow_all(model: Any, parts: Partitions, pools: Pools, at_once: int) -> Iterator[Trees]:
    """Each pass over the partitions fills as many pools as the cluster can hold."""
    sampler = (
        model.sampler if pools.share < DRAWN_SHARE or isinstance(model.sampler, Balanced) else Subsample(1.0)
    )
    weights = weigh_classes(getattr(model, "class_weight", None), parts.target, parts.means)
    shared = dask.delayed(
        (
            clone(model),
            SamplingOptions(pools.seed, sampler, class_weights=weights),
            parts.schema,
            parts.target,
        ),
        traverse=False,
    )
    members = slices(model.n_estimators, pools.trees)
    with progress("Fitting", model.n_estimators, model.verbose > 0) as advance:
        for numbers in slices(len(members), at_once):
            drawn = parts.map(_draw_pools, _join_pools, pools, numbers)
            tasks = [
                dask.delayed(_grow_pool)(shared, [own[place] for own in drawn], members[pool])
                for place, pool in enumerate(numbers)
            ]
            for trees in parts.compute(tasks):
                advance(len(trees))
                yield trees


def _draw_pools(piece: Piece, pools: Pools, numbers: range) -> list[Piece]:
    return [piece.take(pools.holds(piece, pool) & (piece.weights > 0)) for pool in numbers]


def _join_pools(drawn: list[list[Piece]]) -> list[Piece]:
    return [Piece.join(list(pieces)) for pieces in zip(*drawn, strict=True)]


def _grow_pool(
    shared: tuple[Any, SamplingOptions, Schema, Task], pieces: list[Piece], members: range
) -> Trees:
    (model, sampling, schema, target), pool = shared, Piece.join(pieces)
    if len(pool.y) == 0:
        raise ValueError(
            "A tree was left with no row: there are too few rows or groups to fit by partitions. "
            "compute() the table first."
        )
    table = RankedTable(schema, pool.matrix, None, 1)
    bags = TrainingSet(table, target, pool.y, Design(len(pool.y), pool.weights), sampling).bags
    options = tree_options(model, schema, target, pool.y, bags)
    return Job(table.ranks, target.response(pool.y), options, bags).grow_whole(members)[0]
