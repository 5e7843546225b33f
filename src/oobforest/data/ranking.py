"""Turning a matrix into ranks."""

from typing import Any, NamedTuple

import numpy as np

from oobforest.compiled.bits import bit_length, bits_to_float, pick
from oobforest.compiled.buffers import Array, Bytes, Ints, Longs, as_ints, prefetch
from oobforest.compiled.kernels import inline, kernel
from oobforest.compiled.structs import Struct
from oobforest.data.bins import write_codes
from oobforest.data.errors import InfiniteCell
from oobforest.data.keys import MISSING, cell_key, number_keys
from oobforest.data.patterns import find_repeats
from oobforest.data.ranks import Ranks
from oobforest.primitives.sorting import RADIX_COUNTS, radix_order
from oobforest.runtime.growing_array import GrowingArray
from oobforest.runtime.scratch import scratch
from oobforest.runtime.threads import in_order, slices, with_scratch

_CELLS_PER_TASK = 2**17
_ROWS_PER_BLOCK = 64
_LONG_ROW = 256  # bytes
_SLACK = 32  # ranks are read and written four bytes at a time, and rows a vector at a time


class _Columns(Struct):
    """A few columns while they are ranked, one after the other."""

    n_rows: int
    levels: Ints
    cells: Longs  # the bits of each value at first, and at last its rank
    table: Ints
    order: Longs  # twice the rows
    keys: Longs
    key_starts: Longs
    widths: Ints
    packed: Bytes
    codes: Bytes
    gaps: Bytes


@kernel
def _pack(part: _Columns) -> bool:
    """False if a cell is infinite."""
    n_rows, start = part.n_rows, 0
    for column in range(len(part.levels)):
        cells = part.cells[column * n_rows : (column + 1) * n_rows]
        keys = part.keys[part.key_starts[column] :]
        low, high, whole, finite = 2**62, -(2**62), True, True
        for row in range(n_rows):
            value = bits_to_float(cells[row])
            number = int(pick(abs(value) < 2.0**52, value, 0.0))
            finite &= abs(value) != np.inf
            whole &= (number == value) | (value != value)
            low, high = min(low, number), max(high, number)
        if not finite:
            return False
        keys[0] = MISSING
        if part.levels[column]:
            low, high = 0, part.levels[column] - 1
        if whole and high - low + 1 < len(part.table):
            top = _rank_by_table(part.table[: high - low + 2], low, part.levels[column] > 0, cells, keys)
        else:
            top = _rank_by_sorting(part, cells, keys)
        width = max(1, (bit_length(top) + 7) >> 3)
        for row in range(n_rows):
            as_ints(part.packed[start + row * width :])[0] = cells[row]
        start += n_rows * width
        part.gaps[column] = write_codes(cells, top, part.codes[column * n_rows :])
        part.widths[column], part.key_starts[column + 1] = width, part.key_starts[column] + top + 1
    return True


@inline
def _rank_by_sorting(part: _Columns, cells: Longs, keys: Longs) -> int:
    for row in range(len(cells)):
        cells[row] = cell_key(bits_to_float(cells[row]), False)
    order, top, previous = radix_order(cells, part.order, part.table), 0, MISSING
    for i in range(len(cells)):
        prefetch(cells, order[min(i + 16, len(cells) - 1)])
        key = cells[order[i]]
        top += key != previous
        keys[top] = previous = key
        cells[order[i]] = top
    return top


@inline
def _rank_by_table(table: Ints, low: int, is_category: bool, cells: Longs, keys: Longs) -> int:
    """Whole numbers in a narrow span need no sort."""
    for place in range(len(table)):
        table[place] = is_category
    for row in range(len(cells)):
        value = bits_to_float(cells[row])
        cells[row] = int(pick(value == value, value - low + 1, 0.0))
    for row in range(len(cells)):
        table[cells[row]] = 1
    top = table[0] = 0
    for place in range(1, len(table)):
        if table[place]:
            top += 1
            table[place], keys[top] = top, cell_key(low + place - 1.0, is_category)
    for row in range(len(cells)):
        cells[row] = table[cells[row]]
    return top


@kernel
def _transpose(columns: Bytes, ranks: Ranks) -> None:
    n_rows, stride = ranks.n_rows, ranks.stride
    for first in range(0, n_rows, _ROWS_PER_BLOCK):
        for column in range(len(ranks.levels)):
            offset, width = ranks.offsets[column], (bit_length(ranks.masks[column]) + 7) >> 3
            for byte in range(width):
                source, target = columns[offset * n_rows + byte :], ranks.packed[offset + byte :]
                for row in range(first, min(first + _ROWS_PER_BLOCK, n_rows)):
                    target[row * stride] = source[row * width]


class _Ranked(NamedTuple):
    """Some columns, one after the other."""

    packed: Array
    widths: Array
    keys: Array
    key_counts: Array
    codes: Array
    gaps: Array


