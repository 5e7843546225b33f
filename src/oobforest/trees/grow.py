"""Growing a tree on a bag."""

import math

from oobforest.compiled import random
from oobforest.compiled.buffers import Ints
from oobforest.compiled.kernels import inline, kernel, step
from oobforest.trees.categories import order_many_levels
from oobforest.trees.describe import describe
from oobforest.trees.finish import finish, leaf_value
from oobforest.trees.frontier import pop, push
from oobforest.trees.nodes import ROUTE_BITS, Leaves, Trees
from oobforest.trees.partition import part_rows
from oobforest.trees.search import TIE, find_split
from oobforest.trees.state import Grower
from oobforest.trees.thresholds import threshold


@kernel
def grow(g: Grower, bags: Ints, first_member: int, out: Trees, leaves: Leaves) -> None:
    """Grow a tree on each of some bags, given as a count for every row of the table."""
    n = g.ranks.n_rows
    for tree in range(len(bags) // n):
        random.start(g.random, g.rules.seed, first_member + tree, random.SPLIT_STREAM)
        size = _fill(g, bags[tree * n : (tree + 1) * n])
        if len(g.layout.ordered):
            describe(g, 0, size)
            for i in range(len(g.layout.ordered)):
                order_many_levels(g, g.layout.ordered[i])
        g.n_drafts, g.n_frontier = 1, 0
        _bound(g, 0, -math.inf, math.inf)
        _open(g, 0, 0, size, 0)
        while g.n_frontier and (g.n_drafts + 1) // 2 != g.rules.max_leaves and not g.stop[0]:
            _add_children(g, pop(g))
        finish(g, out, leaves, tree)


@inline
def _fill(g: Grower, counts: Ints) -> int:
    rules, size, total, all_ones = g.rules, 0, 0.0, True
    for row in range(len(counts)):
        weight = max(counts[row], 0) * (rules.weights[row] if len(rules.weights) else 1.0)
        g.cases[2 * size], g.cases[2 * size + 1] = weight, g.response.values[row * g.response.outputs]
        g.rows[size] = row
        size += weight > 0
        total += weight
        all_ones &= (weight == 0) | (weight == 1)
    g.bag_weight, g.counting = total, rules.min_leaf_rows > 1 and not all_ones
    g.min_leaf_weight = max(rules.min_leaf_share * total, rules.min_leaf_rows if all_ones else 0)
    for column in range(len(g.columns)):
        g.columns[column], g.constant[2 * column + 1] = column, 0
    return size


@step
def _open(g: Grower, index: int, start: int, stop: int, depth: int) -> None:
    """Draft a node as a leaf. If it can be split, part its rows and put it on the frontier."""
    node, rules, draft = g.node, g.rules, g.drafts[index]
    describe(g, start, stop)
    if len(rules.directions):
        node.floor, node.ceiling = g.bounds[2 * index], g.bounds[2 * index + 1]
        node.value = min(max(node.value, node.floor), node.ceiling)
    draft.start, draft.stop, draft.depth, draft.left = start, stop, depth, 0
    draft.weight, draft.impurity, draft.value = node.weight, node.loss / node.weight, leaf_value(g)
    if not node.mixed or node.size < rules.min_split_rows or depth >= rules.max_depth:
        return
    # The second bound is more than rounding can leave on an empty side.
    node.min_weight = max(g.min_leaf_weight, node.weight * node.size * 2.0**-52)
    if node.weight < 2 * node.min_weight or not find_split(g):
        return
    if g.best.gain + TIE * node.loss >= rules.min_gain * g.bag_weight or rules.min_gain == 0:
        part_rows(g, index)
        if start < draft.middle < stop:
            push(g, index)


@inline
def _add_children(g: Grower, index: int) -> None:
    draft, left = g.drafts[index], g.n_drafts
    draft.left = left
    g.n_drafts += 2
    if len(g.rules.directions):
        _bound_children(g, index)
    _open(g, left + 1, draft.middle, draft.stop, draft.depth + 1)
    _open(g, left, draft.start, draft.middle, draft.depth + 1)
    if draft.between:  # only now, when the values have had time to reach the cache
        draft.cut = threshold(g.ranks.keys[g.ranks.key_starts[(draft.test >> ROUTE_BITS) - 1] :], draft.cut)
    draft.test |= draft.unlearned * (g.drafts[left + 1].weight >= g.drafts[left].weight)


@inline
def _bound(g: Grower, index: int, floor: float, ceiling: float) -> None:
    g.bounds[2 * index], g.bounds[2 * index + 1] = floor, ceiling


@step
def _bound_children(g: Grower, index: int) -> None:
    """After a split on a monotonic column, neither side's predictions may cross the middle of the two."""
    draft, floor, ceiling = g.drafts[index], g.bounds[2 * index], g.bounds[2 * index + 1]
    direction, middle = g.rules.directions[(draft.test >> ROUTE_BITS) - 1], 0.0
    for start, stop in ((draft.start, draft.middle), (draft.middle, draft.stop)):
        describe(g, start, stop)
        middle += min(max(g.node.value, floor), ceiling) / 2
    _bound(g, draft.left, middle if direction < 0 else floor, middle if direction > 0 else ceiling)
    _bound(g, draft.left + 1, middle if direction > 0 else floor, middle if direction < 0 else ceiling)
