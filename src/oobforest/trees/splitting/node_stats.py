"""What a node holds: its weight, its loss and its prediction, laid out for the search that follows."""

import math

from oobforest.compiled.buffers import Floats, Ints
from oobforest.compiled.kernels import inline, step
from oobforest.compiled.simd import LANES, firsts_of_pairs, load, spread, store, where
from oobforest.compiled.simd import total as add_lanes
from oobforest.primitives.sorting import sort_positions
from oobforest.tasks.response import ABSOLUTE, DEVIANCE, SQUARED
from oobforest.trees.splitting.state import Grower

_PAIRS = LANES // 2
_ROUNDING = 1e-12  # of a sum of squares: more than a subtraction can lose


@inline
def describe(g: Grower, start: int, stop: int) -> None:
    node, response = g.node, g.response
    rows, pairs, cases = g.rows[start:stop], node.pairs, g.cases[2 * start :]
    # Measuring from a target of the node keeps the precision of targets that lie far from zero.
    centre = cases[1]
    done = len(rows) & -_PAIRS if len(rows) >= 4 * _PAIRS else 0
    weight, total, squares = _pair_up(g, cases[: 2 * done], centre) if done else (0.0, 0.0, 0.0)
    for i in range(done, len(rows)):
        row_weight, deviation = cases[2 * i], cases[2 * i + 1] - centre
        pairs[2 * i], pairs[2 * i + 1] = row_weight, row_weight * deviation
        weight += row_weight
        total += row_weight * deviation
        squares += row_weight * deviation * deviation
    mixed = squares > 0
    node.start, node.size, node.weight, node.mixed = start, len(rows), weight, mixed
    node.centre, node.sum, node.value = centre, total, centre + total / weight
    factor = 2.0 if response.classes else 1.0  # Gini impurity is twice the variance of an indicator
    about_mean = max(squares - total * total / weight, 0.0)
    node.loss, node.scale, node.spread = (
        factor * about_mean,
        factor / weight,
        about_mean + _ROUNDING * squares,
    )
    node.has_pairs = True
    node.paired = response.width == 1 and g.options.criterion == SQUARED
    if not node.paired and (mixed or response.outputs > 1):
        if response.classes:
            _count_classes(g, rows)
        else:
            _sum_outputs(g, rows)


@inline
def count_node(g: Grower, start: int, stop: int) -> None:
    """Describe a node of a counted tree, and write its words."""
    node, rows, words, labels, whole = g.node, g.rows[start:stop], g.coded.words, g.labels, 0
    for i in range(len(rows)):
        word = words[i] = labels[rows[i]] << 32 | 1
        whole += word
    n, hits = len(rows), whole >> 32
    node.start, node.size, node.weight, node.mixed = start, n, n, 0 < hits < n
    node.centre, node.sum, node.value = 0.0, hits, hits / n
    node.loss, node.scale, node.paired, node.has_pairs = 2 * hits * (n - hits) / n, 2 / n, True, False
    node.per_weight, node.unit = 1.0, 2.0


@step
def write_pairs(g: Grower) -> None:
    """Of a node that was only counted."""
    for i in range(g.node.size):
        g.node.pairs[2 * i], g.node.pairs[2 * i + 1] = 1.0, g.coded.words[i] >> 32
    g.node.has_pairs = True


@inline
def _pair_up(g: Grower, cases: Floats, centre: float) -> tuple[float, float, float]:
    """The loop of `describe`, several rows at a time."""
    numbers = load(g.cuts.lane_numbers, 0)
    is_target, sums, squares = numbers > firsts_of_pairs(numbers), spread(0), spread(0)
    for j in range(0, len(cases), LANES):
        deviations = where(is_target, load(cases, j) - centre, 1)
        pairs = firsts_of_pairs(load(cases, j)) * deviations
        store(g.node.pairs, j, pairs)
        sums, squares = sums + pairs, squares + pairs * deviations
    return (
        add_lanes(where(is_target, 0, sums)),
        add_lanes(where(is_target, sums, 0)),
        add_lanes(where(is_target, squares, 0)),
    )


