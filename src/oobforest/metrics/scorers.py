"""scikit-learn's scorers as metrics."""

from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.base import BaseEstimator
from sklearn.utils import ClassifierTags, RegressorTags

from oobforest.compiled.buffers import Array
from oobforest.data.errors import suggestion
from oobforest.metrics.base import Metric, Observed
from oobforest.tasks.base import LABELS


def from_scorer(metric: Any, known: dict[str, Metric], default: Metric) -> Metric:
    if not callable(metric) and metric not in metrics.get_scorer_names():
        raise ValueError(
            f"There is no metric named {metric!r}. "
            f"{suggestion(metric, [*known, *metrics.get_scorer_names()])}"
        )
    if getattr(metric, "__module__", "").startswith("sklearn.metrics") and hasattr(metric, "__name__"):
        raise ValueError(
            f"{metric.__name__} is not a scorer. Give its name as text, or wrap it in make_scorer."
        )
    scorer = metrics.get_scorer(metric)

    def score(observed: Observed, estimates: Array) -> float:
        weighted = {"sample_weight": observed.weights} if np.ptp(observed.weights) else {}
        return scorer(
            _Answers(observed.task, estimates, default),
            np.arange(len(estimates))[:, None],
            observed.task.decode(observed.y),
            **weighted,
        )

    name = metric if isinstance(metric, str) else getattr(metric, "__name__", repr(metric))
    for twin in known.values():
        if twin.scorer == name:
            return Metric(name, twin.needs, True, whole=score, is_squared=twin.is_squared)
    return Metric(name, None, True, whole=score)


class _Answers(BaseEstimator):
    """Stands in for a model before a scorer. Its "table" is the rows' positions."""

    def __init__(self, task: Any, estimates: Array, default: Metric) -> None:
        self.task, self.estimates, self.default = task, estimates, default
        if LABELS in task.offers:
            self.classes_ = task.classes[0] if task.outputs == 1 else task.classes

    def predict_proba(self, X: Array) -> Any:
        return self.task.probabilities(self.estimates[X[:, 0]])

    def predict(self, X: Array) -> Array:
        return self.task.predictions(self.estimates[X[:, 0]])

    def score(self, X: Array, y: Array, sample_weight: Array | None = None) -> float:
        observed = Observed.of(self.task, self.task.encode(y, len(X)), sample_weight)
        return self.default(observed, self.estimates[X[:, 0]])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if LABELS in self.task.offers:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags
