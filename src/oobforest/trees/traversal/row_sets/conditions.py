"""The distinct conditions that some splits test. A forest's trees have many in common."""

import numpy as np

from oobforest.compiled.bits import pick, shift_right, wrapping_add, wrapping_multiply
from oobforest.compiled.buffers import Array, Ints, Longs
from oobforest.compiled.kernels import kernel
from oobforest.compiled.structs import Struct
from oobforest.data.keys import MISSING
from oobforest.trees.nodes import FEW_LEVELS, ROUTE_BITS, ROUTES, Trees, narrowed

_MIXER = 0x2545F4914F6CDD1D


class Conditions(Struct):
    """They come in groups: one for a column, or for an ordered column one for each tree.

    A group is sorted by cut, and starts with a spare condition whose cut no key is below.
    """

    cuts: Longs  # as a tile holds them
    routes: Ints
    starts: Longs  # per group, and the end of the last
    columns: Longs  # per group, in order
    trees: Longs


@kernel
def _find_distinct(trees: Trees, starts: Longs, splits: Ints, table: Ints, cuts: Longs, kinds: Longs) -> int:
    """Replace each split by the number of its condition, from 1. A kind is a group above the routes."""
    n_trees, count = len(starts) - 1, 0
    for tree in range(n_trees):
        nodes = trees.nodes[trees.roots[tree] :]
        for i in range(starts[tree] + 1, starts[tree + 1]):
            node = nodes[splits[i]]
            column = (node.test >> ROUTE_BITS) - 1
            group = column * n_trees + pick(trees.layout.levels[column] > FEW_LEVELS, tree, 0)
            kind = group << ROUTE_BITS | node.test & ROUTES
            mixed = wrapping_add(node.cut ^ shift_right(node.cut, 32), wrapping_multiply(kind, _MIXER))
            slot = shift_right(wrapping_multiply(mixed, _MIXER), 32) & (len(table) - 1)
            while table[slot] and (cuts[table[slot]] != node.cut or kinds[table[slot]] != kind):
                slot = (slot + 1) & (len(table) - 1)
            if table[slot] == 0:
                count += 1
                table[slot], cuts[count], kinds[count] = count, node.cut, kind
            splits[i] = table[slot]
    return count


def list_conditions(trees: Trees, starts: Array, splits: Array) -> tuple[Conditions, Array]:
    """The conditions, and each split's. A tree's `splits` are its nodes, after one place that holds 0."""
    table, found = np.zeros(2 << len(splits).bit_length(), np.int32), splits.copy()
    cuts, kinds = np.empty((2, len(splits) + 1), np.int64)
    count = _find_distinct(trees, starts, found, table, cuts, kinds)
    order = 1 + np.argsort(cuts[1 : count + 1])
    groups = kinds[order] >> ROUTE_BITS
    order = order[np.argsort(narrowed(groups), kind="stable")]
    groups = kinds[order] >> ROUTE_BITS
    is_first = np.diff(groups, prepend=-1) > 0
    places = np.arange(count) + np.cumsum(is_first)
    size = count + is_first.sum()
    conditions = Conditions(
        cuts=np.zeros(size, np.int64),
        routes=np.zeros(size, np.int32),
        starts=np.append(places[is_first] - 1, size),
        columns=groups[is_first] // len(trees),
        trees=groups[is_first] % len(trees),
    )
    conditions.cuts[places], conditions.routes[places] = cuts[order] ^ MISSING, kinds[order] & ROUTES
    place_of = np.zeros(count + 1, np.int32)
    place_of[order] = places
    return conditions, place_of.take(found)
