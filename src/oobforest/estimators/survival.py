"""Random survival forests."""

from dataclasses import dataclass, replace
from typing import Any, Self

from oobforest.compiled.buffers import Array
from oobforest.data.tables import count_rows
from oobforest.data.vectors import read_weights
from oobforest.ensemble.fitted import Fitted
from oobforest.ensemble.survival.curves import Curves, curves_at
from oobforest.estimators.base import Model
from oobforest.estimators.forest_model import ForestModel
from oobforest.estimators.trees import DecisionTree
from oobforest.metrics.base import Observed
from oobforest.metrics.lookup import find_metric
from oobforest.tasks.survival import Survival


class SurvivalModel(Model):
    _task = Survival

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required, tags.target_tags.multi_output = True, False
        return tags

    def predict(self, X: Any) -> Array:
        """Each row's risk, from 0 to 1: its chance of the event by the time of a random training event."""
        return super().predict(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Harrell's concordance of the risks, or NaN if no event is known to come before another row's."""
        ensemble, rows = self._fitted.ensemble, self._rows(X)
        task, n_rows = ensemble.task, count_rows(rows)
        observed = Observed.of(task, task.encode(y, n_rows), read_weights(sample_weight, n_rows))
        return find_metric(None, task)(observed, ensemble.estimate(rows))

    def _exported(self) -> Any:
        raise ValueError("A survival model cannot be exported. Use save, and explain for SHAP values.")


@dataclass(eq=False, repr=False, kw_only=True)
class SurvivalTree(SurvivalModel, DecisionTree):
    """One of a survival forest's `estimators_`. It predicts a risk."""

    criterion: str = "logrank"

    def predict(self, X: Any, check_input: bool = True) -> Array:
        return super().predict(X)


@dataclass(eq=False, repr=False, kw_only=True)
class RandomSurvivalForest(SurvivalModel, ForestModel):
    """A random forest for right-censored times, with scikit-survival's parameters and methods.

    `y` is a structured array or a frame of two columns: whether the event was seen, and the time of the
    event or of the censoring. `n_estimators`, `sampler`, `categorical_features`, `importance_type` and
    `n_jobs` are as in `RandomForestClassifier`.

    Args:
        low_memory: Keep no curves, for a smaller model that predicts only risks.
    """

    criterion: str = "logrank"
    min_samples_split: float = 6
    min_samples_leaf: float = 8
    max_features: float | str | None = "sqrt"
    low_memory: bool = False

    _tree_class = SurvivalTree

    @property
    def unique_times_(self) -> Array:
        """The distinct training times, ascending."""
        return self._fitted.ensemble.task.times.copy()

    @property
    def is_event_time_(self) -> Array:
        """Whether an event was seen at each of `unique_times_`."""
        return self._fitted.ensemble.task.events > 0

    @property
    def oob_prediction_(self) -> Array:
        """Each row's out-of-bag risk, or NaN."""
        return self.oob_.predictions

    def predict_survival_function(self, X: Any, return_array: bool = False, *, times: Any = None) -> Array:
        """Each row's chance of having had no event: the mean of its leaves' Kaplan–Meier curves.

        Args:
            X: The rows.
            return_array: Give rows by `unique_times_`, in place of a step function for each row.
            times: Give rows by these times.
        """
        return self._curves(X, return_array, times, is_survival=True)

    def predict_cumulative_hazard_function(
        self, X: Any, return_array: bool = False, *, times: Any = None
    ) -> Array:
        """The mean of each row's leaves' Nelson–Aalen curves, in the forms of `predict_survival_function`."""
        return self._curves(X, return_array, times, is_survival=False)

    def _curves(self, X: Any, return_array: bool, times: Any, is_survival: bool) -> Array:
        if times is None and not return_array:
            return Curves.of(self._fitted, self._rows(X), is_survival).functions()
        return curves_at(
            self._fitted, self._rows(X), self.unique_times_ if times is None else times, is_survival
        )

    def _take(self, fitted: Fitted) -> Self:
        return super()._take(replace(fitted, leaf_targets=None) if self.low_memory else fitted)

    def _check(self) -> None:
        super()._check()
        if self.monotonic_cst is not None or self.shrinkage:
            raise ValueError(
                "monotonic_cst and shrinkage do not apply to survival, whose leaves hold Kaplan–Meier curves."
            )

    def _fit_partitions(self, *arguments: Any, **named: Any) -> Fitted:
        raise TypeError("A survival forest needs the table in memory. compute() it, and pass client=.")
