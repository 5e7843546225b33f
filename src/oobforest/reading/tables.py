"""Reading a user's file: whole, to fit on, or in batches and as in training, to predict."""

from collections.abc import Collection, Iterator
from typing import Any

import polars as pl

from oobforest.data.errors import listing, suggestion
from oobforest.data.schema import Schema
from oobforest.data.vectors import CATEGORY, DATE, NUMERIC
from oobforest.reading.cells import COMMA, POINT, TRUTHS
from oobforest.reading.columns import Reading
from oobforest.reading.grids import LINE, tidy
from oobforest.reading.sources import Source

_COMPACT_DATE = r"^((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)$"  # a date only in the column of times


def _match(name: str, source: Source) -> str | None:
    """The column of this name or, failing that, the only one that differs in case or spacing."""
    if name in source.columns:
        return name
    alike = [column for column in source.columns if tidy(column).casefold() == tidy(name).casefold()]
    return alike[0] if len(alike) == 1 else None


def find_name(name: str, source: Source, option: str) -> str:
    if found := _match(name, source):
        return found
    raise ValueError(
        f"{option} names the column {name!r}, which the file lacks. {suggestion(name, source.columns)} "
        f"(It was read as {source.description}, in {len(source.columns)} column(s).)"
    )


def _assume_style(source: Source, reading: Reading, has_commas: bool) -> None:
    """Where commas are not the separator, "1,234" is open; where semicolons are, so is "1.234"."""
    if source.separator == "," or (source.separator != ";" and not has_commas):
        reading.usual.setdefault(NUMERIC, POINT)


def read_whole(
    source: Source, reading: Reading, target: str, skipped: Collection[str], time: str | None
) -> pl.DataFrame:
    """Columns that `reading.kinds` does not name yet are typed from their cells."""
    batches = list(source.batches())
    if not sum(map(len, batches)):
        raise ValueError("The file has a header but no rows.")
    frame, told = pl.concat(batches, rechunk=True), dict(reading.kinds)
    reading.kinds.clear()
    for name in source.columns:
        column, is_text = frame[name], frame[name].dtype == pl.String
        if name in skipped or (
            source.grid and name in source.grid.unnamed and (column.str.strip_chars() == "").all()
        ):
            continue
        if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
            raise ValueError(
                f"Column {name!r} holds {column.dtype}, which a forest cannot use. Leave it out with --drop."
            )
        if name in told:
            frame, reading.kinds[name] = frame.with_columns(as_text(column)), told[name]
        elif (
            is_text
            and name == target
            and column.str.strip_chars().str.to_lowercase().is_in(list(TRUTHS)).any()
        ):
            frame, reading.kinds[name] = frame.with_columns(_one_spelling(column)), CATEGORY
        elif name == time and as_text(column).str.contains(_COMPACT_DATE).all():
            frame = frame.with_columns(as_text(column).str.replace(_COMPACT_DATE, "$1-$2-$3"))
            reading.kinds[name] = DATE
        else:
            reading.kinds[name] = (
                reading.guess_kind(frame, name) if is_text and (source.grid or name == time) else CATEGORY
            )
    numbers = [frame[name] for name, kind in reading.kinds.items() if kind == NUMERIC]
    _assume_style(source, reading, any(column.str.contains(",").any() for column in numbers))
    reading.settle(lambda: [frame])
    if COMMA in reading.styles.values():
        reading.notes.append("Read numbers with a decimal comma.")
    return reading.convert(frame)


def _one_spelling(truths: pl.Series) -> pl.Series:
    """TRUE and True are one class, and predictions spell it as the file first does."""
    folded = truths.str.strip_chars().str.to_lowercase()
    return truths.replace(
        {own: truths.filter(folded == own.strip().lower())[0] for own in truths.drop_nulls().unique()}
    )


def check_finite(frame: pl.DataFrame) -> None:
    for column in frame:
        if column.dtype.is_float() and column.is_infinite().any():
            row = frame[LINE].filter(column.is_infinite())[0]
            raise ValueError(
                f"Column {column.name!r} holds an infinity in row {row}. "
                "Mend the cell, or pass --missing inf."
            )


def as_text(column: pl.Series) -> pl.Series:
    """A whole number loses its ".0", so that a code reads the same from every format."""
    text = column.fill_nan(None).cast(pl.String).str.strip_suffix(".0") if column.dtype.is_float() else column
    return text.cast(pl.String)


def read_like(source: Source, reading: Reading, schema: Schema) -> Iterator[pl.DataFrame]:
    """Batches with the model's columns, in its order, and LINE."""
    if source.grid is not None:  # so that predictions line up with the rows of a sheet
        source.grid.keeps_blanks = True
    present = set(source.columns)
    found: list[Any] = [name if name in present else _match(name, source) for name in schema.names]
    if not schema.named and None in found and len(source.columns) == schema.n_columns:
        found = source.columns
    if lacking := [name for name, own in zip(schema.names, found, strict=True) if own is None]:
        raise ValueError(
            f"The file lacks columns that the model was fitted on: {listing(lacking)}. "
            f"It has {listing(source.columns, 10)}."
        )
    for column, name in enumerate(found):
        if isinstance(schema.levels.get(column, [0])[0], str):
            reading.levels[name] = schema.levels[column]
        coded_as_numbers = column in schema.levels and isinstance(schema.levels[column][0], int | float)
        reading.kinds[name] = NUMERIC if coded_as_numbers else schema.kind(column)
    if source.separator != reading.usual.pop("separator", source.separator):
        reading.usual.pop(NUMERIC, None)  # the file was saved another way than the training file
    _assume_style(source, reading, True)
    reading.settle(source.batches)
    for batch in source.batches():
        texts = [as_text(batch[name]) for name, kind in reading.kinds.items() if kind == CATEGORY]
        yield reading.convert(batch.with_columns(texts)).rename(
            dict(zip([*found, LINE], [*schema.names, LINE], strict=True))
        )
