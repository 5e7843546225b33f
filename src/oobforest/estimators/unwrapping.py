"""Finding the ensemble inside what a user hands over."""

from typing import Any

from oobforest.estimators.base import Classifier, fitted_of
from oobforest.estimators.ensembles import BaseEnsemble


def unwrap(model: Any) -> Any:
    """A search stands for its winner."""
    return getattr(model, "best_estimator_", model)


def require_ensemble(model: Any, who: str) -> Any:
    model = unwrap(model)
    if not isinstance(model, BaseEnsemble):
        advice = (
            " To include a Pipeline's steps, bag it: BaggingClassifier(pipeline)."
            if hasattr(model, "steps")
            else ""
        )
        raise ValueError(
            f"{who} needs the out-of-bag rows of an oobforest forest or bagging model, "
            f"not a {type(model).__name__}.{advice}"
        )
    return model


def require_classifier(model: Any, who: str) -> Any:
    model = require_ensemble(model, who)
    if not isinstance(model, Classifier):
        raise ValueError(f"{who} needs a classifier. For a regressor, see predict_interval.")
    fitted_of(model).require_oob().require_one_output(who)
    return model
