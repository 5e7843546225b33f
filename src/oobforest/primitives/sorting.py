"""Sorting and searching inside kernels."""

from oobforest.compiled.bits import bit_length, pick, shift_right, wrapping_add
from oobforest.compiled.buffers import Array, Floats, Ints, Longs
from oobforest.compiled.kernels import inline, step

RADIX_COUNTS = 2**11
_LOWEST = -(2**63)


@inline
def sort_positions(positions: Ints, values: Floats) -> None:
    """Fill `positions` with 0, 1, ... in ascending order of `values`."""
    for i in range(len(positions)):
        positions[i] = i
    shell_sort(positions, values)


@step
def shell_sort(positions: Array, values: Array) -> None:
    gap = len(positions)
    while gap > 1:
        gap = max(1, gap * 4 // 9) | 1
        for i in range(gap, len(positions)):
            moving, j = positions[i], i
            while j >= gap and values[positions[j - gap]] > values[moving]:
                positions[j] = positions[j - gap]
                j -= gap
            positions[j] = moving


@inline
def bisect(items: Array, wanted: int) -> int:
    """The last position whose item is at most `wanted`, or 0."""
    low, span = 0, len(items)
    while span > 1:
        half = span >> 1
        low = pick(items[low + half] <= wanted, low + half, low)
        span -= half
    return low


@inline
def radix_order(keys: Longs, scratch: Longs, counts: Ints) -> Longs:
    """The positions of keys in ascending order. `scratch` holds twice the keys, and `counts` RADIX_COUNTS.

    Only the keys' top bits are sorted, with the position beneath them in one word. Few keys agree in those
    bits and differ further on, and they are put right afterwards.
    """
    n = len(keys)
    position_bits, digit_bits = bit_length(n), min(max(bit_length(n), 6), 11)
    passes = min(-(-(position_bits + 14) // digit_bits), (63 - position_bits) // digit_bits)
    low, high = 2**63 - 1, _LOWEST
    for i in range(n):
        low, high = min(low, pick(keys[i] == _LOWEST, 2**63 - 1, keys[i])), max(high, keys[i])
    used = bit_length(wrapping_add(high, -low))
    dropped, words, spare = max(0, used - passes * digit_bits), scratch[:n], scratch[n : 2 * n]
    for i in range(n):  # the lowest key stands for a gap, and must not stretch the range
        words[i] = (
            pick(keys[i] == _LOWEST, 0, shift_right(wrapping_add(keys[i], -low), dropped)) << position_bits
            | i
        )
    for shift in range(position_bits, position_bits + used - dropped, digit_bits):
        _sort_by_digit(words, spare, shift, counts[: 1 << digit_bits])
        words, spare = spare, words
    first, mask = 0, (1 << position_bits) - 1
    while first < n:
        last, top, disordered = first + 1, words[first] >> position_bits, False
        words[first] &= mask
        while last < n and words[last] >> position_bits == top:
            words[last] &= mask
            disordered |= keys[words[last]] < keys[words[last - 1]]
            last += 1
        if disordered:
            shell_sort(words[first:last], keys)
        first = last
    return words


@inline
def _sort_by_digit(words: Longs, out: Longs, shift: int, counts: Ints) -> None:
    mask, before = len(counts) - 1, 0
    for digit in range(len(counts)):
        counts[digit] = 0
    for i in range(len(words)):
        counts[words[i] >> shift & mask] += 1
    for digit in range(len(counts)):
        counts[digit], before = before, before + counts[digit]
    for i in range(len(words)):
        digit = words[i] >> shift & mask
        out[counts[digit]] = words[i]
        counts[digit] += 1
