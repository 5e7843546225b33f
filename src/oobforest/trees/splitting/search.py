"""Finding a node's best split."""

import math

from numba import int32, uint32

from oobforest.compiled.bits import pick
from oobforest.compiled.buffers import Ints
from oobforest.compiled.kernels import inline, step
from oobforest.compiled.simd import (
    LANES,
    Lanes,
    larger,
    largest,
    load,
    smaller,
    smallest,
    spread,
    store,
    where,
)
from oobforest.data.bins import CODES
from oobforest.data.keys import key_number, number_key
from oobforest.data.ranks import column_ranks, rank_at
from oobforest.primitives.random import next_word, swap_in, uniform
from oobforest.primitives.sorting import bisect
from oobforest.tasks.response import ABSOLUTE
from oobforest.trees.nodes import FEW_LEVELS
from oobforest.trees.splitting.all_pairs import read_lanes, shelve_lane, sweep
from oobforest.trees.splitting.binning import last_key, lay_bins
from oobforest.trees.splitting.categories import order_few_levels
from oobforest.trees.splitting.code_sums import fill_codes
from oobforest.trees.splitting.codes import CONSTANT, TOO_COARSE, rate_codes
from oobforest.trees.splitting.gains import FORBIDDEN, NO_GAIN, TIE, beats, near_best, rate_cuts
from oobforest.trees.splitting.gather import expand, gather, gather_stored, shelf, shelf_of
from oobforest.trees.splitting.histogram import fill_histogram
from oobforest.trees.splitting.state import ABSENT, BATCH, CODED_COLUMNS, MAX_CUTS, NO_SHELF, UNSIGNED, Grower
from oobforest.trees.splitting.words import describe_by_words

_CHANCE = 0x5851F42D4C957F2D  # any number will do that sets a node's own stream apart from the tree's


