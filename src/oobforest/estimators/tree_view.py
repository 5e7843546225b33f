"""`tree_`: a tree's nodes, in the form that code written for scikit-learn expects."""

from functools import cached_property
from typing import Any, NoReturn

import numpy as np
from scipy import sparse
from sklearn.tree._tree import Tree

from oobforest.compiled.buffers import Array
from oobforest.data.frames import as_dense, as_table
from oobforest.ensemble.forest import Forest
from oobforest.exports.to_sklearn import as_sklearn_tree, sklearn_threshold
from oobforest.trees.importance import impurity_drops
from oobforest.trees.structure import TreeStructure, frozen


class _NoThreshold(float):
    """The NaN of a split on a category. scikit-learn's drawings would print it as `x <= nan`."""

    def _refuse(self, *_: Any) -> NoReturn:
        raise ValueError(
            "This tree splits on a category, which has no threshold. Use the tree's own to_text() or plot()."
        )

    __format__ = __round__ = _refuse


class _Thresholds(np.ndarray):
    def __getitem__(self, index: Any) -> Any:
        item = super().__getitem__(index)
        return _NoThreshold("nan") if np.isscalar(item) and item != item else item


class TreeView(TreeStructure):
    """A row goes left if `x[feature] <= threshold`, in float32. Its methods take `model.encode(X)`."""

    def __init__(self, forest: Forest) -> None:
        structure = forest.first_structure
        vars(self).update(vars(structure), _forest=forest)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("tree_ is read-only.")

    def __reduce__(self) -> tuple[Any, ...]:
        return view_of, (self._forest, isinstance(self, Tree))

    _forest: Forest

    @cached_property
    def threshold(self) -> Array:
        thresholds = frozen(sklearn_threshold(self))
        return thresholds.view(_Thresholds) if self.is_categorical.any() else thresholds

    def apply(self, X: Any) -> Array:
        rows, levels = as_table(X), self._forest.schema.level_counts()
        if rows.shape[1] != self.n_features:
            raise ValueError(f"X has {rows.shape[1]} features, but the tree is expecting {self.n_features}.")
        if levels.any() or not sparse.issparse(rows):
            rows = np.array(as_dense(rows), float)
            rows[(levels > 0) & ~((rows >= 0) & (rows < levels))] = np.nan  # no such level
        return self._forest.leaves(rows)[0].astype(np.intp)

    def decision_path(self, X: Any) -> Any:
        return self.paths_to(self.apply(X))

    def predict(self, X: Any) -> Array:
        values = self.value[self.apply(X)]
        return values[:, 0] if self.n_outputs == 1 else values

    def compute_feature_importances(self, normalize: bool = True) -> Array:
        drops = impurity_drops(self._tree)[0] * self.impurity[0]
        return drops / (drops.sum() or 1) if normalize else drops


class _SklearnTreeView(TreeView, Tree):
    """A real `Tree` too, which is what shap looks for."""


def view_of(forest: Forest, is_whole_model: bool) -> TreeView:
    """Only a tree that shap would read rightly is given to it: one that needs no encoding or calibration."""
    structure = forest.first_structure
    if structure.is_categorical.any() or forest.schema.orders or not is_whole_model:
        return TreeView(forest)
    view = as_sklearn_tree(structure, _SklearnTreeView)
    view.__init__(forest)
    return view
