"""A fitted model, apart from its scikit-learn class. Python, Dask and the command line predict through it."""

import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from oobforest.compiled.buffers import Array
from oobforest.ensemble.calibrator import Calibrator
from oobforest.ensemble.conformal import ConformalSets
from oobforest.ensemble.deferred import Deferred
from oobforest.ensemble.forest import Forest
from oobforest.ensemble.oob import OutOfBag
from oobforest.ensemble.quantiles.distribution import Distribution, require_quantiles
from oobforest.ensemble.summary import RowsNotKept
from oobforest.ensemble.training import TrainingSet
from oobforest.metrics.quantiles import read_quantiles
from oobforest.tasks.base import NUMBERS


@dataclass(frozen=True, eq=False, kw_only=True)
class Fitted:
    """Its methods take rows as `ensemble.read` gives them."""

    ensemble: Any  # an Ensemble: a Forest, for the estimators that need one
    oob: OutOfBag | None = None
    why_no_oob: str | None = "it is a single tree"
    seed: int = 0
    n_rows: int = 0
    own_score: Any = None  # of the function that was given as `oob_score`
    leaf_targets: Deferred | None = None  # a record of the training targets in the trees' nodes
    choices: dict[str, Any] | None = None  # what was chosen out of bag, as plain values
    habits: dict[str, Any] | None = None  # how the command line read the training file

    def require_oob(self) -> OutOfBag:
        if self.oob is None:
            raise RowsNotKept(f"This model has no out-of-bag rows: {self.why_no_oob}.")
        return self.oob

    def predictions(self, rows: Any) -> Array:
        return self.ensemble.task.predictions(self.ensemble.estimate(rows))

    def intervals(self, rows: Any, level: float) -> Array:
        return self.require_oob().conformal.intervals(self.ensemble, rows, level)

    def quantiles(self, rows: Any, quantiles: Any) -> Array:
        """Rows by quantiles."""
        return self.distribution().quantiles(self.ensemble, rows, read_quantiles(quantiles))

    def distribution(self) -> Distribution:
        """Raises a ValueError that says why, if the model cannot predict quantiles."""
        require_quantiles(self.ensemble.task)
        if self.oob is None and self.leaf_targets is not None:
            if self.leaf_targets.value is None:
                raise ValueError(
                    "Quantiles need trees that were grown on the same rows. Fit without warm_start."
                )
            return self.leaf_targets.value
        oob = self.require_oob()
        if isinstance(oob.conformal, Distribution):
            return oob.conformal
        return self._with_rows("Quantiles").distribution.model.for_new_rows()

    def sets(self, rows: Any, level: float, per_class: bool = False) -> Array:
        conformal = self.require_oob().conformal
        if per_class and conformal.by_class is None:
            oob = self._with_rows("Sets by class")
            conformal = ConformalSets.learn(oob.observed, oob.judged)
        return conformal.sets(self.ensemble.estimate(rows), level, per_class)

    def _with_rows(self, what: str) -> OutOfBag:
        if not self.require_oob().has_rows:
            raise RowsNotKept(
                f"{what} need more than a model file of format version 1 holds. "
                "Fit the model again, or call model.oob_.attach(X, y) with the rows that it was fitted on."
            )
        return self.require_oob()

    def on_threads(self, n_jobs: int | None) -> "Fitted":
        return self if n_jobs == self.ensemble.n_jobs else self._with(n_jobs=n_jobs)

    def calibrated(self, calibrator: Calibrator | None) -> "Fitted":
        """A threshold is dropped, since it was chosen for other probabilities."""
        return replace(self.with_threshold(None)._with(calibrator=calibrator), own_score=None)

    @property
    def threshold(self) -> float | None:
        return getattr(self.ensemble.task, "threshold", None)

    def with_threshold(self, threshold: float | None) -> "Fitted":
        """A classifier that predicts its positive class from this probability up."""
        if threshold is None and self.threshold is None:
            return self
        return replace(self._with(task=self.ensemble.task.with_threshold(threshold)), own_score=None)

    def about(self, positive: Any) -> "Fitted":
        """A classifier whose metrics and plots are about this class."""
        return self._with(task=self.ensemble.task.about(positive))

    def _with(self, **changes: Any) -> "Fitted":
        ensemble = replace(self.ensemble, **changes)
        return replace(self, ensemble=ensemble, oob=self.oob and self.oob.of(ensemble))

    def __deepcopy__(self, memo: dict[int, Any]) -> "Fitted":
        """The copy keeps the training rows, which a pickle drops."""
        ensemble = copy.deepcopy(self.ensemble, memo)
        return replace(self, ensemble=ensemble, oob=self.oob and self.oob.of(ensemble))


def keep_targets(fitted: Fitted, training: TrainingSet) -> Fitted:
    """Let a regression forest that has no out-of-bag rows predict quantiles."""
    forest, task = fitted.ensemble, training.task
    if not isinstance(forest, Forest) or NUMBERS not in task.offers or task.outputs > 1:
        return fitted
    return replace(fitted, leaf_targets=Deferred(partial(Distribution.in_bag, forest, training)))
