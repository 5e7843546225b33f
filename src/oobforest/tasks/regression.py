"""Predicting numbers."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data import limits
from oobforest.data.spelling import CATEGORY, NUMERIC
from oobforest.data.vectors import read_complete
from oobforest.tasks.base import Task
from oobforest.tasks.columns import columns_of
from oobforest.tasks.response import ABSOLUTE, DEVIANCE, SQUARED


@dataclass(frozen=True, eq=False)
class Regression(Task):
    name = "regression"
    criteria: ClassVar = {
        "squared_error": SQUARED,
        "friedman_mse": SQUARED,
        "absolute_error": ABSOLUTE,
        "poisson": DEVIANCE,
    }

    @classmethod
    def learn(cls, y: Any, n_rows: int) -> tuple[Self, Array]:
        columns = [read_numbers(column, name, n_rows) for name, column in columns_of(y)]
        return cls(len(columns)), np.column_stack(columns)

    def read_criterion(self, criterion: str, y: Array) -> int:
        if criterion == "poisson" and (y.min() < 0 or y.sum() <= 0):
            raise ValueError(
                "Poisson regression needs a target that is never negative, and whose sum is positive."
            )
        return self.criteria[criterion]


def read_numbers(column: Any, name: str, n_rows: int) -> Array:
    vector = read_complete(column, name, n_rows)
    if vector.kind != NUMERIC:
        held = (
            f"labels such as {vector.levels[0]!r}. Use a classifier"
            if vector.kind == CATEGORY
            else "dates. Convert them"
        )
        raise ValueError(f"A regressor needs numbers. {name} holds {held}.")
    if np.abs(vector.values).max() > limits.LARGEST_TARGET:
        raise ValueError(f"{name} holds numbers beyond ±{limits.LARGEST_TARGET:g}. Scale it down.")
    if 0 < np.ptp(vector.values) < 1 / limits.LARGEST_TARGET:
        raise ValueError(f"{name} varies by less than {1 / limits.LARGEST_TARGET:g}. Scale it up.")
    return vector.values
