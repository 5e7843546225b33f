"""Which splits of a forest are made on sets of rows.

A tree starts with all rows in set 0. Its split number k, counted from 1, moves the rows that go right out
of an earlier set and into set k. The rows that are left in a set have come to one node, which is its exit.
"""

from dataclasses import dataclass

import numpy as np

from oobforest.compiled.bits import pick
from oobforest.compiled.buffers import Array, Floats, Ints, Longs
from oobforest.compiled.kernels import inline, kernel
from oobforest.compiled.structs import Struct
from oobforest.trees.nodes import Nodes, Trees
from oobforest.trees.traversal.row_sets.conditions import Conditions, list_conditions
from oobforest.trees.traversal.votes import add_leaf

MOST_SETS = 2560  # a tree with no more leaves is taken whole
_RAREST = 200  # in a larger tree, a split that fewer than one row in so many reach is left to the walk
_MOST_CHANNELS = 8  # wider values are added sooner from the entries that a leaf stores


class Sets(Struct):
    starts: Longs  # per tree: its first set, and the end of the last
    sources: Ints  # per set: the set of the same tree that it is taken from
    tests: Ints  # per set: the condition that its rows meet
    exits: Ints  # per set: twice its node in the tree, and one more if that is a split


@dataclass(frozen=True)
class Plan:
    sets: Sets
    conditions: Conditions
    values: Array  # channels by sets: the value of an exit that is a leaf, or 0. Empty if there are many.
    steps: Array  # per tree: how many of a training row's steps are taken in sets, on average
    whole: Array  # per tree: whether every exit is a leaf


@inline
def _count_rows(nodes: Nodes, leaf_rows: Ints, counts: Longs) -> None:
    leaf = len(nodes) // 2
    for index in range(len(nodes) - 1, -1, -1):
        left = nodes[index].left
        below = counts[index + left] + counts[index + left + 1]
        counts[index] = pick(left == 0, leaf_rows[max(leaf, 0)], below)
        leaf -= left == 0


@kernel
def _choose_splits(
    trees: Trees, leaf_rows: Ints, counts: Longs, queue: Ints, sets: Sets, steps: Floats
) -> None:
    """Leave each split's node in `tests`. Breadth first, so that a split seldom waits for the one before."""
    for tree in range(len(trees.roots) - 1):
        root, first = trees.roots[tree], sets.starts[tree]
        nodes, exits = trees.nodes[root : trees.roots[tree + 1]], sets.exits[first:]
        _count_rows(nodes, leaf_rows[(root + tree) // 2 :], counts)
        fewest = counts[0] // _RAREST if len(nodes) > len(queue) else 0
        exits[0] = queue[0] = 0
        n_sets, head, passed = 1, 0, 0
        while head < 2 * n_sets - 1:
            source = queue[head]
            node = exits[source] >> 1
            left = node + nodes[node].left
            head += 1
            if left > node and counts[node] >= fewest and 2 * n_sets < len(queue):
                sets.sources[first + n_sets], sets.tests[first + n_sets] = source, node
                exits[source], exits[n_sets] = 2 * left, 2 * left + 2
                queue[2 * n_sets - 1], queue[2 * n_sets] = source, n_sets
                n_sets += 1
                passed += counts[node]
            else:
                exits[source] += left > node
        sets.starts[tree + 1] = first + n_sets
        steps[tree] = passed / max(counts[0], 1)


@kernel
def _note_values(trees: Trees, sets: Sets, values: Floats) -> None:
    for tree in range(len(sets.starts) - 1):
        for i in range(sets.starts[tree], sets.starts[tree + 1]):
            if sets.exits[i] & 1 == 0:
                leaf = trees.nodes[trees.roots[tree] + (sets.exits[i] >> 1)]
                add_leaf(trees, tree, leaf.cut, 1.0, values[i * trees.width :])


def make_plan(trees: Trees, most_sets: int = MOST_SETS) -> Plan:
    sizes = np.diff(trees.roots)
    sources, splits, exits = np.zeros((3, np.minimum(sizes // 2 + 1, most_sets).sum()), np.int32)
    sets = Sets(starts=np.zeros(len(trees) + 1, np.int64), sources=sources, tests=splits, exits=exits)
    counts, queue = np.zeros(sizes.max() + 1, np.int64), np.empty(2 * most_sets, np.int32)
    steps = np.empty(len(trees))
    _choose_splits(trees, trees.leaves["rows"].astype(np.int32), counts, queue, sets, steps)
    n_sets = sets.starts[-1]
    conditions, sets.tests = list_conditions(trees, sets.starts, splits[:n_sets])
    sets.sources, sets.exits = sources[:n_sets].copy(), exits[:n_sets].copy()
    values = np.zeros((n_sets if trees.width <= _MOST_CHANNELS else 0, trees.width))
    if len(values):
        _note_values(trees, sets, values)
    return Plan(sets, conditions, np.ascontiguousarray(values.T), steps, sizes < 2 * np.diff(sets.starts))
