"""Putting the levels of a category in order, from the bag alone, so that it can be cut like a number."""

import math

from oobforest.compiled.buffers import Ints
from oobforest.compiled.kernels import inline, step
from oobforest.data.ranks import column_ranks, rank_at
from oobforest.primitives.random import below, uniform
from oobforest.primitives.sorting import sort_positions
from oobforest.trees.splitting.state import Grower

_POWER_STEPS = 6


@step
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
    for level in range(1, n_levels + 1):
        place = 0
        for other in range(1, n_levels + 1):
            place += (scores[other] < scores[level]) | ((scores[other] == scores[level]) & (other < level))
        levels.places[level] = place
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
def order_many_levels(g: Grower, column: int) -> None:
    """Order a column's levels for a whole tree. The root must have been described.

    Ordering many levels by their plain means would fit noise. Each tree instead draws every level's
    mean from what the data say of it: levels that differ keep their order, and the rest are shuffled.
    """
    levels, n_levels, n = g.levels, g.layout.levels[column], g.node.size
    keys, ranks = g.cuts.keys, column_ranks(g.ranks, column)
    for i in range(n):
        keys[i] = rank_at(ranks, g.rows[i]) - 1
    _score_levels(g, keys, n_levels, False)
    between, within = _variances(g, keys, n_levels)
    for level in range(1, n_levels + 1):
        count = levels.weights[level]
        trust = count * between / (count * between + within)
        noise = 2 * (uniform(g.random) + uniform(g.random) + uniform(g.random) - 1.5)  # close to normal
        drawn = trust * levels.scores[level] + noise * math.sqrt(between * (1 - trust))
        levels.scores[level] = drawn if count else math.inf
    ascending, order = levels.places[:n_levels], levels.orders[g.layout.order_starts[column] :]
    sort_positions(ascending, levels.scores[1:])
    for place in range(n_levels):
        level = ascending[place] + 1
        order[level] = place + 1 if levels.weights[level] else 0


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
    node, levels, n = g.node, g.levels, g.node.size
    scalar = _is_scalar(g)
    width = 1 if scalar else node.n_slots
    for level in range(n_levels + 1):
        levels.weights[level] = 0.0
    for i in range((n_levels + 1) * width):
        levels.sums[i] = 0.0
    for i in range(n):
        level, share = keys[i] + 1, 1.0 if weighted else 1 / node.pairs[2 * i]
        levels.weights[level] += node.pairs[2 * i] if weighted else 1.0
        if scalar:
            levels.sums[level] += node.pairs[2 * i + 1] * share
        else:
            for entry in range(i, n * g.response.outputs, n):
                levels.sums[level * width + node.slots[entry]] += node.amounts[entry] * share
    levels.direction[0] = 1.0
    if not scalar:
        _find_direction(g, n_levels)
    _project(g, n_levels, width)


@inline
def _project(g: Grower, n_levels: int, width: int) -> None:
    levels = g.levels
    for level in range(n_levels + 1):
        score = 0.0
        for slot in range(width):
            score += levels.sums[level * width + slot] * levels.direction[slot]
        levels.scores[level] = score / levels.weights[level] if levels.weights[level] else 0.0


@step
def _find_direction(g: Grower, n_levels: int) -> None:
    """The first principal component of the levels' mean vectors, by power iteration."""
    levels, width = g.levels, g.node.n_slots
    for slot in range(width):
        levels.direction[slot] = uniform(g.random) - 0.5
    for _ in range(_POWER_STEPS):
        _project(g, n_levels, width)
        weight = mean = size = 0.0
        for level in range(n_levels + 1):
            weight += levels.weights[level]
            mean += levels.weights[level] * levels.scores[level]
        for slot in range(width):
            levels.direction[slot] = 0.0
        for level in range(n_levels + 1):
            for slot in range(width):
                levels.direction[slot] += levels.sums[level * width + slot] * (
                    levels.scores[level] - mean / weight
                )
        for slot in range(width):
            size = max(size, abs(levels.direction[slot]))
        for slot in range(width):
            levels.direction[slot] /= size if size else 1.0
