"""Fitting many members on bags: the one path that forests and bagging share."""

import copy
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.frames import is_partitioned
from oobforest.data.limits import check_memory
from oobforest.data.tables import Table, count_rows
from oobforest.display.text import percent
from oobforest.ensemble.base import Ensemble, TrainingSet
from oobforest.ensemble.oob import OutOfBag, RowsNotKept
from oobforest.ensemble.stopping import CHECKS, has_settled
from oobforest.estimators.base import Classifier, Model, Regressor
from oobforest.estimators.parameters import check_parameters, choose_seed
from oobforest.runtime.progress import progress
from oobforest.sampling.bags import SamplingOptions
from oobforest.sampling.design import Design
from oobforest.sampling.samplers import Fixed, Sampler
from oobforest.tasks.base import Task

NO_JURIES = (
    "every member was trained on every row. Fit with bootstrap=True, or with a sampler such as Subsample()"
)
MIXED_BAGS = "warm_start added members on other rows, weights or bags than the earlier ones had. Fit afresh"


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
        self._check()
        if is_partitioned(X):
            return self._fit_partitions(X, y, sample_weight, groups, time, client)
        if self.warm_start and self.__sklearn_is_fitted__():
            oob, mixed = self._resume(X, y, sample_weight, groups, time)
            return self._complete(oob, client, mixed)
        rows = self._read(X, y, sample_weight, groups, time, for_one_fit=True)
        return self._complete(self._open(*rows, choose_seed(self.random_state)), client)

    @property
    def oob_(self) -> OutOfBag:
        """What the juries say: scores, intervals, coverage and each row's prediction."""
        if self._fitted and self._oob is None:
            raise RowsNotKept(f"This model has no out-of-bag rows: {self._why_no_oob}.")
        assert self._oob is not None
        return self._oob

    @property
    def oob_score_(self) -> float:
        """Accuracy or R² on the covered rows, or the result of the function given as `oob_score`."""
        return self.oob_.score() if self._fitted and self._own_score is None else self._own_score

    @property
    def estimators_samples_(self) -> list[Array]:
        """For each member, the positions of the rows in its bag, repeated as often as they were drawn."""
        if self._fitted and self._why_no_oob == NO_JURIES:
            return [np.arange(self._n_rows)] * len(self._ensemble)
        return self.oob_.samples()

    # What a kind of ensemble supplies.

    def _fit_partitions(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, time: Any, client: Any
    ) -> Self:
        raise TypeError("Only forests fit on a Dask DataFrame. For bagging, compute() it and pass client=.")

    def _learn_table(
        self, X: Any, read_design: Callable[[int], Design], for_one_fit: bool
    ) -> tuple[Table, Design]:
        raise NotImplementedError

    def _empty_ensemble(self, table: Any, target: Task) -> Ensemble:
        raise NotImplementedError

    def _add_members(self, oob: OutOfBag, size: int, client: Any, advance: Callable[[int], None]) -> None:
        raise NotImplementedError

    # The steps of a fit. None touches the model until the last, so a failed fit loses nothing.

    def _check(self) -> None:
        check_parameters(self, self._classifies)
        if self.sampler is not None and self.max_samples is not None:
            raise ValueError(
                "sampler and max_samples both decide the bags. Give only one; Subsample takes a fraction."
            )

    def _read(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, time: Any, for_one_fit: bool = False
    ) -> tuple[Table, Task, Array, Design]:
        table, design = self._learn_table(
            X, lambda n_rows: Design.read(n_rows, sample_weight, groups, time), for_one_fit
        )
        return table, *Task.learn(y, table.n_rows, self._classifies), design

    def _open(self, table: Table, target: Task, y: Array, design: Design, seed: int) -> OutOfBag:
        class_weights = self._class_weights(target, y, design.weights)
        size = None if self.max_samples is None else np.asarray(self.max_samples).item()
        sampling = SamplingOptions(
            seed, copy.deepcopy(self.sampler), bool(self.bootstrap), size, class_weights
        )
        return OutOfBag(self._empty_ensemble(table, target), TrainingSet(table, target, y, design, sampling))

    def _resume(self, X: Any, y: Any, sample_weight: Any, groups: Any, time: Any) -> tuple[OutOfBag, bool]:
        ensemble, design = self._fitted, Design.read(count_rows(X), sample_weight, groups, time)
        table, target = ensemble.keep(X, design.absent), ensemble.target
        oob = self._open(table, target, target.encode(y, table.n_rows), design, self._seed)
        oob.extend(ensemble)
        if self._oob is None:
            return oob, oob.training.bags.leaves_rows_out or self._why_no_oob != NO_JURIES
        old, new = self._oob.training if self._oob.has_rows else self._oob.summary, oob.training
        same_bags = old.design.matches(new.design) and old.sampling.describe() == new.sampling.describe()
        return oob, not (same_bags and old.fingerprint == new.fingerprint)

    def _planned_sizes(self, oob: OutOfBag) -> list[int]:
        """The sizes at which growth may stop."""
        wanted, draws = self.n_estimators, oob.training.bags.draws
        if isinstance(self.sampler, Fixed) and draws is not None:
            if wanted in ("auto", type(self).n_estimators):
                return [len(draws)]
            if int(wanted) > len(draws):
                raise ValueError(f"n_estimators is {wanted}, but Fixed was given only {len(draws)} draws.")
        if wanted == "auto":
            return [size for size in CHECKS if size > len(oob.ensemble)] or [len(oob.ensemble)]
        if int(wanted) < len(oob.ensemble):
            raise ValueError(
                f"n_estimators={wanted} must be larger or equal to "
                f"len(estimators_)={len(oob.ensemble)} when warm_start==True."
            )
        check_memory(
            int(wanted) * (200 + oob.training.table.n_rows / 8), f"{wanted:,} members", "Lower n_estimators."
        )
        return [int(wanted)]

    def _complete(self, oob: OutOfBag, client: Any = None, mixed: bool = False) -> Self:
        lack = MIXED_BAGS if mixed else None if oob.training.bags.leaves_rows_out else NO_JURIES
        if lack and (self.oob_score or self.n_estimators == "auto"):
            raise ValueError(
                f"{'oob_score' if self.oob_score else 'n_estimators=auto'} needs out-of-bag rows, but {lack}."
            )
        sizes = self._planned_sizes(oob)
        if self.warm_start and self.__sklearn_is_fitted__() and sizes == [len(self._ensemble)]:
            warnings.warn(
                "Warm-start fitting without increasing n_estimators does not fit new members.", stacklevel=3
            )
            return self
        with progress(
            "Fitting", sizes[0] - len(oob.ensemble) if len(sizes) == 1 else None, self.verbose > 0
        ) as advance:
            for size in sizes:
                if size > len(oob.ensemble):
                    self._add_members(oob, size, client, advance)
                if len(sizes) > 1 and has_settled(oob):
                    break
        own_score = None
        if callable(self.oob_score):
            target = oob.ensemble.target
            own_score = self.oob_score(target.decode(oob.observed.y), target.predictions(oob.judged))
        elif self.oob_score and oob.coverage < 1:
            message = (
                f"Only {percent(oob.coverage)} of the rows have a jury, and oob_score_ covers those alone. "
                "Fit more members."
            )
            warnings.warn(message, stacklevel=3)
        self._settle(
            oob.ensemble,
            None if lack else oob,
            lack,
            oob.training.sampling.seed,
            oob.training.table.n_rows,
            own_score,
        )
        return self

    def _settle(
        self,
        ensemble: Ensemble,
        oob: OutOfBag | None,
        lack: str | None,
        seed: int,
        n_rows: int,
        own_score: Any,
    ) -> None:
        self._take(ensemble)
        self._oob, self._why_no_oob, self._own_score = oob, lack, own_score
        self._seed, self._n_rows, self.n_estimators_ = seed, n_rows, len(ensemble)


