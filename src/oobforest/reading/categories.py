"""A file's column of text as levels, with its gaps taken out."""

from collections.abc import Collection

import polars as pl

from oobforest.data.cells import without_gaps
from oobforest.data.spelling import GAPS


def gaps_that_are_levels(distinct: pl.Series, is_declared: bool) -> list[str]:
    """Words that mean no gap in this company: "-" beside "+", and "NA" among codes such as "EU".

    In a column that the user declared a category, any words are company enough for "NA".
    """
    others = without_gaps(distinct, GAPS).drop_nulls()
    levels = ["-"] if (others == "+").any() else []
    are_codes = others.str.contains("^[A-Z]{2}$").all() and len(others) > 1
    if are_codes or (is_declared and others.str.contains(r"^\p{L}").any()):
        levels.append("NA")
    return levels


def read_levels(text: pl.Series, missing: Collection[str], known: Collection[str]) -> pl.Series:
    """`known` are levels, even if they look like gaps. A model from Python may know any spelling."""
    distinct = text.unique()
    told = {word.strip().lower() for word in missing}
    cells = without_gaps(distinct, GAPS | told).str.normalize("NFC").str.replace_all("\u00a0", " ")
    if known:
        bare = distinct.str.strip_chars()
        levels = pl.Series(list(known), dtype=pl.String)
        cells = bare.zip_with(bare.is_in(levels.str.strip_chars().implode()).fill_null(False), cells)
        cells = distinct.zip_with(distinct.is_in(levels.implode()).fill_null(False), cells)
    changed = cells.ne_missing(distinct)
    return text.replace(distinct.filter(changed), cells.filter(changed)) if changed.any() else text


def as_text(column: pl.Series) -> pl.Series:
    """A whole number loses its ".0", so that a code reads the same from every format."""
    if column.dtype == pl.Duration:
        column = column.dt.total_microseconds() / 1e6
    text = column.fill_nan(None).cast(pl.String).str.strip_suffix(".0") if column.dtype.is_float() else column
    return text.cast(pl.String)
