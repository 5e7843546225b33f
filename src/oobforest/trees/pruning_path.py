"""The sequence of minimal cost-complexity pruning."""

import heapq

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.trees.structure import TreeStructure


def pruning_path(tree: TreeStructure, gains: Array) -> tuple[Array, Array]:
    """Each `ccp_alpha` at which a branch is pruned, and the tree's impurity from there on."""
    weight = tree.weighted_n_node_samples[0]
    branches: dict[int, list[tuple[float, float, int]]] = {}  # a heap, with the last to be pruned on top
    for node, gain in zip(np.flatnonzero(tree.children_left > 0)[::-1], gains[::-1] / weight, strict=True):
        small, heap = sorted((branches.pop(tree.children_left[node] + side, []) for side in (0, 1)), key=len)
        for branch in small:
            heapq.heappush(heap, branch)
        splits = 1
        while heap and -heap[0][0] >= gain / splits:  # it would outlast this node, so they go together
            _, more_gain, more_splits = heapq.heappop(heap)
            gain, splits = gain + more_gain, splits + more_splits
        heapq.heappush(heap, (-gain / splits, gain, splits))
        branches[node] = heap
    steps = np.array([(0.0, 0.0, 0), *sorted(branches.get(0, []), reverse=True)])
    return np.abs(steps[:, 0]), tree.impurity[0] - steps[:, 1].sum() + np.cumsum(steps[:, 1])
