"""Shrinking trees, and cutting off the splits of which shrinkage leaves too little to matter."""

import copy

import numpy as np

from oobforest.compiled.buffers import Array, Floats, Ints
from oobforest.compiled.kernels import inline, kernel
from oobforest.compiled.structs import Struct
from oobforest.data.limits import check_memory
from oobforest.runtime.scratch import scratch
from oobforest.trees.nodes import LEAF, NODE, Leaves, Trees, narrowed
from oobforest.trees.shrinkage import Steps, add_up_steps, find_steps


class _Thinning(Struct):
    """The trees that are read and written, and working space for one at a time."""

    trees: Trees
    weights: Floats  # per leaf, as are the next two
    rows: Ints
    impurities: Floats
    out: Trees
    out_leaves: Leaves
    out_values: Floats
    # Per node:
    steps: Steps
    node_rows: Ints
    gains: Floats
    losses: Floats  # weight times impurity
    profits: Floats  # what the splits from here down add to the variance, less their cost
    places: Ints  # in the thinned tree, or -1


@inline
def _find_profits(work: _Thinning, tree: int, size: int, cost: float) -> None:
    """From the leaves up, as in cost-complexity pruning."""
    trees, weights, values, width = work.trees, work.steps.weights, work.steps.values, work.trees.width
    nodes, end = trees.nodes[trees.roots[tree] :], trees.roots[tree + 1]
    leaf, split = (end + tree + 1) // 2, (end - tree - 1) // 2
    for node in range(size - 1, -1, -1):
        left, profit = node + nodes[node].left, 0.0
        if left == node:
            leaf -= 1
            work.node_rows[node], work.losses[node] = work.rows[leaf], weights[node] * work.impurities[leaf]
        else:
            split -= 1
            work.gains[node] = trees.gains[split]
            work.node_rows[node] = work.node_rows[left] + work.node_rows[left + 1]
            work.losses[node] = work.losses[left] + work.losses[left + 1] + trees.gains[split]
            profit = work.profits[left] + work.profits[left + 1] - cost * weights[0]
            for child in range(left, left + 2):
                for channel in range(width):
                    gap = values[child * width + channel] - values[node * width + channel]
                    profit += weights[child] * gap * gap
        work.profits[node] = max(profit, 0.0)


@inline
def _write_tree(work: _Thinning, tree: int, size: int) -> None:
    """Nodes keep their order, so a split's children are the next two that have no place yet."""
    out, width, places, weights = work.out, work.trees.width, work.places, work.steps.weights
    nodes, root = work.trees.nodes[work.trees.roots[tree] :], out.roots[tree]
    places[0], kept = 0, 1
    for node in range(1, size):
        stays = work.profits[work.steps.parents[node]] > 0 and places[work.steps.parents[node]] >= 0
        places[node] = kept if stays else -1
        kept += stays
    leaf, split = (root + tree) // 2, (root - tree) // 2
    for node in range(size):
        if places[node] < 0:
            continue
        new = out.nodes[root + places[node]]
        if work.profits[node] > 0:
            new.cut, new.test = nodes[node].cut, nodes[node].test
            new.left, out.gains[split] = places[node + nodes[node].left] - places[node], work.gains[node]
            split += 1
        else:
            new.cut, new.left, new.test, leaves = 0, 0, 0, work.out_leaves
            leaves.weight[leaf], leaves.rows[leaf] = weights[node], work.node_rows[node]
            leaves.impurity[leaf] = work.losses[node] / weights[node]
            for channel in range(width):
                work.out_values[leaf * width + channel] = work.steps.values[node * width + channel]
            leaf += 1
    out.roots[tree + 1] = root + kept


@kernel
def _thin(work: _Thinning, strengths: Floats, shares: Floats, cost: float) -> None:
    for tree in range(len(work.trees.roots) - 1):
        size = find_steps(work.trees, tree, work.weights, work.steps)
        add_up_steps(work.steps, size, work.trees.width, strengths, shares[tree * len(strengths) :])
        _find_profits(work, tree, size, cost)
        _write_tree(work, tree, size)


def thinned(trees: Trees, strengths: Array, shares: Array, cost: float) -> tuple[Trees, Array]:
    """Trees whose leaves have yet to be given values, and those values: leaves by width.

    A value is the steps from the root, mixed over strengths by `shares` (trees by strengths). Splits are
    kept where they add more than `cost` each to the variance of a tree's values over its bag.
    """
    n_leaves, size = len(trees.leaves["weight"]), int(np.diff(trees.roots).max())
    check_memory(12 * n_leaves * trees.width, "Shrunk leaves", "Fit a plain forest.")
    out = copy.copy(trees)
    out.nodes, out.gains = scratch(len(trees.nodes), dtype=NODE), scratch(len(trees.gains))
    out.roots = np.zeros_like(trees.roots)
    leaves = Leaves(**{name: scratch(n_leaves, dtype=LEAF[name]) for name in Leaves.names})
    values = scratch(n_leaves * trees.width)
    work = _Thinning(
        trees=trees,
        weights=trees.leaves["weight"].astype(float),
        rows=trees.leaves["rows"].astype(np.int32),
        impurities=trees.leaves["impurity"].astype(float),
        out=out,
        out_leaves=leaves,
        out_values=values,
        steps=Steps.for_trees(trees),
        node_rows=scratch(size, dtype=np.int32),
        gains=scratch(size),
        losses=scratch(size),
        profits=scratch(size),
        places=scratch(size, dtype=np.int32),
    )
    _thin(work, strengths, np.ascontiguousarray(shares, float), cost)
    n_kept = (out.roots[-1] + len(out)) // 2
    out.nodes, out.gains = out.nodes[: out.roots[-1]], out.gains[: n_kept - len(out)]
    out.leaves = {name: narrowed(getattr(leaves, name)[:n_kept]) for name in Leaves.names}
    return out, values[: n_kept * trees.width].reshape(n_kept, -1)
