"""Bagging of any scikit-learn estimator."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NoReturn, Self

import numpy as np
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if

from oobforest.compiled.buffers import Array
from oobforest.data.frames import check_unique, is_frame, labels_of
from oobforest.data.schema import Schema
from oobforest.data.tables import Table
from oobforest.ensemble.bagged import BaggedEnsemble, Job, table_as_given
from oobforest.ensemble.oob import OutOfBag
from oobforest.estimators.ensembles import BaseEnsemble, EnsembleClassifier, EnsembleRegressor
from oobforest.estimators.parameters import count_features, is_whole
from oobforest.estimators.trees import DecisionTreeClassifier, DecisionTreeRegressor
from oobforest.sampling.design import Design
from oobforest.tasks.base import Task


@dataclass(eq=False, repr=False)
class _Members:
    estimator: Any = None


@dataclass(eq=False, repr=False, kw_only=True)
class Bagging(BaseEnsemble, _Members):
    n_estimators: int | str = field(default=10, kw_only=False)
    max_features: float = 1.0
    bootstrap_features: bool = False

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        time: Any = None,
        client: Any = None,
        **fit_params: Any,
    ) -> Self:
        """Fit a clone of `estimator` in each bag.

        `fit_params` go to each; those with a value per row follow the bag.
        """
        self._fit_params = fit_params
        try:
            return super().fit(X, y, sample_weight, groups=groups, time=time, client=client)
        finally:
            del self._fit_params

    @property
    def estimator_(self) -> Any:
        """The estimator that the members are clones of."""
        return self._fitted and self._template()

    @property
    def estimators_(self) -> list[Any]:
        """The members. A classifier's were fitted on positions in `classes_`."""
        return [member.estimator for member in self._fitted.members]

    @property
    def estimators_features_(self) -> list[Array]:
        """The columns that each member was given."""
        return [
            np.arange(self.n_features_in_) if member.columns is None else member.columns
            for member in self._fitted.members
        ]

    def save(self, path: Any) -> NoReturn:
        """Not available: a model file holds only this library's trees."""
        raise ValueError(
            "A model file cannot hold the members of bagging, which may be any code. "
            "Use pickle or joblib.dump."
        )

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self._template())
        tags.input_tags.allow_nan = inner.input_tags.allow_nan
        tags.input_tags.sparse = inner.input_tags.sparse
        tags.target_tags.multi_output = inner.target_tags.multi_output and not self._classifies
        if self._classifies:
            tags.classifier_tags.multi_label = False
        return tags

    def _template(self) -> Any:
        if self.estimator is not None:
            return self.estimator
        return DecisionTreeClassifier() if self._classifies else DecisionTreeRegressor()

    def _learn_table(
        self, X: Any, read_design: Callable[[int], Design], for_one_fit: bool
    ) -> tuple[Table, Design]:
        table = table_as_given(X)
        return table, read_design(table.n_rows)

    def _empty_ensemble(self, table: Table, target: Task) -> BaggedEnsemble:
        if self._classifies and target.outputs > 1:
            raise ValueError(
                "BaggingClassifier takes one column of classes. Fit a model for each, or use a forest."
            )
        if isinstance(table.rows, list):
            return BaggedEnsemble(None, target, self.n_jobs, [])
        labels = labels_of(table.rows) if is_frame(table.rows) else None
        check_unique(labels or [])
        return BaggedEnsemble(Schema(table.rows.shape[1], labels, {}, []), target, self.n_jobs, [])

    def _add_members(self, oob: OutOfBag, size: int, client: Any, advance: Callable[[int], None]) -> None:
        panel, training, n_features = oob.ensemble, oob.training, None
        assert isinstance(panel, BaggedEnsemble)
        if panel.schema is not None:
            n_columns = panel.schema.n_columns
            if is_whole(self.max_features) and self.max_features > n_columns:
                raise ValueError(f"max_features is {self.max_features}, but X has {n_columns} columns.")
            wanted = count_features(self.max_features, n_columns)
            n_features = wanted if wanted < n_columns or self.bootstrap_features else None
        job = Job(
            self._template(),
            training.table.rows,
            panel.target,
            training.y,
            training.bags,
            n_features,
            self.bootstrap_features,
            getattr(self, "_fit_params", {}),
        )
        members = panel.members + job.run(range(len(panel), size), self.n_jobs, client, advance)
        oob.extend(BaggedEnsemble(panel.schema, panel.target, self.n_jobs, members))


@dataclass(eq=False, repr=False, kw_only=True)
class BaggingClassifier(Bagging, EnsembleClassifier):
    """Any classifier, a whole `Pipeline` too, fitted inside each bag.

    It takes scikit-learn's parameters, `sampler`, and `n_estimators="auto"`. Members get the table as it was
    given, so they can pick its columns by name. Those without `predict_proba` vote, and those without
    `sample_weight` get repeated rows.
    """

    @available_if(lambda self: hasattr(self._template(), "decision_function"))
    def decision_function(self, X: Any) -> Array:
        """The mean of the decision functions of the members that saw every class."""
        panel = self._fitted
        rows = panel.read(X, type(self).__name__)
        whole = [m for m in panel.members if len(m.estimator.classes_) == self.n_classes_ > 1]
        if not whole:
            raise ValueError(
                "No member saw every class, so their decision functions do not line up. Use predict_proba."
            )
        return np.divide(
            sum(member.estimator.decision_function(member.view(rows)) for member in whole), len(whole)
        )


@dataclass(eq=False, repr=False, kw_only=True)
class BaggingRegressor(Bagging, EnsembleRegressor):
    """Any regressor, a whole `Pipeline` too, fitted inside each bag.

    Its parameters are as in `BaggingClassifier`.
    """
