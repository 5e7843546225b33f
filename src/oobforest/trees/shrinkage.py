"""Hierarchical shrinkage (Agarwal and others), which changes the leaves' values and nothing else.

A leaf's value is the root's plus one step for each split above it. Shrinkage of strength λ divides the
step out of a node by 1 + λ / (the node's weight), so that what was learned from few rows counts for little.
"""

import numpy as np

from oobforest.compiled.buffers import Array, Floats, Ints
from oobforest.compiled.kernels import inline, kernel, step
from oobforest.compiled.structs import Struct
from oobforest.data.limits import check_memory
from oobforest.runtime.scratch import scratch
from oobforest.trees.leaf_values import with_values
from oobforest.trees.nodes import Trees
from oobforest.trees.traversal.votes import add_leaf


class Steps(Struct):
    """Working space for one tree at a time. Children come after their parent."""

    parents: Ints
    weights: Floats
    steps: Floats  # nodes by width: the node's mean less its parent's; the root's own mean
    values: Floats  # nodes by width

    @classmethod
    def for_trees(cls, trees: Trees) -> "Steps":
        size = int(np.diff(trees.roots).max())
        return cls(
            parents=scratch(size, dtype=np.int32),
            weights=scratch(size),
            steps=scratch(size * trees.width),
            values=scratch(size * trees.width),
        )


@step
def find_steps(trees: Trees, tree: int, leaf_weights: Floats, work: Steps) -> int:
    """Fill in the parents, weights and steps of a tree, and return its number of nodes."""
    nodes, width = trees.nodes[trees.roots[tree] : trees.roots[tree + 1]], trees.width
    means, weights, leaf = work.steps, work.weights, (trees.roots[tree + 1] + tree + 1) // 2
    for i in range(len(nodes) * width):
        means[i] = 0.0
    for node in range(len(nodes) - 1, -1, -1):
        left = node + nodes[node].left
        if left == node:
            leaf -= 1
            weights[node] = leaf_weights[leaf]
            add_leaf(trees, tree, nodes[node].cut, 1.0, means[node * width :])
        else:
            work.parents[left] = work.parents[left + 1] = node
            weights[node] = weights[left] + weights[left + 1]
            right_share = weights[left + 1] / weights[node]
            for channel in range(width):
                on_left, on_right = left * width + channel, (left + 1) * width + channel
                gap = means[on_right] - means[on_left]
                means[node * width + channel] = means[on_left] + right_share * gap
                means[on_left], means[on_right] = -right_share * gap, (1 - right_share) * gap
    return len(nodes)


@inline
def add_up_steps(work: Steps, size: int, width: int, strengths: Floats, shares: Floats) -> None:
    """Each node's distance from the root, mixed over some strengths."""
    for channel in range(width):
        work.values[channel] = 0.0
    for left in range(1, size, 2):
        parent, factor = work.parents[left], 0.0
        for i in range(len(strengths)):
            factor += shares[i] * work.weights[parent] / (work.weights[parent] + strengths[i])
        for channel in range(width):
            above = work.values[parent * width + channel]
            for place in (left * width + channel, (left + 1) * width + channel):
                work.values[place] = above + factor * work.steps[place]


@kernel
def _add_departures(
    trees: Trees,
    leaf_weights: Floats,
    reached: Ints,
    strengths: Floats,
    work: Steps,
    one: Floats,
    sums: Floats,
) -> None:
    n_trees, width = len(trees.roots) - 1, trees.width
    n_rows = len(reached) // n_trees
    for tree in range(n_trees):
        size, leaves = find_steps(trees, tree, leaf_weights, work), reached[tree * n_rows :]
        for i in range(len(strengths)):
            add_up_steps(work, size, width, strengths[i : i + 1], one)
            own = sums[i * n_rows * width :]
            for row in range(n_rows):
                node = max(leaves[row], 0)  # the root adds nothing
                for channel in range(width):
                    own[row * width + channel] += work.values[node * width + channel]


@kernel
def _subtract_departures(
    trees: Trees, leaf_weights: Floats, reached: Ints, strength: Floats, work: Steps, one: Floats, out: Floats
) -> None:
    n_trees, width = len(trees.roots) - 1, trees.width
    n_rows = len(reached) // n_trees
    for tree in range(n_trees):
        add_up_steps(work, find_steps(trees, tree, leaf_weights, work), width, strength, one)
        for place in range(tree * n_rows, (tree + 1) * n_rows):
            node = max(reached[place], 0)
            for channel in range(width):
                out[place * width + channel] -= work.values[node * width + channel]


@kernel
def _write_leaves(
    trees: Trees, leaf_weights: Floats, strength: Floats, work: Steps, one: Floats, out: Floats
) -> None:
    width, written = trees.width, 0
    for tree in range(len(trees.roots) - 1):
        size, nodes = find_steps(trees, tree, leaf_weights, work), trees.nodes[trees.roots[tree] :]
        add_up_steps(work, size, width, strength, one)
        for node in range(size):
            if nodes[node].left == 0:
                for channel in range(width):
                    out[written] = work.steps[channel] + work.values[node * width + channel]
                    written += 1


@kernel
def _write_gains(trees: Trees, leaf_weights: Floats, work: Steps, gains: Floats) -> None:
    width, split = trees.width, 0
    for tree in range(len(trees.roots) - 1):
        nodes = trees.nodes[trees.roots[tree] :]
        for node in range(find_steps(trees, tree, leaf_weights, work)):
            left = node + nodes[node].left
            if left > node:
                gains[split] = 0.0
                for place in range(left * width, (left + 2) * width):
                    gains[split] += work.weights[place // width] * work.steps[place] ** 2
                split += 1


def gains_of_steps(trees: Trees) -> Array:
    """Per split: the weighted sum of squares that its two steps explain."""
    gains = np.empty(len(trees.gains))
    _write_gains(trees, trees.leaves["weight"].astype(float), Steps.for_trees(trees), gains)
    return gains


def departures(trees: Trees, reached: Array, strengths: Array) -> Array:
    """Strengths by rows by width: how far the trees move each row from their roots, summed over trees.

    `reached` is trees by rows: the row's leaf, or -1 where the tree is to be left out.
    """
    sums = np.zeros((len(strengths), reached.shape[1], trees.width))
    weights, work = trees.leaves["weight"].astype(float), Steps.for_trees(trees)
    _add_departures(trees, weights, reached, strengths, work, np.ones(1), sums)
    return sums


def subtract_departures(trees: Trees, reached: Array, strength: float, residuals: Array) -> None:
    """Take each tree's steps from its own residuals, which are trees by rows by width."""
    weights, work = trees.leaves["weight"].astype(float), Steps.for_trees(trees)
    _subtract_departures(trees, weights, reached, np.array([strength], float), work, np.ones(1), residuals)


def shrink(trees: Trees, strength: float, probabilities: bool) -> Trees:
    """The trees with shrunk leaves. Each new value is a weighted mean of the old ones."""
    if strength == 0:
        return trees
    weights, work = trees.leaves["weight"].astype(float), Steps.for_trees(trees)
    check_memory(12 * len(weights) * trees.width, "Shrunk leaves", "Raise min_samples_leaf.")
    values = np.empty((len(weights), trees.width))
    _write_leaves(trees, weights, np.array([strength], float), work, np.ones(1), values)
    return with_values(trees, np.clip(values, 0, 1, out=values) if probabilities else values)
