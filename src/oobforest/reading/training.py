"""Reading a whole file to fit on. Its text is typed by the same rule as in Python."""

from collections.abc import Collection
from typing import Any

import polars as pl

from oobforest.data.cells import short_years
from oobforest.data.parsing import Parsed, parse
from oobforest.data.spelling import COMMA, DATE, NUMERIC, TRUTHS, Spelling
from oobforest.reading.categories import as_text, gaps_that_are_levels, read_levels
from oobforest.reading.columns import Styles, TextColumn, numbers_among, stray_error, without_codes
from oobforest.reading.headers import LINE
from oobforest.reading.options import FileOptions
from oobforest.reading.sources import Source

_COMPACT_DATE = r"^((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)$"  # a date only in the column of times
_OTHER_WAYS = ". Or read the column as categories with --category, or leave it out with --drop"


class TrainingFile:
    """`categories` were declared by the user, and `labels` are kept as text for their role."""

    def __init__(
        self,
        source: Source,
        options: FileOptions,
        target: str,
        time: str | None,
        categories: Collection[str],
        labels: Collection[str],
    ) -> None:
        self._source, self._options, self._target, self._time = source, options, target, time
        self._categories, self._labels = categories, labels
        self._styles = Styles.told_by(options)
        self.notes: list[str] = []
        self.spellings: dict[str, Spelling] = {}

    @property
    def habits(self) -> dict[str, Any]:
        """What helps to read later files. The model file keeps it."""
        return {
            "missing": self._options.missing,
            "missing_numbers": numbers_among(self._options.missing),
            "usual": self._styles.usual | {"separator": self._source.separator},
            "encoding": self._options.encoding,
        }

    def read(self, skipped: Collection[str]) -> pl.DataFrame:
        """Typed columns, in which text means a category, and LINE."""
        batches = list(self._source.batches)
        if not sum(map(len, batches)):
            raise ValueError("The file has a header but no rows.")
        frame = pl.concat(batches, rechunk=True)
        columns = {own.name: own for own in frame if own.name not in skipped and not self._is_margin(own)}
        typed: dict[str, tuple[TextColumn, Parsed]] = {}
        for name, column in columns.items():
            found = column if name == LINE else self._type(column, frame)
            if isinstance(found, pl.Series):
                columns[name] = found
            else:
                typed[name] = found
        numbers = [parsed.cells for _, parsed in typed.values() if parsed.kind == NUMERIC]
        self._styles.assume(self._source.separator, (cells.str.contains(",").any() for cells in numbers))
        self._styles.learn({name: parsed for name, (_, parsed) in typed.items()})
        self._styles.check_settled()
        if COMMA in self._styles.settled.values():
            self.notes.append("Read numbers with a decimal comma.")
        columns |= {name: self._convert(text, parsed) for name, (text, parsed) in typed.items()}
        codes = numbers_among(self._options.missing)
        return pl.DataFrame(
            [column if name == LINE else without_codes(column, codes) for name, column in columns.items()]
        )

    def _is_margin(self, column: pl.Series) -> bool:
        grid = self._source.grid
        return grid is not None and column.name in grid.unnamed and (column.str.strip_chars() == "").all()

    def _type(self, column: pl.Series, frame: pl.DataFrame) -> pl.Series | tuple[TextColumn, Parsed]:
        """The finished column, or its numbers or dates while their style is open."""
        name = column.name
        if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object):
            raise ValueError(
                f"Column {name!r} holds {column.dtype}, which a forest cannot use. Leave it out with --drop."
            )
        if name in self._categories or name in self._labels:
            return self._levels(as_text(column))
        if name == self._time and as_text(column).str.contains(_COMPACT_DATE).all():
            column = as_text(column).str.replace(_COMPACT_DATE, "$1-$2-$3")
        if column.dtype != pl.String:
            return column
        text = TextColumn(column, self._options.missing)
        if name == self._target and text.cells.str.to_lowercase().is_in(list(TRUTHS)).any():
            return self._levels(_one_spelling(text))
        if name == self._target and self._source.grid is None:  # Parquet says that its labels are text
            return self._levels(column)
        parsed = text.typed()
        if parsed is None:
            self._note_mixture(text, frame)
            return self._levels(column)
        if told := self._styles.told.get(parsed.kind):
            parsed = parse(text.cells, parsed.kind, told)
        if parsed.is_stray.any():
            is_feature = name not in (self._target, self._time)
            raise stray_error(frame, text, parsed, _OTHER_WAYS if is_feature else "")
        return text, parsed

    def _levels(self, text: pl.Series) -> pl.Series:
        told = {word.strip().lower() for word in self._options.missing}
        distinct = text.unique()
        known = [
            w for w in gaps_that_are_levels(distinct, text.name in self._categories) if w.lower() not in told
        ]
        if "NA" in known and text.name == self._target and (distinct.str.strip_chars() == "NA").any():
            self.notes.append(f"Read NA in {text.name!r} as a class. If it means a gap, pass --missing NA.")
        return read_levels(text, told, known)

    def _note_mixture(self, text: TextColumn, frame: pl.DataFrame) -> None:
        is_number = text.cells.str.contains(r"^[-+]?[\d.,]+$")
        if not is_number.any() or is_number.all():
            return
        words = text.rows_with(~is_number)
        if words.sum() <= text.rows_with(is_number).sum():
            self.notes.append(
                f"Read {text.text.name!r} as categories, since it holds text too, "
                f"such as {text.text.filter(words)[0]!r} in row {frame[LINE].filter(words)[0]}."
            )

    def _convert(self, text: TextColumn, parsed: Parsed) -> pl.Series:
        name = text.text.name
        style = self._styles.of(name, parsed.kind)
        values, spelling = parsed.values(style), parsed.spelling(style)
        self.spellings[name] = spelling._replace(percent=0.01) if name in self._source.percents else spelling
        if parsed.kind == DATE and len(short_years(parsed.cells)):
            years = values.dt.year()
            self.notes.append(f"Read the two-digit years of {name!r} as {years.min()!s} to {years.max()!s}.")
        return text.spread(values)


def _one_spelling(truths: TextColumn) -> pl.Series:
    """TRUE and True are one class, and predictions spell it as the file first does."""
    first: dict[str, str] = {}
    cells = truths.distinct.drop_nulls()
    return truths.text.replace({cell: first.setdefault(cell.strip().lower(), cell) for cell in cells})
