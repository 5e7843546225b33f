"""A user's file as batches of rows. Text and workbooks give columns of text; Parquet keeps its types."""

import gzip
import io
import itertools
import os
import sys
import zlib
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from oobforest.data.errors import listing
from oobforest.reading.decoding import Lines
from oobforest.reading.delimited import SAMPLE_LINES, SEPARATORS, check_separator, choose_separator, read_rows
from oobforest.reading.grids import Grid
from oobforest.reading.headers import LINE, Rows, folded
from oobforest.reading.options import FileOptions
from oobforest.reading.workbooks import read_sheet

_GZIP, _PARQUET, _WORKBOOKS = b"\x1f\x8b", b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ROWS_PER_BATCH = 50_000


@dataclass
class Source:
    """`batches` can be read once. Each has a column LINE, which says where its rows are in the file."""

    format: str
    columns: list[str]
    batches: Iterator[pl.DataFrame]
    grid: Grid | None = None
    separator: str = ","
    text: Lines | None = None
    percents: list[str] = field(default_factory=list)  # a workbook's columns that show 0.9 as 90%

    def __post_init__(self) -> None:
        if patterns := [name for name in self.columns if name.startswith("^") and name.endswith("$")]:
            raise ValueError(
                f"A column's name cannot both start with ^ and end with $. Rename {listing(patterns)}."
            )

    @property
    def description(self) -> str:
        return self.format if self.text is None else f"{self.text.description} with {self.format}"

    @property
    def notes(self) -> list[str]:
        return [] if self.grid is None else self.grid.notes


@contextmanager
def open_source(
    options: FileOptions, names: Collection[str], encoding: str | None = None
) -> Iterator[Source]:
    """`names` are expected in the header, which helps to find it. `encoding` is the training file's."""
    with ExitStack() as stack:
        stream: Any = (
            io.BufferedReader(sys.stdin.buffer)
            if options.file == "-"
            else stack.enter_context(open(options.file, "rb"))
        )
        try:
            if stream.peek(4).startswith(_GZIP):
                stream = stack.enter_context(gzip.open(stream))
            yield _open(stream, options, set(map(folded, names)), encoding)
        except UnicodeError as error:
            raise ValueError(
                f"Cannot read {options.name} as {options.encoding}: {error}. Name another --encoding."
            ) from error
        except (EOFError, zlib.error, gzip.BadGzipFile, pl.exceptions.ComputeError) as error:
            raise ValueError(f"Cannot read {options.name}, which is damaged or cut short: {error}") from error


def _open(stream: Any, options: FileOptions, expected: set[str], encoding: str | None) -> Source:
    start = stream.peek(4)[:4]
    if start in _WORKBOOKS:
        return _workbook(stream.read(), expected, options.sheet)
    if options.sheet is not None:
        raise ValueError("--sheet is for Excel workbooks, and this file is not one.")
    if start != _PARQUET:
        return _text(Lines(stream, options.encoding, encoding), expected, options.separator)
    is_plain = options.file != "-" and os.path.isfile(options.file) and not isinstance(stream, gzip.GzipFile)
    frame = pl.scan_parquet(options.file if is_plain else stream.read(), glob=False, hive_partitioning=False)
    batches = frame.with_row_index(LINE, 1).collect_batches(chunk_size=_ROWS_PER_BATCH)
    return Source("Parquet", frame.collect_schema().names(), iter(batches))


def _text(text: Lines, expected: set[str], told: str | None) -> Source:
    lines: Iterator[str] = itertools.chain.from_iterable(text.blocks())
    sample = list(itertools.islice(lines, SAMPLE_LINES))
    separator = choose_separator(sample, expected) if told is None else check_separator(told)
    grid = Grid(read_rows(itertools.chain(sample, lines), separator), expected)
    return Source(
        SEPARATORS.get(separator, repr(separator)), grid.columns, grid.batches(), grid, separator, text
    )


def _workbook(content: bytes, expected: set[str], name: str | None) -> Source:
    sheet = read_sheet(content, expected, name)
    chunks = (
        Rows(range(first + 1, first + 1 + len(part)), list(map(list, part.rows())))
        for first, part in zip(itertools.count(0, SAMPLE_LINES), sheet.cells.iter_slices(SAMPLE_LINES))
    )
    grid = Grid(chunks, expected)
    percents = [name for column, name in enumerate(grid.columns) if column in sheet.percents]
    return Source(
        f"sheet {sheet.name!r} of a workbook", grid.columns, grid.batches(), grid, percents=percents
    )
