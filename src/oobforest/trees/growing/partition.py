"""Carrying out a split: partitioning the node's rows, and recording where each kind of value went."""

from numba import int32, uint32

from oobforest.compiled.bits import pick
from oobforest.compiled.buffers import Ints, prefetch
from oobforest.compiled.kernels import inline, step
from oobforest.compiled.simd import load_pair, store
from oobforest.data.keys import INFINITY
from oobforest.data.ranks import column_ranks, rank_at
from oobforest.trees.growing.thresholds import pending, threshold
from oobforest.trees.nodes import FEW_LEVELS, ROUTE_BITS
from oobforest.trees.splitting.gather import shelf
from oobforest.trees.splitting.state import ABSENT, UNSIGNED, Grower


@inline
def partition(g: Grower, index: int) -> None:
    best, keys = g.best, shelf(g, g.best.shelf)
    below, above, any_missing = _neighbours(keys, best.cut)
    seen, routes = _route_levels(g, keys) if 0 < g.layout.levels[best.column] <= FEW_LEVELS else (0, 0)
    record_split(g, index, below, above, any_missing, seen, routes)
    g.drafts[index].middle = g.node.start + _move_rows(
        g, keys, best.cut, -1 if best.missing_left else UNSIGNED
    )


@inline
def record_split(
    g: Grower, index: int, below: int, above: int, any_missing: bool, seen: int, right: int
) -> None:
    """Write `g.best` into a draft, given the keys on each side of it.

    For a category of few levels, `seen` and `right` have a bit for each level that the node holds, and for
    each that goes right. One that the node never saw goes where missing values go.
    """
    best, draft, n_levels = g.best, g.drafts[index], g.layout.levels[g.best.column]
    routes, unlearned = int(any_missing & (not best.missing_left)), int(not any_missing)
    draft.between = False
    if 0 < n_levels <= FEW_LEVELS:
        unseen = (2 << n_levels) - 1 - (seen | 1)
        routes, unlearned = routes | right | unseen * routes, unlearned | unseen * unlearned
        draft.cut = INFINITY
    elif above == UNSIGNED:  # the split parts missing values from the rest
        draft.cut = INFINITY
    elif g.options.random_cuts:
        draft.cut = best.threshold
    elif n_levels:
        draft.cut = (below + above + 1) // 2 + 1
    else:
        draft.cut, draft.between = pending(below + 1, above + 1), True
        values = g.ranks.keys[g.ranks.key_starts[best.column] + 1 :]
        prefetch(values, below)
        prefetch(values, above)
    draft.test = (best.column + 1) << ROUTE_BITS | routes
    draft.unlearned, draft.gain = unlearned, max(best.gain, 0.0)


@inline
def settle_split(g: Grower, index: int) -> None:
    """Once the children are drafted: the threshold, and the heavier child for values never seen."""
    draft = g.drafts[index]
    if draft.between:  # only now, when the values have had time to reach the cache
        draft.cut = threshold(g.ranks.keys[g.ranks.key_starts[(draft.test >> ROUTE_BITS) - 1] :], draft.cut)
    draft.test |= draft.unlearned * (g.drafts[draft.left + 1].weight >= g.drafts[draft.left].weight)


@inline
def _neighbours(keys: Ints, cut: int) -> tuple[int, int, bool]:
    """The keys on each side of a cut, and whether any is missing."""
    below, above, lowest = int32(ABSENT), uint32(UNSIGNED), int32(0)
    for i in range(len(keys)):
        key, left = int32(keys[i]), int32(keys[i]) <= int32(min(cut, 2**31 - 1))
        below = max(below, pick(left, key, int32(ABSENT)))
        above = min(above, pick(left, uint32(UNSIGNED), uint32(key)))
        lowest = min(lowest, key)
    return below + 0, above + 0, lowest < 0


@inline
def _move_rows(g: Grower, keys: Ints, cut: int, mask: int) -> int:
    """A stable partition with no branch. Returns how many rows went left."""
    rows, cases = g.rows[g.node.start :], g.cases[2 * g.node.start :]
    spilt_rows, spilt_cases = g.spill, g.node.pairs
    n_left = 0
    for i in range(len(keys)):
        row, case = rows[i], load_pair(cases, 2 * i)
        rows[n_left] = spilt_rows[i - n_left] = row
        store(cases, 2 * n_left, case)
        store(spilt_cases, 2 * (i - n_left), case)
        n_left += (keys[i] & mask) <= cut
    for i in range(len(keys) - n_left):
        rows[n_left + i] = spilt_rows[i]
        store(cases, 2 * (n_left + i), load_pair(spilt_cases, 2 * i))
    return n_left


@step
def _route_levels(g: Grower, keys: Ints) -> tuple[int, int]:
    ranks, rows, seen, right = column_ranks(g.ranks, g.best.column), g.rows[g.node.start :], 0, 0
    for i in range(len(keys)):
        level = rank_at(ranks, rows[i])
        seen |= 1 << level
        right |= (keys[i] > g.best.cut) << level
    return seen, right
