"""A column that goes with the rows of X, such as the target, the groups or the times."""

import numbers
from typing import Any, NamedTuple

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.columns import Column, read_column
from oobforest.data.spelling import CATEGORY, DATE, HOLDS, NUMERIC
from oobforest.data.text import type_text
from oobforest.data.values import as_number, as_text, is_date


class Vector(NamedTuple):
    """Numbers, or seconds since 1970 in UTC, or positions in `levels`. NaN is missing."""

    kind: str
    values: Array
    levels: list[Any] = []  # noqa: RUF012

    def positions_in(self, places: dict[Any, int]) -> Array:
        """Each level's place in another list; NaN for those that it lacks."""
        table = np.array([*(places.get(level, np.nan) for level in self.levels), np.nan], float)
        return table[np.where(np.isnan(self.values), -1, self.values).astype(np.intp)]


def read_vector(column: Any, name: str, as_category: bool = False) -> Vector:
    """Text is typed as in X, unless `as_category` keeps each label as given. `name` is for errors."""
    read = read_column(column, name, as_category)
    if read.kind != CATEGORY:
        return Vector(read.kind, read.values)
    if not read.declared and (typed := _typed(read, name)):
        return typed
    return Vector(CATEGORY, read.mapped(np.arange(len(read.levels))), read.levels)


def _typed(column: Column, name: str) -> Vector | None:
    levels = column.levels
    if not any(isinstance(level, str) for level in levels):
        kind = DATE if levels and is_date(levels[0]) else NUMERIC
        return Vector(kind, column.mapped([as_number(level, name) for level in levels]))
    parsed = type_text([as_text(level, name) for level in levels], column.counts())
    if parsed is None:
        return None
    if parsed.is_stray.any():
        stray = parsed.is_stray.arg_true()[0]
        raise ValueError(
            f"{name} holds {HOLDS[parsed.kind]}, but row {column.first_row(stray)} has {levels[stray]!r}. "
            "Mend that cell."
        )
    if parsed.kind == DATE and parsed.doubt:
        raise ValueError(
            f"{name} holds dates such as {parsed.doubt!r}, which could have the day or the month first. "
            "Convert them to dates."
        )
    return Vector(parsed.kind, column.mapped(parsed.numbers()))


def read_complete(column: Any, name: str, n_rows: int, as_category: bool = False) -> Vector:
    """A column that goes with the rows of X, and may have no gaps."""
    if len(getattr(column, "shape", ())) == 2 and column.shape[1] == 1:
        column = np.asanyarray(column)[:, 0]
    vector = read_vector(column, name, as_category)
    if len(vector.values) != n_rows:
        raise ValueError(
            f"X has {n_rows:,} rows but {name} has {len(vector.values):,} values. They must match."
        )
    gaps = np.flatnonzero(~np.isfinite(vector.values))
    if len(gaps):
        raise ValueError(
            f"{name} is missing (NaN) or infinite in {len(gaps):,} of {n_rows:,} rows, "
            f"first in row {gaps[0]}. Fill those in, or drop those rows."
        )
    return vector


def read_weights(sample_weight: Any, n_rows: int) -> Array | None:
    if sample_weight is None:
        return None
    if isinstance(sample_weight, numbers.Real):
        sample_weight = np.full(n_rows, sample_weight)
    kind, weights, _ = read_complete(sample_weight, "sample_weight", n_rows)
    if kind != NUMERIC:
        raise ValueError("sample_weight must hold numbers.")
    if weights.min() < 0:
        raise ValueError(
            f"sample_weight is negative in row {np.argmax(weights < 0)}. Weights must be 0 or more."
        )
    if not weights.any():
        raise ValueError("Every sample_weight is zero, so there is no row to learn from.")
    return weights.copy()
