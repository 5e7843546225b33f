"""Small nodes of trees that are not plain: a column in each lane, and every row compared with every other.

Each row offers a cut just above itself. There is nothing to sort and no branch to mispredict.
"""

import math

from oobforest.compiled.buffers import Floats, Ints
from oobforest.compiled.callbacks import callback, invoke
from oobforest.compiled.kernels import inline, step
from oobforest.compiled.simd import LANES, gather_lanes, lane_bits, larger, load, spread, store, where
from oobforest.data.ranks import column_ranks, rank_at
from oobforest.trees.nodes import FEW_LEVELS
from oobforest.trees.splitting.gains import improve, slot_gain
from oobforest.trees.splitting.gather import level_order, note_stretch, shelf
from oobforest.trees.splitting.state import ABSENT, MAX_CUTS, Grower


@callback
def try_all_pairs(g: Grower, columns: Ints) -> None:
    categories = few_levels = False
    for lane in range(len(columns)):
        categories |= g.layout.levels[columns[lane]] > 0
        few_levels |= 0 < g.layout.levels[columns[lane]] <= FEW_LEVELS
    if _is_free_pair(g) and not categories and _both_known(g, columns[0]):
        g.best.any_varies |= _try_pair(g, columns[0])
    elif g.node.paired or not few_levels:
        g.best.any_varies |= _try_lanes(g, columns, categories)
    else:
        invoke(g.parts.try_bins, g, columns)


@inline
def _is_free_pair(g: Grower) -> bool:
    """Two rows that no rule keeps together."""
    node = g.node
    if node.size != 2 or not node.paired or len(g.options.directions):
        return False
    return min(node.pairs[0], node.pairs[2]) >= node.min_weight


@inline
def _pair_keys(g: Grower, column: int) -> tuple[int, int]:
    ranks, rows = column_ranks(g.ranks, column), g.rows[g.node.start :]
    return rank_at(ranks, rows[0]) - 1, rank_at(ranks, rows[1]) - 1


@inline
def _both_known(g: Grower, column: int) -> bool:
    first, second = _pair_keys(g, column)
    return min(first, second) != ABSENT


@inline
def _try_pair(g: Grower, column: int) -> bool:
    best, keys = g.best, shelf(g, 0)
    keys[0], keys[1] = first, second = _pair_keys(g, column)
    if first != second:
        best.gain, best.column, best.shelf = g.node.loss, column, 0
        best.cut, best.missing_left = min(first, second), False
    return first != second


@inline
def _try_lanes(g: Grower, columns: Ints, categories: bool) -> bool:
    cuts, best = g.cuts, g.best
    if not _read_lanes(g, columns, categories):
        for lane in range(len(columns)):
            note_stretch(g, g.constant, columns[lane])
        return False
    for lane in range(len(columns) if len(g.options.directions) else 0):
        cuts.directions[lane] = g.options.directions[columns[lane]]
    _sweep(g)
    lane, label = improve(g, load(cuts.lane_numbers, 0), True)
    if lane >= 0:
        best.column, best.shelf = columns[lane], 0
        best.cut = _shelve_lane(g, lane, label, shelf(g, 0))
    return True


@inline
def _read_lanes(g: Grower, columns: Ints, categories: bool) -> bool:
    """Label the cuts with the rows' ranks, and say whether any column varies. Missing values go last."""
    cuts, rows, n, ranks = g.cuts, g.rows[g.node.start :], g.node.size, g.ranks
    labels = cuts.labels
    packed, stride = ranks.packed, ranks.stride
    for lane in range(len(columns)):
        cuts.offsets[lane], cuts.masks[lane] = ranks.offsets[columns[lane]], ranks.masks[columns[lane]]
    used = load(cuts.lane_numbers, 0) <= len(columns) - 1
    for i in range(n):
        store(
            labels,
            i * LANES,
            where(used, gather_lanes(packed[rows[i] * stride :], cuts.offsets, cuts.masks), 1),
        )
    if categories:
        _order_lanes(g, columns)
    first, varies, missing = load(labels, 0), spread(0), spread(0)
    for i in range(n):
        label = load(labels, i * LANES)
        varies, missing = where((label >= first) & (label <= first), varies, 1), where(label > 0, missing, 1)
        store(labels, i * LANES, where(label > 0, label, math.inf))
    cuts.count, cuts.missing = n * LANES, lane_bits(missing > 0) != 0
    return lane_bits(varies > 0) != 0


