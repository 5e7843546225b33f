"""A forest in the form that `shap.TreeExplainer` accepts."""

from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.frames import as_dense
from oobforest.data.schema import Schema
from oobforest.exports.numeric_form import NumericForm
from oobforest.exports.thresholds import for_exact_rows
from oobforest.tasks.base import PROBABILITIES, Task
from oobforest.trees.structure import TreeStructure

_EXPANDED = np.dtype(np.float64, metadata={"expanded": True})


class _ExpandedRowsOnly:
    """A guard in place of the input's type, since shap checks no widths and would crash."""

    def __ne__(self, given: Any) -> bool:
        if isinstance(given, np.dtype) and given.metadata != _EXPANDED.metadata:
            raise ValueError(
                "This export has a column for each way in which a category is split. Give shap the table "
                "from the export's own encode(X), or use oobforest.explain(model, X)."
            )
        return False


class ShapModel(dict[str, Any]):
    """The dict for shap, which knows only numeric splits, and the table that goes with it."""

    def __init__(self, schema: Schema, task: Task, trees: list[TreeStructure]) -> None:
        self._schema, self._form = schema, NumericForm(trees, schema.level_counts())
        self._channels = task.channels
        converted = [
            {
                "children_left": tree.children_left,
                "children_right": tree.children_right,
                "children_default": np.where(
                    tree.missing_go_to_left, tree.children_left, tree.children_right
                ),
                "features": features,
                "thresholds": for_exact_rows(thresholds),
                "values": tree.estimates / len(trees),
                "node_sample_weight": tree.weighted_n_node_samples.copy(),
            }
            for tree, features, thresholds in zip(
                trees, self._form.features, self._form.thresholds, strict=True
            )
        ]
        output = "probability" if PROBABILITIES in task.offers else "raw_value"
        rows = _ExpandedRowsOnly() if len(self._form.sources) else np.float64
        super().__init__(trees=converted, tree_output=output, input_dtype=rows, internal_dtype=np.float64)

    def encode(self, X: Any) -> Array:
        """The table to explain: the model's columns, then one for each way in which a category is split."""
        matrix = self._schema.encode(X)
        matrix = as_dense(matrix)
        return self._form.expand(matrix.astype(np.float64)).view(_EXPANDED)

    def collapse(self, values: Array) -> Array:
        """Add the SHAP values, or interaction values, of the further columns into the model's own."""
        width = self._schema.n_columns + len(self._form.sources)
        is_interactions = values.ndim == 3 + (self._channels > 1)
        for axis in (1, 2) if is_interactions else (1,):
            if values.shape[axis] != width:
                raise ValueError(f"collapse takes shap's values for the {width} columns of encode(X).")
            own, further = np.split(np.array(values.swapaxes(0, axis)), [self._schema.n_columns])
            np.add.at(own, self._form.sources, further)
            values = own.swapaxes(0, axis)
        return values
