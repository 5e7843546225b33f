"""Class labels, and their positions among the classes."""

import warnings
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.frames import take_rows
from oobforest.data.levels import sort_levels
from oobforest.data.vectors import read_complete


def read_labels(column: Any, name: str, n_rows: int) -> tuple[Array, Array]:
    """The classes, with the type that they were given in, and each row's position among them."""
    vector = read_complete(column, name, n_rows, as_category=True)
    for level in vector.levels:
        if isinstance(level, float) and not level.is_integer():
            raise ValueError(
                "Unknown label type: continuous. "
                f"{name} holds numbers such as {level!r}, which are not classes. Use a regressor."
            )
    if n_rows > 20 and len(vector.levels) > n_rows / 2:
        warnings.warn(
            f"{name} has {len(vector.levels):,} classes in {n_rows:,} rows. "
            "If it is a quantity, use a regressor.",
            stacklevel=6,
        )
    codes = vector.positions_in({level: place for place, level in enumerate(sort_levels(vector.levels))})
    examples = np.empty(len(vector.levels), np.intp)
    examples[codes.astype(np.intp)] = np.arange(n_rows)
    classes = np.asarray(take_rows(column, examples))
    if classes.dtype == object and not any(isinstance(label, str) for label in classes):
        classes = np.array(classes.tolist())
    return classes, codes


def with_positions(estimator: Any, labels: list[Any]) -> Any:
    """Bagging fits members on positions, so parameters that name a class must name its position."""
    changed: dict[str, Any] = {}
    for name, value in estimator.get_params().items():
        parameter = name.rpartition("__")[2]
        if parameter == "class_weight" and isinstance(value, dict):
            if set(value) <= set(labels) or set(labels) <= set(value):
                changed[name] = {place: value.get(label, 1.0) for place, label in enumerate(labels)}
        elif parameter in ("pos_label", "constant") and np.isscalar(value) and value in labels:
            changed[name] = labels.index(value)
    return estimator.set_params(**changed)
