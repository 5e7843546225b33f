"""A sheet of an Excel workbook as cells of text."""

import io
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple

import polars as pl

from oobforest.data.errors import listing, suggestion
from oobforest.reading.headers import count_named

_FIRST_ROWS = 100  # hold the header, and show each column's format
_LITERAL = re.compile(r'"[^"]*"|\\.|[_*].|\[(?![hms]+\])[^]]*\]')  # the parts of a format that only decorate


class Sheet(NamedTuple):
    name: str
    cells: pl.DataFrame
    percents: list[int]  # columns that show 0.9 as 90%


def read_sheet(content: bytes, expected: Collection[str], name: str | None) -> Sheet:
    import fastexcel

    try:
        book = fastexcel.read_excel(content)
        if name is not None and name not in book.sheet_names:
            raise ValueError(f"The workbook has no sheet {name!r}. {suggestion(name, book.sheet_names)}")
        texts = {own: _load(book, own, "string") for own in ([name] if name else book.sheet_names)}
        name = _choose({own: cells for own, cells in texts.items() if cells.height}, expected)
        formats = _formats(content, name)
        durations = [column for column, shown in enumerate(formats) if shown == "duration"]
        percents = [column for column, shown in enumerate(formats) if shown == "percent"]
        return Sheet(name, _exact(book, name, texts[name], durations), percents)
    except fastexcel.FastExcelError as error:
        raise ValueError(
            f"The file is a zip or a workbook that cannot be read as one: {error}. Save the table as CSV."
        ) from error


def _load(book: Any, name: str, kind: str) -> pl.DataFrame:
    return book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind).to_polars()


def _choose(sheets: dict[str, pl.DataFrame], expected: Collection[str]) -> str:
    def is_named(cells: pl.DataFrame) -> bool:
        return any(count_named(list(row), expected) for row in cells.head(_FIRST_ROWS).fill_null("").rows())

    likely = [name for name, cells in sheets.items() if is_named(cells)] or list(sheets)
    if not likely:
        raise ValueError("The sheet is empty.")
    if len(likely) > 1:
        raise ValueError(f"The workbook has tables in the sheets {listing(likely)}. Choose one with --sheet.")
    return likely[0]


def _exact(book: Any, name: str, text: pl.DataFrame, durations: list[int]) -> pl.DataFrame:
    """fastexcel's own text of a number is rounded, and of a duration is a date, so those are read again."""
    numbers, spans = _load(book, name, "float"), _load(book, name, "duration") if durations else None
    columns = []
    for place, column in enumerate(text):
        exact = numbers.to_series(place)
        is_rounded = (column.cast(pl.Float64, strict=False) != exact).fill_null(False)
        column = exact.cast(pl.String).zip_with(is_rounded, column).alias(column.name)
        if spans is not None and place in durations:
            seconds = spans.to_series(place).dt.total_milliseconds() / 1000
            column = seconds.cast(pl.String).fill_null(column).alias(column.name)
        columns.append(column.fill_null("").str.replace(r"^1899-12-3[01] ", ""))  # a time on Excel's day zero
    return pl.DataFrame(columns)


def _formats(content: bytes, name: str) -> list[str | None]:
    """What most numbers of each column are shown as. fastexcel does not tell."""
    import openpyxl

    counts: defaultdict[int, Counter[str | None]] = defaultdict(Counter)
    try:
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            sheet = book[name]
            sheet.reset_dimensions()
            for row in sheet.iter_rows(max_row=_FIRST_ROWS):
                for cell in (cell for cell in row if cell.value is not None):
                    own = counts[cell.column]
                    own.update([] if isinstance(cell.value, str) else [_shown_as(cell.number_format)])
    except Exception:  # an xls file, or one with styles that openpyxl rejects: its values are still good
        return []
    # fastexcel starts at the first column that holds anything.
    columns = range(min(counts, default=0), max(counts, default=-1) + 1)
    return [counts[column].most_common(1)[0][0] if counts[column] else None for column in columns]


def _shown_as(number_format: str) -> str | None:
    parts = _LITERAL.sub("", number_format.lower())
    if "%" in parts:
        return "percent"
    return "duration" if re.search(r"[hs]|\[m", parts) and not re.search("[dy]|general", parts) else None
