"""Finding the ensemble inside what a user hands over."""

from typing import Any

from oobforest.ensemble.oob import OutOfBag
from oobforest.estimators.ensembles import BaseEnsemble


def unwrap(model: Any) -> Any:
    """A search stands for its winner."""
    return getattr(model, "best_estimator_", model)


def with_record(model: Any, oob: OutOfBag) -> Any:
    """A twin of a model that has another out-of-bag record, and its committee."""
    twin = object.__new__(type(model))
    vars(twin).update(vars(model), _ensemble=oob.ensemble, _oob=oob, _own_score=None)
    return twin


def require_ensemble(model: Any, who: str) -> Any:
    model = unwrap(model)
    if not isinstance(model, BaseEnsemble):
        advice = (
            " To include a Pipeline's steps, bag it: BaggingClassifier(pipeline)."
            if hasattr(model, "steps")
            else ""
        )
        raise ValueError(
            f"{who} needs the juries of an oobforest forest or bagging model, "
            f"not a {type(model).__name__}.{advice}"
        )
    return model


def require_classifier(model: Any, who: str) -> Any:
    model = require_ensemble(model, who)
    if not model._classifies:
        raise ValueError(f"{who} needs a classifier. For a regressor, see predict_interval.")
    model.oob_.require_one_output(who)
    return model
