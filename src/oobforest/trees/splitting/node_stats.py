"""What a node holds: its weight, its loss and its prediction, laid out for the search that follows."""

import math

from oobforest.compiled.buffers import Ints
from oobforest.compiled.callbacks import callback, invoke
from oobforest.compiled.kernels import inline, step
from oobforest.compiled.simd import LANES
from oobforest.primitives.sorting import sort_positions
from oobforest.tasks.response import ABSOLUTE, DEVIANCE, SQUARED
from oobforest.trees.splitting.state import Grower

_ROUNDING = 1e-12  # of a sum of squares: more than a subtraction can lose


@step
def describe(g: Grower, start: int, stop: int) -> None:
    node, response = g.node, g.response
    rows, pairs = g.rows[start:stop], node.pairs
    weights, values = g.weights, response.values
    outputs = response.outputs
    # Measuring from a target of the node keeps the precision of targets that lie far from zero.
    centre, weight, total, squares = values[rows[0] * outputs], 0.0, 0.0, 0.0
    for i in range(len(rows)):
        row_weight, deviation = weights[rows[i]], values[rows[i] * outputs] - centre
        pairs[2 * i], pairs[2 * i + 1] = row_weight, row_weight * deviation
        weight += row_weight
        total += row_weight * deviation
        squares += row_weight * deviation * deviation
    mixed = squares > 0
    node.start, node.size, node.weight, node.mixed = start, len(rows), weight, mixed
    node.centre, node.sum, node.value = centre, total, centre + total / weight
    factor = 2.0 if response.classes else 1.0  # Gini impurity is twice the variance of an indicator
    about_mean = max(squares - total * total / weight, 0.0)
    node.loss, node.scale = factor * about_mean, factor / weight
    node.spread = about_mean + _ROUNDING * squares
    node.is_described = True
    node.paired = response.width == 1 and g.options.criterion == SQUARED
    if not node.paired and (mixed or response.outputs > 1):
        invoke(g.parts.count_classes if response.classes else g.parts.sum_outputs, g, rows)


@callback
def count_classes(g: Grower, rows: Ints) -> None:
    """Number the classes afresh, so that a node pays only for those that it holds."""
    node, targets, outputs = g.node, g.response.values, g.response.outputs
    n_slots = 0
    for output in range(outputs):
        for i in range(len(rows)):
            channel = int(targets[rows[i] * outputs + output])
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


@callback
def sum_outputs(g: Grower, rows: Ints) -> None:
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
