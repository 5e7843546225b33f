"""Spreading a node's own range of keys over the bins: coarse near the root, exact further down.

In a large node the first and last bins are cut finer. A useless column's best cut tends to lie near an end,
where it wastes few rows. With even bins alone it would waste more, which costs about 0.5% in RMSE.
"""

from numba import uint32

from oobforest.compiled.bits import bit_length, pick
from oobforest.compiled.buffers import Ints
from oobforest.compiled.kernels import inline
from oobforest.trees.splitting.state import BINS, Cuts

_FINER_BITS = 4


@inline
def lay_bins(cuts: Cuts, n_rows: int) -> None:
    span = cuts.high - cuts.low
    cuts.shift, cuts.finer = max(0, bit_length(span) - 8), 0
    if cuts.shift and n_rows >= BINS:
        cuts.shift += (span >> cuts.shift) + (2 << min(cuts.shift, _FINER_BITS)) - 2 >= BINS
        cuts.fine_shift = max(0, cuts.shift - _FINER_BITS)
        cuts.finer = (1 << cuts.shift - cuts.fine_shift) - 1


@inline
def last_bin(cuts: Cuts) -> int:
    return ((cuts.high - cuts.low) >> cuts.shift) + 2 * cuts.finer


@inline
def _bin(key: int, low: int, high: int, shift: int, fine_shift: int, finer: int) -> int:
    """In 32 bits, so that a vector holds the most. A missing value's key wraps round to a large number."""
    up, down, most = uint32(key - low), uint32(high - key), uint32(finer)
    ends = most + min(uint32(up >> (fine_shift & 31)), most) - min(uint32(down >> (fine_shift & 31)), most)
    return min(uint32(uint32(up >> (shift & 31)) + ends), uint32(BINS))


@inline
def bin_of(cuts: Cuts, key: int) -> int:
    return _bin(key, cuts.low, cuts.high, cuts.shift, cuts.fine_shift, cuts.finer) + 0


@inline
def note_bins(cuts: Cuts, keys: Ints, places: Ints) -> int:
    """Write twice the bin of as many keys as there are places for, and say how many."""
    low, high, shift, fine_shift, finer = cuts.low, cuts.high, cuts.shift, cuts.fine_shift, cuts.finer
    count = min(len(keys), len(places))
    if finer:
        for i in range(count):
            places[i] = 2 * _bin(keys[i], low, high, shift, fine_shift, finer)
    else:
        for i in range(count):
            places[i] = 2 * _bin(keys[i], low, high, shift, 0, 0)
    return count


@inline
def last_key(cuts: Cuts, wanted: int) -> int:
    """The largest key whose bin is at most this one."""
    if not cuts.finer:
        return cuts.low + ((wanted + 1) << cuts.shift) - 1
    key, span = cuts.low, cuts.high - cuts.low + 1
    while span > 1:
        half = span >> 1
        key, span = pick(bin_of(cuts, key + half) <= wanted, key + half, key), span - half
    return key
