"""What the estimators that fit members on bags have in common."""

import copy
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone

from oobforest.compiled.buffers import Array
from oobforest.data.frames import is_partitioned
from oobforest.ensemble.fit import NO_OOB_ROWS
from oobforest.ensemble.fitted import Fitted, keep_targets
from oobforest.ensemble.oob import OutOfBag
from oobforest.estimators.base import Classifier, Model, Regressor
from oobforest.estimators.fitting import finish_fit, planned_sizes, read_data, start_fit
from oobforest.estimators.parameters import choose_seed
from oobforest.sampling.bags import SamplingOptions
from oobforest.sampling.samplers import Sampler


@dataclass(eq=False, repr=False, kw_only=True)
class BaseEnsemble(Model):
    n_estimators: int | str = field(default=100, kw_only=False)
    bootstrap: bool = True
    max_samples: float | None = None
    sampler: Sampler | None = None
    oob_score: Any = False
    warm_start: bool = False
    n_jobs: int | None = None
    random_state: Any = None
    verbose: int = 0

    __metadata_request__fit: ClassVar = {"groups": True, "time": True}

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        time: Any = None,
        client: Any = None,
    ) -> Self:
        """Fit the members.

        Args:
            X: An array, a sparse matrix, a pandas, polars or Arrow table or, for a forest, a Dask DataFrame.
            y: The target: one column, or several.
            sample_weight: Weighs the bags and the out-of-bag scores. A row of weight 0 is absent.
            groups: Each row's patient, customer or other entity. No member judges a group that it has seen.
            time: Each row's date or number. Members judge only blocks of time that they have not seen.
            client: A Dask client, on whose workers the members are fitted.
        """
        if is_partitioned(X):
            self._check()
            return self._take(self._fit_partitions(X, y, sample_weight, groups, time, client))
        continues = self.warm_start and self.__sklearn_is_fitted__()
        earlier = self._fitted.with_threshold(None) if continues else None
        data = read_data(self, X, y, sample_weight, groups, time, earlier)
        fit = start_fit(
            self, data, choose_seed(self.random_state) if earlier is None else earlier.seed, earlier
        )
        if earlier is not None and planned_sizes(self, fit) == [len(fit)]:
            warnings.warn(
                "Warm-start fitting without increasing n_estimators does not fit new trees.", stacklevel=2
            )
            return self
        finish_fit(self, fit, client)
        if fit.why_no_oob == NO_OOB_ROWS:
            self._take(keep_targets(self._fitted, fit.training))
        return self

    @property
    def oob_(self) -> OutOfBag:
        """The out-of-bag results: scores, intervals, coverage and each row's prediction."""
        return self._fitted.require_oob()

    @property
    def oob_score_(self) -> float:
        """Accuracy or R² on the covered rows, or the result of the function given as `oob_score`."""
        own = self._fitted.own_score
        return self.oob_.score() if own is None else own

    @property
    def estimators_samples_(self) -> list[Array]:
        """For each member, the positions of the rows in its bag, repeated as often as they were drawn."""
        if self._fitted.why_no_oob == NO_OOB_ROWS:
            return [np.arange(self._fitted.n_rows, dtype=np.int32)] * len(self)
        return self.oob_.samples()

    def __len__(self) -> int:
        return len(self._fitted.ensemble)

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.estimators_)

    def __bool__(self) -> bool:
        return True

    def _for_refits(self) -> "BaseEnsemble":
        """An unfitted model like this one, for checks that fit it many times."""
        return clone(self)

    def _check(self) -> None:
        super()._check()
        if self.sampler is not None and self.max_samples is not None:
            raise ValueError(
                "sampler and max_samples both decide the bags. Give only one; Subsample takes a fraction."
            )

    def _sampling(self, seed: int, class_weights: Array | None) -> SamplingOptions:
        size = None if self.max_samples is None else np.asarray(self.max_samples).item()
        return SamplingOptions(seed, copy.deepcopy(self.sampler), bool(self.bootstrap), size, class_weights)

    def _fit_partitions(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, time: Any, client: Any
    ) -> Fitted:
        raise TypeError("Only forests fit on a Dask DataFrame. For bagging, compute() it and pass client=.")

    def _take(self, fitted: Fitted) -> Self:
        self.n_estimators_ = len(fitted.ensemble)
        return super()._take(fitted)


class EnsembleClassifier(Classifier, BaseEnsemble):
    @property
    def oob_decision_function_(self) -> Array:
        """Each row's out-of-bag probabilities, or NaN; with several outputs, rows by classes by outputs."""
        probabilities = self.oob_.probabilities
        if self.n_outputs_ == 1:
            return probabilities
        most = max(part.shape[1] for part in probabilities)
        return np.dstack([np.pad(part, ((0, 0), (0, most - part.shape[1]))) for part in probabilities])

    def predict_set(self, X: Any, level: float = 0.9, per_class: bool = False) -> Array:
        """Rows by `classes_`: a set of classes that holds the true one for about `level` of new rows.

        Never empty. With `per_class`, that holds within each class, however rare. A class with too few
        out-of-bag rows for the level is then in every set.
        """
        return self._fitted.sets(self._rows(X), level, per_class)


class EnsembleRegressor(Regressor, BaseEnsemble):
    @property
    def oob_prediction_(self) -> Array:
        """Each row's out-of-bag prediction, or NaN."""
        return self.oob_.predictions

    def predict_interval(self, X: Any, level: float = 0.9) -> Array:
        """Rows by (low, high): bounds that hold the target for about `level` of new rows.

        As many targets fall below as above: the bounds are the two quantiles of `predict_quantiles`.
        """
        return self._fitted.intervals(self._rows(X), level)

    def predict_quantiles(self, X: Any, quantiles: Any) -> Array:
        """Rows by quantiles of the target, which never cross.

        Args:
            X: The rows.
            quantiles: A level from 0 to 1, or a list of them in any order.
        """
        return self._fitted.quantiles(self._rows(X), quantiles)
