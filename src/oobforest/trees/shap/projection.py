"""A forest whose leaves are one weighted sum of another's channels, which is explained that much faster."""

import copy
import weakref

import numpy as np

from oobforest.compiled.bits import float_to_bits
from oobforest.compiled.buffers import Array, Floats
from oobforest.compiled.kernels import kernel
from oobforest.trees.nodes import Nodes, Trees
from oobforest.trees.traversal.votes import entries_of

# Each forest's latest projection is kept, and with it its survey.
_projections: weakref.WeakKeyDictionary[Trees, tuple[Array, Trees]] = weakref.WeakKeyDictionary()


def projected(trees: Trees, factors: Array) -> Trees:
    """`trees` must be wider than 1, and the result has width 1."""
    if trees not in _projections or not np.array_equal(_projections[trees][0], factors):
        factors, nodes = np.array(factors, np.float64), trees.nodes.copy()
        _project(trees, factors, nodes)
        projection = copy.copy(trees)
        projection.nodes, projection.width = nodes, 1
        _projections[trees] = factors, projection
    return _projections[trees][1]


@kernel
def _project(trees: Trees, factors: Floats, nodes: Nodes) -> None:
    for tree in range(len(trees.roots) - 1):
        for node in range(trees.roots[tree], trees.roots[tree + 1]):
            if nodes[node].left == 0:
                value = 0.0
                for entry in entries_of(trees, tree, nodes[node].cut):
                    value += factors[trees.channels[entry]] * trees.amounts[entry]
                nodes[node].cut = float_to_bits(value)
