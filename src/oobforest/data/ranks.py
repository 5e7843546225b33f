"""The training table as ranks: each column is sorted once, and nothing is sorted in a node."""

import numpy as np

from oobforest.compiled.buffers import Array, Bytes, Floats, Ints, Longs, as_ints
from oobforest.compiled.kernels import inline, kernel
from oobforest.compiled.pile import Pile
from oobforest.compiled.structs import Struct
from oobforest.compiled.threads import in_order, slices
from oobforest.data.keys import MISSING, cell_key

_CELLS_PER_TASK = 2**17
_SLACK = 4  # ranks of every width are read and written four bytes at a time


class Ranks(Struct):
    """Rank 0 is a missing value. A category's ranks are its level numbers."""

    n_rows: int
    levels: Ints  # per column: how many levels it has, or 0 for a number
    packed: Bytes  # column after column, each in as few bytes per rank as it needs
    starts: Longs  # where each column starts in `packed`
    keys: Longs  # the key of each rank, column after column
    key_starts: Longs


@inline
def _width_exponent(n_keys: int) -> int:
    return int(n_keys > 2**8) + int(n_keys > 2**16)


@inline
def column_ranks(ranks: Ranks, column: int) -> tuple[Bytes, int, int]:
    """What `rank_at` needs in order to read a column."""
    exponent = _width_exponent(ranks.key_starts[column + 1] - ranks.key_starts[column])
    return ranks.packed[ranks.starts[column] :], exponent, (1 << (8 << exponent)) - 1


@inline
def rank_at(column: tuple[Bytes, int, int], row: int) -> int:
    packed, exponent, mask = column
    return as_ints(packed[row << exponent :])[0] & mask


@kernel
def _to_keys(cells: Floats, levels: Ints, keys: Longs) -> None:
    n_rows = len(cells) // len(levels)
    for column in range(len(levels)):
        is_category = levels[column] > 0
        for i in range(column * n_rows, (column + 1) * n_rows):
            keys[i] = cell_key(cells[i], is_category)


@kernel
def _pack(cells: Longs, orders: Longs, out: Ranks) -> None:
    """Turn columns of keys into ranks, given the order that sorts each."""
    n_rows = out.n_rows
    for column in range(len(out.levels)):
        ranks, order = cells[column * n_rows :], orders[column * n_rows :]
        keys, top = out.keys[out.key_starts[column] :], out.levels[column]
        for level in range(top + 1):
            keys[level] = MISSING + level
        if top:
            for row in range(n_rows):
                ranks[row] -= MISSING
        else:
            previous = MISSING
            for i in range(n_rows):
                key = ranks[order[i]]
                top += key != previous
                keys[top] = previous = key
                ranks[order[i]] = top
        exponent, packed = _width_exponent(top + 1), out.packed[out.starts[column] :]
        for row in range(n_rows):
            as_ints(packed[row << exponent :])[0] = ranks[row]
        out.key_starts[column + 1] = out.key_starts[column] + top + 1
        out.starts[column + 1] = out.starts[column] + (n_rows << exponent)


def _rank_columns(matrix: Array, levels: Array, absent: Array | None) -> Ranks:
    n_rows, n_columns = matrix.shape
    cells = np.array(matrix.T, np.float64, order="C")
    if absent is not None:
        cells[:, absent] = np.nan
    keys = cells.view(np.int64)
    _to_keys(cells, levels, keys)
    part = Ranks(
        n_rows=n_rows,
        levels=levels,
        packed=np.empty(4 * cells.size + _SLACK, np.uint8),
        starts=np.zeros(n_columns + 1, np.int64),
        keys=np.empty(cells.size + n_columns + levels.sum(), np.int64),
        key_starts=np.zeros(n_columns + 1, np.int64),
    )
    _pack(keys, np.argsort(keys), part)
    return part


def rank_table(matrix: Array, levels: Array, absent: Array | None, threads: int) -> Ranks:
    """Rank a matrix of numbers and level positions. Rows marked `absent` leave no trace."""
    n_rows, n_columns = matrix.shape
    tasks = slices(n_columns, max(1, _CELLS_PER_TASK // n_rows))

    def work(task: range) -> Ranks:
        return _rank_columns(matrix[:, task.start : task.stop], levels[task.start : task.stop], absent)

    packed, keys = Pile(np.dtype(np.uint8)), Pile(np.dtype(np.int64))
    starts, key_starts = np.zeros((2, n_columns + 1), np.int64)
    for task, part in zip(tasks, in_order(work, tasks, min(threads, len(tasks))), strict=True):
        starts[task.start : task.stop + 1] = packed.size + part.starts
        key_starts[task.start : task.stop + 1] = keys.size + part.key_starts
        slack = _SLACK if task.stop == n_columns else 0
        packed.add(part.packed[: part.starts[-1] + slack], task.stop / n_columns)
        keys.add(part.keys[: part.key_starts[-1]], task.stop / n_columns)
    return Ranks(n_rows=n_rows, levels=levels, packed=packed.array, starts=starts, keys=keys.array, key_starts=key_starts)
