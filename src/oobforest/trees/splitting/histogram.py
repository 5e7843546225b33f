"""Larger nodes: one column's rows counted into bins, and what lies to the left of each bin."""

from numba import int32

from oobforest.compiled.bits import bit_count, pick, shift_right, wrapping_multiply
from oobforest.compiled.buffers import Ints, as_longs
from oobforest.compiled.callbacks import callback, invoke
from oobforest.compiled.kernels import inline, step
from oobforest.compiled.simd import LANES, load, load_pair, smaller, spread, store, total, where
from oobforest.tasks.response import ABSOLUTE
from oobforest.trees.splitting.binning import bin_of, last_bin, note_bins
from oobforest.trees.splitting.gains import slot_gain
from oobforest.trees.splitting.state import ABSENT, BINS, MAX_CUTS, Grower

_COPIES, _FEW_BINS = 4, 32
_EACH_BYTE = 0x0101010101010101
_GATHER_BYTES = 0x0102040810204080  # a product with it has eight 0/1 bytes as its top eight bits


@inline
def fill_histogram(g: Grower, keys: Ints, stored: int) -> None:
    """If fewer keys are `stored` than the node has rows, the next key stands for all the other rows."""
    node, cuts = g.node, g.cuts
    if stored < node.size or not node.paired:
        invoke(g.parts.fill_otherwise, g, keys, stored)
        return
    # Each call is a copy of the loop that does only what its case needs.
    if g.counting:
        _fill_bins(g, keys, False, False, True)
    elif cuts.high - cuts.low < _FEW_BINS:
        _fill_few_bins(g, keys)
    elif node.size < 2 * BINS:
        _fill_bins(g, keys, False, True, False)
    else:  # it is quicker to look at every bin than to flag one for every row
        _fill_bins(g, keys, False, False, False)
    _accumulate(g)


@callback
def fill_otherwise(g: Grower, keys: Ints, stored: int) -> None:
    """For a sparse column, or a node whose rows are not pairs."""
    node = g.node
    slotted = not node.paired and g.options.criterion != ABSOLUTE
    if stored < node.size:
        _fill_from_few(g, keys, stored, slotted)
    elif not slotted:
        _fill_bins(g, keys, False, True, g.counting)
    elif node.size >= 2 * BINS and g.response.outputs == 1 < g.response.width and not g.counting:
        _fill_classes(g, keys)
    else:
        _fill_bins(g, keys, True, True, g.counting)
    _accumulate(g)
    for missing_left in range(0 if node.paired else 1 + g.cuts.missing):
        if slotted:
            _rate_slots(g, missing_left > 0)
        else:
            _rate_medians(g, keys, missing_left > 0)


@inline
def _fill_few_bins(g: Grower, keys: Ints) -> None:
    """Rows take turns at copies of the histogram, since a sum into one bin would wait for the sum before."""
    histogram, low, pairs, places = g.histogram, g.cuts.low, g.histogram.pairs, g.histogram.places
    for first in range(0, len(keys), len(places)):
        own, some, count = g.node.pairs[2 * first :], keys[first:], min(len(keys) - first, len(places))
        for i in range(count):
            place = int32(int32(some[i] - low) + (int32(i) & (_COPIES - 1)) * _FEW_BINS)
            places[i] = 2 * pick(some[i] == ABSENT, int32(BINS), place)
        for i in range(count):
            place = places[i]
            store(pairs, place, load_pair(pairs, place) + load_pair(own, 2 * i))
    for b in range(g.cuts.high - low + 1):
        whole = load_pair(pairs, 2 * b)
        for place in range(2 * (b + _FEW_BINS), 2 * _COPIES * _FEW_BINS, 2 * _FEW_BINS):
            whole += load_pair(pairs, place)
            pairs[place] = pairs[place + 1] = 0.0
        store(pairs, 2 * b, whole)
        histogram.flags[b] = pairs[2 * b] > 0


