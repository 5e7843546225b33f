"""Tiles: a stretch of rows as keys, row after row, small enough to stay in the processor's cache.

A tile's keys have their top bit flipped, so that they compare without sign. A missing value is then 0, and
level number c is c.
"""

from typing import Any, cast

import numpy as np
from numba import float64

from oobforest.compiled.bits import is_below, pick
from oobforest.compiled.buffers import Array, Floats, Ints, Longs, Singles
from oobforest.compiled.kernels import inline, kernel
from oobforest.compiled.structs import Struct
from oobforest.data.keys import MISSING, cell_key, number_keys
from oobforest.data.ranks import Ranks, column_ranks, key_of, rank_at
from oobforest.trees.nodes import Layout, Trees

_NONE = np.empty(0, np.int32)
_SPARE_BIT = 32
_CELLS_PER_BLOCK = 2**11
_ROWS_PER_BLOCK = 64


@inline
def tile_key(key: int) -> int:
    return key ^ MISSING


@inline
def child(right: int, cut: int, test: int, key: int, routed: bool) -> int:
    """`right` for a row that goes right, and one less otherwise. `cut` and `key` are as a tile holds them."""
    if routed:  # the keys that have routes are below every cut, and the others get a bit that no test sets
        right += (test >> pick(is_below(key, _SPARE_BIT), key, _SPARE_BIT)) & 1
    return right - is_below(key, cut)


class Tile(Struct):
    """A row is one key that keeps a walk on its leaf, its columns, and the levels of its ordered columns."""

    layout: Layout
    keys: Longs
    stride: int
    first_row: int = 0
    n_rows: int = 0
    routed: bool = False  # whether any key needs the routes of a node
    # For sparse rows: whether every cell but those last stored holds the key of zero.
    wiped: bool = False
    stored: Longs = np.empty(0, np.int64)

    @classmethod
    def empty(cls, layout: Layout, capacity: int) -> "Tile":
        stride = row_length(layout)
        return cls(layout=layout, keys=np.empty((capacity, stride), np.int64), stride=stride)

    def fill(self, rows: Any, stretch: range, order: Array | None = None) -> bool:
        """Take rows of ranks, of a CSR matrix, or of a dense one in any `order`. False if one is infinite."""
        self.first_row, self.n_rows = stretch.start, len(stretch)
        wiped, self.wiped = self.wiped, False
        if isinstance(rows, np.ndarray):
            if order is None and rows.dtype == np.float64 and np.isfortran(rows):
                return _encode_columns(self, rows.T)
            span = slice(stretch.start, stretch.stop)
            cells = rows[span if order is None else order[span]]
            if cells.dtype == np.float32:
                return _encode_singles(self, np.ascontiguousarray(cells))
            return _encode_doubles(self, np.ascontiguousarray(cells, np.float64))
        if isinstance(rows, Ranks):
            _read_ranks(self, rows, _NONE, _NONE)
            return True
        return self._fill_sparse(rows, stretch, wiped)

    def fill_with_twins(self, ranks: Ranks, stretch: range, donors: Array, set_of: Array) -> None:
        """Take some rows, and after them their twins, in which each set of columns comes from its donor."""
        self.first_row, self.n_rows = stretch.start, len(stretch)
        table = np.vstack([donors, np.arange(stretch.start, stretch.stop)], dtype=np.int32)
        _read_ranks(self, ranks, table, set_of)

    def _fill_sparse(self, rows: Any, stretch: range, wiped: bool) -> bool:
        """Only the cells that the last rows stored are wiped, so the time follows the stored cells."""
        bounds, keys = rows.indptr[stretch.start : stretch.stop + 1], self.keys.ravel()
        values, columns = rows.data[bounds[0] : bounds[-1]], rows.indices[bounds[0] : bounds[-1]]
        keys[self.stored if wiped else slice(None)], self.wiped = tile_key(0), True
        self.stored = np.repeat(np.arange(len(stretch)), np.diff(bounds)) * self.stride + 1 + columns
        keys[self.stored], self.keys[:, 0] = tile_key(cast(Any, number_keys(values))), 0
        self.routed = bool(np.isnan(values).any())
        return not np.isinf(values).any()


