"""One column of any library as a plain array, and what kind of values it holds."""

import datetime
import decimal
import numbers
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np

from oobforest.compiled.buffers import Array

NUMERIC, CATEGORY, DATE = "numeric", "category", "date"
_SECOND, _EPOCH = np.timedelta64(1, "s"), np.datetime64(0, "s")


class Vector(NamedTuple):
    """Numbers, or seconds since 1970 in UTC, or positions in `levels`. NaN is missing."""

    kind: str
    values: Array
    levels: list[Any] = []  # noqa: RUF012

    def as_category(self) -> "Vector":
        if self.kind == CATEGORY:
            return self
        present = ~np.isnan(self.values)
        levels, codes = np.unique(self.values[present], return_inverse=True)
        values = np.full(len(present), np.nan)
        values[present] = codes
        return Vector(CATEGORY, values, levels.tolist())

    def positions_in(self, places: dict[Any, int]) -> Array:
        """Each level's place in another list; NaN for those that it lacks."""
        table = np.array([*(places.get(level, np.nan) for level in self.levels), np.nan], float)
        return table[np.where(np.isnan(self.values), -1, self.values).astype(np.intp)]


def is_missing(value: Any) -> bool:
    # NaN and NaT differ from themselves, and pandas' NA will not say.
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def sort_levels(levels: Any) -> list[Any]:
    """An order that depends on neither the rows' order nor the library."""
    return sorted(
        levels, key=lambda level: (0, level) if isinstance(level, numbers.Real) else (1, str(level))
    )


def read_vector(column: Any, name: str, as_category: bool = False) -> Vector:
    """`name` is for errors, such as "Column 'age'"."""
    if nw.dependencies.is_pandas_like_series(column):
        dtype = column.dtype
        if dtype.kind in "biuf" and not as_category:
            return Vector(NUMERIC, column.to_numpy(np.float64, na_value=np.nan))
        if dtype.kind not in "mM":
            codes, uniques = column.factorize()
            return _from_uniques(codes, uniques.tolist(), name, as_category or dtype.name == "category")
    series = nw.from_native(column, series_only=True, pass_through=True)
    if isinstance(series, nw.Series):
        dtype = series.dtype
        if dtype in (nw.String, nw.Categorical, nw.Enum) or (as_category and dtype.is_integer()):
            series = series if dtype.is_integer() else series.cast(nw.String)
            levels = series.drop_nulls().unique().to_list()
            if not levels:
                return Vector(CATEGORY, np.full(len(series), np.nan))
            codes = series.replace_strict(levels, range(len(levels)), return_dtype=nw.Float64)
            return Vector(CATEGORY, codes.to_numpy(), levels)
        column = series.to_numpy()
    values = (
        column
        if isinstance(column, np.ndarray)
        else np.asarray(column, object if isinstance(column, list) else None)
    )
    if values.ndim != 1:
        raise ValueError(f"{name} must hold one value for each row, but its shape is {values.shape}.")
    return _from_array(values, name, as_category)


def _from_array(values: Array, name: str, as_category: bool) -> Vector:
    kind = values.dtype.kind
    if kind in "US" or (as_category and kind in "biu"):  # long codes would collide as floats
        levels, codes = np.unique(values.astype(str) if kind == "S" else values, return_inverse=True)
        return Vector(CATEGORY, codes.astype(float), levels.tolist())
    if kind in "biuf":
        vector = Vector(NUMERIC, values.astype(float))
    elif kind in "mM":
        vector = (
            Vector(DATE, (values - _EPOCH) / _SECOND) if kind == "M" else Vector(NUMERIC, values / _SECOND)
        )
    elif kind == "c":
        raise ValueError(f"Complex data not supported. {name} holds complex numbers.")
    else:
        places: dict[Any, int] = {}
        try:
            codes = np.array(
                [-1 if is_missing(value) else places.setdefault(value, len(places)) for value in values],
                np.intp,
            )
        except (TypeError, ValueError) as error:
            raise TypeError(
                f"{name} holds a collection, but each argument must be a string, a date or a number."
            ) from error
        return _from_uniques(codes, list(places), name, as_category)
    return vector.as_category() if as_category else vector


def _from_uniques(codes: Array, uniques: list[Any], name: str, as_category: bool) -> Vector:
    texts = [isinstance(value, str) for value in uniques]
    if as_category or (texts and all(texts)):
        levels = [value.item() if isinstance(value, np.generic) else value for value in uniques]
        return Vector(CATEGORY, np.where(codes < 0, np.nan, codes), levels)
    if any(texts):
        word = texts.index(True)
        raise ValueError(
            f"{name} mixes text with other values: row {np.argmax(codes == word)} holds {uniques[word]!r}. "
            "Mend that cell, or make the whole column text."
        )
    is_date = bool(uniques) and isinstance(uniques[0], datetime.date | np.datetime64)
    table = np.array([*(as_number(value, name) for value in uniques), np.nan])
    return Vector(DATE if is_date else NUMERIC, table[codes])


def as_number(value: Any, name: str) -> float:
    if isinstance(value, np.datetime64 | np.timedelta64):
        return float(_from_array(np.array([value]), name, False).values[0])
    if isinstance(value, numbers.Real | decimal.Decimal | np.bool_):
        return float(value)
    if isinstance(value, datetime.datetime):
        return value.replace(tzinfo=value.tzinfo or datetime.UTC).timestamp()
    if isinstance(value, datetime.date):
        return (value - datetime.date(1970, 1, 1)).total_seconds()
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, datetime.time):
        return 3600 * value.hour + 60 * value.minute + value.second + value.microsecond / 1e6
    raise TypeError(
        f"{name} holds a {type(value).__name__}, but each argument must be a string, a date or a number."
    )


def read_complete(column: Any, name: str, n_rows: int, as_category: bool = False) -> Vector:
    """A column that goes with the rows of X, and may have no gaps."""
    if len(getattr(column, "shape", ())) == 2 and column.shape[1] == 1:
        column = np.asarray(column)[:, 0]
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
