"""The user's cells as text, with nothing rounded."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from oobforest.data.frames import is_frame, is_pandas, labels_of
from oobforest.data.values import is_date, is_missing
from oobforest.display.text import plain

_LONGEST = 500  # letters of a cell; a column of documents would swell the page


def exact(cell: Any) -> str:
    """A float gets the fewest digits that tell it from every other of its type."""
    if is_missing(cell):
        return "missing"
    if isinstance(cell, float | np.floating):
        return str(cell).removesuffix(".0")
    text = str(cell).removesuffix(" 00:00:00") if is_date(cell) else str(cell)
    return plain(text if len(text) <= _LONGEST else text[:_LONGEST] + "…")


def names_of(table: Any, features: list[str]) -> list[str]:
    """A frame may hold more columns than the model's `features`."""
    return list(map(str, labels_of(table))) if is_frame(table) else features


def texts_of(table: Any, column: int) -> list[str]:
    if not is_frame(table):
        cells = table[:, [column]].toarray()[:, 0] if sparse.issparse(table) else table[:, column]
    elif is_pandas(table):
        cells = table.iloc[:, column].array
    else:
        series = nw.from_native(table)[:, column]
        cells = series.to_numpy() if series.dtype.is_float() else series.to_list()
    return [exact(cell) for cell in cells]
