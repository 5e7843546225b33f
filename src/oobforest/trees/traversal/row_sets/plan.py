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

MOST_SETS = 1800  # a tree with no more leaves is taken whole
SOURCE_BITS = 12
MOST_CONDITIONS = 2 ** (31 - SOURCE_BITS)  # a plan with more cannot be used
_TURN = 16  # splits between one and the next that reads what it wrote
_RAREST = 200  # in a larger tree, a split that fewer than one row in so many reach is left to the walk
_MOST_CHANNELS = 8  # wider values are added sooner from the entries that a leaf stores


class Sets(Struct):
    starts: Longs  # per tree: its first set, and the end of the last
    splits: Ints  # per set: the condition that its rows meet, above the set that they are taken from
    exits: Ints  # per set: twice its node in the tree, and one more if that is a split


@dataclass(frozen=True)
class Plan:
    sets: Sets
    conditions: Conditions
    values: Array  # channels by sets: the value of an exit that is a leaf, or 0. Empty if there are many.
    steps: Array  # per tree: how many of a training row's steps are taken in sets, on average
    whole: Array  # per tree: whether every exit is a leaf


class _Work(Struct):
    most_sets: int
    counts: Longs  # per node of a tree: the training rows that reach it
    stack: Ints  # the sets whose nodes are still to be looked at
    turn: Ints
    nodes: Ints  # per set: the node whose split makes it


@inline
def _count_rows(nodes: Nodes, leaf_rows: Ints, counts: Longs) -> None:
    leaf = len(nodes) // 2
    for index in range(len(nodes) - 1, -1, -1):
        left = nodes[index].left
        below = counts[index + left] + counts[index + left + 1]
        counts[index] = pick(left == 0, leaf_rows[max(leaf, 0)], below)
        leaf -= left == 0


@inline
def _plan_tree(nodes: Nodes, first: int, sets: Sets, work: _Work) -> tuple[int, int]:
    """Returns the number of sets, and the steps that the tree's own rows take in them.

    Depth first, so that a set is still in cache when it is divided, but several nodes to a turn.
    """
    exits, counts, stack, turn = sets.exits[first:], work.counts, work.stack, work.turn
    fewest = counts[0] // _RAREST if len(nodes) > 2 * work.most_sets else 0
    exits[0] = stack[0] = 0
    n_sets, waiting, steps = 1, 1, 0
    while waiting:
        taken = min(waiting, _TURN)
        waiting -= taken
        for i in range(taken):
            turn[i] = stack[waiting + i]
        for i in range(taken):
            source = turn[i]
            node = exits[source] >> 1
            left = node + nodes[node].left
            if left == node or counts[node] < fewest or n_sets == work.most_sets:
                exits[source] += left > node
                continue
            sets.splits[first + n_sets], work.nodes[first + n_sets] = source, node
            exits[source], exits[n_sets] = 2 * left, 2 * left + 2
            stack[waiting] = source
            waiting += nodes[left].left > 0
            stack[waiting] = n_sets
            waiting += nodes[left + 1].left > 0
            n_sets += 1
            steps += counts[node]
    return n_sets, steps


@kernel
def _plan_trees(trees: Trees, leaf_rows: Ints, sets: Sets, work: _Work, mean_steps: Floats) -> None:
    for tree in range(len(trees.roots) - 1):
        root, first = trees.roots[tree], sets.starts[tree]
        nodes = trees.nodes[root : trees.roots[tree + 1]]
        _count_rows(nodes, leaf_rows[(root + tree) // 2 :], work.counts)
        n_sets, steps = _plan_tree(nodes, first, sets, work)
        sets.starts[tree + 1], mean_steps[tree] = first + n_sets, steps / max(work.counts[0], 1)


@kernel
def _note_values(trees: Trees, sets: Sets, values: Floats) -> None:
    for tree in range(len(sets.starts) - 1):
        for i in range(sets.starts[tree], sets.starts[tree + 1]):
            if sets.exits[i] & 1 == 0:
                leaf = trees.nodes[trees.roots[tree] + (sets.exits[i] >> 1)]
                add_leaf(trees, tree, leaf.cut, 1.0, values[i * trees.width :])


def make_plan(trees: Trees, most_sets: int = MOST_SETS) -> Plan:
    sizes = np.diff(trees.roots)
    sources, nodes, exits = np.zeros((3, np.minimum(sizes // 2 + 1, most_sets).sum()), np.int32)
    sets = Sets(starts=np.zeros(len(trees) + 1, np.int64), splits=sources, exits=exits)
    stack, turn = np.empty((2, most_sets + _TURN), np.int32)
    counts, steps = np.zeros(sizes.max() + 1, np.int64), np.empty(len(trees))
    work = _Work(most_sets=most_sets, counts=counts, stack=stack, turn=turn, nodes=nodes)
    _plan_trees(trees, trees.leaves["rows"].astype(np.int32), sets, work, steps)
    n_sets = sets.starts[-1]
    conditions, tests = list_conditions(trees, sets.starts, nodes[:n_sets])
    sets.splits, sets.exits = tests << SOURCE_BITS | sources[:n_sets], exits[:n_sets].copy()
    values = np.zeros((n_sets if trees.width <= _MOST_CHANNELS else 0, trees.width))
    if len(values):
        _note_values(trees, sets, values)
    return Plan(sets, conditions, np.ascontiguousarray(values.T), steps, sizes < 2 * np.diff(sets.starts))
