"""A fitted forest."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.errors import InfiniteCell
from oobforest.data.schema import Schema
from oobforest.data.tables import RankedTable, count_rows
from oobforest.ensemble.base import Ensemble
from oobforest.ensemble.training import TrainingSet
from oobforest.runtime.threads import count_threads, in_order, slices
from oobforest.trees.importance import debiased_credit, debiased_shares, root_impurity
from oobforest.trees.leaf_index import LeafIndex, index_leaves
from oobforest.trees.merging import merged
from oobforest.trees.nodes import ROUTE_BITS, Trees
from oobforest.trees.packing import pack_trees, unpack_trees
from oobforest.trees.structure import TreeStructure
from oobforest.trees.traversal.predict import collect_votes, leaves_reached
from oobforest.trees.traversal.votes import Votes
from oobforest.trees.traversal.walk import ALL_ROWS, OOBMask

_NODES_FOR_THREADS = 10**5
_LEAVES_AT_ONCE = 2**22  # of trees by rows


@dataclass(frozen=True, eq=False, kw_only=True)
class Forest(Ensemble):
    schema: Schema
    trees: Trees

    noun = "trees"

    def __len__(self) -> int:
        return len(self.trees)

    def read(self, X: Any, model: str = "the model") -> Any:
        return self.schema.encode(X, model)

    def keep(self, X: Any, absent: Array | None) -> RankedTable:
        return RankedTable(self.schema, self.read(X), absent, count_threads(self.n_jobs))

    def collect(self, members: range, rows: Any, votes: Votes, mask: OOBMask = ALL_ROWS) -> None:
        self._collect(self.trees, members, rows, votes, mask)

    def _collect(self, trees: Trees, members: range, rows: Any, votes: Votes, mask: OOBMask) -> None:
        try:
            collect_votes(trees, members, rows, votes, self.n_jobs, mask)
        except InfiniteCell:
            raise self.schema.infinity_error(rows) from None

    def estimate(self, rows: Any) -> Array:
        if self._merged is self.trees:
            return super().estimate(rows)
        votes = Votes.empty(count_rows(rows), self.task.width)
        self._collect(self._merged, range(len(self._merged)), rows, votes, ALL_ROWS)
        votes.sizes.fill(len(self))
        return self.estimates(votes)

    @cached_property
    def _merged(self) -> Trees:
        return merged(self.trees)

    def leaves(self, rows: Any) -> Array:
        """Trees by rows."""
        try:
            return leaves_reached(self.trees, rows, self.n_jobs)
        except InfiniteCell:
            raise self.schema.infinity_error(rows) from None

    def leaf_index(self, training: TrainingSet, order: Array | None = None) -> LeafIndex:
        """The training rows in each leaf, in ascending order or in this one."""
        bags, order = training.bags, np.arange(len(training.y)) if order is None else order
        return index_leaves(
            self.trees, training.table.rows, bags.draw, bags.split_weights, order, self.n_jobs
        )

    def member(self, number: int) -> "Forest":
        """One tree, without the calibration, sharing this forest's memory."""
        return replace(self, trees=self.trees.part(range(number, number + 1)), calibrator=None)

    @cached_property
    def split_columns(self) -> frozenset[int]:
        """The columns that some tree splits on."""
        return frozenset((np.flatnonzero(np.bincount(self.trees.nodes["test"] >> ROUTE_BITS)[1:])).tolist())

    @cached_property
    def first_structure(self) -> TreeStructure:
        return next(self.structures())

    def structures(self) -> Iterator[TreeStructure]:
        return (TreeStructure(self.member(number).trees, self.task) for number in range(len(self)))

    def importances(self, training: TrainingSet, mask: OOBMask) -> Array:
        observed = training.observed
        credit = self.debiased_credit(training.table.rows, training.y, mask, observed.weights[None, :])[0]
        variance = root_impurity(self.task.ideal_response(training.y), observed.weights)
        return debiased_shares(self.trees, credit / (variance or 1), len(training.bags.present))

    def debiased_credit(self, rows: Any, y: Array, mask: OOBMask, weightings: Array) -> Array:
        """Weightings of the rows by columns: the drop in impurity, checked on out-of-bag rows."""
        response, centre = self.task.ideal_response(y), self.task.centre(y[weightings[0] > 0])
        total = np.zeros((len(weightings), self.schema.n_columns))
        threads = count_threads(self.n_jobs) if len(self.trees.nodes) > _NODES_FOR_THREADS else 1

        def credit(pair: tuple[int, Array]) -> Array:
            return debiased_credit(self.member(pair[0]).trees, pair[1], weightings, response, centre)

        for batch in slices(len(self), max(8, _LEAVES_AT_ONCE // len(y))):
            own = OOBMask.of(mask.bits[batch.start : batch.stop])
            leaves = leaves_reached(self.trees.part(batch), rows, self.n_jobs, own)
            total += sum(in_order(credit, zip(batch, leaves, strict=True), threads))
        return total / len(self)

    def packed(self) -> dict[str, Any]:
        """The fields, with the trees as a few narrow arrays."""
        return {field.name: getattr(self, field.name) for field in fields(self)} | {
            "trees": pack_trees(self.trees)
        }

    @classmethod
    def unpack(cls, packed: dict[str, Any]) -> "Forest":
        trees = unpack_trees(packed["trees"], packed["schema"].level_counts(), packed["task"].width)
        unpacked: dict[str, Any] = packed | {"trees": trees}
        return cls(**unpacked)

    def __reduce__(self) -> tuple[Any, ...]:
        return self.unpack, (self.packed(),)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Forest":
        return self
