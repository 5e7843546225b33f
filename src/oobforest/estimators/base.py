"""What every estimator does with its fitted model."""

import copy
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from oobforest.compiled.buffers import Array
from oobforest.data.frames import is_partitioned
from oobforest.data.tables import Table
from oobforest.ensemble.builder import Builder
from oobforest.ensemble.fitted import Fitted
from oobforest.estimators.parameters import check_parameters
from oobforest.sampling.bags import SamplingOptions
from oobforest.sampling.design import Design
from oobforest.tasks.base import Task
from oobforest.tasks.classification import Classification
from oobforest.tasks.regression import Regression

Kind = TypeVar("Kind", bound="Model")


class Model(BaseEstimator):
    """A kind of estimator names its task, and says how its table is read and its members are built."""

    _task: ClassVar[type[Task]]
    _sklearn_class: ClassVar[Any] = None  # the class that it replaces
    _state: Fitted

    def _check(self) -> None:
        check_parameters(self, self._task)

    def _read_table(self, X: Any, sample_weight: Any, groups: Any, time: Any) -> tuple[Table, Design]:
        raise NotImplementedError

    def _builder(self) -> Builder:
        raise NotImplementedError

    def _sampling(self, seed: int, class_weights: Array | None) -> SamplingOptions:
        return SamplingOptions(seed, replace=False, class_weights=class_weights)

    def __sklearn_is_fitted__(self) -> bool:
        return "_state" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.multi_output = True
        return tags

    @property
    def _fitted(self) -> Fitted:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        self._state = self._state.on_threads(getattr(self, "n_jobs", None))
        return self._state

    def _take(self, fitted: Fitted) -> Self:
        """Become this fitted model. A fit changes nothing else, so one that fails loses nothing."""
        for name in ("n_features_in_", "feature_names_in_", "calibration_"):
            self.__dict__.pop(name, None)
        self._state, schema = fitted.on_threads(getattr(self, "n_jobs", None)), fitted.ensemble.schema
        self.n_outputs_ = fitted.ensemble.task.outputs
        if schema is not None:
            self.n_features_in_ = schema.n_columns
            if schema.named:
                self.feature_names_in_ = np.array(schema.names, object)
        return self

    def _rows(self, X: Any) -> Any:
        return self._fitted.ensemble.read(X, type(self).__name__)

    def _estimates(self, X: Any) -> Array:
        return self._fitted.ensemble.estimate(self._rows(X))

    def _lazily(self, X: Any, probabilities: bool) -> Any:
        from oobforest.distributed.predicting import predict_partitions

        return predict_partitions(self._fitted, X, probabilities)

    def predict(self, X: Any) -> Array:
        """Each row's number, or its likeliest class. Lazy for a Dask DataFrame."""
        return self._lazily(X, False) if is_partitioned(X) else self._fitted.predictions(self._rows(X))


class Classifier(ClassifierMixin, Model):
    _task = Classification

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _take(self, fitted: Fitted) -> Self:
        classes = [labels.copy() for labels in fitted.ensemble.task.classes]
        self.classes_: Any = classes[0] if len(classes) == 1 else classes
        self.n_classes_: Any = len(classes[0]) if len(classes) == 1 else list(map(len, classes))
        return super()._take(fitted)

    def predict_proba(self, X: Any) -> Any:
        """Rows by `classes_`; with several outputs, a list of such arrays."""
        if is_partitioned(X):
            return self._lazily(X, True)
        return self._fitted.ensemble.task.probabilities(self._estimates(X))

    def predict_log_proba(self, X: Any) -> Any:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return self._fitted.ensemble.task.probabilities(np.log(self._estimates(X)))


class Regressor(RegressorMixin, Model):
    _task = Regression


def stands_in(kind: type[Kind]) -> type[Kind]:
    """Make `isinstance` take a class for scikit-learn's, as shap requires. It inherits nothing."""
    kind._sklearn_class.register(kind)
    return kind


def fitted_of(model: Model) -> Fitted:
    return model._fitted


def with_fitted(model: Any, fitted: Fitted) -> Any:
    """A copy of an estimator that holds this fitted model."""
    return copy.copy(model)._take(fitted)
