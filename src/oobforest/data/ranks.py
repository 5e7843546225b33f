"""The training table as ranks: each column is sorted once, and nothing is sorted in a node."""

import numpy as np

from oobforest.compiled.bits import bit_count, bit_length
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
    # A thinned column keeps only some of its keys: see `thinning.py`. For every 64 of its ranks it has a
    # word with a bit for each that is kept, and a word that counts those kept before.
    marks: Longs = _NO_LONGS
    mark_starts: Longs
    packed: Bytes = np.empty(0, np.uint8)
    stride: int = 0  # bytes in a row, or 0 if the table is sparse
    offsets: Ints = _NO_INTS  # per column: where in a row it starts, and which bits are its own
    masks: Ints = _NO_INTS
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
def rank_at(column: tuple[Bytes, int, int], row: int) -> int:
    packed, stride, mask = column
    return as_ints(packed[row * stride :])[0] & mask


@inline
def is_thinned(ranks: Ranks, column: int) -> bool:
    return ranks.mark_starts[column + 1] > ranks.mark_starts[column]


@inline
def find_key(ranks: Ranks, column: int, rank: int) -> int:
    """For `key_at`: where the last key kept up to a rank is, above six bits for how far back that is."""
    if len(ranks.marks) == 0 or not is_thinned(ranks, column):
        return (ranks.key_starts[column] + rank) << 6
    marks = ranks.marks[ranks.mark_starts[column] + 2 * (rank >> 6) :]
    up_to_here = marks[0] << (63 - (rank & 63))
    return (ranks.key_starts[column] + marks[1] + bit_count(up_to_here) - 1) << 6 | 64 - bit_length(
        up_to_here
    )


@inline
def key_at(ranks: Ranks, found: int) -> int:
    """A rank's key. Where that was dropped, a stand-in that sorts as it does, and lies no higher."""
    return ranks.keys[found >> 6] + (found & 63)


@kernel
def _read_values(ranks: Ranks, rows: Ints, out: Floats) -> None:
    n_columns = len(ranks.levels)
    for i in range(len(rows)):
        for column in range(n_columns):
            rank = rank_at(column_ranks(ranks, column), rows[i])
            key = key_at(ranks, find_key(ranks, column, rank))
            value = rank - 1.0 if ranks.levels[column] else key_number(key)
            out[i * n_columns + column] = value if rank else np.nan


def values_of(ranks: Ranks, rows: Array) -> Array:
    """Some rows of the matrix that was ranked, with stand-ins in thinned columns."""
    matrix = np.empty((len(rows), len(ranks.levels)))
    _read_values(ranks, rows.astype(np.int32), matrix)
    return matrix
