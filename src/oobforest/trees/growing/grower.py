"""Growing a tree on a bag."""

import math

from oobforest.compiled.buffers import Ints, copy_items
from oobforest.compiled.callbacks import invoke
from oobforest.compiled.kernels import inline, kernel, step
from oobforest.primitives import random
from oobforest.tasks.response import Response
from oobforest.trees.growing.finish import finish
from oobforest.trees.growing.frontier import pop, push
from oobforest.trees.growing.large_nodes import bequeath, inherit, is_resolved, renew_words
from oobforest.trees.growing.leaves import draft_leaf
from oobforest.trees.growing.nearby import LARGE_BAG, SMALLEST_COPY
from oobforest.trees.growing.partition import partition
from oobforest.trees.growing.relabel import describe_rows
from oobforest.trees.growing.small_nodes import split_small_nodes
from oobforest.trees.growing.waiting import put_off
from oobforest.trees.nodes import ROUTE_BITS, Leaves, Trees
from oobforest.trees.splitting.batch import MOST_ROWS, MOST_WAITING
from oobforest.trees.splitting.search import find_split, gains_enough
from oobforest.trees.splitting.state import Grower


@kernel
def grow(g: Grower, near: Grower, bags: Ints, first_member: int, out: Trees, leaves: Leaves) -> None:
    """Grow a tree on each of some bags, given as a count for every row of the table."""
    n = g.ranks.n_rows
    for tree in range(len(bags) // n):
        random.start(g.random, g.options.seed, first_member + tree, random.SPLIT_STREAM)
        if len(g.response.by_member):
            _take_own_values(g.response, first_member + tree)
        size = _fill(g, bags[tree * n : (tree + 1) * n])
        if len(g.layout.ordered):
            describe_rows(g, 0, size)
            invoke(g.parts.order_levels, g)
        if g.parts.merge_repeats:  # only now, since the order allows for the noise among equal rows
            invoke(g.parts.merge_repeats, g, size)
            size = g.repeats.n_leaders
        g.n_drafts, g.n_frontier = 1, 0
        _bound(g, 0, -math.inf, math.inf)
        _open(g, 0, 0, size, 0, 0, 0.0, 0.0)
        most_copied = g.most_copied if size > LARGE_BAG * g.most_copied else 0
        while True:
            index = _grow_frontier(g, most_copied)
            if index < 0:
                break
            _grow_nearby(g, near, index)
        finish(g, out, leaves, tree)


@step
def _grow_frontier(g: Grower, most_copied: int) -> int:
    """To the leaves, and return -1; or only as far as a node whose rows should be copied, and return it."""
    index = -1
    while g.n_frontier and (g.n_drafts + 1) // 2 != g.options.max_leaves and not g.stop[0]:
        index = pop(g)
        if most_copied // SMALLEST_COPY <= g.drafts[index].stop - g.drafts[index].start <= most_copied:
            break
        _add_children(g, index)
        index = -1
        if g.batch.n_waiting > MOST_WAITING:
            split_small_nodes(g)
    split_small_nodes(g)
    return index


@inline
def _grow_nearby(g: Grower, near: Grower, index: int) -> None:
    start, stop = g.drafts[index].start, g.drafts[index].stop
    invoke(g.parts.copy_rows, g, near, start, stop)
    near.frontier[0], near.n_frontier, near.n_drafts = index, 1, g.n_drafts
    _grow_frontier(near, 0)
    g.n_drafts = near.n_drafts
    for i in range(start, stop):
        g.rows[i] = near.stored[g.rows[i]]


@inline
def _take_own_values(response: Response, member: int) -> None:
    first = (member - response.first_member) * len(response.values)
    copy_items(response.values, response.by_member[first : first + len(response.values)])


@inline
def _fill(g: Grower, counts: Ints) -> int:
    options, size, total, largest = g.options, 0, 0.0, 0
    for row in range(len(counts)):
        g.weights[row], largest = max(counts[row], 0), max(largest, counts[row])
    for row in range(len(options.weights)):
        g.weights[row] *= options.weights[row]
    for row in range(len(counts)):
        g.rows[size], total = row, total + g.weights[row]
        size += g.weights[row] > 0
    all_ones = largest == 1
    for i in range(size if len(options.weights) else 0):
        all_ones = (all_ones or i == 0) and g.weights[g.rows[i]] == 1
    g.bag_weight, g.counting = total, options.min_leaf_rows > 1 and not all_ones
    g.whole_weights = all_ones or (len(options.weights) == 0 and total < 2**29)
    g.min_leaf_weight = max(options.min_leaf_share * total, options.min_leaf_rows if all_ones else 0)
    for column in range(len(g.columns)):
        g.columns[column], g.constant[2 * column + 1], g.coded.narrow[2 * column + 1] = column, 0, 0
    return size


@step
def _open(
    g: Grower, index: int, start: int, stop: int, depth: int, whole: int, per_weight: float, per_target: float
) -> None:
    """Draft a node as a leaf. If it can be split, partition its rows and put it on the frontier.

    The last three arguments describe its rows' words, or are 0.
    """
    node, options, draft = g.node, g.options, g.drafts[index]
    if g.plain and stop - start <= MOST_ROWS:
        put_off(g, index, start, stop, depth, per_target)
        return
    draft.start, draft.stop, draft.depth, draft.left = start, stop, depth, 0
    may_split = (stop - start >= options.min_split_rows) & (depth < options.max_depth)
    inherits = may_split and inherit(g, index, whole, per_weight, per_target)
    if inherits and not node.mixed:
        return
    found = inherits and find_split(g) and gains_enough(g, 0.0)
    if not (found and is_resolved(g)):
        describe_rows(g, start, stop)
        draft_leaf(g, index)
        if not (node.mixed and may_split) or (inherits and not found):
            return
        if g.coded.allowed:
            renew_words(g)
        if not (find_split(g) and gains_enough(g, node.loss)):
            return
    partition(g, index)
    if not start < draft.middle < stop:  # whatever rounding did to the gains, no child is empty
        describe_rows(g, start, stop)
        draft_leaf(g, index)
        return
    push(g, index)
    if g.coded.allowed:
        bequeath(g, index)


@inline
def _add_children(g: Grower, index: int) -> None:
    draft, left, legacy = g.drafts[index], g.n_drafts, g.coded.legacies[g.drafts[index].start // MOST_ROWS]
    left_sum, per_weight, per_target = legacy.left, legacy.per_weight, legacy.per_target
    draft.left, g.parents[left // 2], g.n_drafts = left, index, left + 2
    if len(g.options.directions):
        _bound_children(g, index)
    _open(g, left + 1, draft.middle, draft.stop, draft.depth + 1, legacy.right, per_weight, per_target)
    _open(g, left, draft.start, draft.middle, draft.depth + 1, left_sum, per_weight, per_target)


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
