"""Carrying out a split: partitioning the node's rows, and recording where each kind of value went."""

from numba import int32, uint32

from oobforest.compiled.bits import pick
from oobforest.compiled.buffers import Array, Ints, as_ints
from oobforest.compiled.kernels import inline, step
from oobforest.compiled.narrow import load_narrow, reversed_lanes
from oobforest.compiled.simd import LANES, store
from oobforest.data.bins import CODES, COPIES, FEW_CODES
from oobforest.data.keys import INFINITY
from oobforest.data.ranks import column_ranks, key_of, rank_at, top_rank
from oobforest.trees.growing.thresholds import threshold
from oobforest.trees.nodes import FEW_LEVELS, ROUTE_BITS
from oobforest.trees.splitting.code_sums import UNROLLED
from oobforest.trees.splitting.gather import level_order, note_stretch, shelf
from oobforest.trees.splitting.state import ABSENT, NO_SHELF, UNSIGNED, Grower

_BESIDE_CUT = 2  # a flag on a code's side


@inline
def partition(g: Grower, index: int) -> None:
    if g.best.shelf == NO_SHELF:
        _partition_by_codes(g, index)
        return
    best, keys = g.best, shelf(g, g.best.shelf)
    below, above, any_missing = _neighbours(keys, best.cut)
    seen, routes = _route_levels(g, keys) if 0 < g.layout.levels[best.column] <= FEW_LEVELS else (0, 0)
    record_split(g, index, below, above, any_missing, seen, routes)
    rows, cut, mask, back = g.rows[g.node.start :], best.cut, -1 if best.missing_left else UNSIGNED, 0
    words = g.words[g.node.start :]
    if g.coded.allowed:  # two copies, since other trees have no words to move
        for i in range(len(keys)):
            back = _move_row(rows, words, i, back, int(keys[i] & mask > cut))
    else:
        for i in range(len(keys)):
            back = _move_row(rows, rows, i, back, int(keys[i] & mask > cut))
    g.drafts[index].middle = _return_spilt(g, back)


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
        draft.cut = threshold(
            key_of(g.ranks, best.column, below + 1), key_of(g.ranks, best.column, above + 1)
        )
    draft.test = (best.column + 1) << ROUTE_BITS | routes
    draft.unlearned, draft.gain = unlearned, max(best.gain, 0.0)


@step
def _partition_by_codes(g: Grower, index: int) -> None:
    best, sides, column, top = g.best, g.coded.sides, g.best.column, top_rank(g.ranks, g.best.column)
    n_levels, below, above = g.layout.levels[column], best.below, best.above
    if n_levels > FEW_LEVELS:
        order = level_order(g, column)
        for level in range(n_levels + 1):
            sides[level] = pick(order[level] > 0, order[level] > below, not best.missing_left)
    elif n_levels:
        for level in range(n_levels + 1):
            sides[level] = best.right >> level & 1
    else:
        for code in range(min(top + 1, CODES)):
            sides[code] = code > below
    sides[0] = not best.missing_left
    for copy in range(1, COPIES if top < FEW_CODES else 0):
        store(as_ints(sides[copy * FEW_CODES :]), 0, load_narrow(as_ints(sides), 0))
    if top >= CODES:  # only the rows of these two codes need their ranks read
        sides[below] |= _BESIDE_CUT
        sides[above & CODES - 1] |= _BESIDE_CUT * (above < CODES)
        below, above = 0, UNSIGNED + 1
    elif above == CODES:
        above = UNSIGNED + 1
    elif best.is_last:  # true of every node below, and this one is not searched again
        note_stretch(g, g.constant, column)
    codes = g.ranks.codes[column * g.ranks.n_rows :]
    rows, words, size, back = g.rows[g.node.start :], g.words[g.node.start :], g.node.size, 0
    done, ranks = 0 if top >= CODES else size & -UNROLLED, column_ranks(g.ranks, column)
    for i in range(0, done, UNROLLED):
        for j in range(UNROLLED):
            back = _move_row(rows, words, i + j, back, sides[codes[rows[i + j]]])
    for i in range(done, size):
        side = sides[codes[rows[i]]]
        if side >= _BESIDE_CUT:
            rank, side = rank_at(ranks, rows[i]), side - _BESIDE_CUT
            below, above = pick(side != 0, below, max(below, rank)), pick(side != 0, min(above, rank), above)
        back = _move_row(rows, words, i, back, side)
    g.drafts[index].middle = _return_spilt(g, back)
    record_split(g, index, below - 1, above - 1, best.any_missing, best.seen, best.right)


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
def _move_row(rows: Ints, words: Array, i: int, back: int, goes_right: int) -> int:
    """A stable partition with no branch. Rows that go right are put in the spare room, from its end back.

    `back` is minus their number so far, and is returned.
    """
    place = back + pick(goes_right != 0, len(rows) - 1, i)
    rows[place], words[place] = rows[i], words[i]
    return back - goes_right


@inline
def _return_spilt(g: Grower, back: int) -> int:
    middle = g.node.start + g.node.size + back
    _copy_reversed(g.rows[middle:], g.rows, -back)
    if g.coded.allowed:
        _copy_reversed(g.words[middle:], g.words, -back)
    return middle


@inline
def _copy_reversed(target: Array, source: Array, count: int) -> None:
    """From the source's end. The last vector overlaps the one before, which spares a loop."""
    for i in range(0, count if count >= LANES else 0, LANES):
        first = min(i, count - LANES)
        store(target, first, reversed_lanes(load_narrow(source, len(source) - LANES - first)))
    for i in range(0 if count >= LANES else count):
        target[i] = source[len(source) - 1 - i]


@step
def _route_levels(g: Grower, keys: Ints) -> tuple[int, int]:
    ranks, rows, seen, right = column_ranks(g.ranks, g.best.column), g.rows[g.node.start :], 0, 0
    for i in range(len(keys)):
        level = rank_at(ranks, rows[i])
        seen |= 1 << level
        right |= (keys[i] > g.best.cut) << level
    return seen, right
