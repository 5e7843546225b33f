"""The small nodes of a plain tree wait in a list for their size, and are split in batches, largest first.

Their rows are not moved: a node is a set of bits. While it waits, its draft's `gain` is the `unit` of its
words, and its `weight` the least product of weight and range of targets that they still resolve.
"""

import math

from oobforest.compiled.bits import bit_count, bit_length, first_bit, pick, shift_right, without_first
from oobforest.compiled.buffers import Longs
from oobforest.compiled.kernels import inline, step
from oobforest.compiled.simd import LANES
from oobforest.data.ranks import rank_at
from oobforest.primitives.random import next_word
from oobforest.trees.growing.leaves import draft_leaf, lay_out, pure_value
from oobforest.trees.growing.partition import record_split
from oobforest.trees.growing.relabel import describe_rows
from oobforest.trees.nodes import FEW_LEVELS
from oobforest.trees.splitting.batch import MOST_CELLS, MOST_NODES, MOST_ROWS, PLACE, PLACE_BITS
from oobforest.trees.splitting.search import gains_enough
from oobforest.trees.splitting.sorted_trials import rate_trials
from oobforest.trees.splitting.state import UNSIGNED, Grower
from oobforest.trees.splitting.trials import (
    LAST_KEY,
    MISSING_LEFT,
    draw_trials,
    lane_cells,
    needs_care,
    read_trials,
)
from oobforest.trees.splitting.words import LOW_HALF, NO_SCORE, are_exact, gain_unit, write_words

MOST_WAITING = 2048  # rows; their ranks should still be in cache when their turn comes
_FEWEST_STEPS = 2.0**20  # a node whose sums would span fewer gets words of its own


@inline
def put_off(g: Grower, index: int, start: int, stop: int, depth: int, per_target: float) -> None:
    """For the small child of a large node, whose words have this scale, or 0 if there are none."""
    members, keeps_words = shift_right(-1, MOST_ROWS - (stop - start)), per_target > 0 and are_exact(g)
    _wait(g, index, start, members, depth, gain_unit(g, per_target), 0.0 if keeps_words else math.inf)
    g.batch.waiting_rows += stop - start


@inline
def _wait(
    g: Grower, index: int, start: int, members: int, depth: int, unit: float, resolution: float
) -> None:
    batch, draft, size = g.batch, g.drafts[index], bit_count(members)
    draft.start, draft.stop, draft.depth, draft.left = start, start + size, depth, 0
    draft.cut, draft.gain, draft.weight = members, unit, resolution
    draft.middle, batch.heads[size] = batch.heads[size], index + 1
    batch.sizes |= 1 << size - 1


@step
def split_small_nodes(g: Grower) -> None:
    """Grow all that lies below the nodes that wait."""
    batch = g.batch
    batch.word = next_word(g.random)
    while batch.sizes > 1 or batch.sizes < 0:
        _fill_batch(g)
        if batch.n_trials:
            read_trials(g)
            rate_trials(g)
            _split_batch(g)
    waiting = batch.heads[1]
    while waiting:
        draft = g.drafts[waiting - 1]
        row, waiting = g.rows[draft.start + first_bit(draft.cut)], draft.middle + 0
        draft.weight, draft.impurity, draft.value = g.weights[row], 0.0, pure_value(g, g.response.values[row])
    batch.heads[1] = batch.sizes = batch.waiting_rows = 0


@step
def _fill_batch(g: Grower) -> None:
    batch = g.batch
    size = batch.size = bit_length(batch.sizes)
    batch.n_nodes = batch.n_trials = 0
    while (
        4 * size > 3 * batch.size and batch.n_nodes < MOST_NODES and batch.n_trials * batch.size < MOST_CELLS
    ):
        index = batch.heads[size] - 1
        following = batch.heads[size] = g.drafts[index].middle
        batch.sizes ^= (following == 0) << size - 1
        batch.n_nodes += _add_node(g, index, size)
        size = bit_length(batch.sizes)


