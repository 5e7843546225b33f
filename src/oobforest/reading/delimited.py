"""Delimited text as rows of cells, each with the number of its line."""

import csv
import itertools
import re
from collections.abc import Collection, Iterator
from pathlib import Path

import polars as pl

from oobforest.reading.grids import LINE, Row, tidy

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_SAMPLE = 2**16
_FIRST_CHUNK, _LARGEST_CHUNK = 2**12, 2**23  # characters
_LONGEST_CELL, _MOST_LINES_IN_A_CELL = 2**24, 20


def sniff_separator(path: Path, expected: Collection[str]) -> str:
    """The sniffer starts at the header, since titles would mislead it."""
    with path.open(encoding="utf_8") as file:
        lines = [line for line in file.readlines(_SAMPLE) if line.strip()]
    pieces = [re.split("[,;\t|]", line) for line in lines[:30]]
    headers = [
        place
        for place, cells in enumerate(pieces)
        if any(tidy(cell).strip('"') in expected for cell in cells)
    ]
    first = max(headers, key=lambda place: len(pieces[place]), default=0)
    if not lines or (len(pieces[first]) == 1 and (headers or max(map(len, pieces)) == 1)):  # one column
        return ","
    try:
        return csv.Sniffer().sniff("".join(lines[first:]), "".join(SEPARATORS)).delimiter
    except csv.Error as error:
        raise ValueError(
            "The rows differ in their number of cells, so the separator cannot be told. Look for a stray one."
        ) from error


def read_rows(path: Path, separator: str, columns: list[str]) -> Iterator[Row | pl.DataFrame]:
    """A stretch of lines that each hold just these columns comes as a frame, which is quicker."""
    csv.field_size_limit(_LONGEST_CELL)
    line, size = 1, _FIRST_CHUNK
    with path.open(encoding="utf_8", newline="") as file:
        while lines := file.readlines(size):
            first, size = line, min(4 * size, _LARGEST_CHUNK)
            if len(columns) > 1 and _are_regular(pl.Series(lines), separator, len(columns)):
                line += len(lines)
                yield _as_frame(lines, separator, columns).with_columns(pl.int_range(first, line).alias(LINE))
                continue
            reader = csv.reader(itertools.chain(lines, file), delimiter=separator, skipinitialspace=True)
            while reader.line_num < len(lines):
                cells, further = next(reader), first + reader.line_num - 1 - line
                if further > _MOST_LINES_IN_A_CELL or (further and cells[-1].endswith("\n")):
                    raise ValueError(f'Row {line} opens a quotation mark (") that is not closed.')
                yield line, cells
                line += further + 1


def _are_regular(lines: pl.Series, separator: str, width: int) -> bool:
    """Whether quotation marks only enclose whole cells, no cell starts with a space, and none is lacking."""
    cell = rf'(?:"(?:[^"\n]|"")*"|[^" \ufeff{separator}][^"{separator}]*|)'
    if not lines.str.contains(rf"^{cell}(?:[{separator}]{cell})*\n?$").all():
        return False
    bare = lines.str.replace_all('"[^"]*"', "")
    return bool((bare.str.count_matches(separator, literal=True) == width - 1).all())


def _as_frame(lines: list[str], separator: str, columns: list[str]) -> pl.DataFrame:
    schema = dict.fromkeys(columns, pl.String)
    return pl.read_csv(
        "".join(lines).encode(), has_header=False, separator=separator, schema=schema
    ).fill_null("")
