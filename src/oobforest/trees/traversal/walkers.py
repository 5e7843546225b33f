"""A queue of walks, and taking them down to their leaves."""

import numpy as np

from oobforest.compiled.bits import pick
from oobforest.compiled.buffers import Ints, Longs, from_word, prefetch
from oobforest.compiled.kernels import inline
from oobforest.compiled.structs import Struct
from oobforest.trees.nodes import ROUTE_BITS, Nodes, Trees
from oobforest.trees.traversal.tiles import Tile, child, tile_key
from oobforest.trees.traversal.top_levels import ABREAST, TopLevels, cross_top_levels

BLOCK = 128  # walks under way at once
BATCH = 1024  # walks whose leaves are still in cache when the last has ended
_STEPS = 4  # between looks at who has arrived
_WORD_BITS = 1  # a node is two words


class Walkers(Struct):
    """A queue of walks, each by a row of a tile from some node."""

    rows: Longs
    nodes: Longs  # where each starts, and afterwards its leaf
    tags: Longs  # its tree, or its set of columns
    block: Longs  # of each walk under way: its node in words, first cell, tag and place in the queue
    top: TopLevels  # if it has any depth, all walks start at its root
    # The next tree and row to be queued.
    tree: int = 0
    row: int = 0
    # If rows come part of the way as sets: the addresses of the callback that queues them and of their sets,
    # and the counts that it leaves. The walks that are not yet at a leaf come first.
    queue_exits: int = 0
    division: int = 0
    n_queued: int = 0
    n_unfinished: int = 0
    # For permutation: a walk reads its set's columns from the row's twin, this many cells further on.
    set_of: Ints = np.empty(0, np.int32)  # per cell of a row
    twin: int = 0

    @classmethod
    def empty(cls, tile_rows: int, capacity: int = BATCH) -> "Walkers":
        rows, nodes, tags, block = np.empty((4, capacity + 4 * BLOCK + ABREAST), np.int64)
        return cls(rows=rows, nodes=nodes, tags=tags, block=block, top=TopLevels.empty(tile_rows))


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
    crossed = not swapped and walkers.top.depth > 0
    started = live = 0
    while live or started < n_walks:
        more = min((BLOCK - live) & -ABREAST, n_walks - started)
        if crossed:
            cross_top_levels(walkers.top, tile, walkers.rows[started:], more, walkers.nodes[started:])
        for place in range(started, started + more):
            at[live], cells[live] = walkers.nodes[place] << _WORD_BITS, walkers.rows[place] * stride
            places[live] = place
            if swapped:
                tags[live] = walkers.tags[place]
            live += not crossed or nodes[walkers.nodes[place]].left != 0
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
