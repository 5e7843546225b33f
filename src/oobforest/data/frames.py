"""Tables of any library: their names, their columns and their rows."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from oobforest.compiled.buffers import Array
from oobforest.data.errors import listing


@dataclass(frozen=True, eq=False)
class Pinned:
    """A table that a schema has read. A fit on some of its rows or columns keeps that schema's types."""

    schema: Any
    matrix: Array

    @property
    def shape(self) -> tuple[int, ...]:
        return self.matrix.shape

    def __len__(self) -> int:
        return len(self.matrix)


def _by_type(test: Callable[[Any], bool]) -> Callable[[Any], bool]:
    """Narwhals takes as long to tell what a table is as we take to read a small one, so ask once a type."""
    answers: dict[type, bool] = {}

    def remembered(value: Any) -> bool:
        if type(value) not in answers:
            answers[type(value)] = test(value)
        return answers[type(value)]

    return remembered


is_frame = _by_type(nw.dependencies.is_into_dataframe)
is_partitioned = _by_type(nw.dependencies.is_dask_dataframe)
is_pandas = _by_type(nw.dependencies.is_pandas_like_dataframe)
is_polars = _by_type(nw.dependencies.is_polars_dataframe)
is_pandas_series = _by_type(nw.dependencies.is_pandas_like_series)
is_polars_series = _by_type(nw.dependencies.is_polars_series)


def labels_of(frame: Any) -> list[Any]:
    if is_pandas(frame):
        return np.asarray(frame.columns, object).tolist()
    return frame.columns if is_polars(frame) else nw.from_native(frame).columns


def check_unique(labels: list[Any]) -> None:
    if len(set(labels)) < len(labels):
        repeated = [label for label, count in Counter(labels).items() if count > 1]
        raise ValueError(f"More than one column is named {listing(repeated)}. Give each its own name.")


def as_records(X: Any) -> list[Any] | None:
    """The rows of one dict or of a list of dicts. None for any other table, such as a dict of columns."""
    if isinstance(X, Mapping) and not sparse.issparse(X):  # a DOK matrix is a dict
        is_row = all(isinstance(value, str) or not np.iterable(value) for value in X.values())
        return [X] if is_row else None
    if isinstance(X, list | tuple) and X and all(isinstance(row, Mapping) for row in X):
        return list(X)
    return None


def _frame_of(rows_or_columns: Any) -> Any:
    if find_spec("pandas"):
        import pandas as pd

        return pd.DataFrame(rows_or_columns)
    import polars as pl

    return pl.DataFrame(rows_or_columns, strict=False, infer_schema_length=None)


def as_table(X: Any) -> Any:
    """A frame, a canonical CSR matrix or a 2-D array, with at least one cell."""
    if sparse.issparse(X):
        if X.ndim == 2:
            X = X.tocsr()
            if not X.has_canonical_format:
                X = X.copy()
                X.sum_duplicates()
    elif isinstance(X, nw.DataFrame):
        X = X.to_native()
    elif (records := as_records(X)) or isinstance(X, Mapping):
        X = _frame_of(records or X)
    elif not is_frame(X) and not isinstance(X, Pinned):
        if hasattr(X, "collect"):
            raise TypeError(f"X is a {type(X).__name__}. Call its collect() first.")
        if np.ma.isMaskedArray(X):
            X = np.where(
                np.ma.getmaskarray(X), np.nan, X.data.astype(float if X.dtype.kind in "biuf" else object)
            )
        array = np.asarray(X)
        # NumPy would turn the numbers in a list of mixed rows into text.
        X = np.asarray(X, object) if array.dtype.kind == "U" and isinstance(X, list | tuple) else array
    if len(X.shape) != 2:
        raise ValueError(
            f"X must be a table of rows and columns, but its shape is {X.shape}. Reshape your "
            "data with X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row."
        )
    if 0 in X.shape:
        what = "feature(s)" if X.shape[0] else "sample(s)"
        raise ValueError(f"X is empty: it has 0 {what} (shape={X.shape}) while a minimum of 1 is required.")
    return X


def as_dense(matrix: Any) -> Any:
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def column_of(table: Any, label: Any) -> Any:
    return table[:, label] if isinstance(table, np.ndarray) else table[label]


def take_rows(table: Any, rows: Array) -> Any:
    if isinstance(table, Pinned):
        return Pinned(table.schema, table.matrix[rows])
    if isinstance(table, list):
        return [table[row] for row in rows]
    if isinstance(table, np.ndarray) or type(table).__module__.startswith("pandas"):
        return table.take(rows, axis=0) if table.ndim > 1 else table.take(rows)
    if sparse.issparse(table):
        return table.tocsr()[rows]
    return nw.from_native(table, allow_series=True)[rows].to_native()


def take_columns(table: Any, columns: Array) -> Any:
    if isinstance(table, Pinned):
        return Pinned(table.schema.select(columns.tolist()), table.matrix[:, columns])
    if is_frame(table):
        return nw.from_native(table)[:, columns.tolist()].to_native()
    return table[:, columns]


def with_donated(table: Any, columns: list[int], donors: Array) -> Any:
    """A copy of a table in which some columns come from other rows."""
    if isinstance(table, Pinned):
        return Pinned(table.schema, with_donated(table.matrix, columns, donors))
    if is_pandas(table):
        table = table.copy(deep=False)
        for column in columns:
            table.isetitem(column, table.iloc[:, column].array.take(donors))
        return table
    if is_frame(table):
        frame = nw.from_native(table)
        return frame.with_columns(frame[:, column][donors] for column in columns).to_native()
    if sparse.issparse(table):
        moved = np.isin(np.arange(table.shape[1]), columns).astype(float)
        return (table @ sparse.diags_array(1 - moved) + (table @ sparse.diags_array(moved))[donors]).tocsr()
    table = table.copy()
    table[:, columns] = table[:, columns][donors]
    return table
