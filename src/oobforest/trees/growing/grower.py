"""Growing a tree on a bag."""

import math

from oobforest.compiled.buffers import Ints
from oobforest.compiled.kernels import inline, kernel, step
from oobforest.primitives import random
from oobforest.trees.growing.finish import finish
from oobforest.trees.growing.frontier import pop, push
from oobforest.trees.growing.leaves import describe_rows, draft_leaf
from oobforest.trees.growing.partition import partition
from oobforest.trees.growing.small_nodes import MOST_WAITING, put_off, split_small_nodes
from oobforest.trees.nodes import ROUTE_BITS, Leaves, Trees
from oobforest.trees.splitting.batch import MOST_ROWS
from oobforest.trees.splitting.categories import order_many_levels
from oobforest.trees.splitting.node_stats import count_node
from oobforest.trees.splitting.search import find_split, gains_enough
from oobforest.trees.splitting.state import Grower


@kernel
def grow(g: Grower, bags: Ints, first_member: int, out: Trees, leaves: Leaves) -> None:
    """Grow a tree on each of some bags, given as a count for every row of the table."""
    n = g.ranks.n_rows
    for tree in range(len(bags) // n):
        random.start(g.random, g.options.seed, first_member + tree, random.SPLIT_STREAM)
        size = _fill(g, bags[tree * n : (tree + 1) * n])
        if len(g.layout.ordered):
            _order_levels(g, size)
        g.n_drafts, g.n_frontier = 1, 0
        _bound(g, 0, -math.inf, math.inf)
        _open(g, 0, 0, size, 0)
        while g.n_frontier and (g.n_drafts + 1) // 2 != g.options.max_leaves and not g.stop[0]:
            _add_children(g, pop(g))
            if g.batch.waiting_rows > MOST_WAITING:
                split_small_nodes(g)
        split_small_nodes(g)
        finish(g, out, leaves, tree)


@inline
def _fill(g: Grower, counts: Ints) -> int:
    options, size, total, all_ones = g.options, 0, 0.0, True
    for row in range(len(counts)):
        weight = max(counts[row], 0) * (options.weights[row] if len(options.weights) else 1.0)
        g.cases[2 * size], g.cases[2 * size + 1] = weight, g.response.values[row * g.response.outputs]
        g.rows[size] = row
        size += weight > 0
        total += weight
        all_ones &= (weight == 0) | (weight == 1)
    g.bag_weight, g.counting = total, options.min_leaf_rows > 1 and not all_ones
    g.counted = all_ones and len(g.labels) > 0
    g.min_leaf_weight = max(options.min_leaf_share * total, options.min_leaf_rows if all_ones else 0)
    for column in range(len(g.columns)):
        g.columns[column], g.constant[2 * column + 1], g.coded.narrow[2 * column + 1] = column, 0, 0
    return size


@step
def _order_levels(g: Grower, size: int) -> None:
    describe_rows(g, 0, size)
    for i in range(len(g.levels.orders)):
        g.levels.orders[i] = 0
    if g.node.mixed:  # a pure root is never split, and its classes are not counted
        for i in range(len(g.layout.ordered)):
            order_many_levels(g, g.layout.ordered[i])


@step
def _open(g: Grower, index: int, start: int, stop: int, depth: int) -> None:
    """Draft a node as a leaf. If it can be split, partition its rows and put it on the frontier."""
    node, options, draft = g.node, g.options, g.drafts[index]
    if g.plain and stop - start <= MOST_ROWS:
        put_off(g, index, start, stop, depth)
        return
    if g.counted:
        count_node(g, start, stop)
    else:
        describe_rows(g, start, stop)
    draft.start, draft.stop, draft.depth, draft.left = start, stop, depth, 0
    draft_leaf(g, index)
    if not node.mixed or node.size < options.min_split_rows or depth >= options.max_depth:
        return
    # The second bound is more than rounding can leave on an empty side, and the third keeps it above 0.
    node.min_weight = max(g.min_leaf_weight, node.weight * node.size * 2.0**-52, 5e-324)
    if node.weight < 2 * node.min_weight or not find_split(g):
        return
    if gains_enough(g, node.loss):
        partition(g, index)
        if start < draft.middle < stop:  # whatever rounding did to the gains, no child is empty
            push(g, index)


@inline
def _add_children(g: Grower, index: int) -> None:
    draft, left = g.drafts[index], g.n_drafts
    draft.left = left
    g.n_drafts += 2
    if len(g.options.directions):
        _bound_children(g, index)
    _open(g, left + 1, draft.middle, draft.stop, draft.depth + 1)
    _open(g, left, draft.start, draft.middle, draft.depth + 1)


@inline
def _bound(g: Grower, index: int, floor: float, ceiling: float) -> None:
    g.bounds[2 * index], g.bounds[2 * index + 1] = floor, ceiling


@step
def _bound_children(g: Grower, index: int) -> None:
    """After a split on a monotonic column, neither side's predictions may cross the middle of the two."""
    draft, floor, ceiling = g.drafts[index], g.bounds[2 * index], g.bounds[2 * index + 1]
    direction, middle = g.options.directions[(draft.test >> ROUTE_BITS) - 1], 0.0
    for start, stop in ((draft.start, draft.middle), (draft.middle, draft.stop)):
        describe_rows(g, start, stop)
        middle += min(max(g.node.value, floor), ceiling) / 2
    _bound(g, draft.left, middle if direction < 0 else floor, middle if direction > 0 else ceiling)
    _bound(g, draft.left + 1, middle if direction > 0 else floor, middle if direction < 0 else ceiling)
