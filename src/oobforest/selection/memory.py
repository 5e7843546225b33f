"""Which tables came out of a selector lately. A plain array cannot say so itself, and the audit must know."""

from collections import deque
from typing import Any

from oobforest.data.fingerprints import digest
from oobforest.data.tables import Table, count_rows
from oobforest.ensemble.bagged import table_as_given

_LATEST: deque[tuple[int, str, int]] = deque(maxlen=100)  # rows, fingerprint, and columns before


def remember_selection(selected: Any, n_columns: int) -> None:
    """`selected` is what a selector makes of its own training rows, which had `n_columns`."""
    if 0 < selected.shape[1] < n_columns:
        _LATEST.append((count_rows(selected), digest(table_as_given(selected).hashes), n_columns))


def selected_from(table: Table) -> int | None:
    """How many columns there were before, if a selector gave this table."""
    known = {fingerprint: before for n_rows, fingerprint, before in list(_LATEST) if n_rows == table.n_rows}
    return known.get(digest(table.hashes)) if known else None
