"""What a column's name and values say about its role."""

import re

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.spelling import CATEGORY, NUMERIC

_ID_WORDS = {
    "id",
    "uuid",
    "guid",
    "key",
    "index",
    "idx",
    "row",
    "rownames",
    "record",
    "serial",
    "unnamed",
    "pid",
}
_FEWEST_ROWS = 20


def words_in(name: str) -> set[str]:
    return set(re.findall(r"[a-z]+", re.sub(r"([a-z])([A-Z])", r"\1 \2", name).lower()))


def identifier_reason(name: str, kind: str, values: Array) -> str | None:
    """What makes a column of a matrix look like an identifier, if anything does."""
    known = values[~np.isnan(values)]
    if (
        len(known) < max(_FEWEST_ROWS, len(values) / 2)
        or kind not in (CATEGORY, NUMERIC)
        or (known % 1).any()
    ):
        return None
    distinct, named = len(np.unique(known)), bool(words_in(name) & _ID_WORDS)
    if kind == CATEGORY:
        return "text that differs in nearly every row" if distinct >= 0.9 * len(known) else None
    if distinct < len(known) * (0.9 if named else 0.99):
        return None
    counts_up = np.ptp(known) < 1.5 * len(known) or np.mean(np.abs(np.diff(known)) == 1) > 0.5
    return "a record number" if counts_up or named else None
