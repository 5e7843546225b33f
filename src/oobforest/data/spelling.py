"""How text spells numbers, dates and gaps."""

from typing import NamedTuple

import numpy as np

from oobforest.compiled.buffers import Array

NUMERIC, CATEGORY, DATE = "numeric", "category", "date"
HOLDS = {NUMERIC: "numbers", DATE: "dates", CATEGORY: "text"}

POINT, COMMA = "point", "comma"
DAY_FIRST, MONTH_FIRST = "dmy", "mdy"
STYLES = {NUMERIC: (POINT, COMMA), DATE: (DAY_FIRST, MONTH_FIRST)}

GAPS = frozenset(["", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "(null)", "\\n", "?", "-"])
# In a column of text the further ones may be levels.
GAPS_AMONG_NUMBERS = GAPS | {"none", "--", "–", "—", "."}
TRUTHS = {"true": 1.0, "false": 0.0}
MONTH_NAMES = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"

FEW_CODES = 10  # so few different numbers may as well be levels
_FEW_WORDS = 3  # such as "unknown" and "refused", however many rows hold them
_STRAY_SHARE = 0.1


class Spelling(NamedTuple):
    """How one column was written in training. A model file holds it as a tuple, so new fields go last."""

    style: str | None = None  # None if no cell showed it
    first_year: int = 1970  # of the hundred that a two-digit year may mean
    percent: float | None = None  # what 1% is as a number, if the column held percentages
    strays: tuple[str, ...] = ()  # words that were read as missing


def century_around(seconds: Array) -> int:
    """The first of the hundred years that have these dates in their middle."""
    known = seconds[~np.isnan(seconds)]
    if not len(known):
        return Spelling().first_year
    ends = np.floor([known.min(), known.max()]).astype(np.int64).astype("datetime64[s]")
    return 1970 + int(ends.astype("datetime64[Y]").astype(int).sum()) // 2 - 49


def is_mostly_readable(rows: int, stray_rows: int, words: int, readable: int) -> bool:
    """`words` and `readable` count distinct values."""
    allowed = max(_STRAY_SHARE * rows, min(2, rows / 3))
    return readable > 0 and (stray_rows <= allowed or (words <= _FEW_WORDS and readable > FEW_CODES))
