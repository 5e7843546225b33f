"""Walking a tile's rows to their leaves, batch by batch."""

import numpy as np

from oobforest.compiled.bits import first_bit, without_first
from oobforest.compiled.buffers import Array, Bytes, Ints, prefetch_far
from oobforest.compiled.callbacks import invoke
from oobforest.compiled.kernels import inline, kernel, step
from oobforest.compiled.structs import Struct
from oobforest.trees.nodes import Trees
from oobforest.trees.traversal.tiles import Tile, apply_order
from oobforest.trees.traversal.top_levels import ABREAST, copy_top_levels, cross_top_levels
from oobforest.trees.traversal.walkers import BATCH, Walkers, descend

_NODES_PER_LINE = 4
_ROWS_PER_WORD = 56  # of a mask: they fit in a word wherever in a byte they start


class OOBMask(Struct):
    """Per member, a bit for each row that is out of its bag. With no bits, each member takes every row."""

    bits: Bytes
    bytes_per_member: int

    @classmethod
    def of(cls, bits: Array) -> "OOBMask":
        return cls(bits=bits, bytes_per_member=bits.shape[1])


ALL_ROWS = OOBMask.of(np.empty((0, 0), np.uint8))


@step
def walk_batch(trees: Trees, last: int, mask: OOBMask, tile: Tile, walkers: Walkers) -> int:
    """Walk the next rows of the next tree or, if they are few, of several before `last`. Returns how many."""
    tree = walkers.tree
    if walkers.division:
        invoke(walkers.queue_exits, trees, mask, tile, walkers, walkers.division)
        n_left, n_walks = walkers.n_unfinished, walkers.n_queued
    else:
        if walkers.row == 0:
            copy_top_levels(walkers.top, trees, tree, tile.n_rows // (3 if len(mask.bits) else 1))
        alone = walkers.top.depth > 0 or len(tile.layout.ordered) > 0
        n_walks = queue_rows(trees, mask, tile, walkers, 0, BATCH)
        while not alone and walkers.tree < last and n_walks < BATCH // 2:
            n_walks = queue_rows(trees, mask, tile, walkers, n_walks, BATCH)
        for i in range(n_walks, n_walks + ABREAST):
            walkers.rows[i] = 0
        n_left = n_walks
    apply_order(tile, trees, tree, walkers.rows[:n_left], 0)
    if walkers.top.whole:
        cross_top_levels(walkers.top, tile, walkers.rows, n_left, walkers.nodes)
    elif tile.routed:  # two copies of the loops, so that plain numbers do not pay for routes
        descend(trees, tile, walkers, n_left, True, False)
    else:
        descend(trees, tile, walkers, n_left, False, False)
    return n_walks


@inline
def _read_bits(bits: Bytes, first: int, stop: int) -> int:
    word = 0
    for byte in range((stop - 1) >> 3, (first >> 3) - 1, -1):
        word = word << 8 | bits[byte]
    return word >> (first & 7) & ((1 << (stop - first)) - 1)


@inline
def queue_rows(trees: Trees, mask: OOBMask, tile: Tile, walkers: Walkers, queued: int, most: int) -> int:
    """Add to the queue the next rows that the next tree may judge. Returns its length, at most `most`."""
    tree, first, rows, count = walkers.tree, walkers.row, walkers.rows, queued
    if len(mask.bits) == 0:
        stop = min(tile.n_rows, first + most - queued)
        for i in range(stop - first):
            rows[queued + i] = first + i
        count += stop - first
    else:
        bits, stop = mask.bits[tree * mask.bytes_per_member :], first
        while stop < tile.n_rows and count + _ROWS_PER_WORD <= most:
            start, stop = stop, min(tile.n_rows, stop + _ROWS_PER_WORD)
            word = _read_bits(bits, tile.first_row + start, tile.first_row + stop)
            while word:
                rows[count], word = start + first_bit(word), without_first(word)
                count += 1
    root = trees.roots[tree]
    for i in range(queued, count):
        walkers.nodes[i], walkers.tags[i] = root, tree
    move_on(trees, tile, walkers, stop, True)
    return count


@inline
def move_on(trees: Trees, tile: Tile, walkers: Walkers, stop: int, read_ahead: bool) -> None:
    """Pass the rows up to `stop`. If they will read most of the next tree, fetch their share of it."""
    tree, first, n_rows = walkers.tree, walkers.row, tile.n_rows
    root = trees.roots[tree + 1]
    size = trees.roots[min(tree + 2, len(trees.roots) - 1)] - root
    if read_ahead and 32 * n_rows > size:
        for node in range(root + size * first // n_rows, root + size * stop // n_rows, _NODES_PER_LINE):
            prefetch_far(trees.nodes, node)
    walkers.tree, walkers.row = (tree + 1, 0) if stop == n_rows else (tree, stop)


@kernel
def note_leaves(trees: Trees, mask: OOBMask, tile: Tile, walkers: Walkers, out: Ints) -> None:
    """The leaf that each row reaches in each tree, as trees by rows."""
    walkers.tree, n_trees = 0, len(trees.roots) - 1
    n_rows = len(out) // n_trees
    while walkers.tree < n_trees:
        for i in range(walk_batch(trees, n_trees, mask, tile, walkers)):
            member = walkers.tags[i]
            out[member * n_rows + tile.first_row + walkers.rows[i]] = walkers.nodes[i] - trees.roots[member]
