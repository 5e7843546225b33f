"""Crediting columns with their splits: by the bag alone, or checked against the jury."""

import numpy as np

from oobforest.compiled.buffers import Array, Floats, Ints
from oobforest.compiled.kernels import inline, kernel
from oobforest.tasks.base import Response
from oobforest.trees.node_sums import node_sums
from oobforest.trees.nodes import ROUTE_BITS, Nodes, Trees


def impurity_shares(trees: Trees) -> Array:
    """Trees by columns: each column's share of a tree's drop in impurity. Trees with no drop are left out."""
    credit = np.zeros((len(trees), len(trees.layout.levels)))
    for member in range(len(trees)):
        tree = trees.part(range(member, member + 1))
        columns = (tree.nodes["test"][tree.nodes["left"] > 0] >> ROUTE_BITS) - 1
        credit[member] = np.bincount(columns, tree.gains, credit.shape[1]) / (tree.gains.sum() or 1)
    return credit[credit.any(axis=1)] if credit.any() else credit


@inline
def _agreement(inside: Floats, outside: Floats, width: int) -> float:
    """The bag's weight in a node, times the product of the bag's and the jury's mean there."""
    product = 0.0
    for channel in range(1, width + 1):
        product += inside[channel] * outside[channel]
    return product / outside[0]


@kernel
def _credit_splits(
    nodes: Nodes,
    inside: Floats,
    leaves: Ints,
    weights: Floats,
    response: Response,
    centre: float,
    outside: Floats,
    credit: Floats,
) -> None:
    """Zhou and Hooker's measure.

    Per node, `inside` and `outside` hold a weight, sums, and a sum of squares.
    """
    width, outputs = response.width, response.outputs
    span, indicators = width + 2, response.classes > 0 and width > 1
    for i in range(len(nodes) * span):
        outside[i] = 0.0
    for row in range(len(leaves)):
        if leaves[row] >= 0:
            sums = outside[leaves[row] * span :]
            sums[0] += weights[row]
            for output in range(outputs):
                target = response.values[row * outputs + output] - centre
                sums[1 + (int(target) if indicators else output)] += weights[row] * (
                    1.0 if indicators else target
                )
                sums[span - 1] += weights[row] * (1.0 if indicators else target * target)
    for index in range(len(nodes) - 1, -1, -1):
        left = index + nodes[index].left
        if left > index:
            for i in range(span):
                outside[index * span + i] = outside[left * span + i] + outside[(left + 1) * span + i]
            if outside[left * span] > 0 and outside[(left + 1) * span] > 0:
                drop = 0.0
                for node, sign in ((index, 1.0), (left, -1.0), (left + 1, -1.0)):
                    bag, jury = inside[node * span :], outside[node * span :]
                    drop += sign * (bag[0] * jury[span - 1] / jury[0] / 2 - _agreement(bag, jury, width))
                credit[(nodes[index].test >> ROUTE_BITS) - 1] += drop / inside[0]


def debiased_credit(
    tree: Trees, leaves: Array, weightings: Array, response: Response, centre: float
) -> Array:
    """One tree's credit by columns, under each weighting of the rows. `leaves` is -1 off the jury.

    Half of the bag's variance plus the jury's squared error, of class indicators, is 1 − Σ p·q: one
    formula serves classes and numbers.
    """
    inside = node_sums(tree, centre)
    outside, credit = np.empty_like(inside), np.zeros((len(weightings), len(tree.layout.levels)))
    for weights, row in zip(weightings, credit, strict=True):
        _credit_splits(tree.nodes, inside, leaves, weights, response, centre, outside, row)
    return credit * (2 if response.classes and response.width == 1 else 1) / response.outputs
