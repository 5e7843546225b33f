"""The small nodes of a plain tree wait in a list for their size, and are taken in batches, largest first.

Their rows are not moved: a node is a set of the rows of its subtree. Until a node is split, its draft holds

- in `test` and `unlearned`, where its subtree's rows start in the batch's copy, and how many there are;
- in `gain`, the `gain_unit` of its words;
- in `weight`, their resolution: the least product of weight and range of targets for which they will do.
"""

import math

from oobforest.compiled.bits import bit_count, bit_length, first_bit, without_first
from oobforest.compiled.buffers import Ints, Longs
from oobforest.compiled.kernels import inline, step
from oobforest.trees.growing.leaves import draft_leaf, lay_out, pure_value
from oobforest.trees.growing.relabel import describe_rows
from oobforest.trees.splitting.batch import MOST_CELLS, MOST_NODES
from oobforest.trees.splitting.state import Grower
from oobforest.trees.splitting.trials import (
    draw_trials,
)
from oobforest.trees.splitting.words import LOW_HALF, NO_SCORE, are_exact, gain_unit, write_words

_FEWEST_STEPS = 2.0**20  # a node whose sums would span fewer gets words of its own


@inline
def put_off(g: Grower, index: int, start: int, stop: int, depth: int, per_target: float) -> None:
    """For the small child of a large node, whose words have this scale, or 0 if there are none."""
    batch, rows, draft, stride = g.batch, g.rows[start:stop], g.drafts[index], max(g.ranks.stride, 1)
    waiting, words = batch.waiting[batch.n_waiting :], batch.words[batch.n_waiting :]
    keeps_words = per_target > 0 and are_exact(g)
    for i in range(len(rows)):
        row, own, word = rows[i], waiting[i], g.words[start + i]
        own.offset, words[i] = row * stride, word
        if keeps_words:  # which spares two reads that would miss the cache
            own.weight = (word & LOW_HALF) * (1 / per_target)
            own.target = word >> 32 if g.response.width > 1 else min(word >> 32, 1)
        else:
            own.weight, own.target = g.weights[row], g.response.values[row]
    words[len(rows)] = 0
    draft.start, draft.depth, draft.test, draft.unlearned = start, depth, batch.n_waiting, len(rows)
    draft.gain, draft.weight = gain_unit(g, per_target), 0.0 if keeps_words else math.inf
    wait(g, index, ~(-1 << len(rows)))
    batch.n_waiting += len(rows) + 1


@inline
def wait(g: Grower, index: int, members: int) -> None:
    batch, draft, size = g.batch, g.drafts[index], bit_count(members)
    draft.stop, draft.left, draft.cut = draft.start + size, 0, members
    draft.middle, batch.heads[size] = batch.heads[size], index + 1
    batch.sizes |= 1 << size - 1


@step
def fill_batch(g: Grower) -> None:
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
    offsets, members, waiting = batch.offsets[first:], batch.members[first:], batch.waiting[draft.test :]
    weight, low, high = 0.0, math.inf, -math.inf
    for i in range(size):
        place, unread = first_bit(unread), without_first(unread)
        own = waiting[place]
        offsets[i], members[i], weight = own.offset, place, weight + own.weight
        low, high = min(own.target, low), max(own.target, high)
    entry.resolution, draft.weight = draft.weight, weight
    if low == high and not g.response.relabel:
        draft.impurity, draft.value = 0.0, pure_value(g, low)
        return False
    may_split = (size >= options.min_split_rows) & (draft.depth < options.max_depth) & (g.stop[0] == 0)
    is_described = (not may_split) | (weight * (high - low) < entry.resolution)
    if is_described:
        describe_small(g, index)
        if not (may_split and g.node.mixed):
            return False
        entry.resolution = _renew_words(g, index, members)
    if not draw_trials(g, index, offsets[:size]):
        if not is_described:
            describe_small(g, index)
        return False
    if g.response.width > 1:
        _renumber_classes(batch.words[draft.test :], members[:size])
    for i in range(size, batch.size):
        offsets[i], members[i] = offsets[size - 1], draft.unlearned
    entry.draft, entry.size, entry.first, entry.trial, entry.score = index, size, draft.test, -1, NO_SCORE
    return True


@step
def describe_small(g: Grower, index: int) -> None:
    start, stop = lay_out(g, index)
    describe_rows(g, start, stop)
    draft_leaf(g, index)


@step
def _renew_words(g: Grower, index: int, members: Ints) -> float:
    """Of the described node. Returns their resolution."""
    write_words(g)
    for i in range(g.node.size):
        g.batch.words[g.drafts[index].test + members[i]] = g.words[g.node.start + i]
    g.drafts[index].gain = gain_unit(g, g.node.per_target)
    return math.inf if g.response.relabel else _FEWEST_STEPS / g.node.per_target


@inline
def _renumber_classes(words: Longs, members: Ints) -> None:
    """So that a node pays only for those that it holds."""
    present = 0
    for i in range(len(members)):
        present |= 1 << (words[members[i]] >> 32)
    for i in range(len(members) if present & present + 1 else 0):
        word = words[members[i]]
        words[members[i]] = word & LOW_HALF | bit_count(present & ~(-1 << (word >> 32))) << 32
