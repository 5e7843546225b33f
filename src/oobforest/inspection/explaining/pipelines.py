"""Tracing the columns that a Pipeline's steps make back to the user's."""

import copy
import re
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import FeatureUnion, Pipeline

from oobforest.compiled.buffers import Array
from oobforest.data.schema import Schema
from oobforest.inspection.explaining.forests import Sources

_MARK = "\x1f{}\x1e"  # a name that no level or function holds
_MARKED = re.compile("\x1f([0-9]+)\x1e")


def trace_columns(steps: list[Any], n_made: int) -> Sources | None:
    """None if there are no steps, if they take documents, or if a column cannot be traced."""
    if not steps or not hasattr(steps[0], "n_features_in_"):
        return None
    n_inputs, names = steps[0].n_features_in_, getattr(steps[0], "feature_names_in_", None)
    columns = _sources_through(steps, n_inputs)
    if columns is None or len(columns) != n_made:
        return None
    return Sources(Schema(n_inputs, None if names is None else list(names), {}, []), columns)


def _sources_through(steps: list[Any], n_inputs: int) -> Array | None:
    sources = np.arange(n_inputs)
    for step in steps:
        if (made := sources_of(step, len(sources))) is None:
            return None
        sources = sources[made]
    return sources


def sources_of(step: Any, n_inputs: int) -> Array | None:
    """For each column that a fitted step makes, the one input that it comes from.

    None if any comes from several, as in a PCA, or if the step does not say.
    """
    if step is None or isinstance(step, str):
        return np.arange(0 if step == "drop" else n_inputs)
    if isinstance(step, Pipeline):
        return _sources_through([inner for _, inner in step.steps], n_inputs)
    if isinstance(step, FeatureUnion):
        return _joined([sources_of(inner, n_inputs) for _, inner in step.transformer_list])
    if isinstance(step, ColumnTransformer):
        return _joined([_sources_of_part(step, name, inner) for name, inner, _ in step.transformers_])
    return _sources_by_name(step, n_inputs)


def _joined(parts: list[Any]) -> Array | None:
    return None if any(part is None for part in parts) else np.concatenate(parts)


def _sources_of_part(whole: ColumnTransformer, name: str, step: Any) -> Array | None:
    inputs, outputs = np.array(whole._transformer_to_input_indices[name], int), whole.output_indices_[name]
    if len(inputs) <= 1 or outputs.stop == outputs.start:
        return np.repeat(inputs, outputs.stop - outputs.start)
    made = sources_of(step, len(inputs))
    return None if made is None else inputs[made]


def _sources_by_name(step: Any, n_inputs: int) -> Array | None:
    """Steps build the names of their outputs from those of their inputs."""
    step = copy.copy(step)
    vars(step).pop("feature_names_in_", None)  # or it would insist on them
    try:
        names = step.get_feature_names_out([_MARK.format(column) for column in range(n_inputs)])
    except (AttributeError, TypeError, ValueError):
        return None
    found = [set(_MARKED.findall(str(name))) for name in names]
    return np.array([int(own.pop()) for own in found], int) if all(len(own) == 1 for own in found) else None
