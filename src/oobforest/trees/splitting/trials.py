"""Drawing the columns that a small node tries, and reading each as a lane of cells."""

from oobforest.compiled.bits import pick
from oobforest.compiled.buffers import Ints, Longs, as_ints
from oobforest.compiled.callbacks import invoke
from oobforest.compiled.kernels import inline, step
from oobforest.compiled.narrow import load_narrow
from oobforest.compiled.simd import LANES, lane_bits, store, zeros_like
from oobforest.data.ranks import rank_at, ranks_by_offset
from oobforest.primitives.networks import BLOCK
from oobforest.primitives.random import next_word, swap_in
from oobforest.trees.nodes import FEW_LEVELS
from oobforest.trees.splitting.batch import IDLE, PLACE_BITS, VECTOR_BYTES, Batch
from oobforest.trees.splitting.categories import write_level_keys
from oobforest.trees.splitting.gather import expand, gather_stored, level_order, measure
from oobforest.trees.splitting.state import ABSENT, Grower
from oobforest.trees.splitting.words import LOW_HALF

MISSING_RIGHT, MISSING_LEFT = 1, 2
LAST_KEY = 2 ** (31 - PLACE_BITS) - 1  # stands for a missing value on the right
_BYTES_PER_COLUMN = 64  # of a row, for each column drawn: comparing them all costs as much as reading it


@inline
def lane_cells(batch: Batch, trial: int) -> Ints:
    """A trial's cells lie LANES apart from here on."""
    return batch.cells[(trial & -LANES) * (batch.size + BLOCK - 1 & -BLOCK) + (trial & LANES - 1) :]


@inline
def draw_trials(g: Grower, index: int, offsets: Longs) -> bool:
    """For the batch's next node, add a trial for each drawn column that varies in it. False if none does."""
    batch, n_columns, max_features = g.batch, len(g.columns), g.options.max_features
    wanted = 1 if len(offsets) == 2 else max_features  # any column that parts two rows is perfect
    compared = 0 < g.ranks.stride <= _BYTES_PER_COLUMN * max_features
    if compared and not _find_differences(g, offsets):
        return False
    word, drawn, first = g.batch.word, 0, batch.n_trials
    count, number = first, batch.n_nodes
    while drawn < wanted or (count == first and drawn < n_columns):
        word, column = swap_in(word, g.columns, drawn)
        batch.owners[count], batch.columns[count], drawn = number, column, drawn + 1
        if len(g.layout.ordered) and g.layout.levels[column] > FEW_LEVELS and _all_hidden(g, column, offsets):
            continue
        if compared:
            count += as_ints(batch.differences[g.ranks.offsets[column] :])[0] & g.ranks.masks[column] != 0
        else:
            count += _varies(g, index, column, offsets)
    batch.n_trials, batch.word = count, word
    return count > first


@step
def _all_hidden(g: Grower, column: int, offsets: Longs) -> bool:
    """Whether the tree takes all these rows' levels for missing, however they differ."""
    order, ranks, i = level_order(g, column), ranks_by_offset(g.ranks, column), 0
    while i < len(offsets) and not order[rank_at(ranks, offsets[i])]:
        i += 1
    return i == len(offsets)


@inline
def _find_differences(g: Grower, offsets: Longs) -> bool:
    """False if the rows are all the same."""
    packed, any_bits = g.ranks.packed, 0
    for start in range(0, g.ranks.stride, VECTOR_BYTES):
        first, bits = load_narrow(as_ints(packed[offsets[0] + start :]), 0), zeros_like(g.rows, LANES)
        for i in range(1, len(offsets)):
            bits = bits | first ^ load_narrow(as_ints(packed[offsets[i] + start :]), 0)
        bits = bits & load_narrow(as_ints(g.batch.in_row[start:]), 0)
        store(as_ints(g.batch.differences[start:]), 0, bits)
        any_bits |= lane_bits(bits > 0) | lane_bits(bits <= -1)
    return any_bits != 0


@step
def _varies(g: Grower, index: int, column: int, offsets: Longs) -> bool:
    keys = g.batch.keys[: len(offsets)]
    start, constant = g.drafts[index].start, g.constant[2 * column :]
    if constant[0] <= start < constant[1]:  # it did not in a large node above
        return False
    if not g.ranks.stride:
        return measure(g, gather_stored(g, column, _sparse_rows(g, offsets)))
    _read_keys(g, column, offsets, keys)
    return measure(g, keys)


@inline
def _sparse_rows(g: Grower, offsets: Longs) -> Ints:
    """In a sparse table, a row's offset is its number."""
    for i in range(len(offsets)):
        g.batch.rows[i] = offsets[i]
    return g.batch.rows[: len(offsets)]