def row_length(layout: Layout) -> int:
    return 1 + len(layout.levels) + len(layout.ordered)


@inline
def _encode(tile: Tile, matrix: Array) -> bool:
    levels, missing, infinite = tile.layout.levels, False, False
    for row in range(tile.n_rows):
        cells, values = tile.keys[row * tile.stride + 1 :], matrix[row * len(levels) :]
        for column in range(len(levels)):
            missing |= values[column] != values[column]
            infinite |= abs(values[column]) == np.inf
            cells[column] = tile_key(cell_key(float64(values[column]), False))
        for column in range(len(levels) if tile.layout.routed else 0):
            if levels[column]:
                cells[column] = tile_key(cell_key(float64(values[column]), True))
    _close(tile, tile.n_rows, missing)
    return not infinite


@kernel
def _encode_doubles(tile: Tile, matrix: Floats) -> bool:
    return _encode(tile, matrix)


@kernel
def _encode_singles(tile: Tile, matrix: Singles) -> bool:
    return _encode(tile, matrix)


@kernel
def _encode_columns(tile: Tile, columns: Floats) -> bool:
    """From a whole table that lies column after column, as a frame's does."""
    levels, stride, missing, infinite = tile.layout.levels, tile.stride, False, False
    for first in range(0, tile.n_rows, _ROWS_PER_BLOCK):
        for column in range(len(levels)):
            values = columns[column * (len(columns) // len(levels)) + tile.first_row :]
            for row in range(first, min(first + _ROWS_PER_BLOCK, tile.n_rows)):
                missing |= values[row] != values[row]
                infinite |= abs(values[row]) == np.inf
                tile.keys[row * stride + 1 + column] = tile_key(cell_key(values[row], levels[column] > 0))
    _close(tile, tile.n_rows, missing)
    return not infinite


@kernel
def _read_ranks(tile: Tile, ranks: Ranks, donors: Ints, set_of: Ints) -> None:
    """Turn the ranks of training rows back into keys."""
    first_row, n_rows = tile.first_row, tile.n_rows
    missing, filled = False, 2 * n_rows if len(donors) else n_rows
    n_columns, size = len(ranks.levels), 1 + _CELLS_PER_BLOCK // tile.stride
    for first in range(0, filled, size):
        last = min(first + size, filled)
        for i in range(first, last):
            cells = tile.keys[i * tile.stride + 1 :]
            for column in range(n_columns):
                row = first_row + i if i < n_rows else donors[(set_of[column + 1] - 1) * n_rows + i]
                cells[column] = rank_at(column_ranks(ranks, column), row)
                missing |= cells[column] == 0
        # A loop of its own, so that many cache misses overlap.
        for i in range(first, last):
            cells = tile.keys[i * tile.stride + 1 :]
            for column in range(n_columns):
                cells[column] = tile_key(key_of(ranks, column, cells[column]))
    _close(tile, filled, missing)


@inline
def _close(tile: Tile, filled: int, missing: bool) -> None:
    ordered, n_columns = tile.layout.ordered, len(tile.layout.levels)
    for row in range(filled):
        cells = tile.keys[row * tile.stride :]
        cells[0] = 0
        for i in range(len(ordered)):
            cells[1 + n_columns + i] = cells[1 + ordered[i]]
    tile.routed = missing or tile.layout.routed


@inline
def apply_order(tile: Tile, trees: Trees, tree: int, rows: Longs, shift: int) -> None:
    """Put, in the ordered columns of some rows, the place that this tree gives each level."""
    layout, stride = tile.layout, tile.stride
    n_columns = len(layout.levels)
    for i in range(len(layout.ordered)):
        column = layout.ordered[i]
        order = trees.orders[tree * layout.order_starts[n_columns] + layout.order_starts[column] :]
        places, levels = tile.keys[shift + 1 + column :], tile.keys[shift + 1 + n_columns + i :]
        for j in range(len(rows)):
            cell = rows[j] * stride
            place = order[levels[cell]]
            places[cell] = pick(place > 0, tile_key(place), 0)
