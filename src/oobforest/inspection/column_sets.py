"""The sets of columns that `importance` measures together."""

from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.choosing import find_column
from oobforest.estimators.parameters import is_whole


def add_up(by_column: Array, sets: list[list[int]]) -> Array:
    return np.add.reduceat(by_column[:, np.concatenate(sets)], np.cumsum([0, *map(len, sets[:-1])]), axis=1)


def set_name(names: list[str]) -> str:
    return " + ".join(names if len(names) <= 3 else [*names[:2], f"{len(names) - 2} more"])


def read_sets(features: Any, columns: list[str], related: dict[str, list[int]]) -> dict[str, list[int]]:
    if features is None or isinstance(features, str):
        if features not in (None, "related"):
            raise ValueError(f"features must be a dict, a list or 'related', not {features!r}.")
        joined = {column for own in related.values() for column in own}
        alone = {name: [column] for column, name in enumerate(columns) if column not in joined}
        return dict(sorted((alone | related).items(), key=lambda item: item[1]))

    def find(item: Any) -> int:
        return find_column(item, columns, len(columns), "features")

    if not isinstance(features, dict):
        features = {columns[find(item)]: item for item in features}
    sets = {
        name: sorted(set(map(find, [own] if isinstance(own, str) or is_whole(own) else own)))
        for name, own in features.items()
    }
    if not sets or not all(sets.values()):
        raise ValueError("features is empty, or one of its sets has no column.")
    return sets
