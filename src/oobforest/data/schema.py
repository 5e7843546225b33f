"""What a model learned of its table's columns, and how later tables are read the same way."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from oobforest.compiled.buffers import Array
from oobforest.data import limits
from oobforest.data.errors import listing, suggestion
from oobforest.data.frames import as_table, check_unique, column_of, is_frame, is_pandas, labels_of
from oobforest.data.vectors import CATEGORY, DATE, NUMERIC, Vector, is_missing, read_vector, sort_levels

_FEW_ROWS = 8  # read faster cell by cell than column by column
_PLAIN = (float, int, bool)
_HOLDS = {NUMERIC: "numbers", DATE: "dates", CATEGORY: "text"}


@dataclass(frozen=True)
class Schema:
    """Tables become matrices: a date as its seconds, a level as its position, NaN for anything unknown."""

    n_columns: int
    labels: list[Any] | None  # a frame's column names
    levels: dict[int, list[Any]]  # of each category
    dates: list[int]

    @classmethod
    def learn(cls, X: Any, categorical: Any = "from_dtype") -> tuple["Schema", Any]:
        """The schema of a training table, and its matrix."""
        table = as_table(X)
        n_rows, n_columns = table.shape
        limits.check_count(n_rows, limits.ROWS, "rows", "Fit on a sample, or pass a Dask DataFrame.")
        limits.check_count(n_columns, limits.COLUMNS, "columns", "Drop or hash some of them.")
        labels = labels_of(table) if is_frame(table) else None
        check_unique(labels or [])
        chosen = _chosen_columns(categorical, labels, n_columns)
        schema = cls(n_columns, labels, {}, [])
        if sparse.issparse(table) and chosen:
            raise ValueError("A sparse matrix cannot have categorical_features. Pass a dense table.")
        if not chosen and _is_numeric(table):
            return schema, schema._numbers(table)
        vectors = [
            schema._read(table, column, schema._label(column), column in chosen)
            for column in range(n_columns)
        ]
        for column, vector in enumerate(vectors):
            if vector.kind == CATEGORY and vector.levels:
                limits.check_levels(len(vector.levels), schema.names[column])
                schema.levels[column] = sort_levels(vector.levels)
            elif vector.kind == DATE:
                schema.dates.append(column)
        return schema, schema._join(vectors)

    @cached_property
    def names(self) -> list[str]:
        return (
            [f"x{column}" for column in range(self.n_columns)]
            if self.labels is None
            else list(map(str, self.labels))
        )

    @cached_property
    def named(self) -> bool:
        return self.labels is not None and all(isinstance(label, str) for label in self.labels)

    @cached_property
    def _places(self) -> dict[int, dict[Any, int]]:
        return {
            column: {level: place for place, level in enumerate(levels)}
            for column, levels in self.levels.items()
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return Schema, (self.n_columns, self.labels, self.levels, self.dates)

    def kind(self, column: int) -> str:
        return CATEGORY if column in self.levels else DATE if column in self.dates else NUMERIC

    def level_counts(self) -> Array:
        counts = np.zeros(self.n_columns, np.int32)
        counts[list(self.levels)] = [len(levels) for levels in self.levels.values()]
        return counts

    def encode(self, X: Any, model: str = "the model") -> Any:
        table = self.align(as_table(X), model)
        if table.shape[0] <= _FEW_ROWS and is_frame(table) and (matrix := self._by_cell(table)) is not None:
            return matrix
        if not self.levels and not self.dates and _is_numeric(table):
            return self._numbers(table)
        if sparse.issparse(table):
            raise ValueError(
                "The model was fitted on categories or dates, which a sparse matrix cannot hold."
            )
        labels = labels_of(table) if is_frame(table) else list(range(self.n_columns))
        return self._join(
            [self._read(table, column, label, column in self.levels) for column, label in enumerate(labels)]
        )

    def align(self, table: Any, model: str) -> Any:
        """A table with the training columns, in their order."""
        if self.labels is not None and is_frame(table):
            labels = labels_of(table)
            if labels == self.labels:
                return table
            given = set(labels)
            lacking = [label for label in self.labels if label not in given]
            if not lacking:
                wanted = set(self.labels)
                check_unique([label for label in labels if label in wanted])
                return table[self.labels] if is_pandas(table) else table.select(self.labels)
            if self.named:
                new = sorted(given - set(self.labels), key=str)
                raise ValueError(
                    f"X lacks columns that {model} was fitted on: {listing(lacking)}."
                    + (f" It has others that are new: {listing(new)}." if new else "")
                )
        elif self.named:
            warnings.warn(
                f"X does not have valid feature names, but {model} was fitted with feature names.",
                stacklevel=5,
            )
        if table.shape[1] != self.n_columns:
            raise ValueError(
                f"X has {table.shape[1]} features, "
                f"but {model} is expecting {self.n_columns} features as input."
            )
        return table

    def infinity_error(self, matrix: Any) -> ValueError:
        if sparse.issparse(matrix):
            cells = matrix.tocoo()
            first = np.argmax(np.isinf(cells.data))
            row, column = cells.row[first], cells.col[first]
        else:
            row, column = np.argwhere(np.isinf(matrix))[0]
        return ValueError(
            f"Column {self.names[column]!r} holds an infinity in row {row}. "
            "Replace it with a number, or with NaN if the value is unknown."
        )

    def _label(self, column: int) -> Any:
        return column if self.labels is None else self.labels[column]

    def _read(self, table: Any, column: int, label: Any, as_category: bool) -> Vector:
        return read_vector(column_of(table, label), f"Column {self.names[column]!r}", as_category)

    def _numbers(self, table: Any) -> Any:
        if is_pandas(table):
            return table.to_numpy(np.float64, na_value=np.nan)
        return table.to_numpy() if is_frame(table) else table

    def _join(self, vectors: list[Vector]) -> Array:
        matrix = np.empty((len(vectors[0].values), self.n_columns), order="F")
        for column, vector in enumerate(vectors):
            if column in self.levels:
                self._check_levels(column, vector.levels)
                matrix[:, column] = vector.positions_in(self._places[column])
            elif vector.kind == self.kind(column) or np.isnan(vector.values).all():
                matrix[:, column] = vector.values
            else:
                raise self._changed_kind(column, _HOLDS[self.kind(column)], _HOLDS[vector.kind])
        return matrix

    def _check_levels(self, column: int, levels: list[Any]) -> None:
        """Codes that were text and are now numbers would all pass as unseen."""
        known = self.levels[column]
        was_text = isinstance(known[0], str)
        if (
            levels
            and was_text == isinstance(known[-1], str)
            and all(isinstance(level, str) != was_text for level in levels)
        ):
            raise self._changed_kind(column, *(("text", "numbers") if was_text else ("numbers", "text")))

    def _changed_kind(self, column: int, before: str, now: str) -> ValueError:
        return ValueError(
            f"Column {self.names[column]!r} held {before} in training, but now holds {now}. Convert it."
        )

    def _by_cell(self, table: Any) -> Array | None:
        """None if any cell needs more than a look-up."""
        if is_pandas(table):
            rows = table.to_numpy(object).tolist()
        elif hasattr(table, "rows"):
            rows = table.rows()
        else:
            return None
        places = self._places
        cells: list[float] = []
        for row in rows:
            for column, value in enumerate(row):
                if column in places and isinstance(value, str | int | float) and value in places[column]:
                    cells.append(places[column][value])
                elif type(value) in _PLAIN and column not in places and column not in self.dates:
                    cells.append(value)
                elif np.ndim(value) == 0 and is_missing(value):
                    cells.append(np.nan)
                else:
                    return None
        return np.array(cells, float).reshape(len(rows), -1)


def _is_numeric(table: Any) -> bool:
    if not is_frame(table):
        return table.dtype.kind in "biuf"
    if is_pandas(table):
        return all(dtype.kind in "biuf" for dtype in set(table.dtypes))
    return hasattr(table, "dtypes") and all(
        dtype.is_float() or dtype.is_integer() for dtype in set(table.dtypes)
    )


def _chosen_columns(categorical: Any, labels: list[Any] | None, n_columns: int) -> set[int]:
    """The columns that `categorical_features` makes categories, beside those whose type does."""
    if categorical is None or (isinstance(categorical, str) and categorical == "from_dtype"):
        return set()
    if isinstance(categorical, str) or not np.iterable(categorical):
        raise ValueError(
            "categorical_features must be 'from_dtype', or a list of names, of positions or of booleans."
        )
    items = list(categorical)
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != n_columns:
            raise ValueError(
                f"categorical_features has {len(items)} booleans, but X has {n_columns} columns."
            )
        return set(np.flatnonzero(items).tolist())
    return {find_column(item, labels or [], n_columns, "categorical_features") for item in items}


def find_column(item: Any, names: list[Any], n_columns: int, asker: str) -> int:
    """The position of a column that is given by name or by position."""
    if isinstance(item, int | np.integer):
        if not -n_columns <= item < n_columns:
            raise ValueError(f"{asker} asks for column {item}, but X has {n_columns} columns.")
        return int(item) % n_columns
    if item not in names:
        advice = suggestion(item, names) if names else "X has no names: give positions."
        raise ValueError(f"{asker} asks for column {item!r}, which X lacks. {advice}")
    return names.index(item)
