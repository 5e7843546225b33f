"""Numbers, dates and gaps as people spell them. A cell that cannot be read gives null."""

import polars as pl

GAPS = ["", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "(null)", "\\n", "?", "-"]
# In a column of text these may be levels.
GAPS_AMONG_NUMBERS = ["none", "--", "–", "—", "."]

POINT, COMMA = "point", "comma"
DAY_FIRST, MONTH_FIRST = "dmy", "mdy"
TRUTHS = {"true": 1.0, "false": 0.0}

_GROUPED = r"(\d+|[1-9]\d{0,2}(G\d{3})+|[1-9]\d?(G\d{2})+G\d{3})"
_NUMBER = rf"^[+-]?({_GROUPED}(D\d*)?|D\d+)([eE][+-]?\d+)?$"
_CLOCK = r"^(\d{1,3}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?$"  # a time of day or a duration, read as seconds
# A month is read as its first day.
_MONTHS = {
    r"^((?:19|20)\d\d)[-/](0[1-9]|1[0-2])$": "$1-$2-01",
    r"^(\d\d?)/((?:19|20)\d\d)$": "$2-$1-01",
    r"^((?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*)[ -](\d{4})$": "1 $1 $2",
}
_LOOKS_DATED = r"^\d{1,4}[-/. ]+(\d{1,2}|[A-Za-z]{3,9})[-/., ]+\d{1,4}|^[A-Za-z]{3,9}\.? \d{1,2},? \d{4}"
_CLEAR_DAYS = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d.%m.%y",
    "%d %B %Y",
    "%d-%B-%Y",
    "%d-%B-%y",
    "%B %d, %Y",
    "%B %d %Y",
]
_DAYS = {
    DAY_FIRST: [*_CLEAR_DAYS, "%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y", "%d-%m-%y"],
    MONTH_FIRST: [*_CLEAR_DAYS, "%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y", "%m-%d-%y"],
}
_HOURS = ["", " %H:%M:%S%.f", " %H:%M", " %H:%M:%S%.f%#z", " %H:%M%#z", " %I:%M %p", " %I:%M:%S %p"]


def without_gaps(text: pl.Series, gaps: list[str]) -> pl.Series:
    text = text.str.strip_chars()
    is_gap = text.str.contains(f"(?i)^(?:{'|'.join(map(pl.escape_regex, gaps))})$").fill_null(False)
    return text.set(is_gap, None) if is_gap.any() else text


def read_numbers(text: pl.Series, decimal: str) -> pl.Series:
    plain = text.cast(pl.Float64, strict=False)
    if plain.null_count() == text.null_count() and (
        decimal == POINT or not text.str.contains(".", literal=True).any()
    ):
        return plain
    mark, other = (".", ",") if decimal == POINT else (",", ".")
    grouping = f"[{other} '\u2019\u00a0\u202f]"
    bare = text.str.replace_all(r"\s*[$€£¥₹%]\s*", "").str.replace("−", "-").str.replace(r"^\((.*)\)$", "-$1")
    valid = bare.str.contains(_NUMBER.replace("G", grouping).replace("D", f"[{mark}]"))
    numbers = (
        bare.str.replace_all(grouping, "").str.replace(mark, ".", literal=True).cast(pl.Float64, strict=False)
    )
    hours, minutes, rest = (
        text.str.extract(_CLOCK, group).cast(pl.Float64).fill_null(0) for group in (1, 2, 3)
    )
    seconds = 3600 * hours + 60 * minutes + rest
    truths = text.str.to_lowercase().replace_strict(TRUTHS, default=None, return_dtype=pl.Float64)
    return (
        pl.select(
            pl.when(valid)
            .then(numbers)
            .when(plain.is_infinite())
            .then(plain)
            .when(text.str.contains(_CLOCK))
            .then(seconds)
            .otherwise(truths)
        )
        .to_series()
        .alias(text.name)
    )


def looks_dated(text: pl.Series) -> bool:
    return 2 * text.str.contains("|".join([_LOOKS_DATED, *_MONTHS])).sum() > text.count()


def read_dates(text: pl.Series, order: str) -> pl.Series:
    """In UTC, where a cell names its offset."""
    left = text.drop_nulls().unique()
    found = [pl.DataFrame(schema={"text": pl.String, "date": pl.Datetime("us")})]
    spelled = (
        left.str.replace(r"(\d)T(\d)", "$1 $2")
        .str.replace(r"\s*(Z|UTC)$", "+00:00")
        .str.replace(r" ([+-]\d\d:?\d\d)$", "$1")
    )
    for month, day in _MONTHS.items():
        spelled = spelled.str.replace(month, day)
    for form in (day + hour for day in _DAYS[order] for hour in _HOURS):
        if left.is_empty():
            break
        dates = spelled.str.to_datetime(form, time_unit="us", strict=False).dt.replace_time_zone(None)
        read = (dates.dt.year() >= 1000).fill_null(False)  # %Y would take "13" for the year 13
        found.append(pl.DataFrame({"text": left, "date": dates}).filter(read))
        left, spelled = left.filter(~read), spelled.filter(~read)
    return (
        text.to_frame("text")
        .join(pl.concat(found), on="text", how="left", maintain_order="left")["date"]
        .alias(text.name)
    )
