"""From a table with the training columns to its matrix."""

import contextlib
import datetime
import re
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from oobforest.compiled.buffers import Array
from oobforest.data.blocks import split_table
from oobforest.data.columns import SHORT_COLUMN, read_column
from oobforest.data.converting import convert
from oobforest.data.frames import is_pandas, is_polars
from oobforest.data.levels import Levels
from oobforest.data.spelling import DATE, NUMERIC
from oobforest.data.values import as_number

_FEW_ROWS = 16  # read faster cell by cell than column by column
_ISO = re.compile(r"[1-9]\d{3}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?Z?)?")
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
            matrix[:, column] = self.column(column, values)
        return matrix

    def rows(self, rows: list[Any]) -> Array:
        """A column goes the long way only if a cell needs more than a look-up."""
        columns: list[Any] = list(zip(*rows, strict=True))
        others = {column for row in rows for column, cell in enumerate(row) if type(cell) not in _PLAIN}
        for column in sorted(others | self._special):
            cells = columns[column]
            known = self._look_up(column, cells) if column in self._special else None
            columns[column] = known or self.column(column, np.fromiter(cells, object, len(cells))).tolist()
        return np.array(columns, float).T

    def _look_up(self, column: int, cells: tuple[Any, ...]) -> Any:
        if column in self._dates:
            seconds = list(map(_plain_date, cells))
            return None if None in seconds else seconds
        places = self._levels[column].places
        try:
            return [None if cell is None or cell != cell else places[cell] for cell in cells]
        except (KeyError, TypeError, ValueError):
            return None

    def column(self, column: int, values: Any) -> Array:
        name, levels = self._name(column), self._levels.get(column)
        if levels is None:
            read = read_column(values, f"Column {name!r}")
            kind = DATE if column in self._dates else NUMERIC
            if column in self._empty and read.kind != kind:
                return np.full(len(read.values), np.nan)
            return convert(read, name, kind, self._spellings.get(column))
        if (
            nw.dependencies.is_polars_series(values)
            and (found := _cast_to_levels(values, levels)) is not None
        ):
            return found
        read = read_column(values, f"Column {name!r}", as_category=True)
        return read.mapped(levels.find(read.levels))


def _plain_date(cell: Any) -> float | None:
    """Of a date, or of text that can be read in only one way."""
    if isinstance(cell, str) and _ISO.fullmatch(cell):
        with contextlib.suppress(ValueError):
            cell = datetime.datetime.fromisoformat(cell)
    return as_number(cell, "A date") if isinstance(cell, datetime.date) and cell == cell else None


def _cast_to_levels(column: Any, levels: Levels) -> Array | None:
    """Polars looks text up itself, which leaves only the cells that it did not find."""
    import polars as pl

    is_text = column.dtype in (pl.String, pl.Categorical, pl.Enum)
    if not is_text or len(column) <= SHORT_COLUMN or levels.enum is None:
        return None
    codes = column.cast(levels.enum, strict=False).to_physical()
    if codes.null_count() == column.null_count():
        return codes.to_numpy()
    found, missed = codes.to_numpy().astype(float), codes.is_null()
    rest = read_column(column.filter(missed), levels.name)
    found[missed.to_numpy()] = rest.mapped(levels.find(rest.levels))
    return found


def check_sparse(table: Any) -> Any:
    if table.dtype.kind not in "biuf":
        raise ValueError("Complex data not supported. X holds complex numbers.")
    return table
