"""Sorting eight lists at once, one in each lane, with no branch.

Items are sorted in blocks of four, and Batcher's network then merges pairs of blocks. A merge stays in
registers, so this writes half as much as a network of single items would.
"""

from typing import TypeAlias

import numpy as np

from oobforest.compiled.buffers import Array, Ints
from oobforest.compiled.kernels import inline
from oobforest.compiled.narrow import load_narrow
from oobforest.compiled.simd import LANES, Lanes, larger, smaller, store, zeros_like

BLOCK = 4
_BLOCK_BITS = 4  # so a list has at most 64 items
_SPAN = BLOCK * LANES
Four: TypeAlias = tuple[Lanes, Lanes, Lanes, Lanes]


def sorting_networks() -> Array:
    """For each number of blocks, where its network starts; and then the networks, as pairs of places."""
    most = 1 << _BLOCK_BITS
    pairs = [
        (i, i + step)
        for run in (1 << bit for bit in range(_BLOCK_BITS))
        for step in (run >> bit for bit in range(run.bit_length()))
        for i in range(step % run, most - step)
        if (i - step % run) // step % 2 == 0 and i // (2 * run) == (i + step) // (2 * run)
    ]
    # Blocks beyond the last would sort last and never move, so their pairs can be left out.
    networks = [[_SPAN * block for pair in pairs if pair[1] < n for block in pair] for n in range(most + 1)]
    starts = most + 2 + np.cumsum([0, *map(len, networks)])
    return np.concatenate([starts, *networks]).astype(np.int32)


@inline
def _ordered(a: Lanes, b: Lanes) -> tuple[Lanes, Lanes]:
    return smaller(a, b), larger(a, b)


@inline
def _load(items: Ints) -> Four:
    return (
        load_narrow(items, 0),
        load_narrow(items, LANES),
        load_narrow(items, 2 * LANES),
        load_narrow(items, 3 * LANES),
    )


@inline
def _store(items: Ints, block: Four) -> None:
    store(items, 0, block[0])
    store(items, LANES, block[1])
    store(items, 2 * LANES, block[2])
    store(items, 3 * LANES, block[3])


@inline
def _merge_pairs(a: Lanes, b: Lanes, c: Lanes, d: Lanes) -> Four:
    """Given that a ≤ b and c ≤ d."""
    (a, c), (b, d) = _ordered(a, c), _ordered(b, d)
    b, c = _ordered(b, c)
    return a, b, c, d


@inline
def sort_lanes(items: Ints, count: int, networks: Ints) -> None:
    """`items` is `count` vectors, with room to round that up to whole blocks."""
    n_blocks = (count + BLOCK - 1) // BLOCK
    for i in range(count, n_blocks * BLOCK):
        store(items, i * LANES, zeros_like(items, LANES) + (2**31 - 1))
    for place in range(0, n_blocks * _SPAN, _SPAN):
        block = _load(items[place:])
        low, high = _ordered(block[0], block[1]), _ordered(block[2], block[3])
        _store(items[place:], _merge_pairs(low[0], low[1], high[0], high[1]))
    for i in range(networks[n_blocks], networks[n_blocks + 1], 2):
        first, second = items[networks[i] :], items[networks[i + 1] :]
        a, b = _load(first), _load(second)
        even, odd = _merge_pairs(a[0], a[2], b[0], b[2]), _merge_pairs(a[1], a[3], b[1], b[3])
        c, d, e = _ordered(odd[0], even[1]), _ordered(odd[1], even[2]), _ordered(odd[2], even[3])
        _store(first, (even[0], c[0], c[1], d[0]))
        _store(second, (d[1], e[0], e[1], odd[3]))
