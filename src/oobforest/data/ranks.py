"""The training table as ranks: each column is sorted once, and nothing is sorted in a node."""

import numpy as np

from oobforest.compiled.buffers import Array, Bytes, Floats, Ints, Longs, as_ints
from oobforest.compiled.kernels import inline, kernel
from oobforest.compiled.structs import Struct
from oobforest.data.keys import key_number

_NO_INTS, _NO_LONGS = np.empty(0, np.int32), np.empty(0, np.int64)


class Ranks(Struct):
    """Rank 0 is a missing value. A category's ranks are its level numbers.

    Ranks lie row after row, each in as few bytes as its column needs. The rows of a deep node are far
    apart, so this way it reads a cache line for each row, and not for each cell.
    """

    n_rows: int
    levels: Ints  # per column: how many levels it has, or 0 for a number
    keys: Longs  # the key of each rank, column after column
    key_starts: Longs
    packed: Bytes = np.empty(0, np.uint8)
    stride: int = 0  # bytes in a row, or 0 if the table is sparse
    offsets: Ints = _NO_INTS  # per column: where in a row it starts, and which bits are its own
    masks: Ints = _NO_INTS
    codes: Bytes = np.empty(0, np.uint8)  # columns by rows, for the search of large nodes; see `bins.py`
    gaps: Bytes  # per column: whether any value may be missing
    patterns: Ints = _NO_INTS  # per row, a number that equal rows share; empty unless many rows repeat
    # A sparse table keeps, column after column, the cells that are not zero.
    cell_starts: Longs = _NO_LONGS
    cell_rows: Ints = _NO_INTS
    cell_ranks: Ints = _NO_INTS
    zero_ranks: Ints = _NO_INTS


@inline
def column_ranks(ranks: Ranks, column: int) -> tuple[Bytes, int, int]:
    """What `rank_at` needs in order to read a column."""
    return ranks.packed[ranks.offsets[column] :], ranks.stride, ranks.masks[column]


@inline
def ranks_by_offset(ranks: Ranks, column: int) -> tuple[Bytes, int, int]:
    """The same, for rows that are given by their first byte."""
    return ranks.packed[ranks.offsets[column] :], 1, ranks.masks[column]


@inline
def rank_at(column: tuple[Bytes, int, int], row: int) -> int:
    packed, stride, mask = column
    return as_ints(packed[row * stride :])[0] & mask


@inline
def top_rank(ranks: Ranks, column: int) -> int:
    return ranks.key_starts[column + 1] - ranks.key_starts[column] - 1


@inline
def key_of(ranks: Ranks, column: int, rank: int) -> int:
    return ranks.keys[ranks.key_starts[column] + rank]


@kernel
def _read_values(ranks: Ranks, rows: Ints, out: Floats) -> None:
    n_columns = len(ranks.levels)
    for i in range(len(rows)):
        for column in range(n_columns):
            rank = rank_at(column_ranks(ranks, column), rows[i])
            value = rank - 1.0 if ranks.levels[column] else key_number(key_of(ranks, column, rank))
            out[i * n_columns + column] = value if rank else np.nan


def values_of(ranks: Ranks, rows: Array) -> Array:
    """Some rows of the matrix that was ranked."""
    matrix = np.empty((len(rows), len(ranks.levels)))
    _read_values(ranks, rows.astype(np.int32), matrix)
    return matrix
