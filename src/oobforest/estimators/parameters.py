"""Checking parameters, and turning them into the rules of the grower."""

import math
import numbers
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_random_state

from oobforest.compiled.buffers import Array
from oobforest.data.errors import listing
from oobforest.data.schema import Schema, find_column
from oobforest.sampling.bags import Bags
from oobforest.sampling.samplers import Sampler
from oobforest.tasks.base import Task
from oobforest.trees.splitting.state import ABSOLUTE, DEVIANCE, SQUARED, TreeOptions

CLASS_CRITERIA = {"gini": SQUARED, "entropy": DEVIANCE, "log_loss": DEVIANCE}
NUMBER_CRITERIA = {
    "squared_error": SQUARED,
    "friedman_mse": SQUARED,
    "absolute_error": ABSOLUTE,
    "poisson": DEVIANCE,
}
_UNLIMITED = 2**31 - 1


class _Allowed(NamedTuple):
    holds: Callable[[Any], Any]
    words: str


def is_whole(value: Any) -> bool:
    return isinstance(value, numbers.Integral)


def _whole(least: int) -> _Allowed:
    return _Allowed(lambda value: is_whole(value) and value >= least, f"a whole number from {least}")


def _number(low: float, high: float = math.inf) -> _Allowed:
    words = f"a number from {low:g}" + (f" to {high:g}" if high < math.inf else "")
    return _Allowed(lambda value: isinstance(value, numbers.Real) and low <= float(value) <= high, words)


def _share(most: float = 1) -> _Allowed:
    words = "a fraction above 0" + (" and up to 1.0" if most == 1 else "")
    return _Allowed(lambda value: isinstance(value, float | np.floating) and 0 < value <= most, words)


def _text(*choices: str) -> _Allowed:
    return _Allowed(lambda value: isinstance(value, str) and value in choices, ", ".join(map(repr, choices)))


def _kind(kind: Any, words: str) -> _Allowed:
    return _Allowed(lambda value: isinstance(value, kind), words)


_NONE, _FLAG = _kind(type(None), "None"), _kind(bool | np.bool_, "True or False")
_ALLOWED = {
    "n_estimators": [_whole(1), _text("auto")],
    "splitter": [_text("best", "random")],
    "max_depth": [_whole(1), _NONE],
    "min_samples_split": [_whole(2), _share()],
    "min_samples_leaf": [_whole(1), _share()],
    "min_weight_fraction_leaf": [_number(0, 0.5)],
    "max_features": [_whole(1), _share(), _text("sqrt", "log2"), _NONE],
    "max_leaf_nodes": [_whole(2), _NONE],
    "min_impurity_decrease": [_number(0)],
    "ccp_alpha": [_number(0)],
    "bootstrap": [_FLAG],
    "bootstrap_features": [_FLAG],
    "warm_start": [_FLAG],
    "oob_score": [_FLAG, _Allowed(callable, "a function of y_true and y_pred")],
    "n_jobs": [_Allowed(lambda value: is_whole(value) and value != 0, "a whole number other than 0"), _NONE],
    "random_state": [_whole(0), _kind(np.random.RandomState, "a RandomState"), _NONE],
    "verbose": [_whole(0)],
    "max_samples": [_whole(1), _share(1e9), _NONE],
    "class_weight": [
        _text("balanced", "balanced_subsample"),
        _kind(dict | list, "a dict, a list of dicts"),
        _NONE,
    ],
    "sampler": [_kind(Sampler, "a sampler such as Bootstrap()"), _NONE],
    "importance_type": [_text("debiased", "impurity")],
    "estimator": [
        _Allowed(lambda value: hasattr(value, "fit") and hasattr(value, "predict"), "an estimator"),
        _NONE,
    ],
}


def check_parameters(model: Any, classify: bool) -> None:
    criteria = {"criterion": [_text(*(CLASS_CRITERIA if classify else NUMBER_CRITERIA))]}
    for name, options in (_ALLOWED | criteria).items():
        if name in vars(model) and not any(option.holds(getattr(model, name)) for option in options):
            raise ValueError(
                f"The {name!r} parameter of {type(model).__name__} must be "
                f"{' or '.join(option.words for option in options)}. Got {getattr(model, name)!r} instead."
            )


def choose_seed(random_state: Any) -> int:
    return (
        int(random_state) % 2**62
        if is_whole(random_state)
        else int(check_random_state(random_state).randint(2**62, dtype=np.int64))
    )


