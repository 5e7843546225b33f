"""Finding a node's best split."""

import math

from oobforest.compiled.bits import pick
from oobforest.compiled.buffers import Ints
from oobforest.compiled.kernels import inline, step
from oobforest.compiled.lanes import LANES, load, smaller, smallest, spread, where
from oobforest.compiled.random import draw_next, uniform
from oobforest.data.keys import key_number, number_key
from oobforest.data.ranks import column_ranks, rank_at
from oobforest.trees.categories import order_few_levels
from oobforest.trees.gains import FORBIDDEN, rate_cuts
from oobforest.trees.nodes import FEW_LEVELS
from oobforest.trees.state import ABSENT, UNSIGNED, Grower
from oobforest.trees.tally import FEW_ROWS, tally_bins, tally_rows

TIE = 1e-12  # gains closer than this share of the node's loss differ only by rounding


@inline
def find_split(g: Grower) -> bool:
    """Leave the best split of the described node in `g.best`, if the rules allow any."""
    node, constant = g.node, g.constant
    start, stop = node.start, node.start + node.size
    g.best.gain = FORBIDDEN / 2
    drawn, any_varies = 0, False
    while drawn < g.rules.max_features or (not any_varies and drawn < len(g.columns)):
        column = draw_next(g.random, g.columns, drawn)
        drawn += 1
        if (constant[2 * column] <= start) & (stop <= constant[2 * column + 1]):
            continue
        keys = g.cuts.keys[g.cuts.half :]
        if not _gather(g, column, keys):
            constant[2 * column], constant[2 * column + 1] = start, stop
            continue
        any_varies = True
        _try_column(g, column, keys)
        if g.best.gain >= node.loss * (1 - TIE) or g.stop[0]:  # nothing beats a perfect split
            break
    return g.best.gain > FORBIDDEN / 2


@inline
def best_keys(g: Grower) -> Ints:
    return g.cuts.keys[len(g.cuts.keys) // 2 - g.cuts.half :]


@inline
def _gather(g: Grower, column: int, keys: Ints) -> bool:
    """Read the node's ranks in a column, counted from 0, and say whether they vary."""
    rows, ranks = g.rows[g.node.start :], column_ranks(g.ranks, column)
    ordered, order = g.layout.levels[column] > FEW_LEVELS, g.levels.orders[g.layout.order_starts[column] :]
    low, high, signs = UNSIGNED, ABSENT, 0
    for i in range(g.node.size):
        rank = rank_at(ranks, rows[i])
        keys[i] = key = (order[rank] if ordered else rank) - 1
        low, high, signs = min(low, key & UNSIGNED), max(high, key), signs | key
    g.cuts.low, g.cuts.high, g.cuts.missing = low, high, signs < 0
    return low < high or (low == high and signs < 0)


@inline
def _try_column(g: Grower, column: int, keys: Ints) -> None:
    node, cuts, n_levels = g.node, g.cuts, g.layout.levels[column]
    if 0 < n_levels <= FEW_LEVELS:
        order_few_levels(g, keys, n_levels)
    elif g.rules.random_cuts:
        _cut_at_random(g, column, keys)
    if node.paired and node.size <= FEW_ROWS:
        tally_rows(g, keys)
    else:
        tally_bins(g, keys)
    improved = False
    for missing_left in range(1 + cuts.missing):
        gain = rate_cuts(g, keys, column, missing_left > 0)
        if gain > g.best.gain + TIE * node.loss or (gain > FORBIDDEN / 2 and g.best.gain == FORBIDDEN / 2):
            _adopt(g, column, gain, missing_left > 0)
            improved = True
    if improved:
        cuts.half = len(cuts.keys) // 2 - cuts.half


@inline
def _adopt(g: Grower, column: int, gain: float, missing_left: bool) -> None:
    """Make the lowest cut with this gain the best split."""
    cuts, best = g.cuts, g.best
    enough, labels = gain - TIE * g.node.loss, spread(math.inf)
    for j in range(0, cuts.count, LANES):
        gains = load(cuts.gains, j)
        labels = smaller(labels, where((gains >= enough) & (gains > FORBIDDEN), load(cuts.labels, j), math.inf))
    best.gain, best.column, best.threshold = gain, column, cuts.threshold
    best.cut = cuts.low + ((int(smallest(labels)) + 1) << cuts.shift) - 1
    routes, unlearned = int(cuts.missing and not missing_left), int(not cuts.missing)
    if g.layout.levels[column] <= FEW_LEVELS:
        unseen = 0
        for level in range(1, g.layout.levels[column] + 1):
            seen = g.levels.weights[level] > 0
            routes |= (seen & (g.levels.places[level] > best.cut)) << level
            unseen |= (not seen) << level
        # A level that the node never saw goes where missing values go.
        routes, unlearned = routes | unseen * (routes & 1), unlearned | unseen * unlearned
    best.routes, best.unlearned = routes, unlearned


@step
def _cut_at_random(g: Grower, column: int, keys: Ints) -> None:
    """Extra trees: draw a threshold between the node's extremes, and keep only each key's side of it."""
    cuts, values = g.cuts, g.ranks.keys[g.ranks.key_starts[column] + 1 :]
    is_number, share = g.layout.levels[column] == 0, uniform(g.random)
    if is_number:
        threshold = number_key(key_number(values[cuts.low]) * (1 - share) + key_number(values[cuts.high]) * share)
        threshold = min(max(threshold, values[cuts.low] + 1), values[cuts.high])
    else:
        threshold = cuts.low + 2 + int(share * (cuts.high - cuts.low))
    for i in range(g.node.size):
        side = (values[max(keys[i], 0)] if is_number else keys[i] + 1) >= threshold
        keys[i] = pick(keys[i] == ABSENT, ABSENT, int(side))
    cuts.low, cuts.high, cuts.threshold = 0, 1, threshold