@inline
def _add_node(g: Grower, index: int, size: int) -> bool:
    """Copy a node's rows to the batch and draw its columns, or else make it a leaf."""
    batch, draft, options = g.batch, g.drafts[index], g.options
    first, entry, unread = batch.n_nodes * batch.size, batch.nodes[batch.n_nodes], draft.cut + 0
    offsets, words, members = batch.offsets[first:], batch.words[first:], batch.members[first:]
    rows, weight, low, high, stride = g.rows[draft.start :], 0.0, math.inf, -math.inf, max(g.ranks.stride, 1)
    for i in range(size):
        row, rest = rows[first_bit(unread)], without_first(unread)
        offsets[i], words[i], members[i], unread = row * stride, g.words[row], unread ^ rest, rest
        weight, target = weight + g.weights[row], g.response.values[row]
        low, high = min(low, target), max(high, target)
    entry.resolution, draft.weight = draft.weight, weight
    if low == high and not g.response.relabel:
        draft.impurity, draft.value = 0.0, pure_value(g, low)
        return False
    may_split = (size >= options.min_split_rows) & (draft.depth < options.max_depth) & (g.stop[0] == 0)
    is_described = (not may_split) | (weight * (high - low) < entry.resolution)
    if is_described:
        _describe(g, index)
        if not (may_split and g.node.mixed):
            return False
        entry.resolution = _renew_words(g, index, words)
    if not draw_trials(g, index, offsets[:size]):
        if not is_described:
            _describe(g, index)
        return False
    if g.response.width > 1:
        _renumber_classes(words[:size])
    for i in range(size, batch.size):
        offsets[i], words[i], members[i] = offsets[size - 1], 0, 0
    entry.draft, entry.size, entry.trial, entry.score = index, size, -1, NO_SCORE
    return True


@step
def _describe(g: Grower, index: int) -> None:
    start, stop = lay_out(g, index)
    describe_rows(g, start, stop)
    draft_leaf(g, index)


@step
def _renew_words(g: Grower, index: int, words: Longs) -> float:
    """Of the described node. Returns their resolution."""
    write_words(g)
    for i in range(g.node.size):
        words[i] = g.words[g.rows[g.node.start + i]]
    g.drafts[index].gain = gain_unit(g, g.node.per_target)
    return math.inf if g.response.relabel else _FEWEST_STEPS / g.node.per_target


@inline
def _renumber_classes(words: Longs) -> None:
    """So that a node pays only for those that it holds."""
    present = 0
    for i in range(len(words)):
        present |= 1 << (words[i] >> 32)
    for i in range(len(words)):
        words[i] = words[i] & LOW_HALF | bit_count(present & ~(-1 << (words[i] >> 32))) << 32


@step
def _split_batch(g: Grower) -> None:
    batch, best = g.batch, g.best
    for number in range(batch.n_nodes):
        entry = batch.nodes[number]
        trial, draft = entry.trial, g.drafts[entry.draft]
        members, unit, best.gain = draft.cut + 0, draft.gain + 0, entry.score * draft.gain / draft.weight
        if trial < 0 or not gains_enough(g, best.gain):
            _describe(g, entry.draft)
            continue
        cells, place, column = lane_cells(batch, trial), batch.places[trial], batch.columns[trial]
        own, goes_left = batch.members[number * batch.size :], 0
        for i in range(batch.size - 1):
            goes_left |= own[cells[min(i, place) * LANES] & PLACE]
        below, above = cells[place * LANES] >> PLACE_BITS, cells[(place + 1) * LANES] >> PLACE_BITS
        seen, right = 0b110, 0b100  # for two levels
        if needs_care(g, column) & (0 < g.layout.levels[column] <= FEW_LEVELS):
            seen, right = _route_levels(g, number, column, goes_left)
        best.column, best.threshold = column, batch.thresholds[trial]
        best.missing_left, above = (
            batch.missing[trial] == MISSING_LEFT,
            pick(above == LAST_KEY, UNSIGNED, above - 1),
        )
        record_split(g, entry.draft, below - 1, above, batch.missing[trial] != 0, seen, right)
        draft.left, g.n_drafts = g.n_drafts, g.n_drafts + 2
        _wait(g, draft.left, draft.start, goes_left, draft.depth + 1, unit, entry.resolution)
        _wait(g, draft.left + 1, draft.start, members ^ goes_left, draft.depth + 1, unit, entry.resolution)


@inline
def _route_levels(g: Grower, number: int, column: int, goes_left: int) -> tuple[int, int]:
    batch, ranks, seen, right = (
        g.batch,
        (g.ranks.packed[g.ranks.offsets[column] :], 1, g.ranks.masks[column]),
        0,
        0,
    )
    for i in range(number * batch.size, number * batch.size + batch.nodes[number].size):
        level = 1 << rank_at(ranks, batch.offsets[i])
        seen, right = seen | level, right | pick(goes_left & batch.members[i] != 0, 0, level)
    return seen, right