def count_features(max_features: Any, n_columns: int) -> int:
    if max_features is None or is_whole(max_features):
        return min(int(max_features or n_columns), n_columns)
    named = {"sqrt": math.sqrt(n_columns), "log2": math.log2(n_columns)}
    return max(1, int(named[max_features] if isinstance(max_features, str) else max_features * n_columns))


def tree_options(model: Any, schema: Schema, target: Task, y: Array, bags: Bags) -> TreeOptions:
    def rows(value: Any) -> int:
        return min(value, _UNLIMITED) if is_whole(value) else math.ceil(value * len(y))

    if model.criterion == "poisson" and (y.min() < 0 or y.sum() <= 0):
        raise ValueError(
            "Poisson regression needs a target that is never negative, and whose sum is positive."
        )
    return TreeOptions(
        seed=bags.sampling.seed,
        steady=bags.sampling.takes_every_row,
        criterion=(CLASS_CRITERIA | NUMBER_CRITERIA)[model.criterion],
        max_features=count_features(model.max_features, schema.n_columns),
        max_depth=min(model.max_depth or _UNLIMITED, _UNLIMITED),
        max_leaves=min(model.max_leaf_nodes or 0, _UNLIMITED),
        min_split_rows=max(rows(model.min_samples_split), 2 * rows(model.min_samples_leaf)),
        min_leaf_rows=rows(model.min_samples_leaf),
        min_leaf_share=model.min_weight_fraction_leaf,
        min_gain=model.min_impurity_decrease,
        cost_per_leaf=model.ccp_alpha,
        random_cuts=model.splitter == "random",
        directions=_directions(model.monotonic_cst, schema, target),
        weights=np.empty(0) if bags.split_weights is None else _within_range(bags.split_weights),
    )


def _within_range(weights: Array) -> Array:
    """Gains multiply four weights, which must neither overflow nor vanish."""
    return weights if 1e-20 < weights.max() < 1e20 else weights / weights.max()


def _directions(constraints: Any, schema: Schema, target: Task) -> Array:
    if constraints is None:
        return np.empty(0, np.int32)
    if target.width > 1:
        raise ValueError(
            "monotonic_cst is not supported with more than two classes, or with multiple outputs."
        )
    if isinstance(constraints, dict):
        given = {
            find_column(name, schema.names, schema.n_columns, "monotonic_cst"): sign
            for name, sign in constraints.items()
        }
        constraints = [given.get(column, 0) for column in range(schema.n_columns)]
    directions = np.asarray(constraints)
    if directions.shape != (schema.n_columns,) or not np.isin(directions, (-1, 0, 1)).all():
        raise ValueError(f"monotonic_cst must hold -1, 0 or 1 for each of the {schema.n_columns} columns.")
    if unordered := [schema.names[column] for column in schema.levels if directions[column]]:
        raise ValueError(
            f"monotonic_cst cannot apply to {listing(unordered)}: a category has no order. "
            "Code it as numbers."
        )
    return directions.astype(np.int32)


def weigh_classes(class_weight: Any, target: Task, shares: Array) -> Array | None:
    """The weight of each channel, given its share of the rows."""
    if class_weight is None or target.classes is None:
        return None
    if isinstance(class_weight, str):
        parts = target.split(shares[None, :])
        return np.hstack([part[part > 0].mean() / np.where(part > 0, part, np.inf) for part in parts])[0]
    tables = [class_weight] if isinstance(class_weight, dict) else class_weight
    if len(tables) != target.outputs or not all(isinstance(table, dict) for table in tables):
        raise ValueError(f"class_weight must be a dict for each output, and y has {target.outputs}.")
    chosen = []
    for table, classes in zip(tables, target.classes, strict=True):
        labels = classes.tolist()
        # As in scikit-learn, spare labels are let through only if no class goes without: a fold may lack one.
        if (unknown := [label for label in table if label not in labels]) and any(
            label not in table for label in labels
        ):
            raise ValueError(
                f"class_weight names {listing(unknown)}, but the classes are {listing(labels, 10)}."
            )
        chosen += [table.get(label, 1.0) for label in labels]
    if not all(isinstance(weight, numbers.Real) and 0 <= float(weight) < math.inf for weight in chosen):
        raise ValueError("Each class_weight must be a number, 0 or more.")
    return np.array(chosen, float)
