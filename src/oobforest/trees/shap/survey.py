"""What SHAP values need of a forest that does not depend on the rows."""

import weakref

import numpy as np

from oobforest.compiled.bits import bits_to_float
from oobforest.compiled.buffers import Floats, Ints, Longs
from oobforest.compiled.kernels import inline, kernel
from oobforest.compiled.structs import Struct
from oobforest.trees.nodes import ROUTE_BITS, Nodes, Trees
from oobforest.trees.shap.quadrature import count_points, rule
from oobforest.trees.traversal.votes import entries_of

_ROUNDING = 1e-13  # how far from 1 the shares of a leaf may add up


class Survey(Struct):
    ratios: Floats  # per node: its share of its parent's training weight
    means: Floats  # trees by width: the mean leaf
    path_columns: Longs  # per tree: the most distinct columns on any path
    depth: int = 0  # the most splits on any path
    n_points: int = 0  # of the longest rule

    # Per channel. A walk takes `centres` from the leaves and divides by `scales`, which keeps its precision.
    counts: Longs  # of the leaves that have the channel
    lowest: Floats
    highest: Floats
    centres: Floats = np.empty(0)
    scales: Floats = np.empty(0)
    inverse_scales: Floats = np.empty(0)
    # If every leaf adds up to 1, the others' SHAP values imply one channel's, and walks leave it out.
    implied: int = -1

    # Each tree's quadrature rule.
    rule_starts: Longs = np.empty(0, np.int64)
    rule_sizes: Longs = np.empty(0, np.int64)
    points: Floats = np.empty(0)
    point_weights: Floats = np.empty(0)


# A survey takes as long as explaining one row, so it is kept for as long as its forest.
_surveys: weakref.WeakKeyDictionary[Trees, Survey] = weakref.WeakKeyDictionary()


def survey_of(trees: Trees) -> Survey:
    if trees not in _surveys:
        _surveys[trees] = _make_survey(trees)
    return _surveys[trees]


def _make_survey(trees: Trees) -> Survey:
    survey = Survey(
        ratios=np.empty(len(trees.nodes)),
        means=np.zeros((len(trees), trees.width)),
        path_columns=np.zeros(len(trees), np.int64),
        counts=np.zeros(trees.width, np.int64),
        lowest=np.full(trees.width, np.inf),
        highest=np.full(trees.width, -np.inf),
    )
    leaf_weights = np.ascontiguousarray(trees.leaves["weight"], np.float64)
    if _measure_leaves(trees, leaf_weights, survey):
        survey.implied = int(survey.counts.argmax())
    uses = np.zeros(len(trees.layout.levels) + 1, np.int32)
    _measure_paths(trees, survey, uses, np.empty(np.diff(trees.roots).max() + 2, np.int64))

    # A channel that some leaf lacks keeps its zeros, which cost nothing.
    centres = np.clip(survey.means[0], survey.lowest, survey.highest)
    survey.centres = np.where(survey.counts == len(leaf_weights), centres, 0.0)
    spans = np.maximum(survey.highest - survey.centres, survey.centres - survey.lowest)
    survey.scales = np.maximum(spans, np.finfo(float).tiny)
    survey.inverse_scales = 1 / survey.scales

    survey.rule_sizes = count_points(survey.path_columns)
    survey.n_points = int(survey.rule_sizes.max())
    sizes, which = np.unique(survey.rule_sizes, return_inverse=True)
    survey.rule_starts = (sizes.cumsum() - sizes)[which]
    survey.points, survey.point_weights = np.hstack([rule(size) for size in sizes.tolist()])
    return survey


@kernel
def _measure_leaves(trees: Trees, leaf_weights: Floats, survey: Survey) -> bool:
    """Find the ratios, means and ranges. True if every leaf is a vector that adds up to 1."""
    weights, leaf, shares = survey.ratios, len(leaf_weights), trees.width > 1  # each weight becomes a ratio
    for tree in range(len(trees.roots) - 2, -1, -1):
        for node in range(trees.roots[tree + 1] - 1, trees.roots[tree] - 1, -1):
            left = node + trees.nodes[node].left
            if left > node:
                weights[node] = weights[left] + weights[left + 1]
                weights[left] /= weights[node]
                weights[left + 1] /= weights[node]
            else:
                leaf -= 1
                weights[node] = leaf_weights[leaf]
                total = _note_leaf(trees, tree, trees.nodes[node].cut, weights[node], survey)
                shares &= abs(total - 1) < _ROUNDING
        for channel in range(trees.width):
            survey.means[tree * trees.width + channel] /= weights[trees.roots[tree]]
    return shares


@inline
def _note_leaf(trees: Trees, tree: int, leaf_value: int, weight: float, survey: Survey) -> float:
    """Returns the sum of the leaf's channels."""
    total = 0.0
    for entry in entries_of(trees, tree, leaf_value) if trees.width > 1 else range(1):
        channel = trees.channels[entry] if trees.width > 1 else 0
        amount = trees.amounts[entry] if trees.width > 1 else bits_to_float(leaf_value)
        survey.means[tree * trees.width + channel] += weight * amount
        survey.counts[channel] += 1
        survey.lowest[channel] = min(survey.lowest[channel], amount)
        survey.highest[channel] = max(survey.highest[channel], amount)
        total += amount
    return total


@kernel
def _measure_paths(trees: Trees, survey: Survey, uses: Ints, stack: Longs) -> None:
    for tree in range(len(trees.roots) - 1):
        depth, survey.path_columns[tree] = _longest_paths(trees.nodes[trees.roots[tree] :], uses, stack)
        survey.depth = max(survey.depth, depth)


@inline
def _longest_paths(nodes: Nodes, uses: Ints, stack: Longs) -> tuple[int, int]:
    """The most splits, and the most distinct columns, on any path of a tree.

    `uses` counts each column's splits on the path. The stack holds splits to enter, and ~splits to leave.
    """
    stack[0], top = 0, int(nodes[0].left != 0)
    depth = distinct = most_depth = most_distinct = 0
    while top:
        top -= 1
        node = stack[top]
        if node < 0:
            column = nodes[~node].test >> ROUTE_BITS
            uses[column] -= 1
            distinct -= uses[column] == 0
            depth -= 1
            continue
        column, left = nodes[node].test >> ROUTE_BITS, node + nodes[node].left
        distinct += uses[column] == 0
        uses[column] += 1
        depth += 1
        most_depth, most_distinct = max(most_depth, depth), max(most_distinct, distinct)
        stack[top] = ~node
        top += 1
        for child in range(left, left + 2):
            stack[top] = child
            top += nodes[child].left != 0
    return most_depth, most_distinct