@step
def _order_lanes(g: Grower, columns: Ints) -> None:
    """Replace levels by their places in the tree's order or, where they are few, by their mean responses."""
    node, cuts, any_few = g.node, g.cuts, False
    for lane in range(len(columns)):
        n_levels = g.layout.levels[columns[lane]]
        cuts.few[lane] = 0 < n_levels <= FEW_LEVELS
        any_few |= 0 < n_levels <= FEW_LEVELS
        if n_levels > FEW_LEVELS:
            order = level_order(g, columns[lane])
            for i in range(lane, node.size * LANES, LANES):
                cuts.labels[i] = order[int(cuts.labels[i])]
    if any_few:
        _add_up(g, node.pairs, cuts.weights, cuts.sums, True)
        reach = spread(1e-300)
        for j in range(0, node.size * LANES, LANES):
            mean = load(cuts.sums, j) / load(cuts.weights, j)
            store(cuts.sums, j, mean)
            reach = larger(reach, larger(mean, 0 - mean))
        for j in range(0, node.size * LANES, LANES):
            level = load(cuts.labels, j)
            score = 2 + load(cuts.sums, j) / reach + level * 1e-14  # positive, and distinct for each level
            store(cuts.labels, j, where((load(cuts.few, 0) > 0) & (level > 0), score, level))


@inline
def _add_up(g: Grower, pairs: Floats, firsts: Floats, seconds: Floats, same: bool) -> None:
    """For each row, sum pairs over the rows whose label is the same, or else no larger.

    Two rows at a time, since one would leave the adders waiting.
    """
    labels, n = g.cuts.labels, g.node.size
    for j in range(0, n * LANES, 2 * LANES):
        cut, next_cut = load(labels, j), load(labels, j + LANES)
        a, b, next_a, next_b = spread(0), spread(0), spread(0), spread(0)
        for i in range(n):
            label, first, second = load(labels, i * LANES), pairs[2 * i], pairs[2 * i + 1]
            left, next_left = cut >= label, next_cut >= label
            if same:
                left, next_left = left & (cut <= label), next_left & (next_cut <= label)
            a, b = a + where(left, first, 0), b + where(left, second, 0)
            next_a = next_a + where(next_left, first, 0)
            next_b = next_b + where(next_left, second, 0)
        store(firsts, j, a)
        store(seconds, j, b)
        store(firsts, j + LANES, next_a)
        store(seconds, j + LANES, next_b)


@inline
def _sweep(g: Grower) -> None:
    """Find what lies left of each cut."""
    cuts, pairs = g.cuts, g.node.pairs
    _add_up(g, pairs, cuts.weights, cuts.sums, False)
    if g.counting:
        _add_up(g, cuts.ones, cuts.rows, cuts.rows, False)
    if cuts.missing:
        weight, total, count = spread(0), spread(0), spread(0)
        for i in range(g.node.size):
            absent = where(load(cuts.labels, i * LANES) >= math.inf, 1, 0)
            weight = weight + absent * pairs[2 * i]
            total = total + absent * pairs[2 * i + 1]
            count = count + absent
        store(cuts.missing_weight, 0, weight)
        store(cuts.missing_sum, 0, total)
        store(cuts.missing_rows, 0, count)
    if not g.node.paired:
        _sweep_slots(g, False)
        if cuts.missing:
            _sweep_slots(g, True)


@step
def _sweep_slots(g: Grower, missing_left: bool) -> None:
    node, cuts, lefts, n, count = g.node, g.cuts, g.histogram.slots, g.node.size, g.cuts.count
    for entry in range(n * g.response.outputs):
        label, amount = load(cuts.labels, (entry if entry < n else entry % n) * LANES), node.amounts[entry]
        if missing_left:
            label = where(label >= math.inf, 0, label)
        row = lefts[node.slots[entry] * count :]
        for j in range(0, count, LANES):
            left = load(row, j)
            store(row, j, where(load(cuts.labels, j) >= label, left + amount, left))
    for j in range(0, count, LANES):
        left_weight = load(cuts.weights, j) + (load(cuts.missing_weight, 0) if missing_left else spread(0))
        gain = spread(0)
        for slot in range(node.n_slots):
            gain += slot_gain(g, load(lefts, slot * count + j), spread(node.totals[slot]), left_weight)
            store(lefts, slot * count + j, spread(0))
        store(cuts.gains, missing_left * MAX_CUTS + j, gain)


@inline
def _shelve_lane(g: Grower, lane: int, label: float, keys: Ints) -> int:
    """Write a lane as keys, and return the largest that goes left."""
    labels = g.cuts.labels[lane:]
    few = 0 < g.layout.levels[g.best.column] <= FEW_LEVELS
    for i in range(len(keys)):
        mine = labels[i * LANES]
        keys[i] = ABSENT if mine == math.inf else (int(mine > label) if few else int(mine) - 1)
    return 0 if few else int(label) - 1
