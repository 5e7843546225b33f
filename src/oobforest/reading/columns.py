"""Deciding what each column of text holds, from all its rows, and reading it so."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import polars as pl

from oobforest.data.vectors import CATEGORY, DATE, NUMERIC
from oobforest.reading.cells import (
    COMMA,
    DAY_FIRST,
    GAPS,
    GAPS_AMONG_NUMBERS,
    MONTH_FIRST,
    POINT,
    looks_dated,
    read_dates,
    read_numbers,
    without_gaps,
)
from oobforest.reading.grids import LINE

_STYLES = {NUMERIC: (POINT, COMMA), DATE: (DAY_FIRST, MONTH_FIRST)}
_READERS: dict[str, Callable[[pl.Series, str], pl.Series]] = {NUMERIC: read_numbers, DATE: read_dates}
_DOUBTS = {
    NUMERIC: (
        "could have a decimal point or a decimal comma. Say which with --decimal point or --decimal comma"
    ),
    DATE: "could have the day or the month first. Say which with --dates dmy or --dates mdy",
}


@dataclass
class Reading:
    """How the columns of one file are read.

    Attributes:
        kinds: Of each column that is wanted.
        missing: Further words that mean a gap.
        told: For numbers and dates, the style that the user named.
        usual: The style to assume where the file leaves it open.
        styles: The style that was settled on for each column.
        levels: For some columns, text that is known to be a level, even if it looks like a gap.
    """

    kinds: dict[str, str] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    told: dict[str, str] = field(default_factory=dict)
    usual: dict[str, str] = field(default_factory=dict)
    styles: dict[str, str] = field(default_factory=dict)
    levels: dict[str, list[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def told_by(cls, missing: list[str], decimal: str | None, dates: str | None) -> "Reading":
        return cls(
            missing=missing,
            told={kind: style for kind, style in ((NUMERIC, decimal), (DATE, dates)) if style},
        )

    def _cells(self, text: pl.Series, kind: str) -> pl.Series:
        gaps = [*GAPS, *(word.strip().lower() for word in self.missing)]
        return without_gaps(text, gaps if kind == CATEGORY else gaps + GAPS_AMONG_NUMBERS)

    def guess_kind(self, frame: pl.DataFrame, name: str) -> str:
        """A column that is nearly all numbers is numeric, so that `settle` will report its stray words."""
        if (frame[name].str.strip_chars() == "+").any():
            self.levels[name] = ["+", "-"]
        cells = self._cells(frame[name], NUMERIC)
        if cells.count() == 0:
            return CATEGORY if self._cells(frame[name], CATEGORY).count() else NUMERIC
        kind, distinct = DATE if looks_dated(cells) else NUMERIC, cells.drop_nulls().unique()
        if (
            kind == NUMERIC
            and distinct.str.contains(r"^(0\d+|\d{17,})$").any()
            and distinct.str.contains(r"^\d+$").all()
        ):
            return CATEGORY  # codes such as 007
        words = distinct
        for style in _STYLES[kind]:
            words = words.filter(_READERS[kind](words, style).is_null())
        strays, readable = int(cells.is_in(words.implode()).sum()), len(distinct) - len(words)
        if strays == 0:
            return kind
        few_codes = readable <= 10 and strays > 2 and words.str.contains(r"\d").all()  # such as 1, 2 and 3+
        mostly = strays <= max(cells.count() / 10, min(2, cells.count() / 3)) or (
            len(words) <= 3 and readable > 10
        )
        if mostly and not few_codes:
            return kind
        if 2 * strays <= cells.count():
            row = frame.filter(cells.is_in(words.implode()))
            self.notes.append(
                f"Read {name!r} as categories, since it holds text too, "
                f"such as {row[name][0]!r} in row {row[LINE][0]}."
            )
        return CATEGORY

    def _choices(self, kind: str) -> list[str]:
        return [self.told[kind]] if kind in self.told else list(_STYLES[kind])

    def settle(self, batches: Callable[[], Iterable[pl.DataFrame]]) -> None:
        """Find the style that reads every cell of each column.

        Raises ValueError if none does, or if two disagree.
        """
        open_styles = {name: self._choices(kind) for name, kind in self.kinds.items() if kind != CATEGORY}
        doubtful: dict[str, str] = {}
        for batch in batches():
            for name, styles in open_styles.items():
                if batch[name].dtype == pl.String:
                    self._narrow(batch, name, styles, doubtful)
                if not styles:
                    raise self._unreadable(batches(), name)
        for kind in _STYLES:
            own = {name: styles for name, styles in open_styles.items() if self.kinds[name] == kind}
            shown = {styles[0] for styles in own.values() if len(styles) == 1}
            if len(shown) == 1:  # what the rest of the file does
                self.usual[kind] = shown.pop()
            for name, styles in own.items():
                if len(styles) > 1 and name in doubtful and kind not in self.usual:
                    raise ValueError(f"Column {name!r} is ambiguous: {doubtful[name]!r} {_DOUBTS[kind]}.")
                self.styles[name] = self.usual[kind] if len(styles) > 1 and kind in self.usual else styles[0]

    def _narrow(self, batch: pl.DataFrame, name: str, styles: list[str], doubtful: dict[str, str]) -> None:
        kind = self.kinds[name]
        cells = self._cells(batch[name], kind)
        if len(styles) > 1:  # the wrong style is slow to read, and a few cells mostly rule it out
            few = cells.head(100)
            styles[:] = [style for style in styles if _READERS[kind](few, style).count() == few.count()]
        readings = {style: _READERS[kind](cells, style) for style in styles}
        styles[:] = [style for style, values in readings.items() if values.count() == cells.count()]
        if len(styles) == 2 and (differs := readings[styles[0]] != readings[styles[1]]).any():
            doubtful.setdefault(name, cells.filter(differs)[0])

    def _unreadable(self, batches: Iterable[pl.DataFrame], name: str) -> ValueError:
        """Blame the cells that fail in the style that reads the most of the whole file."""
        kind, counts = self.kinds[name], Counter[str]()
        firsts: dict[str, tuple[int, str]] = {}
        for batch in batches:
            cells = self._cells(batch[name], kind)
            for style in self._choices(kind):
                rows = batch.filter(_READERS[kind](cells, style).is_null() & cells.is_not_null())
                counts[style] += len(rows)
                if len(rows):
                    firsts.setdefault(style, (rows[LINE][0], rows[name][0]))
        best = min(firsts, key=lambda style: counts[style])
        (line, cell), more = firsts[best], counts[best] - 1
        return ValueError(
            f"Column {name!r} holds {'numbers' if kind == NUMERIC else 'dates'}, "
            f"but row {line} has {cell[:60]!r}"
            + (f", and {more:,} more rows cannot be read" if more else "")
            + ". Mend the cell, or pass --missing with that text if it means a gap."
        )

    def convert(self, batch: pl.DataFrame) -> pl.DataFrame:
        return pl.DataFrame(
            [self._convert(batch[name], kind) for name, kind in self.kinds.items()] + [batch[LINE]]
        )

    def _convert(self, column: pl.Series, kind: str) -> pl.Series:
        if column.dtype != pl.String:
            return column
        cells = self._cells(column, kind)
        if kind != CATEGORY:
            return _READERS[kind](cells, self.styles[column.name])
        tidied = cells.str.normalize("NFC").str.replace_all("\u00a0", " ")
        if not (levels := self.levels.get(column.name)):
            return tidied
        # A model that was fitted from Python may know levels with any spelling.
        known = {level.strip(): level for level in levels} | {level: level for level in levels}
        exact, bare = (
            text.replace_strict(known, default=None) for text in (column, column.str.strip_chars())
        )
        return exact.fill_null(bare).fill_null(tidied)
