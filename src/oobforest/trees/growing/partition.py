"""Carrying out a split: partitioning the node's rows, and recording where each kind of value went."""

from numba import int32, uint32

from oobforest.compiled.bits import pick
from oobforest.compiled.buffers import Floats, Ints, copy_items
from oobforest.compiled.kernels import inline, step
from oobforest.compiled.simd import load_pair, store
from oobforest.data.bins import CODES
from oobforest.data.keys import INFINITY
from oobforest.data.ranks import column_ranks, key_of, rank_at, top_rank
from oobforest.trees.growing.thresholds import threshold
from oobforest.trees.nodes import FEW_LEVELS, ROUTE_BITS
from oobforest.trees.splitting.gather import level_order, shelf
from oobforest.trees.splitting.state import ABSENT, BATCH, UNSIGNED, Grower

_BESIDE_CUT = 2  # a flag on a code's side


@inline
def partition(g: Grower, index: int) -> None:
    if g.best.shelf == BATCH:
        _partition_by_codes(g, index)
        return
    best, keys = g.best, shelf(g, g.best.shelf)
    below, above, any_missing = _neighbours(keys, best.cut)
    seen, routes = _route_levels(g, keys) if 0 < g.layout.levels[best.column] <= FEW_LEVELS else (0, 0)
    record_split(g, index, below, above, any_missing, seen, routes)
    g.drafts[index].middle = _move_rows(g, keys, best.cut, -1 if best.missing_left else UNSIGNED)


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
            sides[level] = order[level] > below
    elif n_levels:
        for level in range(n_levels + 1):
            sides[level] = best.right >> level & 1
    else:
        for code in range(min(top + 1, CODES)):
            sides[code] = code > below
    sides[0] = not best.missing_left
    if top >= CODES:  # only the rows of these two codes need their ranks read
        sides[below] |= _BESIDE_CUT
        sides[above & CODES - 1] |= _BESIDE_CUT * (above < CODES)
    elif above == CODES:
        above = UNSIGNED + 1
    # Each call is a copy of the loop that does only what its case needs.
    if top >= CODES:
        n_right, below, above = _move_by_codes(g, True, False) if g.counted else _move_by_codes(g, True, True)
    else:
        n_right = (_move_by_codes(g, False, False) if g.counted else _move_by_codes(g, False, True))[0]
    g.drafts[index].middle = _return_spilt(g, n_right)
    record_split(g, index, below - 1, above - 1, best.any_missing, best.seen, best.right)


@inline
def _move_by_codes(g: Grower, flagged: bool, with_cases: bool) -> tuple[int, int, int]:
    """How many rows went right, and the ranks on each side of the cut among those that are flagged."""
    codes, stride, ranks = (
        g.ranks.codes[g.best.column :],
        len(g.columns),
        column_ranks(g.ranks, g.best.column),
    )
    rows, cases, spill = g.rows[g.node.start :], g.cases[2 * g.node.start :], g.ranks.n_rows - g.node.start
    sides, n_right, below, above = g.coded.sides, 0, 0, UNSIGNED + 1
    spilt_rows, spilt_cases = rows[spill:], cases[2 * spill :]
    for i in range(g.node.size):
        row = rows[i]
        side = sides[codes[row * stride]]
        if flagged and side >= _BESIDE_CUT:
            rank, side = rank_at(ranks, row), side - _BESIDE_CUT
            below, above = pick(side != 0, below, max(below, rank)), pick(side != 0, min(above, rank), above)
        rows[i - n_right] = spilt_rows[n_right] = row
        if with_cases:
            case = load_pair(cases, 2 * i)
            store(cases, 2 * (i - n_right), case)
            store(spilt_cases, 2 * n_right, case)
        n_right += side
    return n_right, below, above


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
    """A stable partition with no branch: rows that go right wait beyond the bag. Returns where they start."""
    rows, cases, spill = g.rows[g.node.start :], g.cases[2 * g.node.start :], g.ranks.n_rows - g.node.start
    n_right = 0
    for i in range(len(keys)):
        goes_right = (keys[i] & mask) > cut
        move_row(rows, cases, i, pick(goes_right, spill + n_right, i - n_right))
        n_right += goes_right
    return _return_spilt(g, n_right)


@inline
def move_row(rows: Ints, cases: Floats, source: int, target: int) -> None:
    rows[target] = rows[source]
    store(cases, 2 * target, load_pair(cases, 2 * source))


@inline
def _return_spilt(g: Grower, count: int) -> int:
    middle, spill = g.node.start + g.node.size - count, g.ranks.n_rows
    copy_items(g.rows[middle:], g.rows[spill : spill + count])
    if not g.counted:
        copy_items(g.cases[2 * middle :], g.cases[2 * spill : 2 * (spill + count)])
    return middle


@step
def _route_levels(g: Grower, keys: Ints) -> tuple[int, int]:
    ranks, rows, seen, right = column_ranks(g.ranks, g.best.column), g.rows[g.node.start :], 0, 0
    for i in range(len(keys)):
        level = rank_at(ranks, rows[i])
        seen |= 1 << level
        right |= (keys[i] > g.best.cut) << level
    return seen, right
