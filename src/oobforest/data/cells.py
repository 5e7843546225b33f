"""Numbers and dates as people spell them. A cell that cannot be read gives null."""

import datetime
from collections.abc import Collection

import numpy as np
import polars as pl

from oobforest.data.iso import ISO_DATE
from oobforest.data.spelling import DAY_FIRST, MONTH_FIRST, MONTH_NAMES, POINT, TRUTHS

_GROUPED = r"(\d+|[1-9]\d{0,2}(G\d{3})+|[1-9]\d?(G\d{2})+G\d{3})"
_NUMBER = rf"^[+-]?({_GROUPED}(D\d*)?|D\d+)([eE][+-]?\d+)?$"
_CLOCK = r"^(\d{1,3}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?$"  # a time of day or a duration, read as seconds

_ISO_FORMS = {10: "%Y-%m-%d", 16: "%Y-%m-%d %H:%M", 19: "%Y-%m-%d %H:%M:%S"}  # by their length
# A month is read as its first day.
_MONTHS = {
    r"^((?:19|20)\d\d)[-/](0[1-9]|1[0-2])$": "$1-$2-01",
    r"^(\d\d?)/((?:19|20)\d\d)$": "$2-$1-01",
    rf"^((?i:{MONTH_NAMES})[a-z]*)[ -](\d{{4}})$": "1 $1 $2",
}
_LOOKS_DATED = r"^\d{1,4}[-/. ]+(\d{1,2}|[A-Za-z]{3,9})[-/., ]+\d{1,4}|^[A-Za-z]{3,9}\.? \d{1,2},? \d{4}"
_SHORT_YEAR = r"^(\d\d?[-/. ](?:\d\d?|[A-Za-z]{3,9})[-/. ])(\d\d)([ T].*|)$"
_CLEAR_DAYS = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d %B %Y",
    "%d-%B-%Y",
    "%B %d, %Y",
    "%B %d %Y",
]
_DAYS = {
    DAY_FIRST: [*_CLEAR_DAYS, "%d/%m/%Y", "%d-%m-%Y"],
    MONTH_FIRST: [*_CLEAR_DAYS, "%m/%d/%Y", "%m-%d-%Y"],
}
_HOUR = (
    r"(?:T|,? +)(?<hour>[01]?\d|2[0-3]):(?<minute>[0-5]?\d)(?::(?<second>[0-5]?\d(?:\.\d+)?))?"
    r"\s*(?<half>[AaPp][Mm])?\s*(?:Z|UTC|(?<sign>[+-])(?<zone_hours>\d\d):?(?<zone_minutes>\d\d)?)?$"
)
_YEARS_SAVED = 20  # by how much a reading with future years must shorten a column's span
_YEARS_AHEAD = 10  # how far in the future the middle of that span may lie


def without_gaps(text: pl.Series, gaps: Collection[str]) -> pl.Series:
    """`gaps` are in lower case."""
    text = text.str.strip_chars()
    is_gap = text.str.to_lowercase().is_in(list(gaps)).fill_null(False)
    return text.set(is_gap, None) if is_gap.any() else text


def read_numbers(cells: pl.Series, decimal: str) -> pl.Series:
    plain = cells.cast(pl.Float64, strict=False)
    if plain.null_count() == cells.null_count() and (
        decimal == POINT or not cells.str.contains(".", literal=True).any()
    ):
        return plain
    mark, other = (".", ",") if decimal == POINT else (",", ".")
    grouping = f"[{other} '\u2019\u00a0\u202f]"
    cell = pl.col("cell")
    bare = cell.str.replace_all(r"\s*[$€£¥₹%]\s*", "").str.replace("−", "-").str.replace(r"^\((.*)\)$", "-$1")
    digits = bare.str.replace_all(grouping, "").str.replace(mark, ".", literal=True)
    hours, minutes, seconds = (_number(cell.str.extract(_CLOCK, group)) for group in (1, 2, 3))
    as_float = cell.cast(pl.Float64, strict=False)
    number = (
        pl.when(bare.str.contains(_NUMBER.replace("G", grouping).replace("D", f"[{mark}]")))
        .then(digits.cast(pl.Float64, strict=False))
        .when(as_float.is_infinite())
        .then(as_float)
        .when(cell.str.contains(_CLOCK))
        .then(3600 * hours + 60 * minutes + seconds.fill_null(0))
        .otherwise(cell.str.to_lowercase().replace_strict(TRUTHS, default=None, return_dtype=pl.Float64))
    )
    return _spread(cells, _distinct(cells).with_columns(value=number))