@inline
def _slot_stride(g: Grower) -> int:
    return (g.node.n_slots + LANES - 1) & -LANES


@inline
def _fill_classes(g: Grower, keys: Ints) -> None:
    """In a large node it is quicker to add up a bin's weight from its classes than from its rows."""
    histogram, cuts, stride = g.histogram, g.cuts, _slot_stride(g)
    for first in range(0, len(keys), len(histogram.places)):
        slots, amounts = g.node.slots[first:], g.node.amounts[first:]
        for i in range(note_bins(g.cuts, keys[first:], histogram.places)):
            histogram.slots[histogram.places[i] * (stride >> 1) + slots[i]] += amounts[i]
    n_bins = last_bin(cuts) + 1
    for place in range(n_bins + cuts.missing):
        b, weight = place if place < n_bins else BINS, spread(0)
        for slot in range(0, stride, LANES):
            weight += load(histogram.slots, b * stride + slot)
        histogram.pairs[2 * b], histogram.flags[b] = total(weight), total(weight) > 0


@inline
def _fill_bins(g: Grower, keys: Ints, slotted: bool, flagged: bool, counting: bool) -> None:
    node, histogram, stride = g.node, g.histogram, _slot_stride(g)
    for first in range(0, len(keys), len(histogram.places)):
        pairs = node.pairs[2 * first :]
        for i in range(note_bins(g.cuts, keys[first:], histogram.places)):
            place = histogram.places[i]
            store(histogram.pairs, place, load_pair(histogram.pairs, place) + load_pair(pairs, 2 * i))
            if flagged:
                histogram.flags[place >> 1] = 1
            if counting:
                histogram.rows[place >> 1] += 1
            if slotted:
                histogram.slots[place * (stride >> 1) + node.slots[first + i]] += node.amounts[first + i]
    for b in range(0 if flagged else last_bin(g.cuts) + 1):
        histogram.flags[b] = histogram.rows[b] > 0 if counting else histogram.pairs[2 * b] > 0
    for output in range(1, g.response.outputs if slotted else 0):
        slots, amounts = node.slots[output * len(keys) :], node.amounts[output * len(keys) :]
        for i in range(len(keys)):
            histogram.slots[bin_of(g.cuts, keys[i]) * stride + slots[i]] += amounts[i]


@step
def _fill_from_few(g: Grower, keys: Ints, stored: int, slotted: bool) -> None:
    """Put the whole node in the bin of zero, and move the stored cells out of it."""
    node, histogram, stride = g.node, g.histogram, _slot_stride(g)
    zero = bin_of(g.cuts, keys[stored])
    histogram.pairs[2 * zero], histogram.pairs[2 * zero + 1], histogram.flags[zero] = node.weight, node.sum, 1
    histogram.rows[zero] = g.counting * (node.size - stored)
    for slot in range(node.n_slots if slotted else 0):
        histogram.slots[zero * stride + slot] = node.totals[slot]
    for cell in range(stored):
        i, b = g.cuts.places[cell], bin_of(g.cuts, keys[cell])
        histogram.flags[b] = 1
        histogram.rows[b] += g.counting
        for target, sign in ((zero, -1.0), (b, 1.0)):
            store(
                histogram.pairs,
                2 * target,
                load_pair(histogram.pairs, 2 * target) + load_pair(node.pairs, 2 * i) * sign,
            )
            for entry in range(i, node.size * g.response.outputs if slotted else 0, node.size):
                histogram.slots[target * stride + node.slots[entry]] += sign * node.amounts[entry]


