"""What a model learned of its table's columns, and how later tables are read the same way."""

import dataclasses
import warnings
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from oobforest.compiled.buffers import Array
from oobforest.data import limits
from oobforest.data.blocks import split_table
from oobforest.data.choosing import categorical_columns, constrained_columns
from oobforest.data.columns import Column, read_column
from oobforest.data.encoding import Encoder, check_sparse
from oobforest.data.errors import listing
from oobforest.data.frames import (
    Pinned,
    as_records,
    as_table,
    check_unique,
    is_frame,
    is_pandas,
    is_pandas_series,
    labels_of,
)
from oobforest.data.spelling import CATEGORY, DATE, NUMERIC, Spelling
from oobforest.data.survey import MixedColumn, Tally, Typed, type_columns


@dataclass(frozen=True)
class Schema:
    """Tables become matrices: a date as its seconds, a level as its position, NaN for anything unknown.

    The fields are part of the model file, so a new one needs a default that reads tables as before.
    """

    n_columns: int
    labels: list[Any] | None  # a frame's column names
    levels: dict[int, list[Any]]  # of each category
    dates: list[int]
    spellings: dict[int, Spelling] = field(default_factory=dict)  # of numbers and dates that were text
    # Of each ordered categorical. One that is not in `levels` is a number: its position in this order.
    orders: dict[int, list[Any]] = field(default_factory=dict)
    empty: list[int] = field(default_factory=list)  # these held no value, so they may now hold anything

    def __post_init__(self) -> None:
        self.spellings.update({column: Spelling(*own) for column, own in self.spellings.items()})

    @classmethod
    def learn(
        cls, X: Any, categorical: Any = "from_dtype", monotonic_cst: Any = None
    ) -> tuple["Schema", Any]:
        """The schema of a training table, and its matrix.

        An ordered categorical that `monotonic_cst` constrains is read as a number.
        """
        table = as_table(X)
        blank, matrix, columns = cls.read_columns(table, categorical)
        tallies = {place: Tally.of(column) for place, column in columns.items()}
        try:
            typed = type_columns(tallies, blank.names) if tallies else {}
        except MixedColumn as error:
            column = columns[blank.names.index(error.name)]
            raise MixedColumn(
                error.name, error.word, column.first_row(column.levels.index(error.word))
            ) from None
        schema = blank.with_types(tallies, typed, monotonic_cst)
        for place, column in columns.items():
            numbers = typed[place].numbers
            if numbers is None:
                schema._encoder.column(place, column, matrix[:, place])
            else:
                column.mapped(numbers, matrix[:, place])
        return schema, matrix

    @classmethod
    def read_columns(cls, table: Any, categorical: Any) -> tuple["Schema", Any, dict[int, Column]]:
        """A schema and a matrix that are right for the plain numbers, and all other columns."""
        n_rows, n_columns = table.shape
        limits.check_count(n_rows, limits.ROWS, "rows", "Fit on a sample, or pass a Dask DataFrame.")
        limits.check_count(n_columns, limits.COLUMNS, "columns", "Drop or hash some of them.")
        if isinstance(table, Pinned):
            schema = cls(n_columns, table.schema.labels, {}, [], dict(table.schema.spellings))
        else:
            schema = cls(n_columns, labels_of(table) if is_frame(table) else None, {}, [])
        check_unique(schema.labels or [])
        chosen = categorical_columns(categorical, schema.labels, n_columns)
        if sparse.issparse(table):
            if chosen:
                raise ValueError("A sparse matrix cannot have categorical_features. Pass a dense table.")
            return schema, check_sparse(table), {}
        matrix, others = split_table(table, chosen)
        gaps = np.flatnonzero(np.isnan(matrix[0])).tolist()
        schema.empty.extend(c for c in gaps if c not in others and np.isnan(matrix[:, c]).all())
        return (
            schema,
            matrix,
            {c: read_column(own, f"Column {schema.names[c]!r}", c in chosen) for c, own in others.items()},
        )

    def with_types(self, tallies: dict[int, Tally], typed: dict[int, Typed], monotonic_cst: Any) -> "Schema":
        orders = {column: tally.order for column, tally in tallies.items() if tally.order}
        ranked = orders.keys() & constrained_columns(monotonic_cst, self.names) if orders else set()
        return Schema(
            self.n_columns,
            self.labels,
            {c: own.levels for c, own in typed.items() if own.kind == CATEGORY and c not in ranked},
            [column for column, own in typed.items() if own.kind == DATE],
            self.spellings | {column: own.spelling for column, own in typed.items() if own.spelling},
            orders,
            sorted({*self.empty, *(column for column, tally in tallies.items() if tally.is_empty)}),
        )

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
    def _encoder(self) -> Encoder:
        return Encoder(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return Schema, tuple(getattr(self, own.name) for own in dataclasses.fields(self))

    def kind(self, column: int) -> str:
        return CATEGORY if column in self.levels else DATE if column in self.dates else NUMERIC

    def level_counts(self) -> Array:
        counts = np.zeros(self.n_columns, np.int32)
        counts[list(self.levels)] = [len(levels) for levels in self.levels.values()]
        return counts

    def select(self, columns: list[int]) -> "Schema":
        """The schema of some columns. If one is taken twice, they lose their names."""

        def moved(by_column: dict[int, Any]) -> dict[int, Any]:
            return {new: by_column[old] for new, old in enumerate(columns) if old in by_column}

        is_distinct = len(set(columns)) == len(columns)
        return Schema(
            len(columns),
            [self.labels[column] for column in columns] if self.labels and is_distinct else None,
            moved(self.levels),
            list(moved(dict.fromkeys(self.dates))),
            moved(self.spellings),
            moved(self.orders),
            list(moved(dict.fromkeys(self.empty))),
        )

    def pin(self, X: Any) -> Any:
        """X for this library's estimators, with types that no subset of its rows can change."""
        matrix = self.encode(X)
        return matrix if sparse.issparse(matrix) else Pinned(self, matrix)

    def encode(self, X: Any, model: str = "the model") -> Any:
        if isinstance(X, Pinned) and (X.schema is self or X.schema == self):
            return X.matrix
        if self.labels is not None and (records := self._records(X)):
            self._check_present(set().union(*records), model)
            return self._encoder.rows([list(map(record.get, self.labels)) for record in records])
        return self._encoder.table(self.align(X, model))

    def _records(self, X: Any) -> list[Any] | None:
        """A Series is one row if it is indexed by column names."""
        if not is_pandas_series(X):
            return None if is_frame(X) else as_records(X)
        is_row = self.labels[0] in X.index if self.named and self.labels else list(X.index) == self.labels
        return [X.to_dict()] if is_row else None

    def _check_present(self, given: set[Any], model: str) -> None:
        if lacking := [label for label in self.labels or [] if label not in given]:
            new = sorted(given - set(self.labels or []), key=str)
            raise ValueError(
                f"X lacks columns that {model} was fitted on: {listing(lacking)}."
                + (f" It has others that are new: {listing(new)}." if new else "")
            )

    def align(self, X: Any, model: str) -> Any:
        """A table with the training columns, in their order."""
        table = as_table(self._records(X) or X)
        if self.labels is not None and is_frame(table):
            labels = labels_of(table)
            if labels == self.labels:
                return table
            wanted = set(self.labels)
            if self.named or wanted <= set(labels):
                self._check_present(set(labels), model)
                check_unique([label for label in labels if label in wanted])
                return table[self.labels] if is_pandas(table) else table.select(self.labels)
        elif self.named and not isinstance(table, Pinned):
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