@step
def _count_classes(g: Grower, rows: Ints) -> None:
    """Number the classes afresh, so that a node pays only for those that it holds."""
    node, targets, outputs = g.node, g.response.values, g.response.outputs
    n_slots = 0
    for output in range(outputs):
        for i in range(len(rows)):
            channel = int(
                targets[rows[i] * outputs + output] if output else g.cases[2 * (node.start + i) + 1]
            )
            slot = node.slot_of[channel]
            if slot < 0:
                slot = node.slot_of[channel] = n_slots
                node.channels[slot], node.totals[slot] = channel, 0.0
                n_slots += 1
            entry = output * len(rows) + i
            node.slots[entry], node.amounts[entry] = slot, node.pairs[2 * i]
            node.totals[slot] += node.pairs[2 * i]
    loss, entropy = 0.0, g.options.criterion == DEVIANCE
    for slot in range(n_slots):
        node.slot_of[node.channels[slot]] = -1
        share = node.values[slot] = node.totals[slot] / node.weight
        loss += node.totals[slot] * (-math.log2(share) if entropy else 1 - share)
    _close_slots(g, n_slots, loss)
    node.mixed = n_slots > outputs
    if entropy:
        node.scale = 1 / (outputs * math.log(2.0))
    elif n_slots == 2 and outputs == 1:  # the pairs already tell two classes apart
        node.paired = True
        node.scale *= 2 / (node.channels[1] - node.channels[0]) ** 2


@step
def _sum_outputs(g: Grower, rows: Ints) -> None:
    node, targets, outputs, criterion = g.node, g.response.values, g.response.outputs, g.options.criterion
    loss = 0.0
    for output in range(outputs):
        first = targets[rows[0] * outputs + output]
        centre = first if criterion == SQUARED else 0.0
        total = 0.0
        for i in range(len(rows)):
            target, entry = targets[rows[i] * outputs + output], output * len(rows) + i
            node.mixed |= target != first
            node.slots[entry] = output
            node.amounts[entry] = (target - centre) * node.pairs[2 * i]
            total += node.amounts[entry]
        value = _median(g, rows, output) if criterion == ABSOLUTE else centre + total / node.weight
        node.channels[output], node.totals[output], node.values[output] = output, total, value
        for i in range(len(rows)):
            loss += node.pairs[2 * i] * _loss(criterion, targets[rows[i] * outputs + output], value)
    _close_slots(g, outputs, loss)
    node.value = node.values[0]
    if criterion != SQUARED:
        node.scale = 1 / outputs


@inline
def _close_slots(g: Grower, n_slots: int, loss: float) -> None:
    node = g.node
    for slot in range(n_slots, n_slots + LANES):
        node.totals[slot] = 0.0
    node.n_slots, node.loss = n_slots, max(loss, 0.0) / g.response.outputs  # rounding can go below 0
    node.scale = 1 / (node.weight * g.response.outputs)


@inline
def _loss(criterion: int, target: float, value: float) -> float:
    if criterion == DEVIANCE:
        return target * math.log(target / value) if target > 0 else 0.0
    return abs(target - value) if criterion == ABSOLUTE else (target - value) ** 2


@inline
def _median(g: Grower, rows: Ints, output: int) -> float:
    """The weighted median. Leaves the node's rows in order of this output, in `ascending`."""
    node, n = g.node, len(rows)
    targets, ascending = node.targets[output * n :], node.ascending[output * n : (output + 1) * n]
    for i in range(n):
        targets[i] = g.response.values[rows[i] * g.response.outputs + output]
    sort_positions(ascending, targets)
    i, below = 0, node.pairs[2 * ascending[0]]
    while 2 * below < node.weight and i < n - 1:
        i += 1
        below += node.pairs[2 * ascending[i]]
    upper = ascending[i + 1] if 2 * below == node.weight and i < n - 1 else ascending[i]
    return (targets[ascending[i]] + targets[upper]) / 2
