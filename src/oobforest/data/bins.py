"""Spreading a range of ranks over a few bins, which are finer at both ends.

A useless column's best cut tends to lie near an end, where it wastes few rows. With even bins alone it would
waste more, which costs about 0.5% in RMSE.
"""

from typing import TypeAlias

from numba import uint32

from oobforest.compiled.bits import bit_length
from oobforest.compiled.buffers import Bytes, Longs
from oobforest.compiled.kernels import inline

CODES = 256  # a code is a byte: 0 for a missing value, and otherwise its bin from 1
# An addition to a sum in memory waits for the one before. So where a column has few codes, rows take turns
# at several copies of them.
FEW_CODES, COPIES = 32, 4
_FINER_BITS = 4

# A bin is 2 ** shift wide. Each end has some further ones that are 2 ** fine_shift wide.
Spacing: TypeAlias = tuple[int, int, int]  # shift, fine_shift, and how many are finer


@inline
def space_bins(span: int, most: int, fine_ends: bool) -> Spacing:
    """For values from 0 to `span`. `most` is CODES, or one less."""
    shift = max(0, bit_length(span) - 8)
    shift += span >> shift >= most
    if not (shift and fine_ends):
        return shift, 0, 0
    shift += (span >> shift) + (2 << min(shift, _FINER_BITS)) - 2 >= most
    fine_shift = max(0, shift - _FINER_BITS)
    return shift, fine_shift, (1 << shift - fine_shift) - 1


@inline
def bin_between(key: int, low: int, high: int, spacing: Spacing) -> int:
    """In 32 bits, so that a vector holds the most. A key below `low` wraps round, and gets bin CODES."""
    shift, fine_shift, finer = spacing
    up, down, most = uint32(key - low), uint32(high - key), uint32(finer)
    ends = most + min(uint32(up >> (fine_shift & 31)), most) - min(uint32(down >> (fine_shift & 31)), most)
    return min(uint32(uint32(up >> (shift & 31)) + ends), uint32(CODES))


@inline
def code_spacing(top: int) -> Spacing:
    """Of the codes of a column whose ranks go up to `top`. If a byte holds them, they are its ranks."""
    return space_bins(max(top - 1, 0), CODES - 1, True)


@inline
def code_of(rank: int, top: int, spacing: Spacing) -> int:
    return (bin_between(rank, 1, top, spacing) + 1) * (rank > 0)


@inline
def write_codes(ranks: Longs, top: int, codes: Bytes) -> bool:
    """Of one column. Says whether any value is missing."""
    spacing, copies, least = code_spacing(top), COPIES - 1 if top < FEW_CODES else 0, 1
    for row in range(len(ranks)):
        codes[row] = code_of(ranks[row], top, spacing) + FEW_CODES * (row & copies)
        least = min(least, ranks[row])
    return least == 0