def looks_dated(cells: pl.Series) -> pl.Series:
    return cells.str.contains("|".join([_LOOKS_DATED, *_MONTHS]))


def read_dates(cells: pl.Series, order: str, first_year: int) -> pl.Series:
    """In UTC, where a cell names its offset."""
    if cells.str.contains(f"^{ISO_DATE}$").all():
        alike = cells.str.strip_suffix("Z").str.replace("T", " ", literal=True)
        sizes = alike.str.len_bytes().drop_nulls().unique()
        if len(sizes) == 1:
            return alike.str.to_datetime(_ISO_FORMS[sizes[0]], time_unit="us", strict=False)
    cell, day = pl.col("cell"), pl.col("day")
    spelled = cell.str.replace(_HOUR, "")
    for month, first_day in _MONTHS.items():
        spelled = spelled.str.replace(month, first_day)
    year = (day.str.extract(_SHORT_YEAR, 2).cast(pl.Int32, strict=False) - first_year) % 100 + first_year
    dates = (day.str.to_date(form, strict=False) for form in _DAYS[order])
    table = (
        _distinct(cells)
        .with_columns(day=spelled, clock=cell.str.extract_groups(_HOUR))
        .unnest("clock")
        .with_columns(day=pl.coalesce(day.str.extract(_SHORT_YEAR, 1) + year.cast(pl.String), day))
        # %Y would take "13" for the year 13.
        .with_columns(day=pl.coalesce(pl.when(date.dt.year() >= 1000).then(date) for date in dates))
        .with_columns(value=day.cast(pl.Datetime("us")) + _time_of_day())
    )
    return _spread(cells, table)


def _time_of_day() -> pl.Expr:
    hour, minute, second, zone_hours, zone_minutes = (
        _number(pl.col(part)).fill_null(0)
        for part in ("hour", "minute", "second", "zone_hours", "zone_minutes")
    )
    half = pl.col("half").str.to_lowercase()
    hour = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    zone = (60 * zone_hours + zone_minutes) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    seconds = 3600 * hour + 60 * (minute - zone) + second
    return (seconds * 1e6).round().cast(pl.Int64).cast(pl.Duration("us"))


def short_years(cells: pl.Series) -> pl.Series:
    return cells.unique().str.extract(_SHORT_YEAR, 2).cast(pl.Int32, strict=False).drop_nulls().unique()


def choose_century(cells: pl.Series) -> int:
    """The first of the hundred years that two digits mean: past ones, unless the column runs on from now."""
    today = datetime.date.today().year
    years = np.sort(today - (today - short_years(cells).to_numpy()) % 100)
    steps = np.diff(years)
    if not len(steps) or steps.max() < 100 - np.ptp(years) + _YEARS_SAVED:
        return today - 99
    # The years before the widest step belong a century later.
    first, last = years[steps.argmax() + 1], years[steps.argmax()] + 100
    return int(first - 100 if (first + last) / 2 > today + _YEARS_AHEAD else first)


def _number(digits: pl.Expr) -> pl.Expr:
    return digits.cast(pl.Float64, strict=False)


def _distinct(cells: pl.Series) -> pl.DataFrame:
    return cells.drop_nulls().unique().to_frame("cell")


def _spread(cells: pl.Series, table: pl.DataFrame) -> pl.Series:
    """Each cell's value, from a table of the distinct ones."""
    found = cells.to_frame("cell").join(table["cell", "value"], on="cell", how="left", maintain_order="left")
    return found["value"].alias(cells.name)
