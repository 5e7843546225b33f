"""Walking rows to their leaves."""

import numpy as np

from oobforest.compiled.bits import bit_length, pick
from oobforest.compiled.buffers import Array, Bytes, Ints, Longs, prefetch
from oobforest.compiled.kernels import inline, kernel, step
from oobforest.compiled.structs import Struct
from oobforest.data.keys import MISSING
from oobforest.trees.nodes import ROUTE_BITS, Nodes, Trees
from oobforest.trees.tiles import Tile, apply_order

BLOCK = 64  # rows that walk side by side
_NO_SETS = np.empty(0, np.int32)


class Walkers(Struct):
    """A queue of walks, each by a row of a tile from some node."""

    rows: Longs
    nodes: Longs  # where each starts, and afterwards its leaf
    tags: Longs  # its tree, or its set of columns
    block: Longs  # the node, first cell, tag and place in the queue of each walk under way
    # For permutation: a walk reads its set's columns from the row's twin, this many cells further on.
    set_of: Ints = _NO_SETS  # per cell of a row
    twin: int = 0

    @classmethod
    def empty(cls, capacity: int) -> "Walkers":
        rows, nodes, tags, block = np.empty((4, capacity + 4 * BLOCK), np.int64)
        return cls(rows=rows, nodes=nodes, tags=tags, block=block)


class Juries(Struct):
    """Per member, a bit for each row that it may judge. With no bits, every member judges every row."""

    bits: Bytes
    bytes_per_member: int

    @classmethod
    def of(cls, bits: Array) -> "Juries":
        return cls(bits=bits, bytes_per_member=bits.shape[1])


EVERYONE = Juries.of(np.empty((0, 0), np.uint8))


@inline
def goes_right(cut: int, test: int, key: int, routed: bool) -> int:
    if routed:
        return pick(key < MISSING + ROUTE_BITS, (test >> (key & 15)) & 1, int(key >= cut))
    return int(key >= cut)


@inline
def _next(nodes: Nodes, keys: Longs, walkers: Walkers, i: int, routed: bool, swapped: bool) -> int:
    here = walkers.block[i]
    node = nodes[here]
    cell = walkers.block[BLOCK + i] + (node.test >> ROUTE_BITS)
    if swapped:
        cell += pick(walkers.set_of[node.test >> ROUTE_BITS] == walkers.block[2 * BLOCK + i], walkers.twin, 0)
    there = here + node.left + goes_right(node.cut, node.test, keys[cell], routed)
    prefetch(nodes, there)
    return there


@inline
def descend(
    trees: Trees, tile: Tile, walkers: Walkers, n_walks: int, steps: int, routed: bool, swapped: bool
) -> None:
    """All walks of a block take a step before any takes the next, so that their cache misses overlap."""
    nodes, keys, stride, at = trees.nodes, tile.keys, tile.stride, walkers.block
    cells, tags, places = at[BLOCK:], at[2 * BLOCK :], at[3 * BLOCK :]
    started = live = 0
    while live or started < n_walks:
        while live < BLOCK and started < n_walks:
            at[live], cells[live], places[live] = (
                walkers.nodes[started],
                walkers.rows[started] * stride,
                started,
            )
            if swapped:
                tags[live] = walkers.tags[started]
            live += 1
            started += 1
        for _ in range(steps):
            for i in range(live):
                at[i] = _next(nodes, keys, walkers, i, routed, swapped)
        kept = 0
        for i in range(live):
            here = walkers.nodes[places[i]] = at[kept] = at[i]
            cells[kept], places[kept] = cells[i], places[i]
            if swapped:
                tags[kept] = tags[i]
            kept += nodes[here].left != 0
        live = kept


@step
def find_leaves(
    trees: Trees, first: int, last: int, juries: Juries, tile: Tile, walkers: Walkers
) -> tuple[int, int]:
    """Walk the jury of tree `first`, and of the next trees before `last` until a block is full.

    Returns the number of walks, and the first tree that is left.
    """
    tree, n_walks = first, 0
    while tree < last and (tree == first or (n_walks < 2 * BLOCK and len(tile.layout.ordered) == 0)):
        n_walks = call_jury(trees, tree, juries, tile, walkers, n_walks)
        tree += 1
    apply_order(tile, trees, first, walkers.rows[:n_walks], 0)
    # Steps between looks at who has arrived. A small tree is often full, and then one look is enough.
    depth = bit_length(trees.roots[first + 1] - trees.roots[first]) - 1
    steps = max(depth, 1) if depth <= 8 else 5
    if tile.routed:  # two copies of the loop, so that plain numbers do not pay for routes
        descend(trees, tile, walkers, n_walks, steps, True, False)
    else:
        descend(trees, tile, walkers, n_walks, steps, False, False)
    return n_walks, tree


@inline
def call_jury(trees: Trees, tree: int, juries: Juries, tile: Tile, walkers: Walkers, queued: int) -> int:
    """Add to the queue the rows of a tile that a tree may judge."""
    root, rows, first_row, count = trees.roots[tree], walkers.rows, tile.first_row, queued
    if len(juries.bits) == 0:
        for i in range(tile.n_rows):
            rows[queued + i] = i
        count += tile.n_rows
    else:
        bits = juries.bits[tree * juries.bytes_per_member :]
        for i in range(tile.n_rows):
            rows[count] = i
            count += (bits[(first_row + i) >> 3] >> ((first_row + i) & 7)) & 1
    for i in range(queued, count):
        walkers.nodes[i], walkers.tags[i] = root, tree
    if (
        32 * (count - queued) > trees.roots[tree + 1] - root
    ):  # most of it will be read, and that is quickest in order
        for node in range(root, trees.roots[tree + 1], 4):
            prefetch(trees.nodes, node)
    return count


@kernel
def note_leaves(trees: Trees, juries: Juries, tile: Tile, walkers: Walkers, out: Ints) -> None:
    """The leaf that each row reaches in each tree, as trees by rows."""
    tree, n_trees = 0, len(trees.roots) - 1
    n_rows = len(out) // n_trees
    while tree < n_trees:
        n_walks, tree = find_leaves(trees, tree, n_trees, juries, tile, walkers)
        for i in range(n_walks):
            member = walkers.tags[i]
            out[member * n_rows + tile.first_row + walkers.rows[i]] = walkers.nodes[i] - trees.roots[member]
