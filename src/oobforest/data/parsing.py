"""A column of text as numbers or dates, in the styles that suit it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from oobforest.compiled.buffers import Array
from oobforest.data.cells import choose_century, looks_dated, read_dates, read_numbers, without_gaps
from oobforest.data.spelling import (
    DATE,
    FEW_CODES,
    GAPS_AMONG_NUMBERS,
    NUMERIC,
    STYLES,
    Spelling,
    century_around,
    is_mostly_readable,
)

_SHOWS_STYLE = {NUMERIC: "[.,]", DATE: r"^\d\d?[/-]\d\d?[/-]"}
_FIRST_CELLS = 100  # the wrong style is slow to read, and a few cells mostly rule it out
_CODE = r"^(0\d+|\d{17,})$"  # a number would lose the zero, or the last digits
_DIGITS = r"^\d+$"
_BOUND = r"^[<>≤≥]=? ?\d+$|^\d+ ?\+$"
_LONE_TYPOS = 2


@dataclass
class Parsed:
    """Cells, with null for a gap, and their values in each style that was tried."""

    kind: str
    cells: pl.Series
    tried: dict[str, pl.Series]
    is_word: pl.Series  # no style reads it

    @cached_property
    def readings(self) -> dict[str, pl.Series]:
        """In the styles that read the most cells."""
        most = max(values.count() for values in self.tried.values())
        return {style: values for style, values in self.tried.items() if values.count() == most}

    @property
    def style(self) -> str | None:
        return next(iter(self.readings)) if len(self.readings) == 1 else None

    def values(self, style: str | None = None) -> pl.Series:
        """In this style if it is among the best."""
        return self.readings.get(style or "", next(iter(self.readings.values())))

    def numbers(self, style: str | None = None) -> Array:
        values = self.values(style)
        return values.to_numpy() if self.kind == NUMERIC else values.to_physical().to_numpy() / 1e6

    @cached_property
    def is_stray(self) -> pl.Series:
        return self.values().is_null() & self.cells.is_not_null()

    @cached_property
    def doubt(self) -> str | None:
        """A cell that the styles read differently."""
        first, *others = self.readings.values()
        if not others or others[0] is first:
            return None
        differs = first.ne_missing(others[0])
        return self.cells.filter(differs)[0] if differs.any() else None

    def has_codes(self) -> bool:
        """Whether what can be read is codes, such as 007."""
        is_code = self.is_word.head(_FIRST_CELLS) | self.cells.head(_FIRST_CELLS).str.contains(_DIGITS)
        if self.kind != NUMERIC or not is_code.all() or not self.cells.str.contains(_CODE).any():
            return False
        return bool((self.cells.str.contains(_DIGITS) | self.is_word).all())

    def spelling(self, style: str | None) -> Spelling:
        if self.kind == NUMERIC:
            has_percent = self.cells.str.contains("%", literal=True).any()
            return Spelling(style, percent=1.0 if has_percent else None)
        return Spelling(style, century_around(self.numbers(style)))


def cells_of(text: Sequence[str] | pl.Series, gaps: Iterable[str] = ()) -> pl.Series:
    further = {word.strip().lower() for word in gaps}
    return without_gaps(pl.Series(text, dtype=pl.String), GAPS_AMONG_NUMBERS | further)


def parse(
    cells: pl.Series,
    kind: str,
    style: str | None = None,
    first_year: int | None = None,
    percent: float | None = None,
    plain: pl.Series | None = None,
) -> Parsed:
    """What is not given is found from the cells. `plain` is their values, if all are plain numbers."""
    century = choose_century(cells) if kind == DATE and first_year is None else first_year or 0

    def read(part: pl.Series, style: str) -> pl.Series:
        if kind == DATE:
            return read_dates(part, style, century)
        numbers = read_numbers(part, style)
        if percent in (None, 1):
            return numbers
        is_percent = part.str.contains("%", literal=True).fill_null(False)
        return (percent * numbers).round_sig_figs(15).zip_with(is_percent, numbers)

    first, second = STYLES[kind]
    values = read(cells, style or first) if plain is None else plain
    readings, is_word = {style or first: values}, values.is_null() & cells.is_not_null()
    if style is not None:
        return Parsed(kind, cells, readings, is_word)
    few = cells.head(_FIRST_CELLS)
    if not cells.str.contains(_SHOWS_STYLE[kind]).any():
        readings[second] = values
    elif is_word.any() or read(few, second).count() == few.count():
        readings[second] = read(cells, second)
        is_word &= readings[second].is_null()
    return Parsed(kind, cells, readings, is_word)


def type_cells(cells: pl.Series, rows: Callable[[pl.Series], int]) -> Parsed | None:
    """The one rule, on a column's distinct cells: None for a category. `rows` counts chosen cells' rows.

    A column that is nearly all numbers or dates has that kind, and the rest of it are strays.
    """
    if not cells.count():
        return None
    plain = cells.cast(pl.Float64, strict=False)
    if plain.count() == cells.count():
        parsed = parse(cells, NUMERIC, plain=plain)
    else:
        is_dated = 2 * rows(looks_dated(cells).fill_null(False)) > rows(cells.is_not_null())
        parsed = parse(cells, DATE if is_dated else NUMERIC)
    if not parsed.is_word.any():
        return None if parsed.has_codes() else parsed
    filled, strays = rows(cells.is_not_null()), rows(parsed.is_word)
    words = cells.filter(parsed.is_word).unique()
    readable = cells.drop_nulls().n_unique() - len(words)
    are_codes = words.str.contains(r"\d" if strays > _LONE_TYPOS else _BOUND).all()  # such as 1, 2 and 3+
    if readable <= FEW_CODES and are_codes:
        return None
    return parsed if is_mostly_readable(filled, strays, len(words), readable) else None


def shown_style(columns: Iterable[Parsed], kind: str) -> str | None:
    """The style of a table's columns of this kind, if those that show one agree."""
    shown = {column.style for column in columns if column.kind == kind} - {None}
    return shown.pop() if len(shown) == 1 else None
