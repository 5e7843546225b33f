"""Walking rows to their leaves."""

import numpy as np

from oobforest.compiled.bits import pick
from oobforest.compiled.buffers import Array, Bytes, Floats, Ints, Longs, from_word, prefetch, prefetch_far
from oobforest.compiled.kernels import inline, kernel, step
from oobforest.compiled.row_sets import Words
from oobforest.compiled.structs import Struct
from oobforest.trees.nodes import ROUTE_BITS, Nodes, Trees
from oobforest.trees.traversal.tiles import Tile, apply_order, child, tile_key
from oobforest.trees.traversal.top_levels import ABREAST, TopLevels, copy_top_levels, cross_top_levels

BLOCK = 128  # walks under way at once
BATCH = 1024  # walks whose leaves are still in cache when the last has ended
_STEPS = 4  # between looks at who has arrived
_NODES_PER_LINE = 4
_WORD_BITS = 1  # a node is two words
_NO_SETS = np.empty(0, np.int32)


class Exits(Struct):
    """Where a tile's rows have got to in each tree, if they came part of the way as sets."""

    numbers: Words = np.empty(0, np.uint16)  # trees by rows: the row's set
    stride: int = 0
    starts: Longs = np.empty(0, np.int64)  # as in a Plan
    nodes: Ints = _NO_SETS
    values: Floats = np.empty(0)


class Walkers(Struct):
    """A queue of walks, each by a row of a tile from some node."""

    rows: Longs
    nodes: Longs  # where each starts, and afterwards its leaf
    tags: Longs  # its tree, or its set of columns
    block: Longs  # of each walk under way: its node in words, first cell, tag and place in the queue
    top: TopLevels  # if it has any depth, all walks start at its root
    exits: Exits = Exits()
    # The next tree and row to be queued.
    tree: int = 0
    row: int = 0
    # For permutation: a walk reads its set's columns from the row's twin, this many cells further on.
    set_of: Ints = _NO_SETS  # per cell of a row
    twin: int = 0

    @classmethod
    def empty(cls, tile_rows: int, capacity: int = BATCH) -> "Walkers":
        rows, nodes, tags, block = np.empty((4, capacity + 4 * BLOCK + ABREAST), np.int64)
        return cls(rows=rows, nodes=nodes, tags=tags, block=block, top=TopLevels.empty(tile_rows))


class OOBMask(Struct):
    """Per member, a bit for each row that is out of its bag. With no bits, each member takes every row."""

    bits: Bytes
    bytes_per_member: int

    @classmethod
    def of(cls, bits: Array) -> "OOBMask":
        return cls(bits=bits, bytes_per_member=bits.shape[1])


ALL_ROWS = OOBMask.of(np.empty((0, 0), np.uint8))


@inline
def _next(nodes: Nodes, keys: Longs, walkers: Walkers, i: int, routed: bool, swapped: bool) -> int:
    here = walkers.block[i]
    node = from_word(nodes, here)[0]
    cell = walkers.block[BLOCK + i] + (node.test >> ROUTE_BITS)
    if swapped:
        cell += pick(walkers.set_of[node.test >> ROUTE_BITS] == walkers.block[2 * BLOCK + i], walkers.twin, 0)
    there = here + (child(node.left + 1, tile_key(node.cut), node.test, keys[cell], routed) << _WORD_BITS)
    prefetch(from_word(nodes, there), 0)
    return there