@step
def find_split(g: Grower) -> bool:
    """Leave the best split of the described node in `g.best`, if the rules allow any."""
    node, best, cuts = g.node, g.best, g.cuts
    # The second bound is more than rounding can leave on an empty side, and the third keeps it above 0.
    node.min_weight = max(g.min_leaf_weight, node.weight * node.size * 2.0**-52, 5e-324)
    if node.weight < 2 * node.min_weight:
        return False
    best.gain, best.shelf = NO_GAIN, NO_SHELF
    g.chance.state = g.random.state ^ _CHANCE
    word, drawn, any_varies, small = next_word(g.random), 0, False, node.size <= g.sweep_rows
    # Any column that parts two rows is perfect, so they try one at a time.
    batch_size = 1 if node.size == 2 else LANES if small else min(BATCH, len(cuts.keys) // node.size - 1)
    coded = g.coded.allowed and g.ranks.stride > 0 and not g.options.random_cuts
    batch_size = CODED_COLUMNS if coded else batch_size
    plain_pair = small and _is_plain_pair(g)
    while drawn < g.options.max_features or (not any_varies and drawn < len(g.columns)):
        limit, count, categories, few_levels = max(g.options.max_features, drawn + 1), 0, False, False
        while count < batch_size and drawn < limit:
            word, column = swap_in(word, g.columns, drawn)
            cuts.batch[count], drawn = column, drawn + 1
            count += 1 - is_within(g, g.constant, column)
            categories |= g.layout.levels[column] > 0
            few_levels |= 0 < g.layout.levels[column] <= FEW_LEVELS
        if count and coded:
            any_varies |= _try_codes(g, cuts.batch[:count])
        elif count and plain_pair and not categories and _both_known(g, cuts.batch[0]):
            any_varies |= _try_pair(g, cuts.batch[0])
        elif count and small and (node.paired or not few_levels):
            any_varies |= _try_lanes(g, cuts.batch[:count], categories)
        elif count:
            any_varies |= _try_bins(g, cuts.batch[:count])
        if (best.gain >= node.loss * (1 - TIE) and not g.plain) or g.stop[0]:  # nothing beats a perfect split
            break
    while g.options.steady and drawn < g.options.max_features:
        word, _ = swap_in(word, g.columns, drawn)
        drawn += 1
    return best.gain > NO_GAIN


@inline
def gains_enough(g: Grower, loss: float) -> bool:
    return g.best.gain + TIE * loss >= g.options.min_gain * g.bag_weight or g.options.min_gain == 0


@inline
def _note(g: Grower, stretches: Ints, column: int) -> None:
    stretches[2 * column], stretches[2 * column + 1] = g.node.start, g.node.start + g.node.size


@inline
def is_within(g: Grower, stretches: Ints, column: int) -> bool:
    """Whether the node's rows lie in the stretch that was noted for a column."""
    return (stretches[2 * column] <= g.node.start) & (g.node.start + g.node.size <= stretches[2 * column + 1])


@inline
def _try_codes(g: Grower, columns: Ints) -> bool:
    coded, count, any_varies = g.coded, 0, False
    for i in range(len(columns)):
        column = coded.columns[count] = columns[i]
        count += (g.layout.levels[column] < CODES) & (not is_within(g, coded.narrow, column))
    fill_codes(g, count)
    lane = 0
    for i in range(len(columns)):
        outcome = TOO_COARSE
        if lane < count and coded.columns[lane] == columns[i]:
            outcome, lane = rate_codes(g, lane), lane + 1
            if outcome == CONSTANT:
                _note(g, g.constant, columns[i])
            elif outcome == TOO_COARSE:
                _note(g, coded.narrow, columns[i])
        any_varies |= _try_bins(g, columns[i : i + 1]) if outcome == TOO_COARSE else outcome != CONSTANT
    return any_varies


@inline
def _is_plain_pair(g: Grower) -> bool:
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
    if not read_lanes(g, columns, categories):
        for lane in range(len(columns)):
            _note(g, g.constant, columns[lane])
        return False
    for lane in range(len(columns) if len(g.options.directions) else 0):
        cuts.directions[lane] = g.options.directions[columns[lane]]
    sweep(g)
    lane, label = _improve(g, load(cuts.lane_numbers, 0), True)
    if lane >= 0:
        best.column, best.shelf = columns[lane], 0
        best.cut = shelve_lane(g, lane, label, shelf(g, 0))
    return True


@step
def _try_bins(g: Grower, columns: Ints) -> bool:
    cuts, best, taken, any_varies = g.cuts, g.best, g.best.shelf, False
    dense = g.ranks.stride > 0
    if not g.node.is_described:
        describe_by_words(g)
    if dense:
        gather(g, columns, taken)
    for lane in range(len(columns)):
        column, own = columns[lane], shelf(g, shelf_of(lane, taken))
        keys = own if dense else gather_stored(g, column, g.rows[g.node.start :][: g.node.size])
        if not measure(g, keys):
            _note(g, g.constant, column)
            continue
        any_varies = True
        if 0 < g.layout.levels[column] <= FEW_LEVELS:
            order_few_levels(g, keys, g.layout.levels[column])
        elif g.options.random_cuts:
            cut_at_random(g, column, keys)
        if len(g.options.directions):
            store(cuts.directions, 0, spread(g.options.directions[column]))
        if not dense and g.options.criterion == ABSOLUTE:  # medians need every row
            expand(g, keys, own)
            keys, cuts.stored = own, len(own)
        lay_bins(g, column)
        fill_histogram(g, keys, len(keys) if dense else cuts.stored)
        improved, label = _improve(g, spread(0), False)
        if improved >= 0:
            if not dense and g.options.criterion != ABSOLUTE:
                expand(g, keys, own)
            best.column, best.shelf, best.threshold = column, shelf_of(lane, taken), cuts.threshold
            best.cut = last_key(cuts, int(label))
    return any_varies


@inline
def measure(g: Grower, keys: Ints) -> bool:
    """Note the range of some keys, and say whether they vary."""
    low, high, lowest = uint32(UNSIGNED), int32(ABSENT), int32(0)
    for i in range(len(keys)):
        key = int32(keys[i])
        low, high, lowest = min(low, uint32(key)), max(high, key), min(lowest, key)
    g.cuts.low, g.cuts.high, g.cuts.missing = low, high, lowest < 0
    return g.cuts.low < g.cuts.high + g.cuts.missing


@inline
def _improve(g: Grower, owners: Lanes, swept: bool) -> tuple[int, float]:
    """If the cuts beat the best so far, take their gain, and return the owner and label of the best one.

    `owners` says which column of the batch each lane holds. Ties go to the first, then to the lowest label.
    """
    cuts, best = g.cuts, g.best
    right = either = rate_cuts(g, False)
    if cuts.missing:
        either = larger(right, rate_cuts(g, True))
    gain = largest(either)
    if not beats(g, gain):
        return -1, 0.0
    enough = near_best(g, gain)
    owner = smallest(where(either >= enough, owners, math.inf)) if swept else 0.0
    missing_left = cuts.missing and largest(where(owners <= owner, right, FORBIDDEN)) < enough
    gains, lowest = cuts.gains[missing_left * MAX_CUTS :], spread(math.inf)
    for j in range(0, cuts.count, LANES):
        labels = load(cuts.labels, j) if swept else load(g.histogram.filled, j)
        lowest = smaller(lowest, where(load(gains, j) >= enough, labels, math.inf))
    label = smallest(where(owners <= owner, lowest, math.inf))
    if not (owner < LANES and label < math.inf):  # both become indices, so neither may come from an overflow
        return -1, 0.0
    best.gain, best.missing_left = gain, missing_left
    return int(owner), label


@step
def cut_at_random(g: Grower, column: int, keys: Ints) -> None:
    """Extra trees: draw a threshold between the node's extremes, and keep only each key's side of it."""
    cuts, values = g.cuts, g.ranks.keys[g.ranks.key_starts[column] + 1 :]
    share = uniform(g.chance)
    if g.layout.levels[column]:
        last_left = cuts.low + int(share * (cuts.high - cuts.low))
        cuts.threshold = last_left + 2
    else:
        threshold = number_key(
            key_number(values[cuts.low]) * (1 - share) + key_number(values[cuts.high]) * share
        )
        cuts.threshold = min(max(threshold, values[cuts.low] + 1), values[cuts.high])
        last_left = cuts.low + bisect(values[cuts.low : cuts.high + 1], cuts.threshold - 1)
    for i in range(len(keys)):
        keys[i] = pick(keys[i] == ABSENT, ABSENT, int(keys[i] > last_left))
    cuts.low, cuts.high = 0, 1