def _new_part(n_rows: int, levels: Array, n_columns: int) -> _Columns:
    return _Columns(
        n_rows=n_rows,
        levels=levels,
        cells=scratch(n_columns, n_rows, dtype=np.int64),
        table=scratch(max(n_rows, int(levels.max()) + 1, RADIX_COUNTS), dtype=np.int32),
        order=scratch(2 * n_rows, dtype=np.int64),
        keys=scratch(n_columns * (max(n_rows, int(levels.max())) + 1), dtype=np.int64),
        key_starts=np.zeros(n_columns + 1, np.int64),
        widths=np.empty(n_columns, np.int32),
        packed=np.empty(4 * n_columns * n_rows + _SLACK, np.uint8),
        codes=np.empty(n_columns * n_rows, np.uint8),
        gaps=np.empty(n_columns, np.uint8),
    )


def _rank_columns(part: _Columns, matrix: Array, absent: Array | None) -> _Ranked:
    n_rows, n_columns = matrix.shape
    cells = part.cells[:n_columns].view(np.float64)
    # A few columns of long rows are first gathered row by row, which reads each cache line once.
    cells[:] = (np.ascontiguousarray(matrix) if matrix.strides[0] > _LONG_ROW else matrix).T
    if absent is not None:
        cells[:, absent] = np.nan
    if not _pack(part):
        raise InfiniteCell
    widths, starts = part.widths[:n_columns].copy(), part.key_starts[: n_columns + 1]
    packed = part.packed[: n_rows * int(widths.sum())].copy()
    codes, gaps = part.codes[: matrix.size].copy(), part.gaps[:n_columns].copy()
    return _Ranked(packed, widths, part.keys[: starts[-1]].copy(), np.diff(starts), codes, gaps)


def _rank_all(matrix: Array, levels: Array, absent: Array | None, threads: int) -> _Ranked:
    n_rows, n_columns = matrix.shape
    tasks = slices(n_columns, max(1, _CELLS_PER_TASK // max(n_rows, int(levels.max()))))
    threads = min(threads, len(tasks))

    def rank(task: range, part: _Columns) -> _Ranked:
        part.levels = levels[task.start : task.stop]
        return _rank_columns(part, matrix[:, task.start : task.stop], absent)

    work = with_scratch(rank, lambda: _new_part(n_rows, levels, len(tasks[0])), threads)
    joined = [GrowingArray() for _ in _Ranked._fields]
    for task, ranked in zip(tasks, in_order(work, tasks, threads), strict=True):
        for array, piece in zip(joined, ranked, strict=True):
            array.add(piece, task.stop / n_columns)
    return _Ranked(*(array.array for array in joined))


def rank_table(matrix: Array, levels: Array, absent: Array | None, threads: int) -> Ranks:
    """Rank a matrix of numbers and level positions. Rows marked `absent` leave no trace."""
    ranked = _rank_all(matrix, levels, absent, threads)
    widths = ranked.widths.astype(np.int64)
    ranks = Ranks(
        n_rows=len(matrix),
        levels=levels,
        keys=ranked.keys,
        key_starts=np.append(0, ranked.key_counts.cumsum()),
        packed=np.zeros(len(ranked.packed) + _SLACK, np.uint8),
        codes=ranked.codes,
        gaps=ranked.gaps,
        stride=int(widths.sum()),
        offsets=(np.cumsum(widths) - widths).astype(np.int32),
        masks=np.minimum(256**widths - 1, 2**31 - 1).astype(np.int32),
    )
    _transpose(ranked.packed, ranks)
    rows = ranks.packed[: len(ranked.packed)].reshape(len(matrix), -1)
    present = slice(None) if absent is None else ~absent
    if repeats := find_repeats(rows[present]):
        ranks.patterns = np.zeros(len(matrix), np.int32)
        ranks.patterns[present] = repeats.numbers
    return ranks


def rank_sparse(matrix: Any, absent: Array | None) -> Ranks:
    """Rank a sparse matrix in canonical form, in time and memory that follow its stored cells."""
    if np.isinf(matrix.data).any():
        raise InfiniteCell
    matrix = matrix.tocsc()
    n_columns, stored = matrix.shape[1], matrix.nnz
    every_column = np.arange(n_columns)
    # Each column is given one zero and one missing value, so that both have a rank.
    values = np.concatenate([matrix.data, np.zeros(n_columns), np.full(n_columns, np.nan)])
    if absent is not None:
        values[:stored][absent[matrix.indices]] = np.nan
    columns = np.concatenate([np.repeat(every_column, np.diff(matrix.indptr)), every_column, every_column])
    keys = number_keys(values)
    order = np.lexsort((keys, columns))
    keys, columns = keys[order], columns[order]
    fresh = np.append(True, (keys[1:] != keys[:-1]) | (columns[1:] != columns[:-1]))
    key_starts = np.searchsorted(columns[fresh], np.arange(n_columns + 1))
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.cumsum(fresh) - 1 - key_starts[columns]
    return Ranks(
        n_rows=matrix.shape[0],
        levels=np.zeros(n_columns, np.int32),
        keys=keys[fresh],
        key_starts=key_starts,
        gaps=np.ones(n_columns, np.uint8),
        cell_starts=matrix.indptr.astype(np.int64),
        cell_rows=matrix.indices.astype(np.int32),
        cell_ranks=ranks[:stored],
        zero_ranks=ranks[stored : stored + n_columns],
    )
