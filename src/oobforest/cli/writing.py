"""Predictions as CSV, for `predict` and for `fit --predictions`."""

import polars as pl

from oobforest.compiled.buffers import Array
from oobforest.display.text import plain

USUAL_LEVEL, ROWS_FOR_USUAL_LEVEL = 0.9, 9  # of the intervals that come unasked; fewer rows cannot give one


def as_csv(columns: dict[str, Array], on_terminal: bool, header: bool = True) -> bytes:
    series = [
        pl.Series(plain(name), own if own.dtype.kind == "f" else own.tolist(), nan_to_null=True)
        for name, own in columns.items()
    ]
    table = pl.DataFrame({own.name: _kept_as_text(own, on_terminal) for own in series})
    return table.write_csv(include_header=header).encode()


def _kept_as_text(column: pl.Series, on_terminal: bool) -> pl.Series:
    """A spreadsheet would run a label such as =1+1. An apostrophe before it keeps it text."""
    if column.dtype != pl.String:
        return column
    column = pl.Series(column.name, map(plain, column)) if on_terminal else column
    formula = (
        column.str.contains(r"(?s)^\s*[=+\-@].|^[\t\r]") & column.cast(pl.Float64, strict=False).is_null()
    )
    return ("'" + column).zip_with(formula, column).alias(column.name)
