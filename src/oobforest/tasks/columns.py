"""The columns of a target, in any library's form."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse

from oobforest.data.frames import column_of, is_frame, labels_of


def columns_of(y: Any) -> list[tuple[str, Any]]:
    """Each column of a target, with the name that errors call it by."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if sparse.issparse(y):
        raise ValueError("A sparse y is not supported. Pass y.toarray().")
    if not hasattr(y, "shape"):
        array = np.asarray(y)
        y = (
            np.asarray(y, object)
            if array.dtype.kind == "U" and not all(isinstance(label, str) for label in y)
            else array
        )
    if len(y.shape) == 1:
        name = getattr(y, "name", None)
        return [(f"The target y ({name!r})" if name else "The target y", y)]
    if len(y.shape) != 2 or y.shape[1] == 0:
        raise ValueError(f"y must have one or more columns, but its shape is {y.shape}.")
    if y.shape[1] == 1:
        from sklearn.exceptions import DataConversionWarning

        message = (
            "A column-vector y was passed when a 1d array was expected. "
            "Change the shape of y to (n_samples,)."
        )
        warnings.warn(message, DataConversionWarning, stacklevel=6)
    labels = labels_of(y) if is_frame(y) else range(y.shape[1])
    return [
        (f"Column {label!r} of the target y", column_of(y if is_frame(y) else np.asanyarray(y), label))
        for label in labels
    ]
