"""scikit-learn's scorers as metrics."""

from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags

from oobforest.compiled.buffers import Array
from oobforest.data.errors import suggestion
from oobforest.metrics.scores import METRICS, Metric, Observed, find_metric
from oobforest.tasks.base import Task


def from_scorer(metric: Any) -> Metric:
    if not callable(metric) and metric not in metrics.get_scorer_names():
        raise ValueError(
            f"There is no metric named {metric!r}. "
            f"{suggestion(metric, [*METRICS, *metrics.get_scorer_names()])}"
        )
    if getattr(metric, "__module__", "").startswith("sklearn.metrics") and hasattr(metric, "__name__"):
        raise ValueError(
            f"{metric.__name__} is not a scorer. Give its name as text, or wrap it in make_scorer."
        )
    scorer = metrics.get_scorer(metric)

    def score(observed: Observed, estimates: Array) -> float:
        weighted = {"sample_weight": observed.weights} if np.ptp(observed.weights) else {}
        return scorer(
            _Answers(observed.target, estimates),
            np.arange(len(estimates))[:, None],
            observed.target.decode(observed.y),
            **weighted,
        )

    return Metric(
        metric if isinstance(metric, str) else getattr(metric, "__name__", repr(metric)), True, whole=score
    )


class _Answers(BaseEstimator):
    """Stands in for a model before a scorer. Its "table" is the rows' positions."""

    def __init__(self, target: Task, estimates: Array) -> None:
        self.target, self.estimates = target, estimates
        if target.classes is not None:
            self.classes_ = target.classes[0] if target.outputs == 1 else target.classes

    def predict_proba(self, X: Array) -> Any:
        return self.target.probabilities(self.estimates[X[:, 0]])

    def predict(self, X: Array) -> Array:
        return self.target.predictions(self.estimates[X[:, 0]])

    def score(self, X: Array, y: Array, sample_weight: Array | None = None) -> float:
        observed = Observed.of(self.target, self.target.encode(y, len(X)), sample_weight)
        return find_metric(None, self.target)(observed, self.estimates[X[:, 0]])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if self.target.classes is None:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        else:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        return tags
