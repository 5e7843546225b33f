"""Setting a column of a user's table to one value, in the column's own type where that can hold it."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from oobforest.data.frames import Pinned, is_frame, is_pandas
from oobforest.data.values import is_missing


def cell_of(table: Any, row: int, column: int) -> Any:
    if is_pandas(table):
        return table.iat[row, column]
    if is_frame(table):
        return nw.to_py_scalar(nw.from_native(table).item(row, column))
    return (table.matrix if isinstance(table, Pinned) else table)[row, column]


def with_cell(table: Any, column: int, cell: Any) -> Any:
    """A copy in which every row has this cell."""
    if is_pandas(table):
        return _set_pandas(table, column, cell)
    if is_frame(table):
        return _set_frame(nw.from_native(table), column, cell).to_native()
    if isinstance(table, Pinned):
        return Pinned(table.schema, with_cell(table.matrix, column, cell))
    if sparse.issparse(table):
        cells = sparse.csr_array(np.full((table.shape[0], 1), cell, float))
        return type(table)(sparse.hstack([table[:, :column], cells, table[:, column + 1 :]]))
    table = table.astype({"f": table.dtype, "b": float, "i": float, "u": float}.get(table.dtype.kind, object))
    table[:, column] = cell
    return table


def _set_pandas(table: Any, column: int, cell: Any) -> Any:
    import pandas as pd

    cells, dtype = pd.Series([np.nan if cell is None else cell]), table.dtypes.iloc[column]
    if isinstance(dtype, pd.CategoricalDtype):
        holds_it = is_missing(cell) or cell in dtype.categories
    else:
        holds_it = dtype.kind not in "biu" or _is_whole(cell, dtype.kind == "b")
    table = table.copy(deep=False)
    table.isetitem(
        column, (cells.astype(dtype) if holds_it else cells).repeat(len(table)).set_axis(table.index)
    )
    return table


def _set_frame(frame: Any, column: int, cell: Any) -> Any:
    name, dtype = frame.columns[column], frame.schema[frame.columns[column]]
    cell = None if is_missing(cell) else cell.item() if isinstance(cell, np.generic) else cell
    if cell is not None and dtype.is_integer() and not _is_whole(cell, False):
        dtype = nw.Float64
    return frame.with_columns(nw.lit(cell).cast(dtype).alias(name))


def _is_whole(cell: Any, is_flag: bool) -> bool:
    return not is_missing(cell) and (cell in (0, 1) if is_flag else float(cell).is_integer())
