"""From a table with the training columns to its matrix."""

import datetime
from typing import Any

import numpy as np
from scipy import sparse

from oobforest.compiled.buffers import Array
from oobforest.data.blocks import split_table
from oobforest.data.columns import Column, read_column
from oobforest.data.converting import convert
from oobforest.data.frames import is_pandas, is_polars
from oobforest.data.iso import iso_seconds
from oobforest.data.levels import Levels
from oobforest.data.spelling import CATEGORY, DATE, NUMERIC
from oobforest.data.values import as_number

_FEW_ROWS = 16  # read faster cell by cell than column by column
_PLAIN = frozenset([float, int, bool, type(None), np.float64, np.float32, np.int64, np.int32, np.bool_])


class Encoder:
    """A schema's look-up tables."""

    def __init__(self, schema: Any) -> None:
        self._names = schema.names if schema.levels or schema.orders or schema.labels else None
        self._spellings, self._dates, self._empty = schema.spellings, set(schema.dates), set(schema.empty)
        self._levels = {
            column: Levels(self._name(column), levels)
            for column, levels in (schema.orders | schema.levels).items()
        }
        self._special = self._dates | self._levels.keys()

    def _name(self, column: int) -> str:
        return f"x{column}" if self._names is None else self._names[column]

    def table(self, table: Any) -> Any:
        if sparse.issparse(table):
            if self._special - self._empty:
                raise ValueError(
                    "The model was fitted on categories or dates, which a sparse matrix cannot hold."
                )
            return check_sparse(table)
        if table.shape[0] <= _FEW_ROWS:
            if is_pandas(table):
                if len(table) == 1 and self._special and (row := table.iloc[0]).dtype == object:
                    return self.rows([row.tolist()])
                cells = table.to_numpy(object if self._special else None)
                if cells.dtype.kind in "biuf":
                    return cells
                if cells.dtype == object:
                    return self.rows(cells.tolist())
            elif is_polars(table) and self._special:
                return self.rows(table.rows())
        matrix, others = split_table(table, self._special)
        for column, values in others.items():
            self.column(column, values, matrix[:, column])
        return matrix

    def rows(self, rows: list[Any]) -> Array:
        """A column goes the long way only if a cell needs more than a look-up."""
        columns: list[Any] = list(zip(*rows, strict=True))
        others = {column for row in rows for column, cell in enumerate(row) if type(cell) not in _PLAIN}
        for column in sorted(others | self._special):
            cells = columns[column]
            known = self._look_up(column, cells) if column in self._special else None
            if known is None:
                known = np.empty(len(cells))
                self.column(column, np.fromiter(cells, object, len(cells)), known)
            columns[column] = known
        return np.array(columns, float).T

    def _look_up(self, column: int, cells: tuple[Any, ...]) -> Any:
        if column in self._dates:
            if all(isinstance(cell, datetime.date) and cell == cell for cell in cells):
                return [as_number(cell, "A date") for cell in cells]
            return iso_seconds(cells)
        places = self._levels[column].places
        try:
            return [None if cell is None or cell != cell else places[cell] for cell in cells]
        except (KeyError, TypeError, ValueError):
            return None

    def column(self, column: int, values: Any, out: Array) -> None:
        """Write a column's numbers to `out`."""
        name, levels = self._name(column), self._levels.get(column)
        is_read = type(values) is Column and values.kind == CATEGORY
        read = values if is_read else read_column(values, f"Column {name!r}", levels is not None)
        kind = DATE if column in self._dates else NUMERIC
        if levels is not None:
            read.mapped(levels.find(read.levels), out)
        elif column in self._empty and read.kind != kind:
            out[:] = np.nan
        else:
            out[:] = convert(read, name, kind, self._spellings.get(column))


def check_sparse(table: Any) -> Any:
    if table.dtype.kind not in "biuf":
        raise ValueError("Complex data not supported. X holds complex numbers.")
    return table
