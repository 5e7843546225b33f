"""Sorting and searching inside kernels."""

from oobforest.compiled.bits import pick
from oobforest.compiled.buffers import Array, Floats, Ints
from oobforest.compiled.kernels import inline, step


@step
def sort_positions(positions: Ints, values: Floats) -> None:
    """Fill `positions` with 0, 1, ... in ascending order of `values` (Shell's sort)."""
    for i in range(len(positions)):
        positions[i] = i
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