@inline
def _read_keys(g: Grower, column: int, offsets: Longs, keys: Ints) -> None:
    packed, mask = g.ranks.packed[g.ranks.offsets[column] :], g.ranks.masks[column]
    for i in range(len(keys)):
        keys[i] = (as_ints(packed[offsets[i] :])[0] & mask) - 1


@inline
def needs_care(g: Grower, column: int) -> bool:
    """Whether a column's keys are other than its ranks."""
    return (g.layout.levels[column] > 2) | (g.ranks.gaps[column] != 0) | g.options.random_cuts


@inline
def read_trials(g: Grower) -> None:
    batch, ranks = g.batch, g.ranks
    for trial in range(batch.n_trials):
        column, cells, batch.missing[trial] = batch.columns[trial], lane_cells(batch, trial), 0
        first, batch.firsts[trial] = batch.owners[trial] * batch.size, batch.nodes[batch.owners[trial]].first
        if needs_care(g, column):
            _read_with_care(g, trial, batch.offsets[first:], batch.members[first:])
            continue
        packed, mask = ranks.packed[ranks.offsets[column] :], ranks.masks[column]
        offsets = batch.offsets[first:]
        members = batch.members[first:]
        for i in range(batch.size):
            cells[i * LANES] = (as_ints(packed[offsets[i] :])[0] & mask) << PLACE_BITS | members[i]
    store(batch.firsts, batch.n_trials, zeros_like(batch.firsts, LANES) + IDLE)


@inline
def _read_with_care(g: Grower, trial: int, offsets: Longs, members: Ints) -> None:
    """For categories, gaps, random cuts and sparse tables."""
    batch, column, entry = g.batch, g.batch.columns[trial], g.batch.nodes[g.batch.owners[trial]]
    n_levels, keys = g.layout.levels[column], batch.keys[: batch.size]
    if g.ranks.stride:
        _read_keys(g, column, offsets, keys)
    else:
        expand(g, gather_stored(g, column, _sparse_rows(g, offsets[: entry.size])), keys[: entry.size])
        for i in range(entry.size, len(keys)):
            keys[i] = keys[i - 1]
    order = batch.level_keys
    if n_levels > FEW_LEVELS:
        order = level_order(g, column)
    elif n_levels:
        _order_levels(g, keys, batch.words[entry.first :], members)
    for i in range(len(keys) if n_levels else 0):
        keys[i] = order[keys[i] + 1] - 1
    if g.options.random_cuts and not 0 < n_levels <= FEW_LEVELS and measure(g, keys):
        invoke(g.parts.cut_at_random, g, column, keys)
        batch.thresholds[trial] = g.cuts.threshold
    cells, lowest, any_missing = lane_cells(batch, trial), LAST_KEY, False
    for i in range(len(keys)):
        key = pick(keys[i] == ABSENT, LAST_KEY, keys[i] + 1)
        cells[i * LANES], lowest = key << PLACE_BITS | members[i], min(lowest, key)
        any_missing = any_missing | (key == LAST_KEY)
    if any_missing:
        # A second trial sends them left, by joining them to the lowest key.
        twin, batch.n_trials = batch.n_trials, batch.n_trials + 1
        batch.owners[twin] = batch.owners[trial]
        batch.firsts[twin], batch.columns[twin] = batch.firsts[trial], column
        batch.missing[trial], batch.missing[twin] = MISSING_RIGHT, MISSING_LEFT
        batch.thresholds[twin], cells = batch.thresholds[trial], lane_cells(batch, twin)
        for i in range(len(keys)):
            cells[i * LANES] = max(keys[i] + 1, lowest) << PLACE_BITS | members[i]


@inline
def _order_levels(g: Grower, keys: Ints, words: Longs, members: Ints) -> None:
    sums, order = g.batch.level_sums, g.batch.level_keys
    if g.response.width == 1:
        for i in range(len(keys)):
            sums[keys[i] + 1] += words[members[i]]
    else:  # by their share of one class, which tends to be a common one
        chosen = words[members[len(keys) // 2]] >> 32
        for i in range(len(keys)):
            word = words[members[i]]
            weight = word & LOW_HALF
            sums[keys[i] + 1] += weight | pick(word >> 32 == chosen, weight << 32, 0)
    if g.options.random_cuts:
        _part_at_random(g, sums, order)
    else:
        write_level_keys(sums, order)
    sums[0] = 0
    store(sums, 1, zeros_like(sums, LANES))


@step
def _part_at_random(g: Grower, sums: Longs, order: Ints) -> None:
    """Give the levels at hand two keys, at random."""
    seen = right = 0
    for level in range(1, FEW_LEVELS + 1):
        seen |= (sums[level] != 0) << level
    while seen & (seen - 1) and (right == 0 or right == seen):
        right = seen & next_word(g.chance)
    for level in range(1, FEW_LEVELS + 1):
        order[level] = 1 + (right >> level & 1)
