"""The columns that a parameter names."""

from typing import Any

import numpy as np

from oobforest.data.errors import suggestion


def categorical_columns(categorical: Any, labels: list[Any] | None, n_columns: int) -> set[int]:
    """The columns that `categorical_features` makes categories, beside those whose type does."""
    if categorical is None or (isinstance(categorical, str) and categorical == "from_dtype"):
        return set()
    if isinstance(categorical, str) or not np.iterable(categorical):
        raise ValueError(
            "categorical_features must be 'from_dtype', or a list of names, of positions or of booleans."
        )
    items = list(categorical)
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != n_columns:
            raise ValueError(
                f"categorical_features has {len(items)} booleans, but X has {n_columns} columns."
            )
        return set(np.flatnonzero(items).tolist())
    return {find_column(item, labels or [], n_columns, "categorical_features") for item in items}


def find_column(item: Any, names: list[Any], n_columns: int, asker: str) -> int:
    """The position of a column that is given by name or by position."""
    if isinstance(item, int | np.integer):
        if not -n_columns <= item < n_columns:
            raise ValueError(f"{asker} asks for column {item}, but X has {n_columns} columns.")
        return int(item) % n_columns
    if item not in names:
        advice = suggestion(item, names) if names else "X has no names: give positions."
        raise ValueError(f"{asker} asks for column {item!r}, which X lacks. {advice}")
    return names.index(item)


def constrained_columns(monotonic_cst: Any, names: list[str]) -> set[int]:
    """Constraints of the wrong form are reported where their signs are read."""
    if isinstance(monotonic_cst, dict):
        named = [name for name, sign in monotonic_cst.items() if sign]
        return {find_column(name, names, len(names), "monotonic_cst") for name in named}
    return set(np.flatnonzero(monotonic_cst).tolist()) if np.ndim(monotonic_cst) == 1 else set()
