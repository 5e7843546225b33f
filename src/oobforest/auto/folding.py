"""Folding shrinkage, weights and the additive model into the leaves of one forest.

A forest predicts the mean of its trees, and a bag's model is a sum. So with R trees to a bag, each leaf holds
the bag's mean plus R times its share of that sum.
"""

import numpy as np

from oobforest.auto.binning import BinnedTable
from oobforest.auto.parts import ADDITIVE
from oobforest.auto.pool import Candidates, Pool
from oobforest.compiled.buffers import Array
from oobforest.trees.assembling import Lookup, blank_trees, interleave
from oobforest.trees.leaf_values import leaves_per_tree, scaled, with_values
from oobforest.trees.nodes import Layout, Trees
from oobforest.trees.shrinkage import gains_of_steps
from oobforest.trees.thinning import thinned

_FEWEST_TREES = 2  # in a bag: the rest of the package takes trees that share a bag for terms of a sum
_EMPTY_BIN = 1e-3  # rows; a leaf needs some weight, since means and SHAP values divide by it
# The splits that are cut off hold at most this share of the loss as variance. The bound is loose, and most of
# that variance would have cancelled between the bags.
_THINNING = 0.04


def fold(pool: Pool, candidates: Candidates, weights: Array, loss: float) -> Trees:
    """`weights` is bags by candidates, and `loss` their squared error. The pool's trees are given up."""
    n_additive = max((len(additive.columns) for additive in pool.additives), default=0)
    n_trees = sum(grown.part.stages for grown in pool.forests.values()) + n_additive
    n_constants = max(not pool.shrinks, _FEWEST_TREES - n_trees)
    n_trees += n_constants
    n_splits = sum(len(trees.gains) for grown in pool.forests.values() for trees in grown.batches)
    # Of few splits, each may be a weak but real effect. So none that holds more than one row's loss is cut.
    share = min(_THINNING * len(pool) / max(n_splits, 1), 1 / len(pool.training.bags.present))
    means, cost, parts = np.array(pool.draws.means), n_trees**2 * share * loss, []
    for name, grown in pool.forests.items():
        trees, stages = interleave(grown.batches, 1), grown.part.stages
        shares = n_trees * (weights @ candidates.shares[name]).repeat(stages, axis=0)
        grown.batches.clear()
        if pool.shrinks:
            trees, values = thinned(trees, pool.strengths(name), shares, cost)
            values += means.repeat(stages, axis=0).repeat(leaves_per_tree(trees), axis=0)
            parts.append(with_values(trees, values))
        else:
            parts.append(scaled(trees, shares[:, 0]))
    if pool.binned is not None and n_additive:
        factors = n_trees * weights @ candidates.shares[ADDITIVE][:, 0]
        parts.append(_additive_trees(pool, pool.binned, n_additive, factors))
    if n_constants:
        if not pool.shrinks:  # scaled trees hold their share of the mean, and single leaves hold the rest
            means = n_trees / n_constants * (1 - weights.sum(axis=1, keepdims=True)) * means
        parts += [_constants(pool, means)] * n_constants
    return interleave(parts, len(pool))


def _constants(pool: Pool, values: Array) -> Trees:
    layout, n_rows = Layout.of(pool.table.ranks.levels), len(pool.training.bags.present)
    lookups = [Lookup.single_leaf(layout)] * len(values)
    return with_values(
        blank_trees(layout, values.shape[1], lookups, np.full(len(values), float(n_rows))), values
    )


def _additive_trees(pool: Pool, binned: BinnedTable, per_bag: int, factors: Array) -> Trees:
    """A tree for each column's effect in each bag. Single leaves fill up a bag that has fewer effects."""
    spare, lookups, effects, shares = Lookup.single_leaf(binned.layout), [], [], []
    for additive in pool.additives:
        columns = additive.columns.tolist()
        own, n_spare = [binned.lookup(column) for column in columns], per_bag - len(columns)
        bins = [binned.bins.starts[column] + lookup.bins for column, lookup in zip(columns, own, strict=True)]
        leaves = np.concatenate([np.empty(0, np.intp), *bins])
        lookups += own + [spare] * n_spare
        effects.append(
            np.concatenate([additive.effects[leaves], np.zeros((n_spare, additive.effects.shape[1]))])
        )
        shares += [binned.shares[leaves], np.ones(n_spare)]
    rows = np.maximum(np.concatenate(shares) * len(pool.training.bags.present), _EMPTY_BIN)
    values = np.concatenate(
        [mean + factor * own for mean, factor, own in zip(pool.draws.means, factors, effects, strict=True)]
    )
    trees = with_values(blank_trees(binned.layout, values.shape[1], lookups, rows), values)
    trees.gains = gains_of_steps(trees)
    return trees
