"""Delimited text as rows of cells, each with the number of its line. The csv module does all the parsing."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterator

from oobforest.reading.headers import Rows, count_named

SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}  # the rarest in prose first
SAMPLE_LINES = 200
_SAMPLE_SIZE = 2**17  # characters
_ALIASES = {"\\t": "\t", "tab": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_CELLS_PER_CHUNK = 2**13  # so few stay in the processor's cache, and are gone before garbage is collected
_FEWEST_ROWS = 50
_LONGEST_CELL = 2**24
_END = "\0end"  # follows the last line. An open quotation mark swallows it.


def check_separator(given: str) -> str:
    separator = _ALIASES.get(given.lower(), given)
    if len(separator) != 1 or separator in '"\r\n':
        raise ValueError(f"--separator must be one character, such as ';', or the word tab, not {given!r}.")
    return separator


def choose_separator(sample: list[str], expected: Collection[str]) -> str:
    """The one that gives a header with the expected names, and the most rows that are as wide as it."""

    sizes = itertools.accumulate(map(len, sample), initial=0)
    sample = [line[:_SAMPLE_SIZE] for line, above in zip(sample, sizes, strict=False) if above < _SAMPLE_SIZE]

    def merit(separator: str) -> tuple[int, bool, int, int]:
        rows = [row for row in _reader(iter(sample), separator) if row]
        widths = Counter(map(len, rows))
        named, width = max(((count_named(row, expected), len(row)) for row in rows), default=(0, 1))
        if not named:
            width = max(widths, key=lambda own: (own > 1, widths[own], own), default=1)
        # A table of one column is taken for comma-separated, unless its cells hold commas.
        return named, width > 1, widths[width], width + (width == 1 and separator == ",")

    return max(SEPARATORS, key=merit)


def _reader(lines: Iterator[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    csv.field_size_limit(_LONGEST_CELL)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def read_rows(lines: Iterator[str], separator: str) -> Iterator[Rows]:
    parsed, raw = itertools.tee(itertools.chain(lines, [_END]))
    reader = _reader(parsed, separator)
    first, size = 1, SAMPLE_LINES
    while True:
        rows: list[list[str]] = []
        try:
            rows.extend(itertools.islice(reader, size))
        except csv.Error:  # a cell that goes on and on
            raise _unclosed(first + sum(map(_count_lines, rows))) from None
        if not rows:
            return
        own = list(itertools.islice(raw, reader.line_num + 1 - first))  # type: ignore[attr-defined]
        numbers = (
            range(first, first + len(rows)) if len(own) == len(rows) else _starts(rows, own, first, separator)
        )
        first += len(own)
        size = max(_FEWEST_ROWS, _CELLS_PER_CHUNK // max(1, *map(len, rows[-5:])))
        kept = len(rows) - (own[-1] is _END)
        yield Rows(numbers[:kept], rows[:kept])


def _count_lines(row: list[str]) -> int:
    return 1 + "".join(row).count("\n")


def _starts(rows: list[list[str]], lines: list[str], first: int, separator: str) -> list[int]:
    """The line on which each row starts. A cell that spans lines must be closed properly."""
    padding = re.compile(rf'" +(?={re.escape(separator)}|$)')
    starts, start = [], 0
    for row in rows:
        own = lines[start : start + _count_lines(row)]
        if len(own) > 1:
            try:
                next(_reader((padding.sub('"', line) for line in own), separator, strict=True))
            except csv.Error:
                raise _unclosed(first + start) from None
        starts.append(first + start)
        start += len(own)
    if rows[-1] and rows[-1][-1].endswith(_END) and rows[-1] != [_END]:
        raise _unclosed(starts[-1])
    return starts


def _unclosed(line: int) -> ValueError:
    return ValueError(f'Row {line} opens a quotation mark (") that is not closed. Close it, or remove it.')
