"""A forest as flat arrays, tree after tree."""

from typing import Annotated, TypeAlias

import numpy as np

from oobforest.compiled.buffers import Array, Floats, Ints, Longs, Singles
from oobforest.compiled.kernels import inline
from oobforest.compiled.structs import Struct

# A split sends a row to the node `left` places further on, or to the next if its key is at least `cut`.
# `test` is the column, counted from 1, above ROUTE_BITS routes. A route that is set sends one of the
# lowest keys right: bit 0 a missing value, bit c level c.
# A leaf has `left` and `test` 0, so a walk stays on it. Its `cut` is the bits of its value, or, where
# values are vectors, its first entry above COUNT_BITS bits that count its entries.
NODE = np.dtype([("cut", np.int64), ("left", np.int32), ("test", np.uint32)], align=True)
LEAF = np.dtype([("weight", np.float64), ("rows", np.int32), ("impurity", np.float32)])
Nodes: TypeAlias = Annotated[Array, NODE]

FEW_LEVELS = 8  # a category with more levels is ordered once per tree, and then split like a number
ROUTE_BITS = FEW_LEVELS + 1
ROUTES = 2**ROUTE_BITS - 1
COUNT_BITS = 24
COUNT = 2**COUNT_BITS - 1


def narrowed(array: Array) -> Array:
    """In the smallest unsigned type that holds these numbers exactly, if any does."""
    array = np.ascontiguousarray(array)
    if len(array) == 0 or not 0 <= array.min() <= (top := array.max()) < 2**32 or top != int(top):
        return array
    narrow = array.astype(np.min_scalar_type(int(top)), copy=False)
    return narrow if array.dtype.kind != "f" or np.array_equal(narrow, array) else array


class Leaves(Struct):
    """The fields of LEAF, as the grower writes them."""

    weight: Floats
    rows: Ints
    impurity: Singles


class Layout(Struct):
    """Which columns are categories, and where a tree keeps its order of their levels."""

    levels: Ints  # per column: how many levels it has, or 0 for a number
    ordered: Ints  # the columns with more than FEW_LEVELS levels
    order_starts: Longs  # per column; the last item is the length of a tree's table
    routed: bool  # whether any column is a category

    @classmethod
    def of(cls, levels: Array) -> "Layout":
        many = levels > FEW_LEVELS
        return cls(
            levels=levels,
            ordered=np.flatnonzero(many).astype(np.int32),
            order_starts=np.concatenate([[0], np.cumsum((levels + 1) * many)]),
            routed=bool(levels.any()),
        )


class Trees(Struct):
    layout: Layout
    width: int  # numbers in a leaf's value: 1 for regression and for two classes
    nodes: Nodes
    roots: Longs  # where each tree starts in `nodes`, and where the last one ends
    # A vector is kept as entries that are not zero. A tree's first entries serve its pure leaves.
    channels: Ints
    amounts: Floats
    entry_starts: Longs
    orders: Ints  # per tree and ordered column, each level's place from 1, or 0 if it counts as missing
    gains: Floats  # per split, in node order: the drop in weighted impurity
    leaves: dict[str, Array]  # each field of LEAF, per leaf in node order, in as narrow a type as holds it

    def __len__(self) -> int:
        return len(self.roots) - 1

    def part(self, members: range) -> "Trees":
        """Some consecutive trees, sharing this forest's memory."""
        first, last = members.start, members.stop
        roots, entries = self.roots[first : last + 1], self.entry_starts[first : last + 1]
        order_size = self.layout.order_starts[-1]
        leaves = slice((roots[0] + first) // 2, (roots[-1] + last) // 2)
        return Trees(
            layout=self.layout,
            width=self.width,
            nodes=self.nodes[roots[0] : roots[-1]],
            roots=roots - roots[0],
            channels=self.channels[entries[0] : entries[-1]],
            amounts=self.amounts[entries[0] : entries[-1]],
            entry_starts=entries - entries[0],
            orders=self.orders[first * order_size : last * order_size],
            # A tree has one more leaf than it has splits.
            gains=self.gains[(roots[0] - first) // 2 : (roots[-1] - last) // 2],
            leaves={name: field[leaves] for name, field in self.leaves.items()},
        )


@inline
def join_means(
    left_weight: float, left_mean: float, right_weight: float, right_mean: float
) -> tuple[float, float, float]:
    """A split's weight, mean and drop in squared error. Model files depend on the last bit of each."""
    weight, step = left_weight + right_weight, right_mean - left_mean
    share = right_weight / weight
    return weight, left_mean + share * step, left_weight * share * step * step
