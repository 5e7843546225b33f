"""Checking an estimator's parameters."""

import math
import numbers
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_random_state

from oobforest.sampling.samplers import Sampler
from oobforest.tasks.base import Task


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
    "shrinkage": [_number(0, 1e100), _text("auto")],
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


def check_parameters(model: Any, task: type[Task]) -> None:
    criteria = {"criterion": [_text(*task.criteria)]}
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
