"""The cells of the rows that were explained, as the user wrote them."""

import math
import numbers
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import narwhals.stable.v2 as nw
import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.frames import as_dense, is_frame, is_pandas, take_columns, take_rows
from oobforest.data.index import index_of
from oobforest.data.schema import Schema
from oobforest.data.spelling import NUMERIC
from oobforest.data.values import as_number, is_date, is_missing
from oobforest.inspection.grids import Axis

_EXACT_WHOLE = 2**53


class Cells(Protocol):
    def take(self, rows: Array, columns: Array) -> list[Array]:
        """Some rows of each of some columns: as numbers, or as objects with None for a missing value."""


class WrittenCells:
    """From the table that the user gave."""

    def __init__(self, schema: Schema, X: Any) -> None:
        # A shallow copy costs nothing, and outlasts a later sort or assignment.
        self._schema, self._given = schema, X.copy(deep=False) if is_pandas(X) else X

    @cached_property
    def _table(self) -> Any:
        with warnings.catch_warnings():  # they were given when the table was first read
            warnings.simplefilter("ignore")
            return self._schema.align(self._given, "the model")

    def take(self, rows: Array, columns: Array) -> list[Array]:
        part = take_columns(take_rows(self._table, rows), columns)
        if is_pandas(part):
            return [_tidy(part.iloc[:, place].tolist()) for place in range(len(columns))]
        if is_frame(part):
            return [_tidy(column.to_list()) for column in nw.from_native(part).iter_columns()]
        part = as_dense(part)
        return [column if part.dtype.kind in "biuf" else _tidy(list(column)) for column in part.T]


@dataclass(frozen=True)
class DecodedCells:
    """From a matrix that the schema made. `matrix` gives some of its rows."""

    schema: Schema
    matrix: Callable[[Array], Any]

    def take(self, rows: Array, columns: Array) -> list[Array]:
        part = self.matrix(rows)[:, columns]
        part = as_dense(part)
        return [self._decode(column, values) for column, values in zip(columns.tolist(), part.T, strict=True)]

    def _decode(self, column: int, values: Array) -> Array:
        axis = Axis.of("", self.schema.select([column]), values)
        if axis.kind != NUMERIC:
            return _tidy(axis.values.tolist())
        known = values[~np.isnan(values)]
        if np.all((known == known.round()) & (abs(known) < _EXACT_WHOLE)):
            return _tidy([None if math.isnan(value) else int(value) for value in values.tolist()])
        return values


def index_of_rows(X: Any, n_rows: int) -> Any:
    """A Series may be a column of documents, or one row, whose index holds the names of the columns."""
    index = index_of(X)
    return index if index is not None and len(index) == n_rows else None


def _tidy(cells: list[Any]) -> Array:
    return np.fromiter((None if is_missing(cell) else cell for cell in cells), object, len(cells))


def as_text(cell: Any) -> str:
    """Empty for a missing value."""
    if is_missing(cell):
        return ""
    if isinstance(cell, float | np.floating):
        return f"{cell:.7g}" if abs(float(cell)) < 1e7 else f"{cell:.15g}"
    return str(cell).removesuffix(" 00:00:00") if is_date(cell) else str(cell)


def as_numbers(cells: Array) -> tuple[Array, bool]:
    """A number for each cell of a column, and whether their order means anything."""
    if cells.dtype != object:
        return cells.astype(float), True
    present, values = np.array([cell is not None for cell in cells], bool), np.full(len(cells), np.nan)
    ordered = all(isinstance(cell, numbers.Real | np.bool_) or is_date(cell) for cell in cells[present])
    if ordered:
        values[present] = [as_number(cell, "X") for cell in cells[present]]
    else:
        values[present] = np.unique(list(map(str, cells[present])), return_inverse=True)[1]
    return values, ordered
