"""Reading a file to predict from: once, in batches, and as the training table was read."""

import itertools
from collections.abc import Iterator
from typing import Any

import polars as pl

from oobforest.data.errors import listing
from oobforest.data.parsing import Parsed, parse
from oobforest.data.schema import Schema
from oobforest.data.spelling import CATEGORY, DATE, NUMERIC, Spelling
from oobforest.reading.categories import as_text, read_levels
from oobforest.reading.columns import (
    Styles,
    TextColumn,
    numbers_among,
    stray_error,
    style_advice,
    without_codes,
)
from oobforest.reading.headers import LINE
from oobforest.reading.names import how_read, match_name
from oobforest.reading.options import FileOptions
from oobforest.reading.sources import Source

_Typed = dict[str, tuple[TextColumn, Parsed]]
_HOW_TO_WRITE = {NUMERIC: "", DATE: ". A date may be written as 2020-12-31"}


class NewRows:
    """`habits` are those of the training file, if the command line fitted the model."""

    def __init__(self, source: Source, options: FileOptions, schema: Schema, habits: dict[str, Any]) -> None:
        self._source, self._schema = source, schema
        self._places = {name: column for column, name in enumerate(_find_columns(source, schema))}
        self._missing = habits.get("missing", []) + options.missing
        self._codes = habits.get("missing_numbers", []) + numbers_among(options.missing)
        self._styles = styles = Styles.told_by(options)
        styles.usual = dict(habits.get("usual", {}))
        is_alike = source.separator == styles.usual.pop("separator", None)
        if not is_alike:  # the file was saved another way, perhaps with another decimal mark
            styles.usual.pop(NUMERIC, None)
        styles.assume(source.separator, [True])
        for name, column in self._places.items():
            if (style := self._spelling(column).style) and (is_alike or self._kind(column) != NUMERIC):
                styles.trained[name] = style
        if source.grid is not None:  # so that predictions line up with the rows of a sheet
            source.grid.keeps_blanks = True

    def __iter__(self) -> Iterator[pl.DataFrame]:
        """Batches with the model's columns, in its order, and LINE."""
        waiting: list[tuple[pl.DataFrame, _Typed]] = []  # for a later cell to show a style
        for batch in filter(len, self._source.batches):
            typed = self._parse(batch)
            self._styles.learn({name: parsed for name, (_, parsed) in typed.items()})
            waiting.append((batch, typed))
            if not self._styles.doubts:
                yield from itertools.starmap(self._convert, waiting)
                waiting.clear()
        self._styles.check_settled()

    def _spelling(self, column: int) -> Spelling:
        return self._schema.spellings.get(column, Spelling())

    def _levels(self, column: int) -> list[Any]:
        return self._schema.levels.get(column) or self._schema.orders.get(column, [])

    def _kind(self, column: int) -> str:
        """Levels that are numbers are spelled as numbers, unless they are too long to be floats."""
        if levels := self._levels(column):
            are_numbers = all(
                isinstance(end, int | float) and abs(end) < 2**53 for end in (levels[0], levels[-1])
            )
            return NUMERIC if are_numbers else CATEGORY
        return CATEGORY if column in self._schema.empty else self._schema.kind(column)

    def _parse(self, batch: pl.DataFrame) -> _Typed:
        typed = {}
        for name, column in self._places.items():
            kind, spelling = self._kind(column), self._spelling(column)
            if kind == CATEGORY or batch[name].dtype != pl.String:
                continue
            text = TextColumn(batch[name], [*self._missing, *spelling.strays])
            style = self._styles.of(name, kind)
            parsed = parse(text.cells, kind, style, spelling.first_year, spelling.percent)
            if parsed.is_stray.any():
                in_other_style = style is not None and not parse(text.cells, kind).is_stray.any()
                advice = style_advice(kind) if in_other_style else _HOW_TO_WRITE[kind]
                raise stray_error(batch, text, parsed, advice)
            typed[name] = text, parsed
        return typed

    def _convert(self, batch: pl.DataFrame, typed: _Typed) -> pl.DataFrame:
        columns = []
        for name, column in self._places.items():
            values, levels = batch[name], self._levels(column)
            if name in typed:
                text, parsed = typed[name]
                values = text.spread(parsed.values(self._styles.of(name, parsed.kind)))
                if name in self._source.percents and self._spelling(column).percent == 1:
                    values = (100 * values).round_sig_figs(15)
            elif values.dtype == pl.String or (levels and isinstance(levels[0], str)):
                known = [level for level in levels if isinstance(level, str)]
                values = read_levels(as_text(values), self._missing, known)
            columns.append(without_codes(values, self._codes).alias(self._schema.names[column]))
        return pl.DataFrame([*columns, batch[LINE]])


def _find_columns(source: Source, schema: Schema) -> list[str]:
    present = set(source.columns)
    found: list[Any] = [name if name in present else match_name(name, source) for name in schema.names]
    if not schema.named and None in found and len(source.columns) == schema.n_columns:
        return source.columns
    # Two of the model's columns may differ only in case, and one of the file's cannot stand for both.
    taken = present & set(schema.names)
    pairs = zip(schema.names, found, strict=True)
    if lacking := [name for name, own in pairs if own is None or (own != name and own in taken)]:
        raise ValueError(
            f"The file lacks columns that the model was fitted on: {listing(lacking)}. "
            f"It has {listing(source.columns, 10)}. {how_read(source)}"
        )
    return found
