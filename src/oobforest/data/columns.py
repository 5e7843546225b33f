"""One column of any library, as numbers or as a dictionary of its distinct values."""

from typing import Any, NamedTuple

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.distinct import number_texts
from oobforest.data.frames import is_pandas_series, is_polars_series
from oobforest.data.spelling import CATEGORY, DATE, NUMERIC
from oobforest.data.values import is_missing, seconds

_PLAIN_TYPES = {float, int, bool, type(None)}


class Column(NamedTuple):
    """Numbers or seconds, with NaN for a gap; or whole positions in `levels`, with -1 for a gap.

    Text and objects have the kind CATEGORY here, whatever they turn out to mean.
    """

    kind: str
    values: Array
    levels: list[Any] = []  # noqa: RUF012
    declared: bool = False  # its type, or the user, says that it is a category
    order: list[Any] | None = None  # of an ordered categorical

    def counts(self) -> Array:
        return np.bincount(self.values + 1, minlength=len(self.levels) + 1)[1:]

    def mapped(self, numbers: Any, out: Array | None = None) -> Array:
        """Each row's number, given each level's."""
        table = np.empty(len(self.levels) + 1)
        table[:-1], table[-1] = numbers, np.nan
        return table.take(self.values, None, out, "wrap")

    def first_row(self, level: int) -> int:
        return int(np.argmax(self.values == level))


def read_column(column: Any, name: str, as_category: bool = False) -> Column:
    """`name` is for errors, such as "Column 'age'"."""
    if isinstance(column, Column):
        read = column
    elif isinstance(column, np.ndarray):
        read = _from_array(column, name, as_category)
    elif is_pandas_series(column):
        read = _from_pandas(column, name, as_category)
    elif is_polars_series(column):
        read = _from_polars(column, name, as_category)
    elif type(column).__module__.startswith("pyarrow") and hasattr(column, "dictionary_encode"):
        read = _from_arrow(column, name, as_category)
    else:
        array = np.asarray(column, object if isinstance(column, list | tuple) else None)
        read = _from_array(array, name, as_category)
    if not as_category:
        return read
    if read.kind != CATEGORY:
        distinct, codes = np.unique(read.values, return_inverse=True)
        levels = distinct[~np.isnan(distinct)].tolist()  # NaN sorts last
        read = Column(CATEGORY, np.where(codes < len(levels), codes, -1), levels)
    return Column(CATEGORY, read.values, read.levels, True, read.order)


def _used_only(codes: Array, levels: Any, keep: Array | None = None) -> tuple[Array, Any]:
    """A dictionary may list values that no row holds."""
    if keep is None:
        keep = np.zeros(len(levels) + 1, bool)
        keep[codes] = True
        keep = keep[:-1]
    if keep.all():
        return codes, levels
    return np.append(np.where(keep, np.cumsum(keep) - 1, -1), -1)[codes], levels.take(np.flatnonzero(keep))


def _plain(levels: list[Any]) -> list[Any]:
    if set(map(type, levels)) <= {str}:
        return levels
    is_time = np.datetime64 | np.timedelta64
    return [v.item() if isinstance(v, np.generic) and not isinstance(v, is_time) else v for v in levels]


def _collection_error(name: str) -> TypeError:
    return TypeError(f"{name} holds a collection, but each argument must be a string, a date or a number.")


def is_arrow_backed(dtype: Any) -> bool:
    """Of a pandas type."""
    return getattr(dtype, "storage", None) == "pyarrow"


def is_arrow_text(column: Any) -> bool:
    """Of a pyarrow array."""
    return str(column.type) in ("large_string", "string", "string_view")


def _from_pandas(column: Any, name: str, as_category: bool) -> Column:
    dtype, array = column.dtype, column.array
    if dtype.name == "category":
        codes, used = _used_only(array.codes.astype(np.intp), dtype.categories)
        order = _plain(dtype.categories.tolist()) if dtype.ordered else None
        return Column(CATEGORY, codes, _plain(used.tolist()), True, order)
    if dtype.kind in "biuf" and not as_category:
        if isinstance(dtype, np.dtype):
            return Column(NUMERIC, np.asarray(array, np.float64))
        return Column(NUMERIC, array.to_numpy(np.float64, na_value=np.nan))
    if is_arrow_backed(dtype):
        return _from_arrow(array.__arrow_array__(), name, as_category)
    if dtype.kind in "mM":
        naive = array.tz_convert(None) if getattr(dtype, "tz", None) else array
        return _from_array(np.asarray(naive), name, as_category)
    try:
        codes, distinct = column.factorize()
    except TypeError as error:
        raise _collection_error(name) from error
    return Column(CATEGORY, codes, _plain(distinct.tolist()))


