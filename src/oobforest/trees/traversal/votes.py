"""Adding up what leaves say."""

import numpy as np

from oobforest.compiled.bits import bits_to_float
from oobforest.compiled.buffers import Array, Floats, Ints
from oobforest.compiled.kernels import inline, kernel
from oobforest.compiled.structs import Struct
from oobforest.trees.nodes import COUNT, COUNT_BITS, Trees
from oobforest.trees.traversal.tiles import Tile
from oobforest.trees.traversal.walk import OOBMask, walk_batch
from oobforest.trees.traversal.walkers import Walkers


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

    def take(self, rows: Array) -> "Votes":
        squares = self.squares[rows] if len(self.squares) else self.squares
        return Votes(
            sums=self.sums.take(rows, axis=0),
            sizes=self.sizes[rows],
            squares=squares,
            centre=self.centre,
            hard=self.hard,
        )

    def put(self, rows: Array | slice, votes: "Votes") -> None:
        self.sums[rows], self.sizes[rows] = votes.sums, votes.sizes
        if len(self.squares):
            self.squares[rows] = votes.squares


@inline
def entries_of(trees: Trees, tree: int, leaf_value: int) -> range:
    first = trees.entry_starts[tree] + (leaf_value >> COUNT_BITS)
    return range(first, first + (leaf_value & COUNT))


@inline
def _add_entries(trees: Trees, tree: int, leaf_value: int, factor: float, sums: Floats) -> None:
    if leaf_value & COUNT == 1 and leaf_value >> COUNT_BITS < trees.width:  # a pure leaf
        sums[leaf_value >> COUNT_BITS] += factor
        return
    for entry in entries_of(trees, tree, leaf_value):
        sums[trees.channels[entry]] += factor * trees.amounts[entry]


@inline
def add_leaf(trees: Trees, tree: int, leaf_value: int, factor: float, sums: Floats) -> None:
    if trees.width == 1:
        sums[0] += factor * bits_to_float(leaf_value)
    else:
        _add_entries(trees, tree, leaf_value, factor, sums)


@inline
def _favourite(trees: Trees, tree: int, leaf_value: int) -> int:
    """The likeliest class of a leaf; the first, in a tie."""
    best, favourite = -1.0, 0
    for entry in entries_of(trees, tree, leaf_value):
        amount, channel = trees.amounts[entry], trees.channels[entry]
        if amount > best or (amount == best and channel < favourite):
            best, favourite = amount, channel
    return favourite


@inline
def _add_plainly(trees: Trees, walkers: Walkers, n_walks: int, sums: Floats) -> None:
    """The usual case, with no test in its loops."""
    rows, leaves, width = walkers.rows, walkers.nodes, trees.width
    if width == 1:
        for i in range(n_walks):
            sums[rows[i]] += bits_to_float(trees.nodes[leaves[i]].cut)
    else:
        for i in range(n_walks):
            _add_entries(trees, walkers.tags[i], trees.nodes[leaves[i]].cut, 1.0, sums[rows[i] * width :])


@inline
def _add_with_squares(trees: Trees, walkers: Walkers, n_walks: int, votes: Votes, first_row: int) -> None:
    width, centre, sums, squares = trees.width, votes.centre, votes.sums, votes.squares
    for i in range(n_walks):
        row, leaf_value = first_row + walkers.rows[i], trees.nodes[walkers.nodes[i]].cut
        if width == 1:
            sums[row] += bits_to_float(leaf_value)
            square = (bits_to_float(leaf_value) - centre) ** 2
        else:
            square = 0.0
            for entry in entries_of(trees, walkers.tags[i], leaf_value):
                sums[row * width + trees.channels[entry]] += trees.amounts[entry]
                square += (trees.amounts[entry] - centre) ** 2
        squares[row] += square


@inline
def _add_hard(trees: Trees, walkers: Walkers, n_walks: int, sums: Floats) -> None:
    for i in range(n_walks):
        row, leaf_value = walkers.rows[i], trees.nodes[walkers.nodes[i]].cut
        if trees.width == 1:
            sums[row] += bits_to_float(leaf_value) > 0.5
        else:
            sums[row * trees.width + _favourite(trees, walkers.tags[i], leaf_value)] += 1


@kernel
def add_votes(
    trees: Trees, first: int, last: int, mask: OOBMask, tile: Tile, walkers: Walkers, votes: Votes
) -> None:
    """Add the votes of trees `first` to `last` on a tile."""
    sums, sizes = votes.sums[tile.first_row * trees.width :], votes.sizes[tile.first_row :]
    walkers.tree = first
    while walkers.tree < last:
        n_walks = walk_batch(trees, last, mask, tile, walkers)
        if votes.hard:
            _add_hard(trees, walkers, n_walks, sums)
        elif len(votes.squares):
            _add_with_squares(trees, walkers, n_walks, votes, tile.first_row)
        else:
            _add_plainly(trees, walkers, n_walks, sums)
        for i in range(n_walks if len(mask.bits) else 0):
            sizes[walkers.rows[i]] += 1
    for row in range(0 if len(mask.bits) else tile.n_rows):
        sizes[row] += last - first
