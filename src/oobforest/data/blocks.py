"""Taking a table apart: its plain numbers, which need no reading; its text, all at once; and the rest."""

import itertools
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.columns import Column, is_arrow_backed, is_arrow_text
from oobforest.data.distinct import number_objects, number_texts
from oobforest.data.frames import Pinned, is_pandas, is_polars
from oobforest.data.spelling import CATEGORY, DATE
from oobforest.runtime.threads import slices

_NUMPY_NUMBERS = {type(np.dtype(code)) for code in "?" + np.typecodes["AllInteger"] + np.typecodes["Float"]}
_CELLS_AT_ONCE = 2**18  # of text, which bounds the working memory

# Fetching a pandas column costs as much as copying so many rows once more, which a block does.
_ROWS_FOR_A_BLOCK = 8000
_COLUMNS_FOR_A_BLOCK = 7  # and fetching a block costs as much as so many columns


def split_table(table: Any, special: Collection[int]) -> tuple[Array, dict[int, Any]]:
    """A matrix that holds the plain numbers, and the other columns, among which are the `special` ones.

    If there are no others, the matrix may be the table's own memory. Otherwise it is new, with room for them.
    """
    if isinstance(table, Pinned):
        return _split_pinned(table, special)
    if isinstance(table, np.ndarray):
        if table.dtype.kind not in "biuf":
            return _room(table), dict(enumerate(table.T))
        others = {column: table[:, column] for column in sorted(special)}
        return np.array(table, float, order="F") if others else table, others
    if is_pandas(table):
        return _split_pandas(table, special)
    if is_polars(table):
        return _split_polars(table, special)
    arrays = dict(enumerate(table.columns))
    return _room(table), arrays | _number_arrow(arrays, len(table))


def _room(table: Any) -> Array:
    return np.empty(table.shape, order="F")


def _parts(columns: list[int], n_rows: int) -> list[list[int]]:
    return [columns[part.start : part.stop] for part in slices(len(columns), 1 + _CELLS_AT_ONCE // n_rows)]


def _number_texts(texts: dict[int, Any], n_rows: int, table_of: Callable[[Any], Any]) -> dict[int, Column]:
    read: dict[int, Column] = {}
    for part in _parts(list(texts), n_rows):
        numbered = number_texts(table_of([texts[column] for column in part]), n_rows, len(part))
        read |= {column: Column(CATEGORY, *own) for column, own in zip(part, numbered, strict=True)}
    return read


def _number_arrow(arrays: dict[int, Any], n_rows: int) -> dict[int, Column]:
    """Of those among some pyarrow arrays that hold text."""

    def table_of(texts: list[Any]) -> Any:
        import pyarrow as pa

        return pa.Table.from_arrays(texts, [""] * len(texts))

    texts = {column: array for column, array in arrays.items() if is_arrow_text(array)}
    return _number_texts(texts, n_rows, table_of)


def _other_columns(kinds: list[type], plain: set[Any], special: Collection[int]) -> list[int]:
    """Those that are special, or whose type is of no plain kind."""
    odd = [] if plain.issuperset(kinds) else [c for c, kind in enumerate(kinds) if kind not in plain]
    return sorted({*special, *odd})


def _all_but(columns: list[int], n_columns: int) -> list[int]:
    return list(itertools.filterfalse(set(columns).__contains__, range(n_columns)))


def _split_pandas(table: Any, special: Collection[int]) -> tuple[Array, dict[int, Any]]:
    dtypes, n_rows = table.dtypes.tolist(), len(table)
    kinds = list(map(type, dtypes))
    others = _other_columns(kinds, _NUMPY_NUMBERS, special)
    if not others:
        return table.to_numpy(np.float32 if set(kinds) == {np.dtypes.Float32DType} else np.float64), {}
    matrix, plain = _room(table), _all_but(others, len(dtypes))
    in_blocks = n_rows < _ROWS_FOR_A_BLOCK and len(plain) > 2 * _COLUMNS_FOR_A_BLOCK
    fetched = [] if in_blocks else [own for _, own in table.items()]
    labels = np.asarray(table.columns, object)

    def series(column: int) -> Any:
        return table[labels[column]] if in_blocks else fetched[column]

    if in_blocks:
        is_uniform = len({kinds[column] for column in plain}) == 1  # and so need not be copied twice
        matrix.T[plain] = table.take(plain, axis=1).to_numpy(None if is_uniform else np.float64).T
    else:
        for column in plain:
            matrix[:, column] = series(column).values
    arrays = {c: series(c).array.__arrow_array__() for c in others if is_arrow_backed(dtypes[c])}
    read = _number_arrow(arrays, n_rows)
    for part in _parts([column for column in others if _holds_objects(dtypes[column])], n_rows):
        if in_blocks and len(part) > _COLUMNS_FOR_A_BLOCK:
            objects = table.take(part, axis=1).to_numpy(object).T
        else:
            objects = np.array([series(column).values for column in part], object)
        numbered = zip(part, number_objects(objects), strict=True)
        read |= {column: Column(CATEGORY, *own) for column, own in numbered if own}
    return matrix, {column: read.get(column) or series(column) for column in others}


def _holds_objects(dtype: Any) -> bool:
    return dtype.kind == "O" if isinstance(dtype, np.dtype) else getattr(dtype, "storage", None) == "python"


def _split_polars(table: Any, special: Collection[int]) -> tuple[Array, dict[int, Any]]:
    import polars as pl

    # With UInt64, the common type of the columns could be one that NumPy lacks.
    known = {pl.Float64, pl.Float32, pl.Int64, pl.Int32, pl.Int16, pl.Int8, pl.UInt32, pl.UInt16, pl.UInt8}
    kinds = list(map(type, table.dtypes))
    others = _other_columns(kinds, known, special)
    if not others:
        return table.to_numpy(), {}
    matrix, columns = _room(table), table.get_columns()
    for column in _all_but(others, len(kinds)):
        matrix[:, column] = columns[column].to_numpy()
    names = {column: columns[column].name for column in others if kinds[column] is pl.String}
    read = _number_texts(names, len(table), lambda some: table[:, some])
    return matrix, {column: read.get(column) or columns[column] for column in others}


def _split_pinned(table: Pinned, special: Collection[int]) -> tuple[Array, dict[int, Any]]:
    schema, matrix = table.schema, table.matrix
    others: dict[int, Any] = {column: matrix[:, column] for column in special}
    others |= {column: Column(DATE, matrix[:, column]) for column in schema.dates}
    for column, levels in (schema.orders | schema.levels).items():
        codes = np.nan_to_num(matrix[:, column], nan=-1).astype(np.intp)
        others[column] = Column(CATEGORY, codes, levels, True, schema.orders.get(column))
    return np.array(matrix, float, order="F") if others else matrix, dict(sorted(others.items()))
