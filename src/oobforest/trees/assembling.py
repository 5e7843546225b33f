"""Trees that are put together, and not grown."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.keys import INFINITY, number_keys
from oobforest.trees.nodes import FEW_LEVELS, NODE, ROUTE_BITS, Layout, Trees


@dataclass(frozen=True, eq=False)
class Lookup:
    """A tree that sorts the values of one column into bins, with a leaf for each.

    Bin 0 is for missing values and for levels that have no bin.
    """

    nodes: Array
    bins: Array  # of each leaf, in node order
    orders: Array

    @classmethod
    def single_leaf(cls, layout: Layout) -> "Lookup":
        return cls(np.zeros(1, NODE), np.zeros(1, np.intp), np.zeros(layout.order_starts[-1], np.int32))

    @classmethod
    def of_numbers(cls, layout: Layout, column: int, edges: Array) -> "Lookup":
        """Bin 1 lies below the first edge, and each edge starts another."""
        lookup, splits, firsts, _ = cls._start(layout, column, len(edges) + 1)
        lookup.nodes["cut"][splits[1:]] = number_keys(edges)[firsts[1:] - 2]
        lookup.nodes["cut"][0] = INFINITY
        lookup.nodes["test"][0] |= 1
        return lookup

    @classmethod
    def of_levels(cls, layout: Layout, column: int, bin_of_level: Array) -> "Lookup":
        """The bins of the levels must be 0, or count up from 1. A category of few levels has no 0."""
        lookup, splits, firsts, ends = cls._start(layout, column, int(bin_of_level.max()))
        cuts, tests = lookup.nodes["cut"], lookup.nodes["test"]
        cuts[splits] = INFINITY
        if len(bin_of_level) <= FEW_LEVELS:
            tests[splits[1:]] |= ((1 << ends[1:]) - (1 << firsts[1:])).astype(np.uint32)
        else:
            cuts[splits[1:]] = firsts[1:]
            lookup.orders[layout.order_starts[column] + 1 : layout.order_starts[column + 1]] = bin_of_level
        tests[0] |= 1
        return lookup

    @classmethod
    def _start(cls, layout: Layout, column: int, n_bins: int) -> tuple["Lookup", Array, Array, Array]:
        """A tree with no cuts yet; its splits; and the first and the end of the bins right of each."""
        lefts, firsts, ends = _balanced_shape(n_bins)
        nodes, splits = np.zeros(len(lefts), NODE), np.flatnonzero(lefts)
        nodes["left"] = lefts
        nodes["test"][splits] = (column + 1) << ROUTE_BITS
        rights = splits + lefts[splits] + 1
        lookup = cls(nodes, firsts[lefts == 0], np.zeros(layout.order_starts[-1], np.int32))
        return lookup, splits, firsts[rights], ends[rights]


@functools.lru_cache(maxsize=256)
def _balanced_shape(n_bins: int) -> tuple[Array, Array, Array]:
    """Per node, in the grower's order: `left`, and the first and the end of its bins.

    The root sends bin 0 right, and the others left to a balanced tree.
    """
    lefts, spans, stack = [1, 0, 0], [(0, n_bins + 1), (1, n_bins + 1), (0, 1)], [1]
    while stack:
        node = stack.pop()
        first, end = spans[node]
        if end - first > 1:
            middle, left = (first + end) // 2, len(spans)
            lefts[node] = left - node
            lefts += [0, 0]
            spans += [(first, middle), (middle, end)]
            stack += [left + 1, left]
    firsts, ends = np.array(spans).T
    return np.array(lefts), firsts, ends


def blank_trees(layout: Layout, width: int, lookups: Sequence[Lookup], leaf_weights: Array) -> Trees:
    """Trees of these shapes, whose leaves have yet to be given values."""
    n_leaves = len(leaf_weights)
    return Trees(
        layout=layout,
        width=width,
        nodes=_concatenate([lookup.nodes for lookup in lookups]),
        roots=np.cumsum([0, *(len(lookup.nodes) for lookup in lookups)]),
        channels=np.empty(0, np.int32),
        amounts=np.empty(0),
        entry_starts=np.zeros(len(lookups) + 1, np.int64),
        orders=np.concatenate([lookup.orders for lookup in lookups]),
        gains=np.zeros(n_leaves - len(lookups)),
        leaves={
            "weight": leaf_weights,
            "rows": np.rint(leaf_weights).astype(np.int32),
            "impurity": np.zeros(n_leaves, np.float32),
        },
    )


def interleave(forests: Sequence[Trees], n_rounds: int) -> Trees:
    """One forest that takes, round after round, an equal share of the trees of each of several."""
    if len(forests) == 1:
        return forests[0]
    sizes = [len(forest) // n_rounds for forest in forests]

    def deal(arrays: list[Array], starts: list[Array]) -> Array:
        """`starts` says where each tree of each forest starts in its array."""
        bounds = [own[::size].tolist() for own, size in zip(starts, sizes, strict=True)]
        pairs = list(zip(arrays, bounds, strict=True))
        return _concatenate([array[ends[i] : ends[i + 1]] for i in range(n_rounds) for array, ends in pairs])

    def deal_starts(starts: list[Array]) -> Array:
        return np.append(0, np.cumsum(deal([np.diff(own) for own in starts], numbers)))

    numbers = [np.arange(len(forest) + 1) for forest in forests]
    nodes, entries = [forest.roots for forest in forests], [forest.entry_starts for forest in forests]
    leaves = [(roots + own) // 2 for roots, own in zip(nodes, numbers, strict=True)]
    splits = [(roots - own) // 2 for roots, own in zip(nodes, numbers, strict=True)]
    orders = [own * forests[0].layout.order_starts[-1] for own in numbers]
    starts = {"nodes": nodes, "channels": entries, "amounts": entries, "orders": orders, "gains": splits}
    return Trees(
        layout=forests[0].layout,
        width=forests[0].width,
        roots=deal_starts(nodes),
        entry_starts=deal_starts(entries),
        leaves={
            name: deal([forest.leaves[name] for forest in forests], leaves) for name in forests[0].leaves
        },
        **{name: deal([getattr(forest, name) for forest in forests], starts[name]) for name in starts},
    )


def _concatenate(arrays: list[Array]) -> Array:
    """NumPy copies records field by field, but plain words at full speed."""
    if arrays[0].dtype == NODE:
        return np.concatenate([array.view(np.int64) for array in arrays]).view(NODE)
    return np.concatenate(arrays)
