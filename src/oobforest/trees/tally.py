"""The cuts that a column offers in a node, and what lies to the left of each."""

from oobforest.compiled.bits import bit_count, bit_length, shift_right, wrapping_multiply
from oobforest.compiled.buffers import Ints, as_longs
from oobforest.compiled.kernels import inline, step
from oobforest.compiled.lanes import LANES, load, load_pair, spread, store, where
from oobforest.trees.state import ABSENT, BINS, UNSIGNED, Grower

FEW_ROWS = 24  # up to here, comparing every row with every other beats a histogram
_EACH_BYTE = 0x0101010101010101
_GATHER_BYTES = 0x0102040810204080  # a product with it has eight 0/1 bytes as its top eight bits


@inline
def bin_of(key: int, low: int, shift: int) -> int:
    return min(shift_right(key - low, shift) & UNSIGNED, BINS)  # ABSENT wraps round to a large number


@inline
def tally_rows(g: Grower, keys: Ints) -> None:
    """Each row offers a cut just above itself."""
    cuts, pairs, n = g.cuts, g.node.pairs, g.node.size
    labels = cuts.labels
    for i in range(n):
        labels[i] = keys[i] & UNSIGNED
    store(labels, n, spread(UNSIGNED))
    for first in range(0, n, LANES):
        cut, weights, sums, rows = load(labels, first), spread(0), spread(0), spread(0)
        for i in range(n):
            left = cut >= labels[i]
            weights = where(left, weights + pairs[2 * i], weights)
            sums = where(left, sums + pairs[2 * i + 1], sums)
            rows = where(left, rows + 1, rows)
        store(cuts.weights, first, weights)
        store(cuts.sums, first, sums)
        store(cuts.rows, first, rows)
    cuts.count, cuts.low, cuts.shift = n, 0, 0
    if cuts.missing:
        weight, total, count = 0.0, 0.0, 0
        for i in range(n):
            absent = keys[i] == ABSENT
            weight += pairs[2 * i] * absent
            total += pairs[2 * i + 1] * absent
            count += absent
        cuts.missing_weight, cuts.missing_sum, cuts.missing_rows = weight, total, count


@step
def tally_bins(g: Grower, keys: Ints) -> None:
    """Spread the node's own range of keys over the bins: coarse near the root, exact further down."""
    cuts, pairs, histogram, flags = g.cuts, g.node.pairs, g.histogram.pairs, g.histogram.flags
    low, shift = cuts.low, max(0, bit_length(cuts.high - cuts.low) - 8)
    for i in range(g.node.size):
        b = bin_of(keys[i], low, shift)
        store(histogram, 2 * b, load_pair(histogram, 2 * b) + load_pair(pairs, 2 * i))
        flags[b] = 1
    count = _list_filled(g, (cuts.high - low) >> shift)
    weight = total = 0.0
    for j in range(count):
        b = g.histogram.filled[j]
        weight += histogram[2 * b]
        total += histogram[2 * b + 1]
        histogram[2 * b] = histogram[2 * b + 1] = 0.0
        cuts.labels[j], cuts.weights[j], cuts.sums[j] = b, weight, total
    store(cuts.weights, count, spread(g.node.weight))  # cuts that leave nothing on the right
    cuts.count, cuts.shift = count, shift
    cuts.missing_weight, cuts.missing_sum = histogram[2 * BINS], histogram[2 * BINS + 1]
    histogram[2 * BINS] = histogram[2 * BINS + 1] = 0.0
    if g.counting:
        _count_rows(g, keys)


@inline
def _list_filled(g: Grower, last_bin: int) -> int:
    """List the flagged bins eight at a time, with no branch to mispredict, and clear their flags."""
    flags, count = as_longs(g.histogram.flags), 0
    for word in range(last_bin // 8 + 1):
        bits = shift_right(wrapping_multiply(flags[word], _GATHER_BYTES), 56)
        flags[word] = 0
        as_longs(g.histogram.filled[count:])[0] = g.histogram.set_bits[bits] | (word * _EACH_BYTE) << 3
        count += bit_count(bits)
    return count


@inline
def _count_rows(g: Grower, keys: Ints) -> None:
    cuts, counts = g.cuts, g.histogram.rows
    low, shift = cuts.low, cuts.shift
    for i in range(g.node.size):
        counts[bin_of(keys[i], low, shift)] += 1
    rows = 0
    for j in range(cuts.count):
        b = g.histogram.filled[j]
        rows += counts[b]
        counts[b], cuts.rows[j] = 0, rows
    cuts.missing_rows, counts[BINS] = counts[BINS], 0