@inline
def _accumulate(g: Grower) -> None:
    cuts, pairs = g.cuts, g.histogram.pairs
    count = cuts.count = _list_filled(g)
    weight = whole = 0.0
    for j in range(count):
        b = g.histogram.filled[j]
        weight += pairs[2 * b]
        whole += pairs[2 * b + 1]
        pairs[2 * b] = pairs[2 * b + 1] = 0.0
        cuts.weights[j], cuts.sums[j] = weight, whole
    store(cuts.weights, count, spread(g.node.weight))  # cuts that leave nothing on the right
    store(cuts.missing_weight, 0, spread(pairs[2 * BINS]))
    store(cuts.missing_sum, 0, spread(pairs[2 * BINS + 1]))
    pairs[2 * BINS] = pairs[2 * BINS + 1] = 0.0
    if g.counting:
        _accumulate_rows(g)


@inline
def _list_filled(g: Grower) -> int:
    """List the flagged bins eight at a time, with no branch to mispredict, and clear their flags."""
    flags, count = as_longs(g.histogram.flags), 0
    for word in range(last_bin(g.cuts) // 8 + 1):
        bits = shift_right(wrapping_multiply(flags[word], _GATHER_BYTES), 56)
        flags[word] = 0
        as_longs(g.histogram.filled[count:])[0] = g.histogram.set_bits[bits] | (word * _EACH_BYTE) << 3
        count += bit_count(bits)
    return count


@inline
def _accumulate_rows(g: Grower) -> None:
    cuts, counts, rows = g.cuts, g.histogram.rows, 0
    for j in range(cuts.count):
        b = g.histogram.filled[j]
        rows += counts[b]
        counts[b], cuts.rows[j] = 0, rows
    store(cuts.missing_rows, 0, spread(counts[BINS]))
    counts[BINS] = 0


@step
def _rate_slots(g: Grower, missing_left: bool) -> None:
    """Several classes or outputs. The last call on a column empties the histogram."""
    node, cuts = g.node, g.cuts
    histogram, running = g.histogram.slots, g.histogram.running
    stride = _slot_stride(g)
    keep, gains = 1.0 if cuts.missing and not missing_left else 0.0, cuts.gains[missing_left * MAX_CUTS :]
    for slot in range(0, stride, LANES):
        missing = load(histogram, BINS * stride + slot)
        store(running, slot, missing * (1.0 if missing_left else 0.0))
        store(histogram, BINS * stride + slot, missing * keep)
    extra_weight = cuts.missing_weight[0] if missing_left else 0.0
    for j in range(cuts.count):
        first = g.histogram.filled[j] * stride
        left_weight = spread(cuts.weights[j] + extra_weight)
        gain = spread(0)
        for slot in range(0, stride, LANES):
            inside = load(histogram, first + slot)
            left = load(running, slot) + inside
            store(running, slot, left)
            store(histogram, first + slot, inside * keep)
            gain += slot_gain(g, left, load(node.totals, slot), left_weight)
        gains[j] = total(gain)


@step
def _rate_medians(g: Grower, keys: Ints, missing_left: bool) -> None:
    """Absolute error: a side's loss = Σ gap × min(weight below, weight above), over gaps between targets."""
    node, cuts, n = g.node, g.cuts, g.node.size
    for j in range(0, cuts.count, LANES):
        labels = load(g.histogram.filled, j)
        left = load(cuts.weights, j) + (cuts.missing_weight[0] if missing_left else 0.0)
        loss = spread(0)
        for output in range(g.response.outputs):
            targets, ascending = node.targets[output * n :], node.ascending[output * n :]
            below, left_below = 0.0, spread(0)
            for place in range(n - 1):
                i = ascending[place]
                b = 0 if missing_left and keys[i] == ABSENT else bin_of(cuts, keys[i])
                below += node.pairs[2 * i]
                left_below += where(labels >= b, node.pairs[2 * i], 0)
                right_below = below - left_below
                crossing = smaller(left_below, left - left_below) + smaller(
                    right_below, node.weight - left - right_below
                )
                loss += crossing * (targets[ascending[place + 1]] - targets[i])
        store(cuts.gains, missing_left * MAX_CUTS + j, node.loss / node.scale - loss)
