"""Finding the table in a grid of cells, among titles, blank rows and footers."""

import itertools
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from typing import Any, TypeAlias

import polars as pl

from oobforest.data.frames import check_unique

Row: TypeAlias = tuple[int, list[str]]  # its number in the file, and its cells
LINE = "\0line"

_CELLS_PER_BATCH = 400_000
_LOOK_AHEAD = 200
_BLANK = r"^[\s\x1c-\x1f]*$"  # what Python strips, which is more than polars does
_TOTAL = r"(?i:(grand )?totals?:?|sum:?)"


def tidy(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).replace("\ufeff", "").split())


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


class Grid:
    def __init__(self, rows: Callable[[list[str]], Iterator[Any]], expected: Collection[str]) -> None:
        """Once `rows` is told the columns, it may give a stretch of rows as a frame with a LINE column."""
        self._rows = rows
        self.keeps_blanks = False  # whether a row of empty cells inside the table counts as a row
        top = list(itertools.islice((row for row in rows([]) if _filled(row[1])), _LOOK_AHEAD))
        if not top:
            raise ValueError("The file is empty.")
        widths = [_filled(cells) for _, cells in top]
        wide = [place for place, width in enumerate(widths) if 2 * width > sorted(widths)[len(widths) // 2]]
        named = [place for place in wide if any(tidy(cell) in expected for cell in top[place][1])]
        self._titles = (named or wide)[0]
        self._header_line, self._header = top[self._titles]
        self.columns = [tidy(cell) or f"column {place}" for place, cell in enumerate(self._header, 1)]
        self.unnamed = {name for name, cell in zip(self.columns, self._header, strict=True) if not tidy(cell)}
        check_unique(self.columns)
        self.notes: list[str] = []

    def batches(self) -> Iterator[pl.DataFrame]:
        self.notes[:] = [f"Skipped {self._titles} row(s) above the header."] * bool(self._titles)
        size = max(100, _CELLS_PER_BATCH // len(self.columns))
        for are_frames, parts in itertools.groupby(self._body(), lambda part: isinstance(part, pl.DataFrame)):
            if are_frames:
                yield from parts
                continue
            while batch := list(itertools.islice(parts, size)):
                lines, cells = zip(*batch, strict=True)
                frame = pl.DataFrame(dict(zip(self.columns, zip(*cells, strict=True), strict=True)))
                yield frame.with_columns(pl.Series(LINE, lines))

    def _parts(self) -> Iterator[Row | pl.DataFrame]:
        """A frame stays whole only if it can hold no title, header, blank row or total."""
        for part in self._rows(self.columns):
            if isinstance(part, pl.DataFrame) and not self._is_all_data(part):
                yield from ((row[-1], list(row[:-1])) for row in part.iter_rows())
            else:
                yield part

    def _is_all_data(self, frame: pl.DataFrame) -> bool:
        first = frame[:, 0].str.strip_chars()
        if frame[LINE][0] <= self._header_line or first.str.contains(f"^(?:{_TOTAL})$").any():
            return False
        suspects = frame.filter(first.str.contains(_BLANK) | (frame[:, 0] == self._header[0]))
        return all(_filled(cells) and cells != self._header for *cells, _ in suspects.iter_rows())

    def _body(self) -> Iterator[Any]:
        width = len(self.columns)
        doubtful: list[Row] = []  # footers, if nothing follows them
        for part in self._parts():
            if isinstance(part, pl.DataFrame):
                yield from (self._squared(*row) for row in doubtful)
                doubtful.clear()
                yield part
                continue
            line, cells = part
            if line <= self._header_line or cells == self._header:  # files may be joined end to end
                continue
            if not any(map(str.strip, cells)):
                doubtful += [(line, [""] * width)] * (self.keeps_blanks and (len(cells) > 1 or width == 1))
                continue
            is_note = len(cells) == 1 < width and re.search(r"[^\W\d_]", cells[0])
            if is_note or re.fullmatch(_TOTAL, cells[0].strip()):
                doubtful.append((line, cells))
                continue
            if doubtful:
                yield from (self._squared(*row) for row in doubtful)
                doubtful.clear()
            yield (line, cells) if len(cells) == width else self._squared(line, cells)
        if doubtful := [row for row in doubtful if _filled(row[1])]:
            self.notes.append(
                f"Skipped {len(doubtful)} row(s) of totals or notes at the end, from row {doubtful[0][0]}."
            )

    def _squared(self, line: int, cells: list[str]) -> Row:
        width = len(self.columns)
        if _filled(cells[width:]) or _filled(self._header[len(cells) :]):
            cause = (
                "A separator inside a cell needs quotation marks around it."
                if len(cells) > width
                else "Is it cut short?"
            )
            raise ValueError(f"Row {line} has {len(cells)} cells, but the header has {width}. {cause}")
        return line, (cells + [""] * width)[:width]
