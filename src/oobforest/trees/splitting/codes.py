"""Rating the cuts between a column's codes, from their sums."""

from oobforest.compiled.bits import first_bit, pick
from oobforest.compiled.buffers import Ints, Longs
from oobforest.compiled.callbacks import invoke
from oobforest.compiled.kernels import inline, step
from oobforest.compiled.narrow import as_singles, load_narrow, load_words
from oobforest.compiled.simd import (
    LANES,
    Lanes,
    lane_bits,
    larger,
    largest,
    load_like,
    smaller,
    store,
    where,
    zeros_like,
)
from oobforest.data.bins import CODES, COPIES, FEW_CODES, code_of, code_spacing
from oobforest.data.ranks import top_rank
from oobforest.trees.nodes import FEW_LEVELS
from oobforest.trees.splitting.categories import order_words
from oobforest.trees.splitting.gains import beats, near_best
from oobforest.trees.splitting.gather import level_order
from oobforest.trees.splitting.state import (
    CLASS_PLANES,
    CODE_STRIDE,
    FEWEST_CODES,
    NO_SHELF,
    PLANE,
    ROW_PLANE,
    Grower,
)
from oobforest.trees.splitting.words import LOW_HALF, NO_SCORE, gain_unit, score_of, squared_gap

CONSTANT, RATED, TOO_COARSE = 0, 1, 2
_WORDS = 4  # in a vector that holds all codes of a 0/1 column


@step
def rate_codes(g: Grower, lane: int) -> int:
    """Try the cuts of a filled column, and empty its sums. Returns CONSTANT, RATED or TOO_COARSE."""
    coded, column, sums = g.coded, g.coded.columns[lane], g.coded.sums[lane * CODE_STRIDE :]
    n_levels, top = g.layout.levels[column], top_rank(g.ranks, column)
    n_planes = 1 + g.counting + coded.n_classes
    first, last = 1, top if top < CODES else code_of(top, top, code_spacing(top))
    for number in range(min(coded.n_classes, 1), n_planes if top < FEW_CODES else 0):
        _join_copies(_plane(g, sums, number), top)
    for number in range(1 + g.counting, n_planes):
        own = _plane(g, sums, number)
        for j in range(0, last + 1, LANES):
            store(sums, j, load_narrow(sums, j) + load_narrow(own, j))
    if n_levels:
        if n_levels <= FEW_LEVELS and coded.n_classes:
            invoke(g.parts.order_class_sums, g, sums, n_levels)
        elif n_levels <= FEW_LEVELS:
            order_words(g, sums, n_levels)
        order = level_order(g, column) if n_levels > FEW_LEVELS else g.levels.places
        for number in range(n_planes):
            _reorder(_plane(g, sums, number), order, coded.moved, n_levels)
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
        for number in range(n_planes):
            _accumulate(_plane(g, sums, number)[first:], size)
        for missing_left in range(1 + (sums[0] != 0)):
            _improve(g, column, sums, first, size, missing_left)
    for number in range(n_planes):
        own = _plane(g, sums, number)
        own[0] = 0
        for j in range(first, last + 1, LANES):
            store(own, j, zeros_like(own, LANES))
    return outcome


@inline
def _plane(g: Grower, sums: Longs, number: int) -> Longs:
    """Of those in use: the words, the rows if they are counted, and the node's classes."""
    slot = number - 1 - g.counting
    return sums[pick(slot < 0, number * PLANE, CLASS_PLANES + g.coded.classes[max(slot, 0)] * PLANE) :]


@inline
def _join_copies(sums: Longs, top: int) -> None:
    zeros = zeros_like(sums, _WORDS)
    for j in range(0, top + 1, _WORDS):
        whole = load_like(zeros, sums, j)
        for copy in range(1, COPIES):
            whole += load_like(zeros, sums, copy * FEW_CODES + j)
            store(sums, copy * FEW_CODES + j, zeros)
        store(sums, j, whole)


@inline
def _reorder(sums: Longs, order: Ints, moved: Longs, n_levels: int) -> None:
    for level in range(1, n_levels + 1):
        moved[level], sums[level] = sums[level], 0
    for level in range(1, n_levels + 1):
        sums[order[level]] += moved[level]


@inline
def _accumulate(sums: Longs, size: int) -> None:
    running = 0
    for j in range(0, size, LANES):
        for lane in range(LANES):
            running = sums[j + lane] = running + sums[j + lane]


@inline
def _left_of(plane: Longs, code: int, missing_left: int) -> tuple[Lanes, Lanes]:
    low, high = load_words(plane, code)
    return low + (plane[0] & LOW_HALF) * missing_left, high + (plane[0] >> 32) * missing_left


@inline
def _score_cuts(g: Grower, sums: Longs, first: int, size: int, missing_left: int) -> float:
    """Returns the best score."""
    coded, zeros = g.coded, zeros_like(g.rows, LANES)
    weight = zeros + (coded.whole & LOW_HALF)
    whole_sum, best = zeros + (coded.whole >> 32), as_singles(zeros) + NO_SCORE
    least, missing = max(int(g.min_leaf_weight * g.node.per_weight), 1), sums[0] * missing_left
    for j in range(0, size, LANES):
        left, left_sum = load_words(sums, first + j)
        left, left_sum = left + (missing & LOW_HALF), left_sum + (missing >> 32)
        squares = squared_gap(left, left_sum, weight, whole_sum)
        for slot in range(coded.n_classes):
            label = coded.classes[slot]
            own = _left_of(sums[CLASS_PLANES + label * PLANE :], first + j, missing_left)[0]
            squares += squared_gap(left, own, weight, zeros + coded.class_weights[label])
        scores = where(smaller(left, weight - left) >= least, score_of(squares, left, weight), NO_SCORE)
        if g.counting:
            rows = _left_of(sums[ROW_PLANE:], first + j, missing_left)[0]
            scores = where(smaller(rows, g.node.size - rows) >= g.options.min_leaf_rows, scores, NO_SCORE)
        store(coded.scores, j, scores)
        best = larger(scores, best)
    return largest(best)


@inline
def _improve(g: Grower, column: int, sums: Longs, first: int, size: int, missing_left: int) -> None:
    best, lefts = g.best, sums[first:]
    scores = g.coded.scores
    unit = gain_unit(g, g.node.per_target) / g.node.weight
    score = _score_cuts(g, sums, first, size, missing_left)
    if score < 0 or not beats(g, score * unit):
        return
    enough, j = max(min(near_best(g, score * unit) / unit, score), 0.0), 0
    while j + LANES < size and not lane_bits(load_narrow(scores, j) >= enough):
        j += LANES
    below = above = min(j + first_bit(lane_bits(load_narrow(scores, j) >= enough)), size - 1)
    while above < size and lefts[above] == lefts[below]:
        above += 1
    best.gain, best.column, best.shelf, best.missing_left = score * unit, column, NO_SHELF, missing_left > 0
    best.is_last = (
        (lefts[below] == lefts[0]) & (lefts[min(above, size - 1)] == lefts[size - 1]) & (sums[0] == 0)
    )
    best.below, best.above = first + below, pick(above < size, first + above, CODES)
    best.left = lefts[below] + sums[0] * missing_left
    best.any_missing, best.seen = sums[0] != 0, 0
    best.right = 0
    for level in range(1, 1 + g.layout.levels[column] * (g.layout.levels[column] <= FEW_LEVELS)):
        best.seen |= (g.levels.places[level] > 0) << level
        best.right |= (g.levels.places[level] > best.below) << level
