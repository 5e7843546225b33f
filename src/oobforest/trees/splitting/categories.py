"""Putting the levels of a category in order, from the bag alone, so that it can be cut like a number."""

import math

from oobforest.compiled.bits import bit_count
from oobforest.compiled.buffers import Ints, Longs
from oobforest.compiled.callbacks import callback
from oobforest.compiled.kernels import inline, step
from oobforest.compiled.narrow import as_singles, load_narrow, load_words, truncated
from oobforest.compiled.simd import lane_bits, larger, store
from oobforest.data.keys import number_key
from oobforest.data.ranks import column_ranks, rank_at
from oobforest.primitives.random import below, roughly_normal, uniform
from oobforest.primitives.sorting import radix_order
from oobforest.trees.nodes import FEW_LEVELS
from oobforest.trees.splitting.state import CLASS_PLANES, PLANE, Grower

_POWER_STEPS = 6
# Of the levels that a bag holds once. Hiding all would lose what two rows of one level say of each other.
_HIDDEN = 0.5


@callback
def order_few_levels(g: Grower, keys: Ints, n_levels: int) -> None:
    """Replace each key by its level's place in this node's order of mean response.

    For regression and two classes, the best cut in that order is the best of all subsets.
    """
    levels, scores = g.levels, g.levels.scores
    _score_levels(g, keys, n_levels, True)
    present = 0
    for level in range(1, n_levels + 1):
        if levels.weights[level] == 0:
            scores[level] = math.inf
        elif g.options.random_cuts:
            scores[level] = uniform(g.chance)
        present += levels.weights[level] > 0
    _place_levels(g, n_levels)
    g.cuts.low, g.cuts.high = 0, present - 1
    if g.options.random_cuts:
        last_left = below(g.chance, present - 1)
        for level in range(1, n_levels + 1):
            levels.places[level] = levels.places[level] > last_left
        g.cuts.high = min(1, present - 1)
    levels.places[0] = -1
    for i in range(g.node.size):
        keys[i] = levels.places[keys[i] + 1]


@step
def _place_levels(g: Grower, n_levels: int) -> None:
    """From 0, in order of their scores."""
    scores = g.levels.scores
    for level in range(1, n_levels + 1):
        place = 0
        for other in range(1, n_levels + 1):
            place += (scores[other] < scores[level]) | ((scores[other] == scores[level]) & (other < level))
        g.levels.places[level] = place


@callback
def order_class_sums(g: Grower, sums: Longs, n_levels: int) -> None:
    """As `order_words`, from the planes of more than two classes."""
    levels, n_classes, cell = g.levels, g.coded.n_classes, 0
    for level in range(n_levels + 1):
        levels.weights[level] = sums[level]
        for slot in range(n_classes):
            levels.cell_levels[cell], levels.cell_slots[cell] = level, slot
            levels.sums[cell] = sums[CLASS_PLANES + g.coded.classes[slot] * PLANE + level]
            cell += levels.sums[cell] > 0
    _find_direction(g, n_levels, n_classes, cell)
    for level in range(1, n_levels + 1):
        levels.scores[level] = levels.scores[level] if sums[level] else math.inf
    _place_levels(g, n_levels)
    for level in range(1, n_levels + 1):
        levels.places[level] = (levels.places[level] + 1) * (sums[level] != 0)


@step
def order_words(g: Grower, sums: Longs, n_levels: int) -> None:
    """From the sum of each level's words: its place from 1 in order of mean response, or 0 if it has none."""
    keys, places = g.batch.level_keys, g.levels.places
    write_level_keys(sums, keys)
    for level in range(1, n_levels + 1):
        before = lane_bits((load_narrow(keys, 1) <= keys[level]) & (load_words(sums, 1)[0] > 0))
        places[level] = bit_count(before) * (sums[level] != 0)


@inline
def write_level_keys(sums: Longs, keys: Ints) -> None:
    """From the sums of a few levels' words: distinct keys below 2 ** 24, in order of their means."""
    weights, totals = load_words(sums, 1)
    # The mean, squeezed between -1 and 1.
    squeezed = as_singles(totals) / (as_singles(larger(weights, 1)) + as_singles(larger(totals, 0 - totals)))
    levels = load_narrow(keys, FEW_LEVELS + 1)
    store(keys, 1, (truncated(squeezed * 2.0**22) + 2**23 & -FEW_LEVELS) + levels)


@callback
def order_levels(g: Grower) -> None:
    """For the tree, in every category of many levels."""
    for i in range(len(g.levels.orders)):
        g.levels.orders[i] = 0
    if g.node.mixed:  # a pure root is never split, and its classes are not counted
        for i in range(len(g.layout.ordered)):
            _order_many_levels(g, g.layout.ordered[i])


@inline
def _order_many_levels(g: Grower, column: int) -> None:
    """Order a column's levels for a whole tree. The root must have been described.

    Ordering many levels by their plain means would fit noise. Each tree instead draws every level's
    mean from what the data say of it: levels that differ keep their order, and the rest are shuffled.

    New rows have unseen levels about as often as the bag's have a level to themselves. Some such levels get
    no place, so that the tree learns from their rows what to do with an unseen one.
    """
    levels, n_levels, n = g.levels, g.layout.levels[column], g.node.size
    keys, ranks = g.cuts.keys, column_ranks(g.ranks, column)
    for i in range(n):
        keys[i] = rank_at(ranks, g.rows[i]) - 1
    _score_levels(g, keys, n_levels, False)
    between, within = _variances(g, keys, n_levels)
    hidden = _HIDDEN * g.options.hides_levels
    order, n_present = levels.orders[g.layout.order_starts[column] :], 0
    for level in range(1, n_levels + 1):
        count = levels.weights[level]
        trust = count * between / (count * between + within)
        drawn = trust * levels.scores[level] + roughly_normal(g.random) * math.sqrt(between * (1 - trust))
        levels.keys[n_present], levels.places[n_present] = number_key(drawn), level
        n_present += count > (uniform(g.random) < hidden)
    ascending = radix_order(levels.keys[:n_present], levels.keys[n_levels:], levels.counts)
    for place in range(n_present):
        order[levels.places[ascending[place]]] = place + 1


