"""A forest as an ONNX graph, in double precision.

ONNX's trees give one number for each leaf. Here that number is a row in a table of the leaves' values,
so that one tree serves every class.
"""

from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from oobforest.compiled.buffers import Array
from oobforest.data.schema import Schema
from oobforest.exports.numeric_form import NumericForm
from oobforest.tasks.base import LABELS, PROBABILITIES
from oobforest.trees.structure import TreeStructure

_LESS_THAN = 1


def _ensemble(trees: list[TreeStructure], form: NumericForm, leaf_numbers: Array) -> Any:
    parts: dict[str, list[Array]] = {}
    roots, n_splits, n_leaves = [], 0, 0
    for member, tree in enumerate(trees):
        splits = tree.children_left > 0
        numbers = np.where(splits, n_splits + np.cumsum(splits), n_leaves + np.cumsum(~splits)) - 1
        # A lone leaf needs a split above it.
        nodes = np.flatnonzero(splits) if splits.any() else np.zeros(1, int)
        left, right = np.maximum(tree.children_left[nodes], 0), np.maximum(tree.children_right[nodes], 0)
        columns = {
            "nodes_featureids": np.maximum(form.features[member][nodes], 0),
            "nodes_splits": form.thresholds[member][nodes],
            "nodes_missing_value_tracks_true": tree.missing_go_to_left[nodes],
            "nodes_truenodeids": numbers[left],
            "nodes_trueleafs": 1 - splits[left],
            "nodes_falsenodeids": numbers[right],
            "nodes_falseleafs": 1 - splits[right],
            "leaf_targetids": np.full(tree.n_leaves, member),
        }
        for name, values in columns.items():
            parts.setdefault(name, []).append(values)
        roots.append(n_splits)
        n_splits, n_leaves = n_splits + len(nodes), n_leaves + tree.n_leaves
    tensors = {
        "nodes_splits": np.concatenate(parts.pop("nodes_splits")),
        "nodes_modes": np.full(n_splits, _LESS_THAN, np.uint8),
        "leaf_weights": leaf_numbers.astype(np.float64),
    }
    attributes: dict[str, Any] = {name: np.concatenate(values).tolist() for name, values in parts.items()}
    attributes |= {name: numpy_helper.from_array(values) for name, values in tensors.items()}
    return helper.make_node(
        "TreeEnsemble",
        ["table"],
        ["leaves"],
        domain="ai.onnx.ml",
        n_targets=len(trees),
        tree_roots=roots,
        **attributes,
    )


def _calibration(calibrator: Any, constants: dict[str, Any]) -> list[Any]:
    """From "mean" to "probabilities", as a calibrator by temperature does it. Adds to the constants."""
    sharpness, offsets = calibrator.tables
    cushion = np.array(float(calibrator.cushion))
    constants |= {
        "cushion": cushion,
        "log_cushion": np.log(cushion),
        "sharpness": sharpness,
        "offsets": offsets,
    }
    node = helper.make_node
    # Its logarithm, less a constant, is sign(x) log(1 + |x| / cushion).
    return [
        node("Abs", ["mean"], ["size"]),
        node("Add", ["size", "cushion"], ["cushioned"]),
        node("Log", ["cushioned"], ["log_size"]),
        node("Sub", ["log_size", "log_cushion"], ["log_ratio"]),
        node("Sign", ["mean"], ["sign"]),
        node("Mul", ["sign", "log_ratio"], ["logs"]),
        node("Mul", ["logs", "sharpness"], ["sharpened"]),
        node("Add", ["sharpened", "offsets"], ["logits"]),
        node("Softmax", ["logits"], ["probabilities"], axis=1),
    ]


def to_onnx(schema: Schema, task: Any, trees: list[TreeStructure], temperature: Any = None) -> Any:
    """`temperature` is a calibrator of that method, to be applied to the trees' mean."""
    form, node = NumericForm(trees, schema.level_counts()), helper.make_node
    leaves = np.concatenate([tree.estimates[tree.children_left < 0] for tree in trees])
    values, numbers = np.unique(leaves, axis=0, return_inverse=True)
    constants: dict[str, Any] = {"values": values, "across": np.array([1])}
    nodes = [node("Identity", ["X"], ["table"])]
    if len(form.sources):
        constants |= {
            "sources": form.sources,
            "starts": form.starts,
            "lookup": form.table,
            "absent": np.array(-1.0),
        }
        nodes = [
            node("Gather", ["X", "sources"], ["levels"], axis=1),
            node("IsNaN", ["levels"], ["missing"]),
            node("Where", ["missing", "absent", "levels"], ["filled"]),
            node("Cast", ["filled"], ["positions"], to=TensorProto.INT64),
            node("Add", ["positions", "starts"], ["entries"]),
            node("Gather", ["lookup", "entries"], ["further"]),
            node("Concat", ["X", "further"], ["table"], axis=1),
        ]
    name = "probabilities" if PROBABILITIES in task.offers else "prediction"
    nodes += [
        _ensemble(trees, form, numbers.ravel()),
        node("Cast", ["leaves"], ["rows"], to=TensorProto.INT64),
        node("Gather", ["values", "rows"], ["votes"]),
        node("ReduceMean", ["votes", "across"], [name if temperature is None else "mean"], keepdims=0),
    ]
    if temperature is not None:
        nodes += _calibration(temperature, constants)
    outputs = [helper.make_tensor_value_info(name, TensorProto.DOUBLE, [None, task.channels])]
    if LABELS in task.offers and task.outputs == 1:
        classes = task.classes[0]
        constants["classes"] = classes if classes.dtype.kind in "biuf" else classes.astype(str).astype(object)
        nodes += [
            node("ArgMax", [name], ["likeliest"], axis=1, keepdims=0),
            node("Gather", ["classes", "likeliest"], ["label"]),
        ]
        outputs.append(
            helper.make_tensor_value_info(
                "label", helper.np_dtype_to_tensor_dtype(constants["classes"].dtype), [None]
            )
        )
    inputs = [helper.make_tensor_value_info("X", TensorProto.DOUBLE, [None, schema.n_columns])]
    graph = helper.make_graph(
        nodes, "oobforest", inputs, outputs, [numpy_helper.from_array(v, k) for k, v in constants.items()]
    )
    operators = [helper.make_opsetid("", 21), helper.make_opsetid("ai.onnx.ml", 5)]
    return helper.make_model(graph, producer_name="oobforest", opset_imports=operators, ir_version=10)
