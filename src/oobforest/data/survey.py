"""Deciding what a table's columns hold, from a summary that can be gathered a piece at a time."""

import warnings
from collections import Counter
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data import limits
from oobforest.data.columns import Column
from oobforest.data.errors import listing
from oobforest.data.iso import iso_seconds
from oobforest.data.levels import sort_levels
from oobforest.data.spelling import (
    CATEGORY,
    DATE,
    FEW_CODES,
    HOLDS,
    NUMERIC,
    POINT,
    Spelling,
    century_around,
    is_mostly_readable,
)
from oobforest.data.text import type_text
from oobforest.data.values import as_text, is_date

if TYPE_CHECKING:
    from oobforest.data.parsing import Parsed


class Tally(NamedTuple):
    """All that the type of a column depends on."""

    kind: str
    is_empty: bool
    levels: list[Any] = []  # noqa: RUF012
    counts: Array | None = None  # of each level, unless the column is declared a category
    order: list[Any] | None = None

    @classmethod
    def of(cls, column: Column) -> "Tally":
        if column.kind != CATEGORY:
            return cls(column.kind, bool(np.isnan(column.values[0]) and np.isnan(column.values).all()))
        counts = None if column.declared else column.counts()
        return cls(CATEGORY, not column.levels, column.levels, counts, column.order)

    @classmethod
    def merge(cls, tallies: list["Tally"], name: str) -> "Tally":
        tallies = [tally for tally in tallies if not tally.is_empty] or tallies[:1]
        first = tallies[0]
        if other := next((tally for tally in tallies if tally.kind != first.kind), None):
            raise ValueError(
                f"Column {name!r} holds {HOLDS[first.kind]} in some partitions and {HOLDS[other.kind]} "
                "in others. Give it one type with astype."
            )
        total: Counter[Any] = Counter()
        for tally in tallies:
            counts = [1] * len(tally.levels) if tally.counts is None else tally.counts.tolist()
            total.update(dict(zip(tally.levels, counts, strict=True)))
        return first._replace(
            levels=list(total),
            counts=None if first.counts is None else np.array(list(total.values()), int),
            order=first.order if all(tally.order == first.order for tally in tallies) else None,
        )


class Typed(NamedTuple):
    kind: str
    levels: list[Any] = []  # noqa: RUF012
    spelling: Spelling | None = None
    numbers: Array | None = None  # of each value in the tally, if it was text


def type_columns(tallies: dict[int, Tally], names: list[str]) -> dict[int, Typed]:
    typed: dict[int, Typed] = {}
    parsed: dict[int, Parsed] = {}
    for column, tally in tallies.items():
        types = set(map(type, tally.levels))
        if tally.counts is None or tally.is_empty:
            typed[column] = _category(tally.levels, names[column])._replace(kind=tally.kind)
        elif not any(issubclass(kind, str) for kind in types):
            typed[column] = Typed(DATE if is_date(tally.levels[0]) else NUMERIC)
        elif (dates := iso_seconds(tally.levels)) is not None:
            typed[column] = Typed(DATE, [], Spelling(None, century_around(dates)), dates)
        elif found := type_text(_texts(tally, names[column]), tally.counts):
            parsed[column] = found
        else:
            typed[column] = _category(_texts(tally, names[column]), names[column])
    if parsed:
        from oobforest.data.parsing import shown_style

        usual = {kind: shown_style(parsed.values(), kind) for kind in (NUMERIC, DATE)}
        usual[NUMERIC] = usual[NUMERIC] or POINT
        for column, found in parsed.items():
            style = found.style or (usual[found.kind] if found.doubt else None)
            typed[column] = _settle(found, style, tallies[column], names[column])
    return dict(sorted(typed.items()))


class MixedColumn(ValueError):
    """Raised where the rows are not at hand, so that whoever has them can name the row."""

    def __init__(self, name: str, word: str, row: int | None = None) -> None:
        super().__init__(name, word, row)
        self.name, self.word, self.row = name, word, row

    def __str__(self) -> str:
        where = "a row" if self.row is None else f"row {self.row}"
        return (
            f"Column {self.name!r} mixes text with other values: {where} holds {self.word!r}. "
            "Mend that cell, or make the whole column text."
        )


def _texts(tally: Tally, name: str) -> list[str]:
    if set(map(type, tally.levels)) == {str}:
        return tally.levels
    return [as_text(level, f"Column {name!r}") for level in tally.levels]


def _category(levels: list[Any], name: str) -> Typed:
    limits.check_levels(len(levels), name)
    return Typed(CATEGORY, sort_levels(set(levels)))


def _settle(parsed: "Parsed", style: str | None, tally: Tally, name: str) -> Typed:
    """Where the command line would stop and ask, take the reading that loses least."""
    assert tally.counts is not None
    texts, numbers = _texts(tally, name), parsed.numbers(style)
    if parsed.doubt and style is None:
        warnings.warn(
            f"Column {name!r} is read as categories, since dates such as {parsed.doubt!r} could have "
            "the day or the month first. Convert it to dates.",
            stacklevel=2,
        )
        return _category(texts, name)
    is_filled = parsed.cells.is_not_null().to_numpy()
    is_stray = is_filled & ~np.isfinite(numbers)
    strays = sorted(texts[place] for place in np.flatnonzero(is_stray))
    if strays:
        if texts is not tally.levels and strays[0] in tally.levels:
            raise MixedColumn(name, strays[0])
        readable = int(is_filled.sum()) - len(strays)
        rows, stray_rows = (int(tally.counts[chosen].sum()) for chosen in (is_filled, is_stray))
        if readable <= FEW_CODES or parsed.has_codes():
            return _category(texts, name)
        if not is_mostly_readable(rows, stray_rows, len(strays), readable):
            return _category(texts, name)
        warnings.warn(
            f"Column {name!r} is read as {HOLDS[parsed.kind]}, so {listing(strays)} counts as missing "
            f"in {stray_rows:,} row(s). If it holds categories, name it in categorical_features.",
            stacklevel=2,
        )
    spelling = parsed.spelling(style)._replace(strays=tuple(strays))
    return Typed(parsed.kind, [], spelling, np.where(is_stray, np.nan, numbers))
