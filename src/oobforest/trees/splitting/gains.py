"""What each cut would gain, by each criterion, and which cuts the rules allow."""

import math

from oobforest.compiled.kernels import inline
from oobforest.compiled.simd import (
    LANES,
    Lanes,
    exponent_and_mantissa,
    larger,
    largest,
    load,
    smaller,
    smallest,
    spread,
    store,
    where,
)
from oobforest.tasks.response import SQUARED
from oobforest.trees.splitting.state import MAX_CUTS, Grower
from oobforest.trees.splitting.words import NEAR

FORBIDDEN = -1.0
NO_GAIN = FORBIDDEN / 2
TIE = 1e-12  # gains closer than this share of the node's loss differ only by rounding


@inline
def near_best(g: Grower, gain: float) -> float:
    """The least gain that ties with this one."""
    return max((gain / NEAR if g.plain else gain) - TIE * g.node.loss, NO_GAIN)


@inline
def beats(g: Grower, gain: float) -> bool:
    return near_best(g, gain) > g.best.gain


@inline
def rate_cuts(g: Grower, missing_left: bool) -> Lanes:
    """Finish the gain of every cut, and return the largest in each lane."""
    node, cuts, gains = g.node, g.cuts, g.cuts.gains[missing_left * MAX_CUTS :]
    extra_weight, extra_sum, extra_rows = spread(0), spread(0), spread(0)
    if missing_left:
        extra_weight = load(cuts.missing_weight, 0)
        extra_sum = load(cuts.missing_sum, 0)
        extra_rows = load(cuts.missing_rows, 0)
    weight, whole_sum = node.weight, node.sum
    scale, min_weight = node.scale, node.min_weight
    paired = node.paired
    squared, counting, best = g.options.criterion == SQUARED, g.counting, spread(FORBIDDEN)
    for j in range(0, cuts.count, LANES):
        left, left_sum = load(cuts.weights, j) + extra_weight, load(cuts.sums, j) + extra_sum
        right = weight - left
        gain = _squared_gap(left_sum, spread(whole_sum), left, weight) if paired else load(gains, j)
        gain = (
            gain * scale / (left * right)
            if squared
            else where(gain > -1e299, larger(gain * scale, 0), FORBIDDEN)
        )
        gain = where(smaller(left, right) >= min_weight, gain, FORBIDDEN)
        if counting:
            rows = load(cuts.rows, j) + extra_rows
            gain = where(smaller(rows, node.size - rows) >= g.options.min_leaf_rows, gain, FORBIDDEN)
        if len(g.options.directions):
            gain = _keep_monotonic(g, left, left_sum, gain)
        store(gains, j, gain)
        best = larger(gain, best)
    return best


@inline
def _keep_monotonic(g: Grower, left_weight: Lanes, left_sum: Lanes, gain: Lanes) -> Lanes:
    node, direction = g.node, load(g.cuts.directions, 0)
    left = node.centre + left_sum / left_weight
    right = node.centre + (node.sum - left_sum) / (node.weight - left_weight)
    bounded = (smaller(left, right) >= node.floor) & (larger(left, right) <= node.ceiling)
    return where(
        direction * direction > 0, where(bounded & ((right - left) * direction >= 0), gain, FORBIDDEN), gain
    )


@inline
def _squared_gap(left: Lanes, totals: Lanes, left_weight: Lanes, weight: float) -> Lanes:
    gap = left * weight - totals * left_weight
    return gap * gap


@inline
def slot_gain(g: Grower, left: Lanes, totals: Lanes, left_weight: Lanes) -> Lanes:
    """What one class or output adds to a cut's gain, before `rate_cuts` scales it."""
    if g.options.criterion == SQUARED:
        return _squared_gap(left, totals, left_weight, g.node.weight)
    right, share = totals - left, left_weight / g.node.weight
    gain = _deviance(left, totals * share) + _deviance(right, totals * (1 - share))
    if g.response.classes:
        return gain
    # A Poisson child must not predict zero.
    return where((totals > 0) & (smaller(left, right) <= totals * 1e-12), -1e300, gain)


@inline
def _deviance(seen: Lanes, expected: Lanes) -> Lanes:
    """seen · log(seen / expected). The logarithm is the series of 2 · artanh, good to the last bit or two."""
    exponent, mantissa = exponent_and_mantissa(seen / expected)
    x = (mantissa - 1) / (mantissa + 1)
    series = spread(0)
    for power in range(19, 0, -2):
        series = series * (x * x) + 2 / power
    return where(seen > 0, seen * (exponent * 0.6931471805599453 + series * x), 0)


@inline
def improve(g: Grower, owners: Lanes, swept: bool) -> tuple[int, float]:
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
