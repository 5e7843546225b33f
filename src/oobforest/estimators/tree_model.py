"""What single trees and forests share: the parameters of the grower, and the ways out to other formats."""

import os
import warnings
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.schema import Schema
from oobforest.data.tables import RankedTable
from oobforest.ensemble.tree_builder import TreeBuilder
from oobforest.estimators.base import Model
from oobforest.persistence.saved import Saved, write_saved
from oobforest.runtime.threads import count_threads
from oobforest.sampling.design import Design
from oobforest.trees.importance import impurity_shares


@dataclass(eq=False, repr=False, kw_only=True)
class TreeModel(Model):
    criterion: str = "gini"
    max_depth: int | None = None
    min_samples_split: float = 2
    min_samples_leaf: float = 1
    min_weight_fraction_leaf: float = 0.0
    max_features: float | str | None = None
    max_leaf_nodes: int | None = None
    min_impurity_decrease: float = 0.0
    ccp_alpha: float = 0.0
    monotonic_cst: Any = None
    categorical_features: Any = "from_dtype"
    random_state: Any = None

    def _read_table(self, X: Any, sample_weight: Any, groups: Any, time: Any) -> tuple[RankedTable, Design]:
        schema, matrix = Schema.learn(X, self.categorical_features, self.monotonic_cst)
        design = Design.read(matrix.shape[0], sample_weight, groups, time)
        return RankedTable(schema, matrix, design.absent, count_threads(getattr(self, "n_jobs", 1))), design

    def _builder(self) -> TreeBuilder:
        names = [own.name for own in fields(TreeBuilder) if hasattr(self, own.name)]
        return TreeBuilder(**{name: getattr(self, name) for name in names})

    def _leaves(self, X: Any) -> Array:
        return self._fitted.ensemble.leaves(self._rows(X)).astype(np.intp)

    def _impurity_importances(self) -> Array:
        return impurity_shares(self._fitted.ensemble.trees).mean(axis=0)

    @property
    def categories_(self) -> dict[str, list[Any]]:
        """The levels of each categorical column, in the order that `encode` numbers them."""
        schema = self._fitted.ensemble.schema
        return {schema.names[column]: list(levels) for column, levels in schema.levels.items()}

    def encode(self, X: Any) -> Any:
        """The matrix that the Treelite, ONNX and scikit-learn exports take.

        A level becomes its position in `categories_`, and a date its seconds since 1970. Missing values and
        unseen levels become NaN.
        """
        return self._rows(X).astype(np.float64)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file for `oobforest.load`. It holds no pickle and no training table."""
        if not type(self).__module__.startswith("oobforest."):
            raise ValueError(
                f"A model file holds no code, so a {type(self).__name__} would not load as itself. "
                "Use pickle for a subclass."
            )
        write_saved(Saved(type(self).__name__, self.get_params(deep=False), self._fitted), path)

    def to_treelite(self) -> Any:
        """A `treelite.Model` that predicts from `encode(X)`. Needs the `treelite` extra."""
        from oobforest.exports.to_treelite import to_treelite

        return to_treelite(*self._exported())

    def to_onnx(self) -> Any:
        """An `onnx.ModelProto` whose input `X` is `encode(X)`. Needs the `onnx` extra.

        A regressor's output is `prediction`. A classifier's are `probabilities` and `label`.
        """
        from oobforest.exports.to_onnx import to_onnx

        return to_onnx(*self._exported())

    def to_shap(self) -> Any:
        """A dict for `shap.TreeExplainer`, which takes the table from the dict's own `encode(X)`."""
        from oobforest.exports.to_shap import ShapModel

        return ShapModel(*self._exported())

    def to_sklearn(self) -> Any:
        """The same trees as a real scikit-learn estimator, for tools such as skl2onnx and dtreeviz.

        It compares in float32, and cannot hold splits on categories.
        """
        from oobforest.exports.to_sklearn import to_sklearn

        if self._sklearn_class is None:
            raise ValueError(f"scikit-learn has nothing like a {type(self).__name__}.")
        return to_sklearn(self._sklearn_class, self.get_params(deep=False), *self._exported())

    def _compute_partial_dependence_recursion(self, grid: Array, columns: Array) -> Array:
        """What `sklearn.inspection.partial_dependence` calls on its own regression trees and forests."""
        forest = self._fitted.ensemble
        cells = np.full((len(grid), forest.schema.n_columns), None, object)
        cells[:, columns] = grid
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "X does not have valid feature names")
            points = forest.read(cells)
        return np.mean([tree.mean_given(points, columns) for tree in forest.structures()], axis=0).T

    def _exported(self) -> tuple[Any, Any, list[Any]]:
        forest = self._fitted.ensemble
        if forest.calibrator is not None:
            raise ValueError(
                "An export holds the trees alone, and would drop the calibration. "
                "Export the model that was calibrated."
            )
        if getattr(forest.task, "threshold", None) is not None:
            raise ValueError(
                "An export holds the trees alone, and would drop the threshold. "
                "Export the model that it was chosen for, and apply it to the probabilities."
            )
        return forest.schema, forest.task, list(forest.structures())
