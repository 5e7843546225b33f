"""Setting a table's plain numbers, which need no reading, apart from its other columns."""

from collections.abc import Collection
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.columns import Column
from oobforest.data.frames import Pinned, is_pandas, is_polars
from oobforest.data.spelling import CATEGORY, DATE

# Fetching a pandas column costs as much as copying this many rows once more, which a block does.
_ROWS_FOR_A_BLOCK = 8000


def split_table(table: Any, special: Collection[int]) -> tuple[Array, dict[int, Any]]:
    """A matrix that holds the plain numbers, and the other columns, among which are the `special` ones.

    If there are no others, the matrix may be the table's own memory. Otherwise it is new, with room for them.
    """
    if isinstance(table, Pinned):
        return _split_pinned(table, special)
    if isinstance(table, np.ndarray):
        if table.dtype.kind not in "biuf":
            return _room(table), dict(enumerate(table.T))
        others = {column: table[:, column] for column in sorted(special)}
        return np.array(table, float, order="F") if others else table, others
    if is_pandas(table):
        return _split_pandas(table, special)
    if is_polars(table):
        return _split_polars(table, special)
    return _room(table), dict(enumerate(table.columns))


def _room(table: Any) -> Array:
    return np.zeros(table.shape, order="F")


def _split_pandas(table: Any, special: Collection[int]) -> tuple[Array, dict[int, Any]]:
    dtypes = table.dtypes.tolist()
    is_plain = [isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes]
    for column in special:
        is_plain[column] = False
    if all(is_plain):
        return table.to_numpy(np.float32 if set(dtypes) == {np.dtype("f4")} else np.float64), {}
    matrix, plain = _room(table), np.flatnonzero(is_plain)
    if len(table) < _ROWS_FOR_A_BLOCK and len(plain) > len(dtypes) / 2:
        matrix[:, plain] = table.take(plain, axis=1).to_numpy(np.float64)
        labels = np.asarray(table.columns, object)
        return matrix, {column: table[labels[column]] for column, own in enumerate(is_plain) if not own}
    others = {}
    for column, (_, series) in enumerate(table.items()):
        if is_plain[column]:
            matrix[:, column] = series.values
        else:
            others[column] = series
    return matrix, others


def _split_polars(table: Any, special: Collection[int]) -> tuple[Array, dict[int, Any]]:
    import polars as pl

    # With UInt64, the common type of the columns could be one that NumPy lacks.
    known = {pl.Float64, pl.Float32, pl.Int64, pl.Int32, pl.Int16, pl.Int8}
    known |= {pl.UInt32, pl.UInt16, pl.UInt8}
    is_plain = [type(dtype) in known for dtype in table.dtypes]
    for column in special:
        is_plain[column] = False
    if all(is_plain):
        return table.to_numpy(), {}
    matrix, others = _room(table), {}
    for column, series in enumerate(table.get_columns()):
        if is_plain[column]:
            matrix[:, column] = series.to_numpy()
        else:
            others[column] = series
    return matrix, others


def _split_pinned(table: Pinned, special: Collection[int]) -> tuple[Array, dict[int, Any]]:
    schema, matrix = table.schema, table.matrix
    others: dict[int, Any] = {column: matrix[:, column] for column in special}
    others |= {column: Column(DATE, matrix[:, column]) for column in schema.dates}
    for column, levels in (schema.orders | schema.levels).items():
        codes = np.nan_to_num(matrix[:, column], nan=-1).astype(np.intp)
        others[column] = Column(CATEGORY, codes, levels, True, schema.orders.get(column))
    return np.array(matrix, float, order="F") if others else matrix, dict(sorted(others.items()))
