"""Single decision trees."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

from sklearn.base import clone
from sklearn.utils import Bunch, metadata_routing

from oobforest.compiled.buffers import Array
from oobforest.ensemble.builder import Runner
from oobforest.ensemble.tree_builder import count_features
from oobforest.estimators.base import Classifier, Regressor
from oobforest.estimators.drawing import draw_tree, write_tree
from oobforest.estimators.fitting import read_data, start_fit
from oobforest.estimators.parameters import choose_seed
from oobforest.estimators.tree_model import TreeModel
from oobforest.trees.structure import TreeStructure


@dataclass(eq=False, repr=False, kw_only=True)
class DecisionTree(TreeModel):
    splitter: str = "best"

    __metadata_request__fit: ClassVar = {"check_input": metadata_routing.UNUSED}

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Grow the tree on every row. Input is always checked, whatever `check_input` says."""
        fit = start_fit(self, read_data(self, X, y, sample_weight), choose_seed(self.random_state))
        fit.grow(1, Runner())
        return self._take(fit.finish())

    @property
    def tree_(self) -> TreeStructure:
        """The nodes as read-only arrays, under scikit-learn's names."""
        return self._fitted.ensemble.first_structure

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the drop in impurity. A single tree has no jury to check it against."""
        return self._impurity_importances()

    @property
    def max_features_(self) -> int:
        return count_features(self.max_features, self._fitted.ensemble.schema.n_columns)

    def apply(self, X: Any) -> Array:
        """The node of `tree_` in which each row ends."""
        return self._leaves(X)[0]

    def decision_path(self, X: Any) -> Any:
        """A sparse matrix of rows by nodes, with 1 where a row passes."""
        return self.tree_.paths_to(self.apply(X))

    def get_depth(self) -> int:
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        return self.tree_.n_leaves

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """The `ccp_alphas` at which a tree on these rows loses a branch, and its `impurities` then."""
        alphas, impurities = (
            clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight).tree_.pruning_path()
        )
        return Bunch(ccp_alphas=alphas, impurities=impurities)

    def to_text(self, max_depth: int = 10) -> str:
        """The tree as indented rules."""
        return write_tree(self._fitted.ensemble, max_depth)

    def plot(self, ax: Any = None, max_depth: int = 3) -> Any:
        """Draw the top of the tree, and return the axes."""
        return draw_tree(self._fitted.ensemble, ax, max_depth)


@dataclass(eq=False, repr=False, kw_only=True)
class DecisionTreeClassifier(Classifier, DecisionTree):
    """A classification tree, with scikit-learn's parameters and `categorical_features`."""

    class_weight: Any = None


@dataclass(eq=False, repr=False, kw_only=True)
class DecisionTreeRegressor(Regressor, DecisionTree):
    """A regression tree, with scikit-learn's parameters and `categorical_features`."""

    criterion: str = "squared_error"