class EnsembleClassifier(Classifier, BaseEnsemble):
    @property
    def oob_decision_function_(self) -> Array:
        """Each row's out-of-bag probabilities, or NaN; with several outputs, rows by classes by outputs."""
        probabilities = self.oob_.probabilities
        if self.n_outputs_ == 1:
            return probabilities
        most = max(part.shape[1] for part in probabilities)
        return np.dstack([np.pad(part, ((0, 0), (0, most - part.shape[1]))) for part in probabilities])

    def predict_set(self, X: Any, level: float = 0.9) -> Array:
        """Rows by `classes_`: a set of classes that holds the true one for about `level` of new rows.

        Never empty.
        """
        return self.oob_.conformal.sets(self._estimates(X), level)


class EnsembleRegressor(Regressor, BaseEnsemble):
    @property
    def oob_prediction_(self) -> Array:
        """Each row's out-of-bag prediction, or NaN."""
        return self.oob_.predictions

    def predict_interval(self, X: Any, level: float = 0.9) -> Array:
        """Rows by (low, high): bounds that hold the target for about `level` of new rows."""
        ensemble, criterion = self._fitted, getattr(self, "criterion", None)
        return self.oob_.conformal.intervals(
            ensemble, ensemble.read(X, type(self).__name__), level, criterion
        )[1]
