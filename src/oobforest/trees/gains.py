"""What each cut would gain, by each criterion, and which cuts the rules allow."""

from oobforest.compiled.buffers import Ints
from oobforest.compiled.kernels import inline, step
from oobforest.compiled.lanes import (
    LANES,
    Lanes,
    exponent_and_mantissa,
    larger,
    largest,
    load,
    smaller,
    spread,
    store,
    total,
    where,
)
from oobforest.trees.state import ABSENT, ABSOLUTE, BINS, SQUARED, Grower
from oobforest.trees.tally import bin_of

FORBIDDEN = -1.0


@inline
def rate_cuts(g: Grower, keys: Ints, column: int, missing_left: bool) -> float:
    """Fill in the gain of every cut, and return the largest."""
    node, cuts = g.node, g.cuts
    if not node.paired:
        if g.rules.criterion == ABSOLUTE:
            _rate_medians(g, keys, missing_left)
        else:
            _rate_slots(g, keys, missing_left)
    extra_weight, extra_sum = (cuts.missing_weight, cuts.missing_sum) if missing_left else (0.0, 0.0)
    weight, whole_sum, scale, min_weight, paired = node.weight, node.sum, node.scale, node.min_weight, node.paired
    best = spread(FORBIDDEN)
    for j in range(0, cuts.count, LANES):
        left = load(cuts.weights, j) + extra_weight
        right = weight - left
        if paired:
            gap = (load(cuts.sums, j) + extra_sum) * weight - left * whole_sum
            gain = gap * gap * scale / (left * right)
        else:
            gain = load(cuts.gains, j)
        gain = where(smaller(left, right) >= min_weight, gain, FORBIDDEN)
        if g.counting:
            rows = load(cuts.rows, j) + (cuts.missing_rows if missing_left else 0.0)
            gain = where(smaller(rows, node.size - rows) >= g.rules.min_leaf_rows, gain, FORBIDDEN)
        if len(g.rules.directions) and g.rules.directions[column]:
            gain = _keep_monotonic(g, g.rules.directions[column], left, load(cuts.sums, j) + extra_sum, gain)
        store(cuts.gains, j, gain)
        best = larger(gain, best)
    return largest(best)


@inline
def _keep_monotonic(g: Grower, direction: int, left_weight: Lanes, left_sum: Lanes, gain: Lanes) -> Lanes:
    node = g.node
    left = node.centre + left_sum / left_weight
    right = node.centre + (node.sum - left_sum) / (node.weight - left_weight)
    bounded = (smaller(left, right) >= node.floor) & (larger(left, right) <= node.ceiling)
    return where(bounded & ((right - left) * direction >= 0), gain, FORBIDDEN)


@step
def _rate_slots(g: Grower, keys: Ints, missing_left: bool) -> None:
    """Several classes or outputs. The histogram is filled for the first call on a column, and emptied by the last."""
    node, cuts, histogram, running = g.node, g.cuts, g.histogram.slots, g.histogram.running
    n, low, shift = node.size, cuts.low, cuts.shift
    stride = (node.n_slots + LANES - 1) & -LANES
    if not missing_left:
        for output in range(g.response.outputs):
            slots, amounts = node.slots[output * n :], node.amounts[output * n :]
            for i in range(n):
                histogram[bin_of(keys[i], low, shift) * stride + slots[i]] += amounts[i]
    keep = 1.0 if cuts.missing and not missing_left else 0.0
    for slot in range(0, stride, LANES):
        missing = load(histogram, BINS * stride + slot)
        store(running, slot, missing * (1.0 if missing_left else 0.0))
        store(histogram, BINS * stride + slot, missing * keep)
    weight, scale, extra_weight = node.weight, node.scale, cuts.missing_weight if missing_left else 0.0
    squared = g.rules.criterion == SQUARED
    for j in range(cuts.count):
        first, left_weight = g.histogram.filled[j] * stride, cuts.weights[j] + extra_weight
        gain = spread(0)
        for slot in range(0, stride, LANES):
            inside, totals = load(histogram, first + slot), load(node.totals, slot)
            left = load(running, slot) + inside
            store(running, slot, left)
            store(histogram, first + slot, inside * keep)
            if squared:
                gap = left * weight - totals * left_weight
                gain += gap * gap
            else:
                gain += _deviance_gain(g, left, totals, left_weight)
        cuts.gains[j] = total(gain) * scale / (left_weight * (weight - left_weight) if squared else 1.0)


@inline
def _deviance_gain(g: Grower, left: Lanes, totals: Lanes, left_weight: float) -> Lanes:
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


@step
def _rate_medians(g: Grower, keys: Ints, missing_left: bool) -> None:
    """Absolute error: each gap between neighbouring targets is crossed by the lighter of its two sides."""
    node, cuts, n = g.node, g.cuts, g.node.size
    for j in range(0, cuts.count, LANES):
        labels = load(cuts.labels, j)
        left = load(cuts.weights, j) + (cuts.missing_weight if missing_left else 0.0)
        loss = spread(0)
        for output in range(g.response.outputs):
            targets, ascending = node.targets[output * n :], node.ascending[output * n :]
            below, left_below = 0.0, spread(0)
            for place in range(n - 1):
                i = ascending[place]
                b = 0 if missing_left and keys[i] == ABSENT else bin_of(keys[i], cuts.low, cuts.shift)
                below += node.pairs[2 * i]
                left_below += where(labels >= b, node.pairs[2 * i], 0)
                right_below = below - left_below
                crossing = smaller(left_below, left - left_below) + smaller(right_below, node.weight - left - right_below)
                loss += crossing * (targets[ascending[place + 1]] - targets[i])
        store(cuts.gains, j, larger(node.loss - loss * node.scale, 0))
