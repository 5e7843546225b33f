"""Our trees as scikit-learn's own."""

import copy
import warnings
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from oobforest.compiled.buffers import Array
from oobforest.data.errors import listing
from oobforest.data.schema import Schema
from oobforest.exports.thresholds import for_rounded_rows
from oobforest.trees.structure import TreeStructure

# The rest concern the bags, which scikit-learn would draw again, wrongly, from its own seeds.
_CARRIED = """criterion splitter max_depth min_samples_split min_samples_leaf
min_weight_fraction_leaf max_features max_leaf_nodes min_impurity_decrease ccp_alpha n_jobs class_weight"""


def _fit_on_dummy_rows(estimator: Any, n_columns: int, y: Array) -> Any:
    """A fit sets the private attributes of whichever release is installed."""
    X = sparse.csc_array(
        (np.arange(len(y)) + 1.0, np.arange(len(y)), [0] + [len(y)] * n_columns), (len(y), n_columns)
    )
    X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return estimator.fit(X, y)


def _dummy_positions(n_classes: tuple[int, ...]) -> Array:
    """Rows by outputs, with every class of each."""
    return np.arange(max(2, *n_classes))[:, None] % n_classes


@lru_cache(4)
def _stump(n_columns: int, n_classes: tuple[int, ...]) -> tuple[Any, ...]:
    """The pickled form of a scikit-learn tree of one split: its class, its arguments and its state."""
    y = _dummy_positions(n_classes)
    if max(n_classes) > 1:
        return _fit_on_dummy_rows(DecisionTreeClassifier(max_depth=1), n_columns, y).tree_.__reduce__()
    return _fit_on_dummy_rows(DecisionTreeRegressor(), n_columns, y + np.array([[0], [1]])).tree_.__reduce__()


def sklearn_threshold(tree: TreeStructure) -> Array:
    return np.where(tree.children_left > 0, for_rounded_rows(tree.exact_threshold), tree.exact_threshold)


def as_sklearn_tree(tree: TreeStructure, kind: Any = None) -> Any:
    """An instance of scikit-learn's `Tree`, or of a subclass, that holds these nodes."""
    tree_class, arguments, state = _stump(tree.n_features, tuple(tree.n_classes.tolist()))
    nodes = state["nodes"][np.where(tree.children_left > 0, 0, 1)]  # fields that we lack stay as in the stump
    nodes["left_child"], nodes["right_child"] = tree.children_left, tree.children_right
    nodes["threshold"] = sklearn_threshold(tree)
    for name in ("feature", "impurity", "n_node_samples", "weighted_n_node_samples", "missing_go_to_left"):
        nodes[name] = getattr(tree, name)
    result = tree_class.__new__(kind or tree_class, *arguments)
    own = {
        "max_depth": tree.max_depth,
        "node_count": tree.node_count,
        "nodes": nodes,
        "values": tree.value.copy(),
    }
    tree_class.__setstate__(result, state | own)
    return result


def to_sklearn(
    kind: Any, parameters: dict[str, Any], schema: Schema, task: Any, trees: list[TreeStructure]
) -> Any:
    categories = {column for tree in trees for column in tree.feature[tree.is_categorical].tolist()}
    if categories:
        raise ValueError(
            f"The trees split on the categories {listing([schema.names[c] for c in sorted(categories)])}, "
            "which to_sklearn cannot carry. Use to_onnx() or to_treelite(), or encode them before fitting."
        )
    model, y = kind(), _dummy_positions(tuple(trees[0].n_classes.tolist()))
    is_forest = "n_estimators" in model.get_params()
    if is_forest:
        model.set_params(n_estimators=1, bootstrap=False)
    _fit_on_dummy_rows(
        model, schema.n_columns, task.decode(y + task.starts[:-1]) if is_classifier(model) else y
    )
    carried = {name: value for name, value in parameters.items() if name in _CARRIED.split()}
    if is_forest:
        model.n_estimators, model.estimators_ = len(trees), [copy.copy(model.estimators_[0]) for _ in trees]
        vars(model).pop("_n_samples", None)  # so that `estimators_samples_` cannot answer for the dummy rows
    for member, tree in zip(model.estimators_ if is_forest else [model], trees, strict=True):
        member.tree_, member.criterion = as_sklearn_tree(tree), carried["criterion"]
    if schema.named:
        model.feature_names_in_ = np.array(schema.names, object)
    return model.set_params(**carried)