@inline
def descend(trees: Trees, tile: Tile, walkers: Walkers, n_walks: int, routed: bool, swapped: bool) -> None:
    """All walks of a block take a step before any takes the next, so that their cache misses overlap."""
    nodes, keys, stride, at = trees.nodes, tile.keys, tile.stride, walkers.block
    cells, tags, places = at[BLOCK:], at[2 * BLOCK :], at[3 * BLOCK :]
    started = live = 0
    while live or started < n_walks:
        more = min((BLOCK - live) & -ABREAST, n_walks - started)
        if not swapped and walkers.top.depth:
            cross_top_levels(walkers.top, tile, walkers.rows[started:], more, walkers.nodes[started:])
        for place in range(started, started + more):
            at[live], cells[live] = walkers.nodes[place] << _WORD_BITS, walkers.rows[place] * stride
            places[live] = place
            if swapped:
                tags[live] = walkers.tags[place]
            live += 1
        started += more

        for _ in range(_STEPS):
            for i in range(live):
                at[i] = _next(nodes, keys, walkers, i, routed, swapped)
        kept = 0
        for i in range(live):
            here, cell, place = at[i], cells[i], places[i]
            walkers.nodes[place], at[kept], cells[kept], places[kept] = here >> _WORD_BITS, here, cell, place
            if swapped:
                tags[kept] = tags[i]
            kept += from_word(nodes, here)[0].left != 0
        live = kept


@step
def walk_batch(trees: Trees, last: int, mask: OOBMask, tile: Tile, walkers: Walkers, every: bool) -> int:
    """Walk the next rows of the next tree or, if they are few, of several before `last`. Returns how many.

    Unless `every` row is wanted, those that came to a leaf in sets are left out.
    """
    tree = walkers.tree
    if walkers.exits.stride:
        n_left, n_walks = _queue_exits(trees, tile, walkers, every)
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
def queue_rows(trees: Trees, mask: OOBMask, tile: Tile, walkers: Walkers, queued: int, most: int) -> int:
    """Add to the queue the next rows that the next tree may judge. Returns its length, at most `most`."""
    tree, first, rows, count = walkers.tree, walkers.row, walkers.rows, queued
    if len(mask.bits) == 0:
        stop = min(tile.n_rows, first + most - queued)
        for i in range(stop - first):
            rows[queued + i] = first + i
        count += stop - first
    else:
        bits, stop, shift = mask.bits[tree * mask.bytes_per_member :], first, tile.first_row
        while stop < tile.n_rows and count < most - most // 4:
            start, stop = stop, min(tile.n_rows, stop + most - count)
            for row in range(start, stop):
                rows[count] = row
                count += (bits[(shift + row) >> 3] >> ((shift + row) & 7)) & 1
    root = trees.roots[tree]
    for i in range(queued, count):
        walkers.nodes[i], walkers.tags[i] = root, tree
    _move_on(trees, tile, walkers, stop, True)
    return count


@inline
def _queue_exits(trees: Trees, tile: Tile, walkers: Walkers, every: bool) -> tuple[int, int]:
    """Queue the next rows whose exit from the next tree is a split, and then, if `every`, the others.

    Returns the number of the first kind, and of both.
    """
    tree, first, exits, rows = walkers.tree, walkers.row, walkers.exits, walkers.rows
    numbers, nodes = exits.numbers[tree * exits.stride :], exits.nodes[exits.starts[tree] :]
    root, stop, count = trees.roots[tree], min(tile.n_rows, first + BATCH), 0
    is_whole = trees.roots[tree + 1] - root < 2 * (exits.starts[tree + 1] - exits.starts[tree])
    for row in range(first, first if is_whole else stop):
        rows[count] = row
        count += nodes[numbers[row]] & 1
    n_left = count
    for row in range(first, stop if every else first):
        rows[count] = row
        count += ~nodes[numbers[row]] & 1
    for i in range(count):
        walkers.nodes[i], walkers.tags[i] = root + (nodes[numbers[rows[i]]] >> 1), tree
        prefetch(trees.nodes, walkers.nodes[i])
    _move_on(trees, tile, walkers, stop, count > 0)
    return n_left, count


@inline
def _move_on(trees: Trees, tile: Tile, walkers: Walkers, stop: int, read_ahead: bool) -> None:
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
        for i in range(walk_batch(trees, n_trees, mask, tile, walkers, True)):
            member = walkers.tags[i]
            out[member * n_rows + tile.first_row + walkers.rows[i]] = walkers.nodes[i] - trees.roots[member]
