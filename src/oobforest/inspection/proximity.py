"""`proximity`: the training rows that a prediction rests on."""

from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from oobforest.data.frames import take_rows
from oobforest.data.index import index_of
from oobforest.data.tables import count_rows
from oobforest.estimators.base import fitted_of
from oobforest.estimators.forest_model import ForestModel
from oobforest.estimators.unwrapping import take_apart
from oobforest.inspection.neighbours import Proximity
from oobforest.trees.traversal.walk import ALL_ROWS


def proximity(model: Any, X: Any = None) -> Proximity:
    """The weight of each training row in each prediction of a forest.

    Args:
        model: A fitted forest that holds its training rows, or a Pipeline that ends in one.
        X: The rows. By default the training rows, each weighed by its jury, so none is its own neighbour.
    """
    parts = take_apart(model)
    if not isinstance(parts.model, ForestModel):
        raise ValueError(
            f"proximity needs the leaves of an oobforest forest, not a {type(parts.model).__name__}. "
            "Fit a RandomForestClassifier or a RandomForestRegressor."
        )
    oob = fitted_of(parts.model).require_oob()
    forest, training = oob.ensemble, oob.training
    if training.sampling.repeats > 1:
        raise ValueError(
            f"The trees of a {type(parts.model).__name__} are terms of a sum, so rows that share a leaf need "
            "not be alike. For proximities, fit a RandomForestClassifier or a RandomForestRegressor."
        )
    caveat = _why_not_a_mean(parts.model)
    if X is None:
        parts.require_blind_steps("proximity", "Or pass X.")
        return Proximity(
            forest, training, training.table.take, len(training.y), oob.mask, training.index, caveat
        )
    rows = forest.read(parts.transform(X), type(parts.model).__name__).copy()  # they are weighed later
    if np.isinf(rows.data if sparse.issparse(rows) else rows).any():
        raise forest.schema.infinity_error(rows)
    return Proximity(
        forest, training, partial(take_rows, rows), count_rows(rows), ALL_ROWS, index_of(X), caveat
    )


def _why_not_a_mean(model: Any) -> str | None:
    """What parts this forest's predictions from the weighted means of its targets, if anything does."""
    constraints = model.monotonic_cst
    if model.criterion == "absolute_error":
        return "its leaves hold medians"
    if np.any(list(constraints.values()) if isinstance(constraints, dict) else constraints):
        return "monotonic_cst moves its leaves"
    if getattr(model, "shrinkage", None):
        return "shrinkage moves its leaves"
    if fitted_of(model).ensemble.calibrator is not None:
        return "its probabilities are calibrated afterwards"
    return None
