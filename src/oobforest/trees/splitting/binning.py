"""Spreading a node's own range of keys over the bins: coarse near the root, exact further down."""

from oobforest.compiled.bits import pick
from oobforest.compiled.buffers import Ints
from oobforest.compiled.kernels import inline
from oobforest.data.bins import bin_between, code_of, code_spacing, space_bins
from oobforest.data.ranks import top_rank
from oobforest.trees.splitting.state import BINS, FEWEST_CODES, Cuts, Grower


@inline
def lay_bins(g: Grower, column: int) -> None:
    """A sparse table has no codes, but is given the same bins wherever a dense one would use them."""
    cuts, top = g.cuts, top_rank(g.ranks, column)
    spacing = code_spacing(top)
    spanned = code_of(cuts.high + 1, top, spacing) - code_of(cuts.low + 1, top, spacing)
    if g.coded.allowed and not g.options.random_cuts and not g.ranks.stride and spanned >= FEWEST_CODES:
        cuts.low, cuts.high = 0, top - 1
    else:
        spacing = space_bins(cuts.high - cuts.low, BINS, g.node.size >= BINS)
    cuts.shift, cuts.fine_shift, cuts.finer = spacing


@inline
def last_bin(cuts: Cuts) -> int:
    return ((cuts.high - cuts.low) >> cuts.shift) + 2 * cuts.finer


@inline
def bin_of(cuts: Cuts, key: int) -> int:
    return bin_between(key, cuts.low, cuts.high, (cuts.shift, cuts.fine_shift, cuts.finer)) + 0


@inline
def note_bins(cuts: Cuts, keys: Ints, places: Ints) -> int:
    """Write twice the bin of as many keys as there are places for, and say how many."""
    low, high, shift, fine_shift, finer = cuts.low, cuts.high, cuts.shift, cuts.fine_shift, cuts.finer
    count = min(len(keys), len(places))
    if finer:
        for i in range(count):
            places[i] = 2 * bin_between(keys[i], low, high, (shift, fine_shift, finer))
    else:
        for i in range(count):
            places[i] = 2 * bin_between(keys[i], low, high, (shift, finer, finer))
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