def _from_polars(column: Any, name: str, as_category: bool) -> Column:
    import polars as pl

    dtype = column.dtype
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        codes, levels = number_texts(column.cast(pl.String).to_frame(), len(column), 1)[0]
        order = dtype.categories.to_list() if dtype == pl.Enum else None
        return Column(CATEGORY, codes, levels, dtype != pl.String, order)
    if not dtype.is_numeric() and dtype != pl.Boolean:
        return _from_array(column.to_numpy(), name, as_category)
    if as_category and not dtype.is_float():  # long codes would collide as floats
        codes = column.rank("dense").cast(pl.Int64).fill_null(0).to_numpy() - 1
        return Column(CATEGORY, codes, column.drop_nulls().unique().sort().to_list())
    return Column(NUMERIC, column.cast(pl.Float64).to_numpy())


def _from_arrow(column: Any, name: str, as_category: bool) -> Column:
    import pyarrow as pa

    dtype = column.type
    declared = pa.types.is_dictionary(dtype)
    if is_arrow_text(column):
        return Column(CATEGORY, *number_texts(pa.table({"cells": column}), len(column), 1)[0])
    if not (declared or (as_category and pa.types.is_integer(dtype))):
        return _from_array(column.to_numpy(zero_copy_only=False), name, as_category)
    coded = column if declared else column.dictionary_encode()
    if isinstance(coded, pa.ChunkedArray):
        coded = coded.chunk(0) if coded.num_chunks == 1 else coded.combine_chunks()
    codes = coded.indices.to_numpy(zero_copy_only=False)  # floats, if there are gaps
    codes, levels = (np.fmax(codes, -1) if coded.null_count else codes).astype(np.intp), coded.dictionary
    order = levels.to_pylist() if declared and dtype.ordered else None
    if declared:
        codes, levels = _used_only(codes, levels)
        codes, levels = _used_only(codes, levels, levels.is_valid().to_numpy(zero_copy_only=False))
    return Column(CATEGORY, codes, levels.to_pylist(), declared, order)


def _from_array(values: Array, name: str, as_category: bool) -> Column:
    if values.ndim != 1:
        raise ValueError(f"{name} must hold one value for each row, but its shape is {values.shape}.")
    if isinstance(values, np.ma.MaskedArray):
        hidden = np.ma.getmaskarray(values)
        shown = _from_array(values.data[~hidden], name, as_category)
        filled = np.full(len(values), -1 if shown.kind == CATEGORY else np.nan)
        filled[~hidden] = shown.values
        return shown._replace(values=filled)
    kind = values.dtype.kind
    if kind in "US" or (as_category and kind in "biu"):
        levels, codes = np.unique(values.astype(str) if kind == "S" else values, return_inverse=True)
        return Column(CATEGORY, codes, levels.tolist())
    if kind in "biuf":
        return Column(NUMERIC, values.astype(float))
    if kind in "mM":
        return Column(DATE if kind == "M" else NUMERIC, seconds(values))
    if kind == "c":
        raise ValueError(f"Complex data not supported. {name} holds complex numbers.")
    return _from_objects(values, name, as_category)


def _from_objects(values: Array, name: str, as_category: bool) -> Column:
    cells = values.tolist()
    if not as_category and set(map(type, cells)) <= _PLAIN_TYPES:
        numbers = values.astype(float)
        if not np.isnan(numbers).all():
            return Column(NUMERIC, numbers)
    codes, levels = _number_cells(cells, name)
    return Column(CATEGORY, codes, _plain(levels))


def _number_cells(cells: list[Any], name: str) -> tuple[Array, list[Any]]:
    try:
        places = dict.fromkeys(cells, -1)
    except TypeError as error:
        raise _collection_error(name) from error
    levels = [value for value in places if type(value) is str or not is_missing(value)]
    places.update(zip(levels, range(len(levels)), strict=True))
    return np.fromiter(map(places.__getitem__, cells), np.intp, len(cells)), levels
