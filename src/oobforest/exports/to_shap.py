"""A forest in the form that `shap.TreeExplainer` accepts."""

from typing import Any

import numpy as np
from scipy import sparse

from oobforest.compiled.buffers import Array
from oobforest.data.schema import Schema
from oobforest.exports.numeric_form import NumericForm
from oobforest.tasks.base import PROBABILITIES, Task
from oobforest.trees.structure import TreeStructure


class ShapModel(dict[str, Any]):
    """The dict for shap, which knows only numeric splits, and the table that goes with it."""

    def __init__(self, schema: Schema, task: Task, trees: list[TreeStructure]) -> None:
        self._schema, self._form = schema, NumericForm(trees, schema.level_counts())
        converted = [
            {
                "children_left": tree.children_left,
                "children_right": tree.children_right,
                "children_default": np.where(
                    tree.missing_go_to_left, tree.children_left, tree.children_right
                ),
                "features": features,
                "thresholds": np.nextafter(thresholds, -np.inf),  # shap asks x <= t
                "values": tree.estimates / len(trees),
                "node_sample_weight": tree.weighted_n_node_samples.copy(),
            }
            for tree, features, thresholds in zip(
                trees, self._form.features, self._form.thresholds, strict=True
            )
        ]
        output = "probability" if PROBABILITIES in task.offers else "raw_value"
        super().__init__(
            trees=converted, tree_output=output, input_dtype=np.float64, internal_dtype=np.float64
        )

    def encode(self, X: Any) -> Array:
        """The table to explain: the model's columns, then one for each way in which a category is split."""
        matrix = self._schema.encode(X)
        return self._form.expand((matrix.toarray() if sparse.issparse(matrix) else matrix).astype(np.float64))

    def collapse(self, values: Array) -> Array:
        """Add the SHAP values of the further columns into those of the model's own."""
        own = np.array(values[:, : self._schema.n_columns])
        np.add.at(own.swapaxes(0, 1), self._form.sources, values.swapaxes(0, 1)[self._schema.n_columns :])
        return own
