"""A fitted forest: its trees, and what it knows of its table."""

import copy
import itertools
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.errors import InfiniteCell
from oobforest.data.ranks import Ranks
from oobforest.data.schema import Schema
from oobforest.data.tables import RankedTable
from oobforest.distributed.cluster import spread_members
from oobforest.ensemble.base import Ensemble, TrainingSet
from oobforest.ensemble.calibrator import Calibrator
from oobforest.runtime.growing_array import GrowingArray
from oobforest.runtime.threads import count_threads, in_order, slices
from oobforest.sampling.bags import Bags, pack_oob
from oobforest.tasks.base import Response, Task
from oobforest.trees.growing.parallel import grow_trees, join
from oobforest.trees.importance import debiased_credit
from oobforest.trees.nodes import Trees
from oobforest.trees.packing import pack_trees, unpack_trees
from oobforest.trees.splitting.state import TreeOptions
from oobforest.trees.structure import TreeStructure
from oobforest.trees.traversal.predict import collect_votes, leaves_reached
from oobforest.trees.traversal.votes import Votes
from oobforest.trees.traversal.walk import ALL_ROWS, OOBMask


class Forest(Ensemble):
    schema: Schema
    trees: Trees

    def __init__(
        self, schema: Schema, target: Task, n_jobs: int | None = None, trees: Trees | None = None
    ) -> None:
        self.schema, self.target, self.n_jobs, self._size = schema, target, n_jobs, 0
        self.debiased: Array | None = None  # each column's credit, once it is known
        self.views: list[Any] = []  # each tree as an estimator, once asked for
        if trees is not None:
            self.trees, self._size = trees, len(trees)

    def __len__(self) -> int:
        return self._size

    @property
    def names(self) -> list[str]:
        return self.schema.names

    def read(self, X: Any, model: str = "the model") -> Any:
        return self.schema.encode(X, model)

    def keep(self, X: Any, absent: Array | None) -> RankedTable:
        return RankedTable(self.schema, self.read(X), absent, count_threads(self.n_jobs))

    def collect(self, members: range, rows: Any, votes: Votes, juries: OOBMask = ALL_ROWS) -> None:
        try:
            collect_votes(self.trees, members, rows, votes, self.n_jobs, juries)
        except InfiniteCell:
            raise self.schema.infinity_error(rows) from None

    def leaves(self, rows: Any) -> Array:
        """Trees by rows."""
        try:
            return leaves_reached(self.trees, rows, self.n_jobs)
        except InfiniteCell:
            raise self.schema.infinity_error(rows) from None

    def member(self, number: int) -> "Forest":
        return Forest(self.schema, self.target, self.n_jobs, self.trees.part(range(number, number + 1)))

    @cached_property
    def first_structure(self) -> TreeStructure:
        return next(self.structures())

    def structures(self) -> Iterator[TreeStructure]:
        return (TreeStructure(self.member(number).trees, self.target) for number in range(len(self)))

    def grown(
        self,
        training: TrainingSet,
        options: TreeOptions,
        size: int,
        client: Any = None,
        advance: Callable[[int], None] = lambda amount: None,
    ) -> tuple["Forest", Array]:
        """A forest of this size that starts with these trees, and the juries of the new ones."""
        assert isinstance(training.table, RankedTable)
        job = Job(training.table.ranks, self.target.response(training.y), options, training.bags)
        members, threads = range(len(self), size), count_threads(self.n_jobs)
        parts = (
            job.grow(members, threads)
            if client is None
            else spread_members(client, Job.grow_whole, job, members)
        )
        trees, juries = _join_parts([self.trees] if len(self) else [], parts, size, advance)
        return Forest(self.schema, self.target, self.n_jobs, trees), juries

    def credit_on_juries(self, rows: Any, y: Array, juries: OOBMask, weightings: Array) -> Array:
        """Each column's debiased credit, under each weighting of the rows."""
        response, total = self.target.response(y), np.zeros((len(weightings), self.schema.n_columns))
        centre = float(y[weightings[0] > 0].mean()) if self.target.classes is None else 0.0
        threads = count_threads(self.n_jobs) if len(self.trees.nodes) > 10**5 else 1
        for batch in slices(len(self), max(8, 2**22 // len(y))):
            chosen = OOBMask.of(juries.bits[batch.start : batch.stop])
            leaves = leaves_reached(self.trees.part(batch), rows, self.n_jobs, chosen)
            pairs = zip((self.member(number).trees for number in batch), leaves, strict=True)
            total += sum(
                in_order(lambda pair: debiased_credit(*pair, weightings, response, centre), pairs, threads)
            )
        return total / len(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return unpack_forest, self.packed()

    def packed(self) -> tuple[Any, ...]:
        """The arguments of `unpack_forest`."""
        return self.schema, self.target, self.n_jobs, pack_trees(self.trees), self.debiased, self.calibrator

    def __deepcopy__(self, memo: dict[int, Any]) -> "Forest":
        twin = copy.copy(self)  # trees never change
        twin.target, twin.views = copy.deepcopy(self.target, memo), []
        return twin


def _join_parts(
    earlier: list[Trees], parts: Iterator[tuple[Trees, Array]], size: int, advance: Callable[[int], None]
) -> tuple[Trees, Array]:
    """One forest, and the juries of its new trees."""
    juries, n_new = GrowingArray(), size - sum(map(len, earlier))

    def new_trees() -> Generator[Trees, None, None]:
        done = 0
        for trees, bits in parts:
            done += len(trees)
            juries.add(bits.ravel(), done / n_new)
            advance(len(trees))
            yield trees

    with closing(cast(Generator[Any, None, None], parts)):  # so that an interruption stops the threads too
        return join(itertools.chain(earlier, new_trees()), size), juries.array.reshape(n_new, -1)


def unpack_forest(
    schema: Schema,
    target: Task,
    n_jobs: int | None,
    arrays: dict[str, Array],
    debiased: Array | None,
    calibrator: Calibrator | None,
) -> Forest:
    forest = Forest(schema, target, n_jobs, unpack_trees(arrays, schema.level_counts(), target.width))
    forest.debiased, forest.calibrator = debiased, calibrator
    return forest


@dataclass
class Job:
    """All that growing needs, on this machine or another."""

    ranks: Ranks
    response: Response
    options: TreeOptions
    bags: Bags

    def grow(self, members: range, threads: int) -> Iterator[tuple[Trees, Array]]:
        juries: dict[int, Array] = {}

        def draw(some: range) -> Array:
            bags = self.bags.draw(some)
            juries[some.start] = pack_oob(bags)
            return bags

        first = members.start
        for part in grow_trees(self.ranks, self.response, self.options, draw, members, threads):
            yield part, juries.pop(first)
            first += len(part)

    def grow_whole(self, members: range) -> tuple[Trees, Array]:
        return _join_parts([], self.grow(members, 1), len(members), lambda amount: None)
