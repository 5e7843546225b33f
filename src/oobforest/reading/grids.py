"""Finding the table in a grid of cells, among titles, blank rows and footers. The grid is read once."""

import itertools
from collections.abc import Collection, Iterator
from typing import TypeAlias

import numpy as np
import polars as pl

from oobforest.compiled.buffers import Array
from oobforest.data.frames import check_unique
from oobforest.reading.footers import Footer, is_thin
from oobforest.reading.headers import LINE, Rows, count_filled, find_header, is_blank, padded, tidy
from oobforest.reading.totals import Sums

_Cells: TypeAlias = tuple[Array, pl.Series]  # the lines of some rows, and their cells end to end

_CELLS_PER_BATCH = 2_000_000
_LOOK_AHEAD = 200
_LONGEST_FOOTER = 50  # filled rows
_BLANK = r"^[\s\x1c-\x1f]*$"  # what Python strips, which is more than polars does


class Grid:
    def __init__(self, chunks: Iterator[Rows], expected: Collection[str]) -> None:
        self.keeps_blanks = False  # whether a row of empty cells inside the table counts as a row
        self.notes: list[str] = []
        lines: list[int] = []
        cells: list[list[str]] = []
        filled: list[int] = []
        while len(filled) < _LOOK_AHEAD and (chunk := next(chunks, None)):
            filled += [place for place, row in enumerate(chunk.cells, len(cells)) if not is_blank(row)]
            lines += chunk.lines
            cells += chunk.cells
        if not filled:
            raise ValueError("The file is empty.")
        top = [cells[place] for place in filled[:_LOOK_AHEAD]]
        titles = find_header(top, expected)
        if titles:
            self.notes.append(f"Skipped {titles} row(s) above the header.")
        self._header, start = top[titles], filled[titles] + 1
        self.columns = [tidy(cell) or f"column {place}" for place, cell in enumerate(self._header, 1)]
        self.unnamed = {name for name, cell in zip(self.columns, self._header, strict=True) if not tidy(cell)}
        check_unique(self.columns)
        self._width = len(self.columns)
        self._chunks = itertools.chain([Rows(lines[start:], cells[start:])], chunks)
        self._sample = top[titles + 1 :]

    def batches(self) -> Iterator[pl.DataFrame]:
        """Columns of text, and LINE."""
        sums = Sums([padded(row, self._width) for row in self._sample if not is_thin(row, self._width)])
        held: list[_Cells] = []
        last_lines: list[int] = []  # these rows wait, since they may be the footer
        last: list[list[str]] = []
        for chunk in self._chunks:
            last_lines += chunk.lines
            last += chunk.cells
            if all(map(is_blank, chunk.cells)):
                continue
            if sum(len(cells) for _, cells in held) >= _CELLS_PER_BATCH:
                batch, held = self._frame(held), []
                sums.add(sums.read(batch))
                yield batch
            filled = (place for place in reversed(range(len(last))) if not is_blank(last[place]))
            cut = next(itertools.islice(filled, _LONGEST_FOOTER, None), 0)
            held.append(self._flat(last_lines[:cut], last[:cut]))
            del last_lines[:cut], last[:cut]
        yield self._finish(held, last_lines, last, sums)

    def _finish(
        self, held: list[_Cells], lines: list[int], rows: list[list[str]], sums: Sums
    ) -> pl.DataFrame:
        """The last batch, without its footer."""
        footer = Footer(rows, self._sample, self._width)
        start = footer.start
        body = self._frame([*held, self._flat(lines[:start], rows[:start])])
        skipped = footer.find(body.drop(LINE), sums)
        if skipped:
            self.notes.append(
                f"Skipped {len(skipped)} row(s) of totals or notes at the end, from row {lines[skipped[0]]}."
            )
        places = [place for place in range(start, len(rows)) if place not in skipped]
        while places and is_blank(rows[places[-1]]):
            places.pop()
        if places and footer.is_named_total(rows[places[-1]]):
            self.notes.append(
                f"Kept row {lines[places[-1]]}, {rows[places[-1]][0][:30]!r}, since it does not hold "
                "the sums of the rows above. If it is not data, remove it."
            )
        rest = self._flat([lines[place] for place in places], [rows[place] for place in places])
        return pl.concat([body, self._frame([rest])])

    def _flat(self, lines: list[int], rows: list[list[str]]) -> _Cells:
        if set(map(len, rows)) - {self._width}:
            kept = [
                place
                for place, row in enumerate(rows)
                if len(row) > 1 or self._width == 1 or not is_blank(row)
            ]
            lines, rows = [lines[p] for p in kept], [self._squared(lines[p], rows[p]) for p in kept]
        return np.array(lines, int), pl.Series(list(itertools.chain.from_iterable(rows)), dtype=pl.String)

    def _frame(self, parts: list[_Cells]) -> pl.DataFrame:
        cells, width = pl.concat([cells for _, cells in parts], rechunk=True), self._width
        frame = cells.to_frame("cell").select(
            pl.col("cell").gather_every(width, place).alias(name) for place, name in enumerate(self.columns)
        )
        frame = frame.with_columns(pl.Series(LINE, np.concatenate([lines for lines, _ in parts])))
        first = frame.to_series(0)
        if not self.keeps_blanks and first.str.contains(_BLANK).any():
            frame = frame.filter(~pl.all_horizontal(pl.nth(range(width)).str.contains(_BLANK)))
        if width > 1 and (first == self._header[0]).any():  # files may be joined end to end
            frame = frame.filter(pl.any_horizontal(pl.nth(c) != cell for c, cell in enumerate(self._header)))
        return frame

    def _squared(self, line: int, cells: list[str]) -> list[str]:
        if len(cells) == self._width:
            return cells
        is_long, is_short = count_filled(cells[self._width :]), count_filled(self._header[len(cells) :])
        if is_long or (is_short and not is_blank(cells)):
            cause = (
                "A separator inside a cell needs quotation marks around it; or name another with --separator."
                if is_long
                else "Is it cut short? A line break inside a cell needs quotation marks around it."
            )
            count = "1 cell" if len(cells) == 1 else f"{len(cells)} cells"
            raise ValueError(f"Row {line} has {count}, but the header has {self._width}. {cause}")
        return padded(cells, self._width)
