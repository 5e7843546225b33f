"""Growing a forest's trees from scikit-learn's parameters."""

import itertools
import math
import numbers
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.choosing import find_column
from oobforest.data.errors import listing
from oobforest.data.ranks import Ranks
from oobforest.data.schema import Schema
from oobforest.data.tables import RankedTable
from oobforest.ensemble.builder import Builder, Runner
from oobforest.ensemble.forest import Forest
from oobforest.ensemble.training import TrainingSet
from oobforest.runtime.growing_array import GrowingArray
from oobforest.runtime.threads import count_threads
from oobforest.sampling.bags import Bags, pack_oob
from oobforest.sampling.design import within_range
from oobforest.tasks.base import PROBABILITIES, Task
from oobforest.trees.growing.parallel import grow_trees, join
from oobforest.trees.nodes import Trees
from oobforest.trees.shrinkage import shrink
from oobforest.trees.splitting.state import TreeOptions

_UNLIMITED = 2**31 - 1


@dataclass(frozen=True, kw_only=True)
class TreeBuilder(Builder):
    """But for the last, the fields are the estimators' parameters of the same names."""

    criterion: str
    splitter: str = "best"
    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float = 1
    min_weight_fraction_leaf: float = 0.0
    max_features: float | str | None = None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0
    monotonic_cst: Any = None
    shrinkage: float | str = 0.0  # "auto" is applied when all trees are grown
    n_jobs: int | None = 1
    is_single: bool = False  # a tree by itself must fit every row, since no other makes up for it

    def build(
        self, training: TrainingSet, members: range, runner: Runner, earlier: Forest | None = None
    ) -> tuple[Forest, Array]:
        table = cast(RankedTable, training.table)
        job = _Job(
            table.ranks, training.task, training.y, self.options(training, table.schema), training.bags
        )
        if runner.spread is None:
            parts = job.grow(members, count_threads(self.n_jobs))
        else:
            parts = runner.spread(_Job.grow_whole, job, members)
        parts = self._shrunk(parts, training.task)
        trees, bits = _join_parts([earlier.trees] if earlier else [], parts, len(members), runner.advance)
        return Forest(schema=table.schema, task=training.task, n_jobs=self.n_jobs, trees=trees), bits

    def _shrunk(self, parts: Any, task: Task) -> Iterator[tuple[Trees, Array]]:
        strength = 0.0 if isinstance(self.shrinkage, str) else self.shrinkage
        with closing(parts):
            for trees, bits in parts:
                yield shrink(trees, strength, PROBABILITIES in task.offers), bits

    def options(self, training: TrainingSet, schema: Schema) -> TreeOptions:
        def rows(value: Any) -> int:
            whole = isinstance(value, numbers.Integral)
            return min(int(value), _UNLIMITED) if whole else math.ceil(value * len(training.y))

        weights = training.bags.split_weights
        return TreeOptions(
            seed=training.sampling.seed,
            steady=training.sampling.takes_every_row,
            criterion=training.task.read_criterion(self.criterion, training.y),
            max_features=count_features(self.max_features, schema.n_columns),
            max_depth=min(self.max_depth or _UNLIMITED, _UNLIMITED),
            max_leaves=min(self.max_leaf_nodes or 0, _UNLIMITED),
            min_split_rows=max(rows(self.min_samples_split), 2 * rows(self.min_samples_leaf)),
            min_leaf_rows=rows(self.min_samples_leaf),
            min_leaf_share=self.min_weight_fraction_leaf,
            min_gain=self.min_impurity_decrease,
            cost_per_leaf=self.ccp_alpha,
            random_cuts=self.splitter == "random",
            hides_levels=not self.is_single,
            directions=_directions(self.monotonic_cst, schema, training.task),
            weights=np.empty(0) if weights is None else within_range(weights),
        )


def count_features(max_features: Any, n_columns: int) -> int:
    if max_features is None or isinstance(max_features, numbers.Integral):
        return min(int(max_features or n_columns), n_columns)
    named = {"sqrt": math.sqrt(n_columns), "log2": math.log2(n_columns)}
    return max(1, int(named[max_features] if isinstance(max_features, str) else max_features * n_columns))


def _directions(constraints: Any, schema: Schema, task: Task) -> Array:
    if constraints is None:
        return np.empty(0, np.int32)
    if task.width > 1:
        raise ValueError(
            "monotonic_cst is not supported with more than two classes, or with multiple outputs."
        )
    if isinstance(constraints, dict):
        given = {
            find_column(name, schema.names, schema.n_columns, "monotonic_cst"): sign
            for name, sign in constraints.items()
        }
        constraints = [given.get(column, 0) for column in range(schema.n_columns)]
    directions = np.asarray(constraints)
    if directions.shape != (schema.n_columns,) or not np.isin(directions, (-1, 0, 1)).all():
        raise ValueError(f"monotonic_cst must hold -1, 0 or 1 for each of the {schema.n_columns} columns.")
    if unordered := [schema.names[column] for column in schema.levels if directions[column]]:
        raise ValueError(
            f"monotonic_cst cannot apply to {listing(unordered)}: a category has no order. "
            "Make it an ordered categorical, or code it as numbers."
        )
    return directions.astype(np.int32)


@dataclass
class _Job:
    """All that growing needs, on this machine or another."""

    ranks: Ranks
    task: Task
    y: Array
    options: TreeOptions
    bags: Bags

    def grow(self, members: range, threads: int) -> Iterator[tuple[Trees, Array]]:
        out_of_bag: dict[int, Array] = {}

        def draw(some: range) -> Array:
            bags = self.bags.draw(some)
            out_of_bag[some.start] = pack_oob(bags)
            return bags

        first, response = members.start, partial(self.task.response, self.y)
        for part in grow_trees(self.ranks, response, self.options, draw, members, threads):
            yield part, out_of_bag.pop(first)
            first += len(part)

    def grow_whole(self, members: range) -> tuple[Trees, Array]:
        return _join_parts([], self.grow(members, 1), len(members), lambda amount: None)


def _join_parts(
    earlier: list[Trees], parts: Iterator[tuple[Trees, Array]], n_new: int, advance: Callable[[int], None]
) -> tuple[Trees, Array]:
    """One forest, and the out-of-bag bits of its new trees."""
    bits = GrowingArray()

    def new_trees() -> Iterator[Trees]:
        done = 0
        for trees, own in parts:
            done += len(trees)
            bits.add(own.ravel(), done / n_new)
            advance(len(trees))
            yield trees

    with closing(cast(Generator[Any, None, None], parts)):  # so that an interruption stops the threads too
        trees = join(itertools.chain(earlier, new_trees()), n_new + sum(map(len, earlier)))
    return trees, bits.array.reshape(n_new, -1)
