"""Splitting the small nodes of a plain tree, a batch at a time."""

from oobforest.compiled.bits import first_bit, pick
from oobforest.compiled.kernels import inline, step
from oobforest.compiled.simd import LANES
from oobforest.data.ranks import rank_at, ranks_by_offset
from oobforest.primitives.random import next_word
from oobforest.trees.growing.leaves import pure_value
from oobforest.trees.growing.partition import record_split
from oobforest.trees.growing.waiting import describe_small, fill_batch, wait
from oobforest.trees.nodes import FEW_LEVELS
from oobforest.trees.splitting.batch import PLACE, PLACE_BITS
from oobforest.trees.splitting.search import gains_enough
from oobforest.trees.splitting.sorted_trials import rate_trials
from oobforest.trees.splitting.state import UNSIGNED, Grower
from oobforest.trees.splitting.trials import (
    LAST_KEY,
    MISSING_LEFT,
    lane_cells,
    needs_care,
    read_trials,
)


@step
def split_small_nodes(g: Grower) -> None:
    """Grow all that lies below the nodes that wait."""
    batch = g.batch
    batch.word, g.chance.state = next_word(g.random), next_word(g.random)
    while batch.sizes > 1:
        fill_batch(g)
        if batch.n_trials:
            read_trials(g)
            rate_trials(g)
            _split_batch(g)
    waiting = batch.heads[1]
    while waiting:
        draft = g.drafts[waiting - 1]
        own, waiting = batch.waiting[draft.test + first_bit(draft.cut)], draft.middle + 0
        draft.weight, draft.impurity, draft.value = own.weight, 0.0, pure_value(g, own.target)
    batch.heads[1] = batch.sizes = batch.n_waiting = 0


@step
def _split_batch(g: Grower) -> None:
    batch, best = g.batch, g.best
    for number in range(batch.n_nodes):
        entry = batch.nodes[number]
        trial, draft, left = entry.trial, g.drafts[entry.draft], g.n_drafts
        best.gain = entry.score * draft.gain / draft.weight
        if trial < 0 or not gains_enough(g, best.gain):
            describe_small(g, entry.draft)
            continue
        cells, place = lane_cells(batch, trial), batch.places[trial]
        column, goes_left = batch.columns[trial], 0
        for i in range(batch.size - 1):
            goes_left |= 1 << (cells[min(i, place) * LANES] & PLACE)
        for side in range(2):
            child = g.drafts[left + side]
            child.start, child.depth = draft.start, draft.depth + 1
            child.test, child.unlearned = draft.test, draft.unlearned
            child.gain, child.weight = draft.gain, entry.resolution
            wait(g, left + side, draft.cut & (goes_left ^ -side))
        draft.left, g.parents[left >> 1], g.n_drafts = left, entry.draft, left + 2
        below, above = cells[place * LANES] >> PLACE_BITS, cells[(place + 1) * LANES] >> PLACE_BITS
        seen, right = 0b110, 0b100  # for two levels
        if 0 < g.layout.levels[column] <= FEW_LEVELS and needs_care(g, column):
            seen, right = _route_levels(g, number, column, goes_left)
        best.column, best.threshold = column, batch.thresholds[trial]
        best.missing_left = batch.missing[trial] == MISSING_LEFT
        above = pick(above == LAST_KEY, UNSIGNED, above - 1)
        record_split(g, entry.draft, below - 1, above, batch.missing[trial] != 0, seen, right)


@inline
def _route_levels(g: Grower, number: int, column: int, goes_left: int) -> tuple[int, int]:
    batch = g.batch
    ranks = ranks_by_offset(g.ranks, column)
    seen, right = 0, 0
    for i in range(number * batch.size, number * batch.size + batch.nodes[number].size):
        level = 1 << rank_at(ranks, batch.offsets[i])
        seen, right = seen | level, right | pick(goes_left >> batch.members[i] & 1 != 0, 0, level)
    return seen, right
