"""A forest as a Treelite model."""

from typing import Any

import numpy as np
from treelite.model_builder import Metadata, ModelBuilder, PostProcessorFunc, TreeAnnotation

from oobforest.data.schema import Schema
from oobforest.tasks.base import LABELS, Task
from oobforest.trees.structure import TreeStructure


def to_treelite(schema: Schema, task: Task, trees: list[TreeStructure]) -> Any:
    """Predictions are rows by outputs by classes."""
    sizes, classify = np.diff(task.starts).tolist(), LABELS in task.offers
    kind = "kMultiClf" if max(sizes) > 1 else "kRegressor"
    builder = ModelBuilder(
        threshold_type="float64",
        leaf_output_type="float64",
        metadata=Metadata(schema.n_columns, kind, True, task.outputs, sizes, (task.outputs, max(sizes))),
        tree_annotation=TreeAnnotation(
            len(trees), [-(task.outputs > 1)] * len(trees), [-(max(sizes) > 1)] * len(trees)
        ),
        postprocessor=PostProcessorFunc("identity_multiclass" if classify and max(sizes) > 1 else "identity"),
        base_scores=[0.0] * (task.outputs * max(sizes)),
    )
    for tree in trees:
        builder.start_tree()
        for node in range(tree.node_count):
            builder.start_node(node)
            _describe(builder, tree, node)
            builder.sum_hess(tree.weighted_n_node_samples[node])
            builder.end_node()
        builder.end_tree()
    return builder.commit()


def _describe(builder: Any, tree: TreeStructure, node: int) -> None:
    left = int(tree.children_left[node])
    column = int(tree.feature[node])
    missing_left = bool(tree.missing_go_to_left[node])
    if left < 0:
        values = tree.value[node].ravel().tolist()
        builder.leaf(values if len(values) > 1 else values[0])
        return
    routes = {"default_left": missing_left, "left_child_key": left, "right_child_key": left + 1}
    if tree.is_categorical[node]:
        # Levels that are not listed go the way of missing values, as ours do.
        listed = np.flatnonzero(tree.levels_left(node) != missing_left).tolist()
        builder.categorical_test(
            column, category_list=listed, category_list_right_child=missing_left, **routes
        )
    else:
        builder.numerical_test(column, float(tree.exact_threshold[node]), opname="<", **routes)
