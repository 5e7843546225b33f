"""Random forests and extra trees."""

from dataclasses import dataclass
from typing import Any, ClassVar

import sklearn.ensemble

from oobforest.estimators.base import stands_in
from oobforest.estimators.ensembles import EnsembleClassifier, EnsembleRegressor
from oobforest.estimators.forest_model import ForestModel
from oobforest.estimators.trees import DecisionTreeClassifier, DecisionTreeRegressor


@stands_in
@dataclass(eq=False, repr=False, kw_only=True)
class RandomForestClassifier(ForestModel, EnsembleClassifier):
    """A random forest for classes, with scikit-learn's parameters and these.

    Args:
        n_estimators: The number of trees, or "auto" to grow until the out-of-bag estimate has settled.
        sampler: How bags are drawn. By default, 63.2% of each class without replacement.
        categorical_features: Columns of text and of categorical type are always categories. Name more by a
            list of names, of positions or of booleans.
        importance_type: "debiased" or "impurity": what `feature_importances_` holds.
        shrinkage: Damps the splits of nodes that hold fewer rows than about this. "auto" chooses it out of
            bag, and `shrinkage_` holds the choice. 0 gives scikit-learn's forest.
        n_jobs: Threads. None means the cores that this process is allowed.
    """

    max_features: float | str | None = "sqrt"
    class_weight: Any = None

    _tree_class = DecisionTreeClassifier
    _sklearn_class = sklearn.ensemble.RandomForestClassifier


@stands_in
@dataclass(eq=False, repr=False, kw_only=True)
class RandomForestRegressor(ForestModel, EnsembleRegressor):
    """A random forest for numbers.

    Its parameters are as in `RandomForestClassifier`; its sampler is `Bootstrap()`.
    """

    criterion: str = "squared_error"
    max_features: float | str | None = 1.0

    _tree_class = DecisionTreeRegressor
    _sklearn_class = sklearn.ensemble.RandomForestRegressor


@stands_in
@dataclass(eq=False, repr=False, kw_only=True)
class ExtraTreesClassifier(RandomForestClassifier):
    """A forest of random thresholds. For `oob_`, set `bootstrap=True` or give a `sampler`."""

    bootstrap: bool = False
    splitter: ClassVar[str] = "random"
    _sklearn_class = sklearn.ensemble.ExtraTreesClassifier


@stands_in
@dataclass(eq=False, repr=False, kw_only=True)
class ExtraTreesRegressor(RandomForestRegressor):
    """A forest of random thresholds. For `oob_`, set `bootstrap=True` or give a `sampler`."""

    bootstrap: bool = False
    splitter: ClassVar[str] = "random"
    _sklearn_class = sklearn.ensemble.ExtraTreesRegressor
