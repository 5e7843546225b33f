"""Tiles: a stretch of rows as keys, row after row, small enough to stay in the processor's cache."""

import numpy as np

from oobforest.compiled.buffers import Array, Ints, Longs
from oobforest.compiled.kernels import inline, kernel
from oobforest.compiled.bits import bits_to_float
from oobforest.compiled.structs import Struct
from oobforest.data.keys import MISSING, cell_key
from oobforest.data.ranks import Ranks, column_ranks, rank_at
from oobforest.trees.nodes import Layout, Trees


class Tile(Struct):
    """A row is one key that keeps a walk on its leaf, its columns, and the levels of its ordered columns."""

    layout: Layout
    keys: Longs
    stride: int
    n_rows: int = 0
    routed: bool = False  # whether any key needs the routes of a node

    @classmethod
    def empty(cls, layout: Layout, capacity: int) -> "Tile":
        stride = row_length(layout)
        return cls(layout=layout, keys=np.empty((capacity, stride), np.int64), stride=stride)

    def fill(self, matrix: Array) -> bool:
        """Take rows of numbers and level positions. False if one holds an infinity."""
        n_rows, n_columns = matrix.shape
        self.keys.view(np.float64)[:n_rows, 1 : n_columns + 1] = matrix
        return _encode(self, n_rows)


def row_length(layout: Layout) -> int:
    return 1 + len(layout.levels) + len(layout.ordered)


@kernel
def _encode(tile: Tile, n_rows: int) -> bool:
    levels, missing, infinite = tile.layout.levels, False, False
    for row in range(n_rows):
        cells = tile.keys[row * tile.stride + 1 :]
        for column in range(len(levels)):
            value = bits_to_float(cells[column])
            missing |= value != value
            infinite |= abs(value) == np.inf
            cells[column] = cell_key(value, levels[column] > 0)
    _close(tile, n_rows, missing)
    return not infinite


@kernel
def fill_from_ranks(tile: Tile, ranks: Ranks, rows: Ints) -> None:
    """Take rows of the training table, with the very keys that `Tile.fill` would give them."""
    missing, stride = False, tile.stride
    for column in range(len(ranks.levels)):
        packed, keys = column_ranks(ranks, column), ranks.keys[ranks.key_starts[column] :]
        for i in range(len(rows)):
            rank = rank_at(packed, rows[i])
            missing |= rank == 0
            tile.keys[i * stride + 1 + column] = keys[rank]
    _close(tile, len(rows), missing)


@inline
def _close(tile: Tile, n_rows: int, missing: bool) -> None:
    ordered, n_columns = tile.layout.ordered, len(tile.layout.levels)
    for row in range(n_rows):
        cells = tile.keys[row * tile.stride :]
        cells[0] = MISSING
        for i in range(len(ordered)):
            cells[1 + n_columns + i] = cells[1 + ordered[i]] - MISSING
    tile.n_rows, tile.routed = n_rows, missing or tile.layout.routed


@inline
def apply_order(tile: Tile, trees: Trees, tree: int, rows: Ints) -> None:
    """Put, in the ordered columns of some rows, the place that this tree gives each level."""
    layout, stride = tile.layout, tile.stride
    n_columns = len(layout.levels)
    for i in range(len(layout.ordered)):
        column = layout.ordered[i]
        order = trees.orders[tree * layout.order_starts[n_columns] + layout.order_starts[column] :]
        for j in range(len(rows)):
            cells = tile.keys[rows[j] * stride + 1 :]
            place = order[cells[n_columns + i]]
            cells[column] = place if place else MISSING
