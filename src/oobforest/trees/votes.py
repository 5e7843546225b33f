"""Adding up what leaves say."""

import numpy as np

from oobforest.compiled.bits import bits_to_float, pick
from oobforest.compiled.buffers import Floats, Ints
from oobforest.compiled.kernels import inline, kernel
from oobforest.compiled.structs import Struct
from oobforest.trees.nodes import COUNT, COUNT_BITS, Trees
from oobforest.trees.tiles import Tile
from oobforest.trees.walk import Juries, Walkers, find_leaves


class Votes(Struct):
    """What members have said of each row, added up."""

    sums: Floats  # rows by width
    sizes: Ints
    squares: Floats = np.empty(0)  # of each member's distance from `centre`; empty if not wanted
    centre: float = 0.0
    hard: bool = False  # whether a member names one class, rather than giving probabilities

    @classmethod
    def empty(cls, n_rows: int, width: int, centre: float | None = None, hard: bool = False) -> "Votes":
        sums, sizes = np.zeros((n_rows, width)), np.zeros(n_rows, np.int32)
        if centre is None:
            return cls(sums=sums, sizes=sizes, hard=hard)
        return cls(sums=sums, sizes=sizes, squares=np.zeros(n_rows), centre=centre, hard=hard)


@inline
def entries_of(trees: Trees, tree: int, leaf_value: int) -> range:
    first = trees.entry_starts[tree] + (leaf_value >> COUNT_BITS)
    return range(first, first + (leaf_value & COUNT))


@inline
def add_leaf(trees: Trees, tree: int, leaf_value: int, factor: float, sums: Floats) -> None:
    if trees.width == 1:
        sums[0] += factor * bits_to_float(leaf_value)
    else:
        for entry in entries_of(trees, tree, leaf_value):
            sums[trees.channels[entry]] += factor * trees.amounts[entry]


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
    trees: Trees, first: int, last: int, juries: Juries, tile: Tile, walkers: Walkers, votes: Votes
) -> None:
    """Add the votes of trees `first` to `last` on a tile."""
    width, centre, hard, first_row = trees.width, votes.centre, votes.hard, tile.first_row
    sums, sizes, squares = votes.sums[first_row * width :], votes.sizes[first_row:], votes.squares[first_row:]
    while first < last:
        n_walks, first = find_leaves(trees, first, last, juries, tile, walkers)
        if width == 1 and not hard and len(squares) == 0:  # the usual case, with no test in its loop
            for i in range(n_walks):
                sums[walkers.rows[i]] += bits_to_float(trees.nodes[walkers.nodes[i]].cut)
                sizes[walkers.rows[i]] += 1
            continue
        for i in range(n_walks):
            row, tree, leaf_value, square = (
                walkers.rows[i],
                walkers.tags[i],
                trees.nodes[walkers.nodes[i]].cut,
                0.0,
            )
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
