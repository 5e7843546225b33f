"""Telling the totals and notes under a table from its last rows."""

import re

import polars as pl

from oobforest.reading.headers import count_filled, is_blank, padded
from oobforest.reading.totals import Sums, has_label, is_number

_DIGITS = re.compile(r"\W*+\d[\d\WTZ]*")  # a date too
_REMARK = re.compile(r"\s*(?:[*#©†]|\(\d+ rows?\)|[^\W\d_][\w ()]{0,30}:(?:\s|$))")  # as in "Source: ..."
_WORDS_IN_PROSE = 4
_MOST_SUMMARIES = 3  # such as a total and a mean


def _shape(cell: str) -> str:
    if _REMARK.match(cell):
        return "remark"
    if is_number(cell) or _DIGITS.fullmatch(cell):
        return "number"
    return "prose" if len(cell.split()) >= _WORDS_IN_PROSE else "words"


def is_thin(cells: list[str], width: int) -> bool:
    """Whether a row has too little in it to be surely data."""
    return width > 1 and (count_filled(cells) <= 1 or (len(cells) != width and _shape(cells[0]) == "remark"))


class Footer:
    """`rows` are the last of a file, and `sample` some of its first."""

    def __init__(self, rows: list[list[str]], sample: list[list[str]], width: int) -> None:
        self._rows, self._width = rows, width
        filled = [place for place, row in enumerate(rows) if not is_blank(row)]
        full = [place for place in filled if not is_thin(rows[place], width)]
        self.start = full[-_MOST_SUMMARIES] if len(full) >= _MOST_SUMMARIES else 0  # all above it is data
        self._suspects = [place for place in filled if place >= self.start]
        self._last_full = full[-1] if full and width > 1 else -1
        top = [place for place, row in enumerate(sample) if not is_thin(row, width)]
        sure = top[-_MOST_SUMMARIES] if len(top) > _MOST_SUMMARIES else len(top[:1])
        self._data = sample[:sure] + [rows[place] for place in filled if full and place < full[-1]]
        self._has_thin_data = not full or any(is_thin(row, width) for row in self._data)
        self._firsts = {row[0].strip() for row in self._data}
        self._shapes = {_shape(first) for first in self._firsts if first}

    def find(self, body: pl.DataFrame, sums: Sums) -> list[int]:
        """The rows that are totals or notes. `body` is the data above `start` that is not yet in `sums`."""
        suspects = [padded(self._rows[place], self._width) for place in self._suspects]
        numbers = sums.read(pl.concat([body, pl.DataFrame(suspects, body.schema, orient="row")]))
        sums.add(numbers[:, :, : len(body)])
        skipped: list[int] = []
        for at, (place, cells) in enumerate(zip(self._suspects, suspects, strict=True), len(body)):
            is_apart = place > 0 and (place - 1 in skipped or is_blank(self._rows[place - 1]))
            is_note = place > self._last_full and self._is_note(self._rows[place], is_apart)
            is_total = sums.are_in(cells, numbers[:, :, at])
            if is_note or is_total or self._is_bare_total(cells):
                skipped.append(place)
            else:
                sums.add(numbers[:, :, at : at + 1])
        return skipped

    def is_named_total(self, cells: list[str]) -> bool:
        return has_label(cells[:1]) and cells[0].strip() not in self._firsts

    def _is_bare_total(self, cells: list[str]) -> bool:
        """Its sums may be of other rows, but it leaves most cells empty, as no row of data does."""
        filled = count_filled(cells)
        is_bare = (
            2 * filled < self._width
            and bool(self._data)
            and all(count_filled(row) > filled for row in self._data)
        )
        return is_bare and self.is_named_total(cells)

    def _is_note(self, cells: list[str], is_apart: bool) -> bool:
        """A note is unlike the cells above it, or lies apart: after a blank row, a total or another note."""
        first = cells[0].strip()
        shape = _shape(first)
        if shape == "number" or first in self._firsts or not first:
            return False
        if self._width == 1:
            return shape == "remark" and self._shapes == {"number"}
        if count_filled(cells) > 1:  # a note may hold the separator
            return shape not in self._shapes
        if self._has_thin_data:
            return len(cells) == 1 or (shape == "remark" and bool(self._data) and shape not in self._shapes)
        is_unlike = shape not in self._shapes and (shape != "words" or self._shapes == {"number"})
        return len(cells) == 1 or is_apart or is_unlike
