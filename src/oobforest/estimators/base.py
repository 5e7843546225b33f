"""What every estimator does with a fitted committee."""

from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError

from oobforest.compiled.buffers import Array
from oobforest.data.frames import is_partitioned
from oobforest.data.schema import Schema
from oobforest.ensemble.base import Ensemble
from oobforest.estimators.parameters import weigh_classes
from oobforest.metrics.scores import Observed
from oobforest.tasks.base import Task


class Model(BaseEstimator):
    _classifies: ClassVar[bool]
    _ensemble: Any

    def __sklearn_is_fitted__(self) -> bool:
        return "_ensemble" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.multi_output = True
        return tags

    @property
    def _fitted(self) -> Any:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first.")
        self._ensemble.n_jobs = getattr(self, "n_jobs", None)
        return self._ensemble

    def _class_weights(self, target: Task, y: Array, weights: Array | None) -> Array | None:
        wanted = getattr(self, "class_weight", None)
        return (
            None
            if wanted is None
            else weigh_classes(wanted, target, Observed.of(target, y, weights).baseline()[0])
        )

    def _estimates(self, X: Any) -> Array:
        ensemble = self._fitted
        return ensemble.estimates(ensemble.poll(ensemble.read(X, type(self).__name__)))

    def _lazily(self, X: Any, method: str) -> Any:
        from oobforest.distributed.predicting import predict_partitions

        return predict_partitions(self, X, method)

    def predict(self, X: Any) -> Array:
        """Each row's number, or its likeliest class. Lazy for a Dask DataFrame."""
        if is_partitioned(X):
            return self._lazily(X, "predict")
        return self._fitted.target.predictions(self._estimates(X))

    def _take(self, ensemble: Ensemble) -> None:
        """Become the model of this committee."""
        self._ensemble, schema, target = ensemble, ensemble.schema, ensemble.target
        self.n_outputs_ = target.outputs
        for name in ("n_features_in_", "feature_names_in_", "calibration_"):
            self.__dict__.pop(name, None)
        if isinstance(schema, Schema):
            self.n_features_in_ = schema.n_columns
            if schema.named:
                self.feature_names_in_ = np.array(schema.names, object)
        if target.classes is not None:
            sizes = list(map(len, target.classes))
            self.classes_: Any = target.classes[0] if target.outputs == 1 else target.classes
            self.n_classes_: Any = sizes[0] if target.outputs == 1 else sizes


class Classifier(ClassifierMixin, Model):
    _classifies = True

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def predict_proba(self, X: Any) -> Any:
        """Rows by `classes_`; with several outputs, a list of such arrays."""
        if is_partitioned(X):
            return self._lazily(X, "predict_proba")
        return self._fitted.target.probabilities(self._estimates(X))

    def predict_log_proba(self, X: Any) -> Any:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return self._fitted.target.probabilities(np.log(self._estimates(X)))


class Regressor(RegressorMixin, Model):
    _classifies = False
