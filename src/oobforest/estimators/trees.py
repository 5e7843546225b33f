"""Single decision trees."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import sklearn.tree
from sklearn.base import clone
from sklearn.utils import Bunch, metadata_routing

from oobforest.compiled.buffers import Array
from oobforest.ensemble.builder import Runner
from oobforest.ensemble.fitted import Fitted
from oobforest.ensemble.tree_builder import TreeBuilder, count_features
from oobforest.estimators.base import Classifier, Regressor, stands_in
from oobforest.estimators.drawing import draw_tree, write_tree
from oobforest.estimators.fitting import read_data, start_fit
from oobforest.estimators.parameters import choose_seed
from oobforest.estimators.tree_model import TreeModel
from oobforest.estimators.tree_view import TreeView, view_of
from oobforest.trees.pruning_path import pruning_path

_UNROUTED = {"check_input": metadata_routing.UNUSED}


@dataclass(eq=False, repr=False, kw_only=True)
class DecisionTree(TreeModel):
    splitter: str = "best"

    __metadata_request__fit: ClassVar = _UNROUTED
    __metadata_request__predict: ClassVar = _UNROUTED

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Grow the tree on every row. Input is always checked, whatever `check_input` says."""
        fit = start_fit(self, read_data(self, X, y, sample_weight), choose_seed(self.random_state))
        fit.grow(1, Runner())
        return self._take(fit.finish())

    def _builder(self) -> TreeBuilder:
        return replace(super()._builder(), is_single=True)

    def _take(self, fitted: Fitted) -> Self:
        self._view: TreeView | None = None
        self._is_calibrated = False  # whether it belongs to a forest that is
        return super()._take(fitted)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return state | {"_view": None} if "_view" in state else state

    @property
    def tree_(self) -> TreeView:
        """The nodes as read-only arrays, under scikit-learn's names."""
        forest = self._fitted.ensemble
        self._view = self._view or view_of(forest, not self._is_calibrated)
        return self._view

    def predict(self, X: Any, check_input: bool = True) -> Array:
        """Each row's number, or its likeliest class."""
        return super().predict(X)

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the drop in impurity. A single tree has no out-of-bag rows to debias it."""
        return self._impurity_importances()

    @property
    def max_features_(self) -> int:
        return count_features(self.max_features, self._fitted.ensemble.schema.n_columns)

    def apply(self, X: Any, check_input: bool = True) -> Array:
        """The node of `tree_` in which each row ends."""
        return self._leaves(X)[0]

    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        """A sparse matrix of rows by nodes, with 1 where a row passes."""
        return self._fitted.ensemble.first_structure.paths_to(self.apply(X))

    def get_depth(self) -> int:
        return self._fitted.ensemble.first_structure.max_depth

    def get_n_leaves(self) -> int:
        return self._fitted.ensemble.first_structure.n_leaves

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """The `ccp_alphas` at which a tree on these rows loses a branch, and its `impurities` then."""
        whole = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight)._fitted.ensemble
        alphas, impurities = pruning_path(whole.first_structure, whole.trees.gains)
        return Bunch(ccp_alphas=alphas, impurities=impurities)

    def to_text(self, max_depth: int = 10) -> str:
        """The tree as indented rules."""
        return write_tree(self._fitted.ensemble, max_depth)

    def plot(self, ax: Any = None, max_depth: int = 3) -> Any:
        """Draw the top of the tree, and return the axes."""
        return draw_tree(self._fitted.ensemble, ax, max_depth)


@stands_in
@dataclass(eq=False, repr=False, kw_only=True)
class DecisionTreeClassifier(Classifier, DecisionTree):
    """A classification tree, with scikit-learn's parameters and `categorical_features`."""

    class_weight: Any = None

    _sklearn_class = sklearn.tree.DecisionTreeClassifier
    __metadata_request__predict_proba: ClassVar = _UNROUTED

    def predict_proba(self, X: Any, check_input: bool = True) -> Any:
        """Rows by `classes_`; with several outputs, a list of such arrays."""
        return super().predict_proba(X)


@stands_in
@dataclass(eq=False, repr=False, kw_only=True)
class DecisionTreeRegressor(Regressor, DecisionTree):
    """A regression tree, with scikit-learn's parameters and `categorical_features`."""

    criterion: str = "squared_error"

    _sklearn_class = sklearn.tree.DecisionTreeRegressor
