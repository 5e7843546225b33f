"""A user's file as batches of rows. Text and spreadsheets give columns of text; Parquet keeps its types."""

import csv
import gzip
import shutil
import sys
import tempfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from oobforest.data.errors import listing, suggestion
from oobforest.reading.delimited import SEPARATORS, read_rows, sniff_separator
from oobforest.reading.grids import LINE, Grid

_ENCODINGS = {"ascii": "UTF-8", "utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
_SAMPLE = 2**16


@dataclass
class Source:
    """`batches` can be read more than once.

    Each has a column LINE, which says where its rows are in the file.
    """

    description: str
    columns: list[str]
    batches: Callable[[], Iterator[pl.DataFrame]]
    grid: Grid | None = None
    separator: str = ","

    def __post_init__(self) -> None:
        if patterns := [name for name in self.columns if name.startswith("^") and name.endswith("$")]:
            raise ValueError(
                f"A column's name cannot both start with ^ and end with $. Rename {listing(patterns)}."
            )

    @property
    def notes(self) -> list[str]:
        return [] if self.grid is None else self.grid.notes


@contextmanager
def open_source(name: str, expected: Collection[str], sheet: str | None = None) -> Iterator[Source]:
    """`name` may be "-" for standard input. `expected` are column names that help to find the header."""
    shown = "standard input" if name == "-" else name
    with tempfile.TemporaryDirectory(prefix="oobforest-") as folder:
        try:
            yield _open(_as_plain_file(name, Path(folder)), Path(folder), expected, sheet)
        except (
            EOFError,
            zlib.error,
            gzip.BadGzipFile,
            pl.exceptions.ComputeError,
            csv.Error,
            UnicodeError,
        ) as error:
            raise ValueError(f"Cannot read {shown}, which is damaged or cut short: {error}") from error


def _start(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(4)


def _as_plain_file(name: str, folder: Path) -> Path:
    path = Path(name)
    if name == "-" or not path.is_file():  # a pipe can be read only once
        with (
            sys.stdin.buffer if name == "-" else path.open("rb") as stream,
            (folder / "piped").open("wb") as copy,
        ):
            shutil.copyfileobj(stream, copy)
        path = folder / "piped"
    if _start(path).startswith(b"\x1f\x8b"):
        with gzip.open(path) as packed, (folder / "unpacked").open("wb") as copy:
            shutil.copyfileobj(packed, copy)
        path = folder / "unpacked"
    return path


def _open(path: Path, folder: Path, expected: Collection[str], sheet: str | None) -> Source:
    start = _start(path)
    if start in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        return _workbook(path, expected, sheet)
    if sheet is not None:
        raise ValueError("--sheet is for Excel workbooks, and this file is not one.")
    if start == b"PAR1":
        frame = pl.scan_parquet(path, glob=False, hive_partitioning=False)
        numbered = frame.with_row_index(LINE, 1)
        return Source(
            "Parquet",
            frame.collect_schema().names(),
            lambda: iter(numbered.collect_batches(chunk_size=50_000)),
        )
    return _text(path, folder / "text", expected)


def _text(path: Path, decoded: Path, expected: Collection[str]) -> Source:
    import charset_normalizer

    with path.open("rb") as file:  # only lines beyond ASCII can tell encodings apart
        sample = file.read(_SAMPLE) + file.readline()
        sample += b"" if not sample.isascii() else next((line for line in file if not line.isascii()), b"")
    whole = sample[: len(sample) // 4 * 4] if sample.startswith((b"\xff\xfe", b"\xfe\xff")) else sample
    match = charset_normalizer.from_bytes(
        whole, cp_isolation=list(_ENCODINGS), threshold=1, preemptive_behaviour=False
    ).best()
    if match is None or "\0" in str(match):
        raise ValueError(
            "The file is not text in UTF-8, UTF-16 or Windows-1252, nor Parquet or a workbook. "
            "Save it as CSV UTF-8."
        )
    with (
        path.open(encoding="utf_8_sig" if _ENCODINGS[match.encoding] == "UTF-8" else match.encoding) as text,
        decoded.open("w", encoding="utf_8", newline="") as copy,
    ):
        shutil.copyfileobj(text, copy)
    separator = sniff_separator(decoded, expected)
    grid = Grid(partial(read_rows, decoded, separator), expected)
    description = f"{_ENCODINGS[match.encoding]} text with {SEPARATORS[separator]}"
    return Source(description, grid.columns, grid.batches, grid, separator)


def _workbook(path: Path, expected: Collection[str], sheet: str | None) -> Source:
    import fastexcel

    try:
        book = fastexcel.read_excel(path.read_bytes())
        if sheet is not None and sheet not in book.sheet_names:
            raise ValueError(f"The workbook has no sheet {sheet!r}. {suggestion(sheet, book.sheet_names)}")
        sheets = {name: _cells(book, name) for name in ([sheet] if sheet else book.sheet_names)}
    except fastexcel.FastExcelError as error:
        raise ValueError(f"The file is a zip or a workbook that cannot be read as one: {error}") from error
    filled = [name for name, cells in sheets.items() if cells.height]
    likely = [
        name
        for name in filled
        if any(cell.strip() in expected for row in sheets[name].head(100).rows() for cell in row)
    ] or filled
    if len(likely) != 1:
        raise ValueError(
            f"The workbook has tables in the sheets {listing(likely)}. Choose one with --sheet."
            if likely
            else "The sheet is empty."
        )
    grid = Grid(lambda _: enumerate(map(list, sheets[likely[0]].iter_rows()), 1), expected)
    return Source(f"sheet {likely[0]!r} of a workbook", grid.columns, grid.batches, grid)


def _cells(book: Any, name: str) -> pl.DataFrame:
    """As text. fastexcel's own text of a number is rounded, so numbers are read a second time.

    A time of day comes on Excel's day zero, which is taken off.
    """
    text, numbers = (
        book.load_sheet(name, header_row=None, skip_rows=0, dtypes=kind).to_polars()
        for kind in ("string", "float")
    )
    return text.with_columns(
        pl.when(pl.col(column).cast(pl.Float64, strict=False) != numbers[column])
        .then(numbers[column].cast(pl.String))
        .otherwise(column)
        .fill_null("")
        .str.replace(r"^1899-12-3[01] ", "")
        .alias(column)
        for column in text.columns
    )
