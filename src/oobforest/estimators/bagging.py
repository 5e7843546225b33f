"""Bagging of any scikit-learn estimator."""

from dataclasses import dataclass, field, replace
from typing import Any, NoReturn, Self

import numpy as np
import sklearn.ensemble
from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from oobforest.compiled.buffers import Array
from oobforest.data.tables import Table
from oobforest.ensemble.bagged import table_as_given
from oobforest.ensemble.bagging_builder import BaggingBuilder
from oobforest.estimators.base import stands_in, with_fitted
from oobforest.estimators.ensembles import BaseEnsemble, EnsembleClassifier, EnsembleRegressor
from oobforest.estimators.member_list import MemberList
from oobforest.estimators.tree_model import TreeModel
from oobforest.estimators.trees import DecisionTreeClassifier, DecisionTreeRegressor
from oobforest.sampling.design import Design


def _refuse_change(members: list[Any]) -> NoReturn:
    raise ValueError("The estimators_ of bagging cannot be changed. Fit again with other n_estimators.")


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
        check_is_fitted(self)
        return self._template()

    @property
    def estimators_(self) -> list[Any]:
        """The members. A classifier's were fitted on positions in `classes_`."""
        return MemberList((member.estimator for member in self._fitted.ensemble.members), _refuse_change)

    @property
    def estimators_features_(self) -> list[Array]:
        """The columns that each member was given."""
        return [
            np.arange(self.n_features_in_) if member.columns is None else member.columns
            for member in self._fitted.ensemble.members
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
        tags.target_tags.multi_output = inner.target_tags.multi_output
        return tags

    def predict(self, X: Any, **params: Any) -> Array:
        """Each row's number, or its likeliest class. `params` go to each member's prediction."""
        return BaseEnsemble.predict(self._passing("predict", params), X)

    def get_metadata_routing(self) -> MetadataRouter:
        """Arguments of the prediction methods are routed to the members."""
        has_probabilities = is_classifier(self) and hasattr(self._template(), "predict_proba")
        mapping = MethodMapping().add(caller="decision_function", callee="decision_function")
        for caller in ("predict", "predict_proba", "predict_log_proba"):
            mapping.add(caller=caller, callee="predict_proba" if has_probabilities else "predict")
        router = MetadataRouter(owner=self).add_self_request(self)
        return router.add(estimator=self._template(), method_mapping=mapping)

    def _routed(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        if not params or not get_config()["enable_metadata_routing"]:
            return params
        (routed,) = process_routing(self, method, **params).estimator.values()
        return routed

    def _passing(self, method: str, params: dict[str, Any]) -> Any:
        """A copy whose members are given these arguments when they predict."""
        if not params:
            return self
        ensemble = replace(self._fitted.ensemble, predict_params=self._routed(method, params))
        return with_fitted(self, replace(self._fitted, ensemble=ensemble))

    def _template(self) -> Any:
        return self._default_member() if self.estimator is None else self.estimator

    def _read_table(self, X: Any, sample_weight: Any, groups: Any, time: Any) -> tuple[Table, Design]:
        table = table_as_given(X)
        return table, Design.read(table.n_rows, sample_weight, groups, time)

    def _builder(self) -> BaggingBuilder:
        return BaggingBuilder(
            template=self._template(),
            takes_weights=has_fit_parameter(self._template(), "sample_weight"),
            is_ours=isinstance(self._template(), TreeModel),
            max_features=self.max_features,
            bootstrap_features=self.bootstrap_features,
            fit_params=getattr(self, "_fit_params", {}),
            n_jobs=self.n_jobs,
        )


@stands_in
@dataclass(eq=False, repr=False, kw_only=True)
class BaggingClassifier(Bagging, EnsembleClassifier):
    """Any classifier, a whole `Pipeline` too, fitted inside each bag.

    It takes scikit-learn's parameters, `sampler`, and `n_estimators="auto"`. Members get the table as it was
    given, so they can pick its columns by name. Those without `predict_proba` vote, and those without
    `sample_weight` get repeated rows.
    """

    _default_member = DecisionTreeClassifier
    _sklearn_class = sklearn.ensemble.BaggingClassifier

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = tags.classifier_tags.multi_label = False
        return tags

    def predict_proba(self, X: Any, **params: Any) -> Any:
        """Rows by `classes_`. `params` go to each member's prediction."""
        return EnsembleClassifier.predict_proba(self._passing("predict_proba", params), X)

    def predict_log_proba(self, X: Any, **params: Any) -> Any:
        """The logarithm of `predict_proba`."""
        return EnsembleClassifier.predict_log_proba(self._passing("predict_log_proba", params), X)

    @available_if(lambda self: hasattr(self._template(), "decision_function"))
    def decision_function(self, X: Any, **params: Any) -> Array:
        """The mean of the decision functions of the members that saw every class."""
        rows, params = self._rows(X), self._routed("decision_function", params)
        whole = [m for m in self._fitted.ensemble.members if len(m.estimator.classes_) == self.n_classes_ > 1]
        if not whole:
            raise ValueError(
                "No member saw every class, so their decision functions do not line up. Use predict_proba."
            )
        return np.divide(
            sum(member.estimator.decision_function(member.view(rows), **params) for member in whole),
            len(whole),
        )


@stands_in
@dataclass(eq=False, repr=False, kw_only=True)
class BaggingRegressor(Bagging, EnsembleRegressor):
    """Any regressor, a whole `Pipeline` too, fitted inside each bag.

    Its parameters are as in `BaggingClassifier`.
    """

    _default_member = DecisionTreeRegressor
    _sklearn_class = sklearn.ensemble.BaggingRegressor
