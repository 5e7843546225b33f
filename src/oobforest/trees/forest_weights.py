"""Forest weights: how much each training row counts in a prediction.

A row's weight in a tree is its share of the leaf, and in a forest the mean over the trees that were asked.
"""

import numpy as np

from oobforest.compiled.buffers import Array, Floats, Ints, Longs
from oobforest.compiled.kernels import inline, kernel
from oobforest.compiled.structs import Struct
from oobforest.trees.leaf_index import LeafIndex, entries_in
from oobforest.trees.nodes import Trees


class Weigher(Struct):
    """One thread's working space. `leaves` is always rows by trees, with -1 where a tree is not asked."""

    trees: Trees
    index: LeafIndex
    totals: Floats  # per training row; all 0 between calls
    touched: Ints  # the training rows whose total is not 0

    @classmethod
    def of(cls, trees: Trees, index: LeafIndex, n_rows: int) -> "Weigher":
        return cls(trees=trees, index=index, totals=np.zeros(n_rows), touched=np.empty(n_rows + 1, np.int32))

    def count(self, leaves: Array) -> Array:
        """How many training rows have a weight for each row."""
        counts = np.empty(len(leaves), np.int64)
        _count(self, leaves, counts)
        return counts

    def fill(self, leaves: Array, columns: Array, weights: Array) -> None:
        """Write those rows and their weights, one row's after another."""
        _fill(self, leaves, columns, weights)

    def heaviest(self, leaves: Array, columns: Array, weights: Array) -> None:
        """Write the first few, by weight and then by position, into rows of -1 and of 0."""
        _keep_heaviest(self, leaves, columns, weights, columns.shape[1])


@inline
def _weight(index: LeafIndex, entry: int) -> float:
    return index.counts[entry] * (index.row_weights[index.rows[entry]] if len(index.row_weights) else 1.0)


@inline
def _gather(weigher: Weigher, leaves: Ints, row: int) -> int:
    """Put a row's weights in `totals`. Returns how many training rows were touched."""
    trees, index, totals = weigher.trees, weigher.index, weigher.totals
    n_trees, n_asked, n_touched = len(trees.roots) - 1, 0, 0
    own = leaves[row * n_trees :]
    for tree in range(n_trees):
        n_asked += own[tree] >= 0
    for tree in range(n_trees):
        if own[tree] < 0:
            continue
        entries, whole = entries_in(index, trees, tree, trees.roots[tree] + own[tree]), 0.0
        for entry in entries:
            whole += _weight(index, entry)
        scale = 1 / (whole * n_asked)
        for entry in entries:
            other, share = index.rows[entry], _weight(index, entry) * scale
            weigher.touched[n_touched] = other
            n_touched += (totals[other] == 0) & (share > 0)
            totals[other] += share
    return n_touched


@kernel
def _count(weigher: Weigher, leaves: Ints, counts: Longs) -> None:
    for row in range(len(counts)):
        counts[row] = _gather(weigher, leaves, row)
        for i in range(counts[row]):
            weigher.totals[weigher.touched[i]] = 0


@kernel
def _fill(weigher: Weigher, leaves: Ints, columns: Ints, weights: Floats) -> None:
    filled = 0
    for row in range(len(leaves) // (len(weigher.trees.roots) - 1)):
        for i in range(_gather(weigher, leaves, row)):
            other = weigher.touched[i]
            columns[filled], weights[filled] = other, weigher.totals[other]
            weigher.totals[other] = 0
            filled += 1


@kernel
def _keep_heaviest(weigher: Weigher, leaves: Ints, columns: Longs, weights: Floats, k: int) -> None:
    for row in range(len(columns) // k):
        kept, heavy = columns[row * k :], weights[row * k :]
        for i in range(_gather(weigher, leaves, row)):
            other, place = weigher.touched[i], k
            weight, weigher.totals[other] = weigher.totals[other], 0
            while place and (
                weight > heavy[place - 1] or (weight == heavy[place - 1] and other < kept[place - 1])
            ):
                if place < k:
                    kept[place], heavy[place] = kept[place - 1], heavy[place - 1]
                place -= 1
            if place < k:
                kept[place], heavy[place] = other, weight
