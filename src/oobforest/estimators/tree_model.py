"""What single trees and forests share: the parameters of the grower, and the ways out to other formats."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.estimators.base import Model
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

    def _leaves(self, X: Any) -> Array:
        return self._fitted.leaves(self._fitted.read(X, type(self).__name__)).astype(np.intp)

    def _impurity_importances(self) -> Array:
        return impurity_shares(self._fitted.trees).mean(axis=0)

    @property
    def categories_(self) -> dict[str, list[Any]]:
        """The levels of each categorical column, in the order that `encode` numbers them."""
        schema = self._fitted.schema
        return {schema.names[column]: list(levels) for column, levels in schema.levels.items()}

    def encode(self, X: Any) -> Any:
        """The matrix that exported models take.

        A level becomes its position in `categories_`, and a date its seconds since 1970. Missing values and
        unseen levels become NaN.
        """
        return self._fitted.read(X, type(self).__name__).astype(np.float64)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file for `oobforest.load`. It holds no pickle and no training table."""
        from oobforest.estimators.saving import save

        save(self, path)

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
        """A dict for `shap.TreeExplainer`. Its `encode(X)` gives the table to explain."""
        from oobforest.exports.to_shap import ShapModel

        return ShapModel(*self._exported())

    def _exported(self) -> tuple[Any, Any, list[Any]]:
        forest = self._fitted
        if forest.calibrator is not None:
            raise ValueError(
                "An export holds the trees alone, and would drop the calibration. "
                "Export the model that was calibrated."
            )
        return forest.schema, forest.target, list(forest.structures())
