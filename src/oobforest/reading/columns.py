"""A file's columns of numbers and dates: which style they are in, and what to say if that is unclear."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

import polars as pl

from oobforest.data.parsing import Parsed, cells_of, shown_style, type_cells
from oobforest.data.spelling import DATE, HOLDS, NUMERIC, POINT, STYLES
from oobforest.reading.headers import LINE
from oobforest.reading.options import FileOptions

_FIRST_CELLS = 2000
_OPTIONS = {NUMERIC: "--decimal point or --decimal comma", DATE: "--dates dmy or --dates mdy"}
_DOUBTS = {NUMERIC: "a decimal point or a decimal comma", DATE: "the day or the month first"}


def _are_measurements(text: pl.Series) -> bool:
    """Plain numbers that seldom repeat have nothing to tidy, and finding the distinct ones saves nothing."""
    first = text.head(_FIRST_CELLS)
    if 2 * first.n_unique() < _FIRST_CELLS:
        return False
    numbers = text.cast(pl.Float64, strict=False)
    return not numbers.has_nulls() and not numbers.is_nan().any()


class TextColumn:
    """All work is done on its distinct cells, which are in the order of the file."""

    def __init__(self, text: pl.Series, gaps: Collection[str]) -> None:
        self.text = self.distinct = self.cells = text
        if gaps or not _are_measurements(text):
            self.distinct = text.unique(maintain_order=True)
            self.cells = cells_of(self.distinct, gaps)

    def typed(self) -> Parsed | None:
        return type_cells(self.cells, lambda chosen: int(self.rows_with(chosen).sum()))

    def spread(self, values: pl.Series) -> pl.Series:
        """Each row's value, given each distinct cell's."""
        if len(values) == len(self.text):
            return values.alias(self.text.name)
        if values.dtype == pl.Float64 and values.equals(self.distinct.cast(pl.Float64, strict=False)):
            return self.text.cast(pl.Float64, strict=False)
        return self.text.replace_strict(self.distinct, values, default=None, return_dtype=values.dtype)

    def rows_with(self, chosen: pl.Series) -> pl.Series:
        return self.text.is_in(self.distinct.filter(chosen).implode()).fill_null(False)


@dataclass
class Styles:
    """The decimal mark and the order of dates in one file, as far as it has been read.

    Attributes:
        told: For numbers and dates, the style that the user named.
        usual: The style to assume where the file leaves it open.
        trained: The same for single columns, which comes first.
        settled: Each column's style, once a cell has depended on it.
        doubts: For each column that is still open, its kind and a cell that depends on the style.
    """

    told: dict[str, str]
    usual: dict[str, str] = field(default_factory=dict)
    trained: dict[str, str] = field(default_factory=dict)
    settled: dict[str, str] = field(default_factory=dict)
    doubts: dict[str, tuple[str, str]] = field(default_factory=dict)

    @classmethod
    def told_by(cls, options: FileOptions) -> "Styles":
        given = ((NUMERIC, options.decimal), (DATE, options.dates))
        return cls({kind: style for kind, style in given if style})

    def assume(self, separator: str, commas: Iterable[bool]) -> None:
        """Where commas are not the separator, "1,234" is open; where semicolons are, so is "1.234".

        `commas` tells of each column of numbers whether it holds one.
        """
        if separator == "," or (separator != ";" and not any(commas)):
            self.usual.setdefault(NUMERIC, POINT)

    def of(self, name: str, kind: str) -> str | None:
        return self.told.get(kind) or self.settled.get(name)

    def learn(self, columns: dict[str, Parsed]) -> None:
        """A column's own cells decide, then the rest of the file, and then what is usual."""
        shown = {kind: shown_style(columns.values(), kind) for kind in STYLES}
        self.usual |= {kind: style for kind, style in shown.items() if style}
        for name, column in columns.items():
            if column.doubt:
                self.doubts.setdefault(name, (column.kind, column.doubt))
            assumed = shown[column.kind] or self.trained.get(name) or self.usual.get(column.kind)
            if style := column.style or (assumed if name in self.doubts else None):
                self.settled[name] = style
                self.doubts.pop(name, None)

    def check_settled(self) -> None:
        for name, (kind, cell) in self.doubts.items():
            raise ValueError(
                f"Column {name!r} is ambiguous: {cell!r} could have {_DOUBTS[kind]}. "
                f"Say which with {_OPTIONS[kind]}."
            )


def stray_error(batch: pl.DataFrame, column: TextColumn, parsed: Parsed, advice: str) -> ValueError:
    """Blames the cells that fail in the style that reads the most rows."""
    strays = [
        column.rows_with(values.is_null() & parsed.cells.is_not_null()) for values in parsed.tried.values()
    ]
    is_stray = min(strays, key=lambda own: own.sum())
    line, cell, more = batch[LINE].filter(is_stray)[0], column.text.filter(is_stray)[0], is_stray.sum() - 1
    return ValueError(
        f"Column {column.text.name!r} holds {HOLDS[parsed.kind]}, but row {line} has {cell[:60]!r}"
        + (f", and {more:,} more row{'s' * (more > 1)} cannot be read" if more else "")
        + f". Mend the cell, or pass --missing with that text if it means a gap{advice}."
    )


def style_advice(kind: str) -> str:
    return f", or name the file's style with {_OPTIONS[kind]}"


def numbers_among(words: Iterable[str]) -> list[float]:
    numbers = pl.Series(list(words), dtype=pl.String).str.strip_chars().cast(pl.Float64, strict=False)
    return numbers.drop_nulls().to_list()


def without_codes(column: pl.Series, codes: list[float]) -> pl.Series:
    """A number such as -200 that means a gap does so however it is spelled."""
    if not codes or not column.dtype.is_numeric():
        return column
    values = column if column.dtype.is_float() else column.cast(pl.Float64)
    is_code = values.is_in(pl.Series(codes).cast(values.dtype).implode()).fill_null(False)
    return column.set(is_code, None)


def check_finite(frame: pl.DataFrame) -> None:
    for column in frame:
        if column.dtype.is_float() and column.is_infinite().any():
            rows = column.is_infinite()
            raise ValueError(
                f"Column {column.name!r} holds an infinity in row {frame[LINE].filter(rows)[0]}. "
                f"Mend the cell, or pass --missing={column.filter(rows)[0]}."
            )
