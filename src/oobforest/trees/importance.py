"""Impurity importance: from the bags alone (MDI), or debiased by the out-of-bag rows."""

import numpy as np

from oobforest.compiled.buffers import Array, Floats, Ints
from oobforest.compiled.kernels import inline, kernel
from oobforest.tasks.base import weighted_mean
from oobforest.tasks.response import Response
from oobforest.trees.node_sums import node_sums
from oobforest.trees.nodes import ROUTE_BITS, Nodes, Trees

_NOISE = 0.7  # the spread of a useless column's z-score: 0.3 to 0.7 on noise, the most in shallow trees
_FLOOR = 1e-9  # of the least real share
_NO_SIGNAL = 0.02  # how much of the ranking is kept where none of it stands out from noise


def impurity_drops(trees: Trees) -> Array:
    """Trees by columns: the drop in impurity from each column's splits, as a share of the root's impurity."""
    credit = np.zeros((len(trees), len(trees.layout.levels)))
    for member in range(len(trees)):
        tree = trees.part(range(member, member + 1))
        columns = (tree.nodes["test"][tree.nodes["left"] > 0] >> ROUTE_BITS) - 1
        credit[member] = np.bincount(columns, tree.gains, credit.shape[1])
        left = np.sum(tree.leaves["weight"] * tree.leaves["impurity"].astype(float))
        credit[member] /= tree.gains.sum() + (left if left < np.inf else 0) or 1
    return credit


def impurity_shares(trees: Trees) -> Array:
    """Trees by columns: each column's share of a tree's drop in impurity. Trees with no drop are left out."""
    drops = impurity_drops(trees)
    useful = drops[drops.any(axis=1)]
    return useful / useful.sum(axis=1, keepdims=True) if len(useful) else drops


def debiased_shares(trees: Trees, credit: Array, n_rows: int) -> Array:
    """Shares that sum to 1, from each column's debiased credit as a share of the target's variance.

    Dividing by the total would stretch pure noise into a ranking. So unless some column's credit stands out
    from what chance gives, the columns that were split on get nearly equal shares.
    """
    drops = impurity_drops(trees).mean(axis=0)
    used = drops > 0
    if not used.any():
        return drops
    # A useless column's credit is a covariance over the rows, between the target and what its splits add.
    z_scores = credit[used] / np.sqrt(drops[used] / n_rows)
    by_chance = _NOISE * np.sqrt(2 * np.log(2 * used.sum()))
    trust = np.clip(2 * (z_scores.max() / by_chance - 1), _NO_SIGNAL, 1)
    return trust * positive_shares(credit, used) + (1 - trust) * used / used.sum()


def positive_shares(credit: Array, used: Array) -> Array:
    """Used columns that earn nothing get tiny shares in the same order, so that selectors can rank them."""
    places = (np.unique(credit, return_inverse=True)[1] + 1) / len(credit)
    least = credit.min(initial=np.abs(credit).max() or 1, where=credit > 0)
    shares = np.where(credit > 0, credit, places * _FLOOR * least) * used
    return shares / (shares.sum() or 1)


@inline
def _agreement(inside: Floats, outside: Floats, width: int) -> float:
    """The bag's weight in a node, times the product of the in-bag and out-of-bag means there."""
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
                    bag, oob = inside[node * span :], outside[node * span :]
                    drop += sign * (bag[0] * oob[span - 1] / oob[0] / 2 - _agreement(bag, oob, width))
                credit[(nodes[index].test >> ROUTE_BITS) - 1] += drop / inside[0]


def debiased_credit(
    tree: Trees, leaves: Array, weightings: Array, response: Response, centre: float
) -> Array:
    """One tree's credit by columns, under each weighting of the rows. `leaves` is -1 for rows not out of bag.

    Half of the bag's variance plus the out-of-bag squared error, of class indicators, is 1 − Σ p·q: one
    formula serves classes and numbers.
    """
    inside = node_sums(tree, centre)
    outside, credit = np.empty_like(inside), np.zeros((len(weightings), len(tree.layout.levels)))
    for weights, row in zip(weightings, credit, strict=True):
        _credit_splits(tree.nodes, inside, leaves, weights, response, centre, outside, row)
    return credit * (2 if response.classes and response.width == 1 else 1) / response.outputs


def root_impurity(response: Response, weights: Array) -> float:
    """The Gini impurity or the variance of all rows: the unit of `debiased_credit`."""
    values, shares = response.values, weights / weights.sum()
    if response.classes:
        totals = np.bincount(values.astype(np.intp).ravel(), np.repeat(shares, response.outputs))
        return float(1 - np.sum(totals**2) / response.outputs)
    return float(weighted_mean((values - weighted_mean(values, shares)) ** 2, shares).mean())
