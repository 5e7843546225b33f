"""Large nodes of a plain tree: one pass over the rows adds their words to the codes of several columns."""

from oobforest.compiled.bits import first_bit, pick
from oobforest.compiled.buffers import Bytes, Ints, Longs
from oobforest.compiled.kernels import inline, step
from oobforest.compiled.narrow import as_singles, load_narrow, load_words
from oobforest.compiled.simd import LANES, lane_bits, larger, largest, smaller, store, where, zeros_like
from oobforest.data.bins import CODES, code_of, code_spacing
from oobforest.data.ranks import top_rank
from oobforest.trees.nodes import FEW_LEVELS
from oobforest.trees.splitting.categories import order_words
from oobforest.trees.splitting.gains import beats, near_best
from oobforest.trees.splitting.gather import level_order
from oobforest.trees.splitting.state import BATCH, CODE_STRIDE, CODED_ROWS, FEWEST_CODES, Grower
from oobforest.trees.splitting.words import LOW_HALF, NO_SCORE, score_of, squared_gap

CONSTANT, RATED, TOO_COARSE = 0, 1, 2
_FUSED = 4  # columns in one loop


@inline
def _add_rows(
    codes: Bytes, stride: int, rows: Ints, words: Longs, columns: Ints, sums: Longs, n: int
) -> None:
    a, b, c, d = codes[columns[0] :], codes[columns[1] :], codes[columns[2] :], codes[columns[3] :]
    for i in range(len(rows)):
        row, word = rows[i] * stride, words[i]
        sums[a[row]] += word
        if n > 1:
            sums[CODE_STRIDE + b[row]] += word
        if n > 2:
            sums[2 * CODE_STRIDE + c[row]] += word
        if n > 3:
            sums[3 * CODE_STRIDE + d[row]] += word


@step
def fill_codes(g: Grower, n_columns: int) -> None:
    """For the first columns of `g.coded`. Block by block, so that a row is still in cache for its next ones."""
    coded, codes, stride = g.coded, g.ranks.codes, len(g.columns)
    for first in range(0, g.node.size, CODED_ROWS):
        rows = g.rows[g.node.start + first : g.node.start + min(first + CODED_ROWS, g.node.size)]
        for counting in range(1 + g.counting):
            words = coded.ones if counting else coded.words[first:]
            for lane in range(0, n_columns, _FUSED):
                columns = coded.columns[lane:]
                sums = (coded.counts if counting else coded.sums)[lane * CODE_STRIDE :]
                # Each call is a copy of the loop for just so many columns.
                if n_columns - lane == 1:
                    _add_rows(codes, stride, rows, words, columns, sums, 1)
                elif n_columns - lane == 2:
                    _add_rows(codes, stride, rows, words, columns, sums, 2)
                elif n_columns - lane == 3:
                    _add_rows(codes, stride, rows, words, columns, sums, 3)
                else:
                    _add_rows(codes, stride, rows, words, columns, sums, 4)


@inline
def _reorder(sums: Longs, order: Ints, moved: Longs, n_levels: int) -> None:
    for level in range(1, n_levels + 1):
        moved[level], sums[level] = sums[level], 0
    for level in range(1, n_levels + 1):
        sums[order[level]] += moved[level]


@inline
def _accumulate(sums: Longs, size: int) -> int:
    running = 0
    for j in range(0, size, LANES):
        for lane in range(LANES):
            running = sums[j + lane] = running + sums[j + lane]
    return running


@inline
def _clear(sums: Longs, size: int) -> None:
    zeros = zeros_like(sums, LANES)
    for j in range(0, size, LANES):
        store(sums, j, zeros)


@step
def rate_codes(g: Grower, lane: int) -> int:
    """Try the cuts of a filled column, and empty its sums. Returns CONSTANT, RATED or TOO_COARSE."""
    coded, column = g.coded, g.coded.columns[lane]
    sums, counts = coded.sums[lane * CODE_STRIDE :], coded.counts[lane * CODE_STRIDE :]
    n_levels, top = g.layout.levels[column], top_rank(g.ranks, column)
    if n_levels:
        order = level_order(g, column) if n_levels > FEW_LEVELS else order_words(g, sums, n_levels)
        for counting in range(1 + g.counting):
            _reorder(counts if counting else sums, order, coded.moved, n_levels)
    first, last = 1, top if top < CODES else code_of(top, top, code_spacing(top))
    while last and not sums[last]:
        last -= 1
    while first < last and not sums[first]:
        first += 1
    size, outcome = last + 1 - first, RATED
    if size and top >= CODES and size <= FEWEST_CODES:
        outcome = TOO_COARSE
    elif size + (sums[0] != 0) < 2:
        outcome = CONSTANT
    else:
        _improve(g, column, sums, counts, first, size)
    for counting in range(1 + g.counting):
        own = counts if counting else sums
        own[0] = 0
        _clear(own[first:], size)
    return outcome


@inline
def _improve(g: Grower, column: int, sums: Longs, counts: Longs, first: int, size: int) -> None:
    coded, best, lefts, missing = g.coded, g.best, sums[first:], sums[0]
    whole = _accumulate(lefts, size) + missing
    if g.counting:
        _accumulate(counts[first:], size)
    zeros, least = zeros_like(g.rows, LANES), max(int(g.min_leaf_weight * g.node.per_weight), 1)
    weight, whole_sum, unit = zeros + (whole & LOW_HALF), zeros + (whole >> 32), g.node.unit / g.node.weight
    for missing_left in range(1 + (missing != 0)):
        extra, top_scores = missing * missing_left, as_singles(zeros) + NO_SCORE
        for j in range(0, size, LANES):
            left, left_sum = load_words(lefts, j)
            left, left_sum = left + (extra & LOW_HALF), left_sum + (extra >> 32)
            scores = score_of(squared_gap(left, left_sum, weight, whole_sum), left, weight)
            scores = where(smaller(left, weight - left) >= least, scores, NO_SCORE)
            if g.counting:
                rows = load_words(counts, first + j)[0] + counts[0] * missing_left
                scores = where(smaller(rows, g.node.size - rows) >= g.options.min_leaf_rows, scores, NO_SCORE)
            store(coded.scores, j, scores)
            top_scores = larger(scores, top_scores)
        gain = largest(top_scores) * unit
        if largest(top_scores) < 0 or not beats(g, gain):
            continue
        enough, j = min(near_best(g, gain) / unit, largest(top_scores)), 0
        while j < size and not lane_bits(load_narrow(coded.scores, j) >= max(enough, 0.0)):
            j += LANES
        below = above = min(
            j + first_bit(lane_bits(load_narrow(coded.scores, j) >= max(enough, 0.0))), size - 1
        )
        while above < size and lefts[above] == lefts[below]:
            above += 1
        best.gain, best.column, best.shelf, best.missing_left = gain, column, BATCH, missing_left > 0
        best.below, best.above = first + below, pick(above < size, first + above, CODES)
        best.any_missing, best.seen, best.right = missing != 0, 0, 0
        for level in range(1, 1 + g.layout.levels[column] * (g.layout.levels[column] <= FEW_LEVELS)):
            best.seen |= (g.levels.places[level] > 0) << level
            best.right |= (g.levels.places[level] > best.below) << level
