"""A column as the numbers or dates that it held in training, whatever its type now."""

import warnings

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.columns import Column
from oobforest.data.errors import changed_kind, listing
from oobforest.data.iso import iso_seconds
from oobforest.data.spelling import CATEGORY, DATE, HOLDS, NUMERIC, POINT, Spelling
from oobforest.data.values import as_number, is_date


def convert(column: Column, name: str, kind: str, spelling: Spelling | None) -> Array:
    """`spelling` is given if the column was text in training, which makes a new word a gap and no error."""
    if column.kind != CATEGORY:
        if column.kind != kind and not np.isnan(column.values).all():
            raise changed_kind(name, HOLDS[kind], HOLDS[column.kind])
        return column.values
    if kind == DATE and (dates := iso_seconds(column.levels)) is not None:
        return column.mapped(dates)
    numbers, texts = np.empty(len(column.levels)), []
    for place, value in enumerate(column.levels):
        if isinstance(value, str):
            texts.append(place)
            continue
        numbers[place] = as_number(value, f"Column {name!r}")
        if is_date(value) != (kind == DATE):
            raise changed_kind(name, HOLDS[kind], HOLDS[DATE if is_date(value) else NUMERIC])
    if texts:
        numbers[texts] = _read_text(column, texts, name, kind, spelling)
    return column.mapped(numbers)


def _read_text(column: Column, places: list[int], name: str, kind: str, spelling: Spelling | None) -> Array:
    from oobforest.data.parsing import cells_of, parse

    known = spelling or Spelling()
    cells = cells_of([column.levels[place] for place in places], known.strays)
    parsed = parse(
        cells, kind, known.style or (POINT if kind == NUMERIC else None), known.first_year, known.percent
    )
    if kind == DATE and parsed.doubt:
        raise ValueError(
            f"Column {name!r} holds dates such as {parsed.doubt!r}, which could have the day or the month "
            "first. Convert them to dates, or write them as 2020-12-31."
        )
    numbers = parsed.numbers()
    strays = [places[place] for place in np.flatnonzero(np.isnan(numbers) & cells.is_not_null().to_numpy())]
    if strays and spelling is None:
        example = f"text such as {column.levels[strays[0]]!r} in row {column.first_row(strays[0])}"
        raise changed_kind(name, HOLDS[kind], example)
    if strays:
        warnings.warn(
            f"Column {name!r} held {HOLDS[kind]} in training, so "
            f"{listing([column.levels[place] for place in strays])} counts as missing.",
            stacklevel=2,
        )
    return numbers