@inline
def _variances(g: Grower, keys: Ints, n_levels: int) -> tuple[float, float]:
    """The variance of the levels' true means and of rows about them, by analysis of variance."""
    levels, n = g.levels, g.node.size
    mean = squares = 0.0
    for i in range(n):
        response = _response(g, i)
        mean += response / n
        squares += (response - levels.scores[keys[i] + 1]) ** 2
    present, explained, crowding = 0, 0.0, 0.0
    for level in range(n_levels + 1):
        levels.scores[level] -= mean
        present += levels.weights[level] > 0
        explained += levels.weights[level] * levels.scores[level] ** 2
        crowding += levels.weights[level] ** 2 / n
    if present in (1, n) or explained == 0:  # nothing can be learned, so the order is random
        return 1e-12, 1.0
    within = squares / (n - present)
    return max((explained - (present - 1) * within) / (n - crowding), 1e-12 * within), within


@inline
def _is_scalar(g: Grower) -> bool:
    return g.node.paired or g.response.width == 1


@inline
def _response(g: Grower, i: int) -> float:
    """A row's target, along the direction that `_score_levels` chose."""
    node = g.node
    if _is_scalar(g):
        return node.pairs[2 * i + 1] / node.pairs[2 * i]
    response = 0.0
    for entry in range(i, node.size * g.response.outputs, node.size):
        response += node.amounts[entry] * g.levels.direction[node.slots[entry]]
    return response / node.pairs[2 * i]


@step
def _score_levels(g: Grower, keys: Ints, n_levels: int, weighted: bool) -> None:
    """Each level's weight and mean response. Missing values count as level 0."""
    node, levels = g.node, g.levels
    for level in range(n_levels + 1):
        levels.weights[level] = levels.scores[level] = 0.0
    for i in range(node.size):
        level, weight = keys[i] + 1, node.pairs[2 * i]
        levels.weights[level] += weight if weighted else 1.0
        levels.scores[level] += node.pairs[2 * i + 1] if weighted else node.pairs[2 * i + 1] / weight
    if _is_scalar(g):
        _take_means(g, n_levels)
    else:
        _find_direction(g, n_levels, node.n_slots, _list_cells(g, keys, n_levels, weighted))


@inline
def _take_means(g: Grower, n_levels: int) -> None:
    levels = g.levels
    for level in range(n_levels + 1):
        levels.scores[level] = levels.scores[level] / levels.weights[level] if levels.weights[level] else 0.0


@inline
def _list_cells(g: Grower, keys: Ints, n_levels: int, weighted: bool) -> int:
    """The table of levels by slots, as a list of cells. Returns its length.

    Where the table is larger than the node, each row gives a cell of its own, so that neither time nor
    memory grows with levels times classes.
    """
    node, levels, n, width = g.node, g.levels, g.node.size, g.node.n_slots
    merged = (n_levels + 1) * width <= n * g.response.outputs
    for level in range(n_levels + 1 if merged else 0):
        for cell in range(level * width, (level + 1) * width):
            levels.cell_levels[cell], levels.cell_slots[cell] = level, cell - level * width
            levels.sums[cell] = 0.0
    for first in range(0, n * g.response.outputs, n):
        for i in range(n):
            level, slot = keys[i] + 1, node.slots[first + i]
            amount = node.amounts[first + i] if weighted else node.amounts[first + i] / node.pairs[2 * i]
            if merged:
                levels.sums[level * width + slot] += amount
            else:
                levels.cell_levels[first + i], levels.cell_slots[first + i] = level, slot
                levels.sums[first + i] = amount
    return (n_levels + 1) * width if merged else n * g.response.outputs


@step
def _find_direction(g: Grower, n_levels: int, n_slots: int, n_cells: int) -> None:
    """Score the levels along the first principal component of their mean vectors, by power iteration."""
    levels, direction = g.levels, g.levels.direction[:n_slots]
    for slot in range(len(direction)):
        direction[slot] = uniform(g.random) - 0.5
    for steps in range(_POWER_STEPS + 1):
        for level in range(n_levels + 1):
            levels.scores[level] = 0.0
        for cell in range(n_cells):
            levels.scores[levels.cell_levels[cell]] += levels.sums[cell] * direction[levels.cell_slots[cell]]
        weight = total = size = 0.0
        for level in range(n_levels + 1):
            weight, total = weight + levels.weights[level], total + levels.scores[level]
        _take_means(g, n_levels)
        if steps == _POWER_STEPS:
            return
        for slot in range(len(direction)):
            direction[slot] = 0.0
        for cell in range(n_cells):
            deviation = levels.scores[levels.cell_levels[cell]] - total / weight
            direction[levels.cell_slots[cell]] += levels.sums[cell] * deviation
        for slot in range(len(direction)):
            size = max(size, abs(direction[slot]))
        for slot in range(len(direction)):
            direction[slot] /= size if size else 1.0
