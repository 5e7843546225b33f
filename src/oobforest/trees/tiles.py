"""Tiles: a stretch of rows as keys, row after row, small enough to stay in the processor's cache."""

from typing import Any

import numpy as np

from oobforest.compiled.bits import bits_to_float, pick
from oobforest.compiled.buffers import Array, Ints, Longs
from oobforest.compiled.kernels import inline, kernel
from oobforest.compiled.structs import Struct
from oobforest.data.keys import MISSING, cell_key, number_keys
from oobforest.data.ranks import Ranks, column_ranks, rank_at
from oobforest.trees.nodes import Layout, Trees

_NONE = np.empty(0, np.int32)


class Tile(Struct):
    """A row is one key that keeps a walk on its leaf, its columns, and the levels of its ordered columns."""

    layout: Layout
    keys: Longs
    stride: int
    first_row: int = 0
    n_rows: int = 0
    routed: bool = False  # whether any key needs the routes of a node
    stored: Longs = np.empty(0, np.int64)  # the cells that sparse rows last wrote

    @classmethod
    def empty(cls, layout: Layout, capacity: int) -> "Tile":
        stride = row_length(layout)
        return cls(layout=layout, keys=np.zeros((capacity, stride), np.int64), stride=stride)

    def fill(self, rows: Any, stretch: range) -> bool:
        """Take rows of ranks, of a CSR matrix, or of numbers and level positions.

        False if one is infinite.
        """
        if isinstance(rows, np.ndarray):
            self.keys.view(np.float64)[: len(stretch), 1 : rows.shape[1] + 1] = rows[
                stretch.start : stretch.stop
            ]
            return _encode(self, stretch.start, len(stretch))
        if isinstance(rows, Ranks):
            _read_ranks(self, rows, stretch.start, len(stretch), _NONE, _NONE)
            return True
        bounds = rows.indptr[stretch.start : stretch.stop + 1]
        values, columns = rows.data[bounds[0] : bounds[-1]], rows.indices[bounds[0] : bounds[-1]]
        self.keys.ravel()[self.stored] = 0  # the key of zero
        self.stored = np.repeat(np.arange(len(stretch)), np.diff(bounds)) * self.stride + 1 + columns
        self.keys.ravel()[self.stored], self.keys[:, 0] = number_keys(values), MISSING
        self.first_row, self.n_rows, self.routed = stretch.start, len(stretch), bool(np.isnan(values).any())
        return not np.isinf(values).any()

    def fill_with_twins(self, ranks: Ranks, stretch: range, donors: Array, set_of: Array) -> None:
        """Take some rows, and after them their twins, in which each set of columns comes from its donor."""
        table = np.vstack([donors, np.arange(stretch.start, stretch.stop)], dtype=np.int32)
        _read_ranks(self, ranks, stretch.start, len(stretch), table, set_of)


def row_length(layout: Layout) -> int:
    return 1 + len(layout.levels) + len(layout.ordered)


@kernel
def _encode(tile: Tile, first_row: int, n_rows: int) -> bool:
    levels, missing, infinite = tile.layout.levels, False, False
    for row in range(n_rows):
        cells = tile.keys[row * tile.stride + 1 :]
        for column in range(len(levels)):
            value = bits_to_float(cells[column])
            missing |= value != value
            infinite |= abs(value) == np.inf
            cells[column] = cell_key(value, levels[column] > 0)
    _close(tile, n_rows, missing)
    tile.first_row, tile.n_rows = first_row, n_rows
    return not infinite


@kernel
def _read_ranks(tile: Tile, ranks: Ranks, first_row: int, n_rows: int, donors: Ints, set_of: Ints) -> None:
    """Training rows get the very keys that their values would give."""
    missing, filled = False, 2 * n_rows if len(donors) else n_rows
    for i in range(filled):
        cells = tile.keys[i * tile.stride + 1 :]
        for column in range(len(ranks.levels)):
            row = first_row + i if i < n_rows else donors[(set_of[column + 1] - 1) * n_rows + i]
            rank = rank_at(column_ranks(ranks, column), row)
            missing |= rank == 0
            cells[column] = ranks.key_starts[column] + rank
    for i in range(filled):  # a loop of its own, in which many cache misses overlap
        cells = tile.keys[i * tile.stride + 1 :]
        for column in range(len(ranks.levels)):
            cells[column] = ranks.keys[cells[column]]
    _close(tile, filled, missing)
    tile.first_row, tile.n_rows = first_row, n_rows


@inline
def _close(tile: Tile, filled: int, missing: bool) -> None:
    ordered, n_columns = tile.layout.ordered, len(tile.layout.levels)
    for row in range(filled):
        cells = tile.keys[row * tile.stride :]
        cells[0] = MISSING
        for i in range(len(ordered)):
            cells[1 + n_columns + i] = cells[1 + ordered[i]] - MISSING
    tile.routed = missing or tile.layout.routed


@inline
def apply_order(tile: Tile, trees: Trees, tree: int, rows: Longs, shift: int) -> None:
    """Put, in the ordered columns of some rows, the place that this tree gives each level."""
    layout, stride = tile.layout, tile.stride
    n_columns = len(layout.levels)
    for i in range(len(layout.ordered)):
        column = layout.ordered[i]
        order = trees.orders[tree * layout.order_starts[n_columns] + layout.order_starts[column] :]
        for j in range(len(rows)):
            cells = tile.keys[rows[j] * stride + shift + 1 :]
            place = order[cells[n_columns + i]]
            cells[column] = pick(place > 0, place, MISSING)
