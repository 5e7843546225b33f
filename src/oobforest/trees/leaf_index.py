"""The training rows in each leaf."""

from collections.abc import Callable
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array, Floats, Ints, Longs
from oobforest.compiled.kernels import inline, kernel
from oobforest.compiled.structs import Struct
from oobforest.runtime.threads import slices
from oobforest.trees.nodes import Trees
from oobforest.trees.traversal.predict import leaves_reached
from oobforest.trees.traversal.walk import OOBMask

_CELLS_AT_ONCE = 2**23  # of trees by rows


class LeafIndex(Struct):
    """Each tree's drawn rows, leaf after leaf. A row's weight in a leaf is its count times its own weight."""

    rows: Ints
    counts: Ints
    row_weights: Floats  # empty if all are 1
    tree_starts: Longs  # where each tree's entries start, and where the last end
    node_ends: Ints  # per node of the forest: where its entries end, counted from its tree's start


@inline
def entries_in(index: LeafIndex, trees: Trees, tree: int, node: int) -> range:
    """The positions in `rows` and `counts` of a leaf's rows. `node` counts from the forest's first."""
    start = index.node_ends[node - 1] if node > trees.roots[tree] else 0
    return range(index.tree_starts[tree] + start, index.tree_starts[tree] + index.node_ends[node])


@kernel
def _sort_by_leaf(order: Ints, leaves: Ints, bag: Ints, ends: Ints, rows: Ints, counts: Ints) -> None:
    """A counting sort of one tree's rows. `ends` starts at zero."""
    for row in range(len(leaves)):
        if leaves[row] >= 0:
            ends[leaves[row]] += 1
    before = 0
    for node in range(len(ends)):
        ends[node], before = before, before + ends[node]
    for i in range(len(order)):
        row = order[i]
        if leaves[row] >= 0:
            place = ends[leaves[row]]
            rows[place], counts[place], ends[leaves[row]] = row, bag[row], place + 1


def index_leaves(
    trees: Trees,
    table: Any,
    draw: Callable[[range], Array],
    row_weights: Array | None,
    order: Array,
    n_jobs: int | None,
) -> LeafIndex:
    """`draw` gives some trees' bags. Within a leaf, rows come in `order`, which holds each row once."""
    rows, counts, order = [], [], order.astype(np.int32)
    ends = np.zeros(len(trees.nodes), np.int32)
    for members in slices(len(trees), 1 + _CELLS_AT_ONCE // len(order)):
        bags = draw(members)
        drawn = OOBMask.of(np.packbits(bags > 0, axis=1, bitorder="little"))
        reached = leaves_reached(trees.part(members), table, n_jobs, drawn)
        for tree, leaves, bag in zip(members, reached, bags, strict=True):
            own_rows, own_counts = np.empty((2, np.count_nonzero(bag > 0)), np.int32)
            own_ends = ends[trees.roots[tree] : trees.roots[tree + 1]]
            _sort_by_leaf(order, leaves, bag, own_ends, own_rows, own_counts)
            rows.append(own_rows)
            counts.append(own_counts)
    return LeafIndex(
        rows=np.concatenate(rows),
        counts=np.concatenate(counts),
        row_weights=np.empty(0) if row_weights is None else row_weights,
        tree_starts=np.cumsum([0, *map(len, rows)]),
        node_ends=ends,
    )
