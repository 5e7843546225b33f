"""Walking rows to their leaves, and adding up what the leaves say."""

import numpy as np

from oobforest.compiled.bits import bits_to_float, pick
from oobforest.compiled.buffers import Array, Bytes, Floats, Ints, Longs
from oobforest.compiled.kernels import inline, kernel, step
from oobforest.compiled.structs import Struct
from oobforest.data.keys import MISSING
from oobforest.trees.nodes import COUNT, COUNT_BITS, ROUTE_BITS, Nodes, Trees
from oobforest.trees.tiles import Tile, apply_order

_BLOCK = 512
_STEPS = 4


class Walkers(Struct):
    rows: Ints  # the rows of the tile that walk
    leaves: Ints  # where each of them ended
    at: Ints
    cells: Ints
    who: Ints

    @classmethod
    def empty(cls, capacity: int) -> "Walkers":
        rows, leaves = np.empty((2, capacity + 1), np.int32)
        at, cells, who = np.empty((3, _BLOCK), np.int32)
        return cls(rows=rows, leaves=leaves, at=at, cells=cells, who=who)


class Juries(Struct):
    """Per member, a bit for each row that it may judge. With no bits, every member judges every row."""

    bits: Bytes
    bytes_per_member: int

    @classmethod
    def of(cls, bits: Array) -> "Juries":
        return cls(bits=bits, bytes_per_member=bits.shape[1])


EVERYONE = Juries.of(np.empty((0, 0), np.uint8))


class Votes(Struct):
    """What members have said of each row, added up."""

    sums: Floats  # rows by width
    sizes: Ints
    squares: Floats  # of each member's distance from `centre`; empty if not wanted
    centre: float
    hard: bool  # whether a member names one class, rather than giving probabilities


@inline
def goes_right(cut: int, test: int, key: int, routed: bool) -> int:
    if routed:
        return pick(key < MISSING + ROUTE_BITS, (test >> (key & 15)) & 1, int(key >= cut))
    return int(key >= cut)


@inline
def _descend(nodes: Nodes, keys: Longs, walkers: Walkers, live: int, leaves: Ints, routed: bool) -> None:
    """All rows take a step before any takes the next, so that their cache misses overlap."""
    at, cells, who = walkers.at, walkers.cells, walkers.who
    while live:
        for _ in range(_STEPS - 1):
            for i in range(live):
                node = nodes[at[i]]
                key = keys[cells[i] + (node.test >> ROUTE_BITS)]
                at[i] += node.left + goes_right(node.cut, node.test, key, routed)
        kept = 0
        for i in range(live):
            here, cell, walker = at[i], cells[i], who[i]
            node = nodes[here]
            key = keys[cell + (node.test >> ROUTE_BITS)]
            leaves[walker] = here
            at[kept] = here + node.left + goes_right(node.cut, node.test, key, routed)
            cells[kept], who[kept] = cell, walker
            kept += node.left != 0
        live = kept


@step
def find_leaves(trees: Trees, tree: int, tile: Tile, walkers: Walkers, n_walkers: int) -> None:
    nodes, stride = trees.nodes[trees.roots[tree] :], tile.stride
    for first in range(0, n_walkers, _BLOCK):
        rows = walkers.rows[first : min(first + _BLOCK, n_walkers)]
        apply_order(tile, trees, tree, rows)
        for i in range(len(rows)):
            walkers.at[i], walkers.cells[i], walkers.who[i] = 0, rows[i] * stride, i
        if tile.routed:  # two copies of the loop, so that plain numbers do not pay for routes
            _descend(nodes, tile.keys, walkers, len(rows), walkers.leaves[first:], True)
        else:
            _descend(nodes, tile.keys, walkers, len(rows), walkers.leaves[first:], False)


@inline
def call_jury(juries: Juries, member: int, first_row: int, n_rows: int, walkers: Walkers) -> int:
    """List the rows of a tile that a member may judge."""
    if len(juries.bits) == 0:
        for i in range(n_rows):
            walkers.rows[i] = i
        return n_rows
    bits, count = juries.bits[member * juries.bytes_per_member :], 0
    for i in range(n_rows):
        walkers.rows[count] = i
        count += (bits[(first_row + i) >> 3] >> ((first_row + i) & 7)) & 1
    return count


@inline
def entries_of(trees: Trees, tree: int, leaf_value: int) -> range:
    first = trees.entry_starts[tree] + (leaf_value >> COUNT_BITS)
    return range(first, first + (leaf_value & COUNT))


@inline
def _favourite(trees: Trees, tree: int, leaf_value: int) -> int:
    """The likeliest class of a leaf; the first, in a tie."""
    best, favourite = -1.0, 0
    for entry in entries_of(trees, tree, leaf_value):
        amount, channel = trees.amounts[entry], trees.channels[entry]
        if amount > best or (amount == best and channel < favourite):
            best, favourite = amount, channel
    return favourite


@kernel
def add_votes(
    trees: Trees, first: int, last: int, juries: Juries, tile: Tile, first_row: int, walkers: Walkers, votes: Votes
) -> None:
    """Add the votes of members `first` to `last` on a tile whose rows start at `first_row`."""
    width, centre, hard = trees.width, votes.centre, votes.hard
    sums, sizes, squares = votes.sums[first_row * width :], votes.sizes[first_row:], votes.squares[first_row:]
    for tree in range(first, last):
        nodes, n_walkers = trees.nodes[trees.roots[tree] :], call_jury(juries, tree, first_row, tile.n_rows, walkers)
        find_leaves(trees, tree, tile, walkers, n_walkers)
        for i in range(n_walkers):
            row, leaf_value, square = walkers.rows[i], nodes[walkers.leaves[i]].cut, 0.0
            sizes[row] += 1
            if width == 1:
                value = bits_to_float(leaf_value)
                sums[row] += pick(value > 0.5, 1.0, 0.0) if hard else value
                square = (value - centre) ** 2
            elif hard:
                sums[row * width + _favourite(trees, tree, leaf_value)] += 1
            else:
                for entry in entries_of(trees, tree, leaf_value):
                    sums[row * width + trees.channels[entry]] += trees.amounts[entry]
                    square += (trees.amounts[entry] - centre) ** 2
            if len(squares) > 0:
                squares[row] += square


@kernel
def note_leaves(trees: Trees, tile: Tile, walkers: Walkers, out: Longs) -> None:
    """The leaf that each row reaches in each tree, as rows by trees."""
    n_trees, n_walkers = len(trees.roots) - 1, tile.n_rows
    for i in range(n_walkers):
        walkers.rows[i] = i
    for tree in range(n_trees):
        find_leaves(trees, tree, tile, walkers, n_walkers)
        for i in range(n_walkers):
            out[i * n_trees + tree] = walkers.leaves[i]
