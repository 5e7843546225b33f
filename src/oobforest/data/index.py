"""The index of a pandas table, which results for each row carry."""

import warnings
from typing import Any

from oobforest.data.frames import is_pandas, is_pandas_series


def index_of(rows: Any) -> Any:
    """None for a table or a column of any other library."""
    return rows.index if is_pandas(rows) or is_pandas_series(rows) else None


def in_another_order(index: Any, other: Any) -> bool:
    """Whether two indexes hold the same labels, but not in the same order."""
    if index is None or other is None or len(index) != len(other) or index.equals(other):
        return False
    return index.nlevels == other.nlevels and bool(index.isin(other).all() and other.isin(index).all())


def warn_of_order(X: Any, **beside: Any) -> None:
    for name, column in beside.items():
        if in_another_order(index_of(X), index_of(column)):
            warnings.warn(
                f"{name} has the index of X in another order, but rows are matched by position. "
                f"To match them by index, pass {name}.loc[X.index].",
                stacklevel=4,
            )
