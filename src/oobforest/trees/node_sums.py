"""What follows from a tree's leaves and gains, so that a model need not keep it."""

import numpy as np

from oobforest.compiled.buffers import Array, Floats, Ints, Longs
from oobforest.compiled.kernels import kernel
from oobforest.trees.nodes import Nodes, Trees
from oobforest.trees.traversal.votes import add_leaf


@kernel
def roll_up(nodes: Nodes, table: Floats) -> None:
    """Add to each split's row of a table the rows of its children, from the leaves up."""
    span = len(table) // len(nodes)
    for index in range(len(nodes) - 1, -1, -1):
        left = index + nodes[index].left
        for i in range(span if left > index else 0):
            table[index * span + i] += table[left * span + i] + table[(left + 1) * span + i]


@kernel
def _note_values(tree: Trees, weights: Floats, centre: float, table: Floats) -> None:
    span, leaf = tree.width + 2, 0
    for index in range(len(tree.nodes)):
        if tree.nodes[index].left == 0:
            row, weight = table[index * span :], weights[leaf]
            add_leaf(tree, 0, tree.nodes[index].cut, 1.0, row[1:])
            for channel in range(1, span - 1):
                row[channel] = (row[channel] - centre) * weight
            row[0] = weight
            leaf += 1


def node_sums(tree: Trees, centre: float = 0.0) -> Array:
    """Per node of one tree: the bag's weight, its weighted sums about `centre`, and a spare column."""
    table = np.zeros((len(tree.nodes), tree.width + 2))
    _note_values(tree, tree.leaves["weight"].astype(float), centre, table)
    roll_up(tree.nodes, table)
    return table


@kernel
def note_depths(nodes: Nodes, depths: Ints) -> None:
    depths[0] = 0
    for index in range(len(nodes)):
        left = index + nodes[index].left
        if left > index:
            depths[left] = depths[left + 1] = depths[index] + 1


@kernel
def link(nodes: Nodes, roots: Longs, stack: Ints) -> bool:
    """Set each split's `left`, which follows from the order of splits and leaves.

    False if they form no trees.
    """
    for tree in range(len(roots) - 1):
        own, top, size = nodes[roots[tree] : roots[tree + 1]], 1, 1
        stack[0] = 0
        while top:
            top -= 1
            index = stack[top]
            own[index].left = 0
            if own[index].test:
                if size + 2 > len(own):
                    return False
                own[index].left, stack[top], stack[top + 1] = size - index, size + 1, size
                top += 2
                size += 2
        if size != len(own):
            return False
    return True
