"""A random model and a tiny, often degenerate, table for each seed."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

import oobforest
from oobforest import Balanced, Blocks, Bootstrap, Fixed, Subsample


class Case(NamedTuple):
    model: Any
    X: Any
    y: Any
    extras: dict  # the other arguments of fit


class Dice:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def chance(self, share):
        return self.rng.random() < share

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def draw(self, values, n):
        return np.array(values)[self.rng.integers(len(values), size=n)]


def numbers(dice, n):
    return dice.pick(
        lambda: dice.rng.normal(size=n),
        lambda: dice.rng.normal(size=n),
        lambda: dice.rng.integers(0, dice.pick(2, 5, 300), n) * 1.0,
        lambda: np.full(n, 3.5),
        lambda: dice.draw([0.3, 0.1 + 0.2, 0.7 - 0.4, 0, 1], n),
        lambda: 1e15 + dice.rng.integers(0, 3, n),
        lambda: dice.rng.exponential(size=n) * 10.0 ** dice.pick(-90, -9, 9, 90),
        lambda: dice.rng.poisson(0.2, n) * 1.0,
    )()


def feature(dice, n):
    values = (
        dice.draw([-1.7e308, -5e-324, -0.0, 0, 5e-324, 1.7e308], n) if dice.chance(0.05) else numbers(dice, n)
    )
    return np.where(dice.rng.random(n) < dice.pick(0, 0, 0, 0.2, 0.9, 1), np.nan, values)


def table(dice, n, n_columns):
    """With the positions of its categories."""
    X, form = np.column_stack([feature(dice, n) for _ in range(n_columns)]), dice.pick(*"aaaffs")
    if form == "s":
        return dice.pick(sparse.csr_matrix, sparse.csc_array)(X * (dice.rng.random(X.shape) < 0.4)), []
    categories = [column for column in range(n_columns) if dice.chance(0.35)]
    for column in categories:
        X[:, column] = dice.rng.integers(0, dice.pick(1, 2, 8, 9, 12, 40, 400), n) + 0 * X[:, column]
    if form == "a":
        return X, categories
    columns = {f"c{column}": values for column, values in enumerate(X.T)}
    for column in categories:
        columns[f"c{column}"] = [None if code != code else f"level {code:.0f}" for code in X[:, column]]
    return pd.DataFrame(columns, dice.rng.permutation(n)), []


def labels(dice, n):
    y = dice.rng.integers(0, dice.pick(1, 2, 2, 2, 3, 5, 11, 40, 90), n)
    if dice.chance(0.25):  # classes of one row, which many bags lack
        y[:] = 0
        y[-2:] = np.arange(1, 3)[: len(y[-2:])]
    return y


def weights(dice, n):
    return dice.pick(
        lambda: dice.rng.exponential(size=n),
        lambda: dice.rng.integers(0, 3, n) * 1.0,
        lambda: dice.draw([1e-30, 1, 1e30], n),
        lambda: dice.draw([1e-300, 1e-150, 0, 1], n),
        lambda: np.full(n, dice.pick(1e-200, 7, 1e200)),
    )()


def tree_parameters(dice, classify, n_columns, plain):
    criteria = ("gini", "entropy") if classify else ("squared_error", "poisson", "absolute_error")
    options = {
        "max_depth": (1, 2, 5),
        "min_samples_split": (3, 10, 0.5),
        "min_samples_leaf": (2, 5, 0.2),
        "min_weight_fraction_leaf": (0.01, 0.2, 0.5),
        "max_features": (1, 0.5, "sqrt", None),
        "max_leaf_nodes": (2, 3, 10),
        "min_impurity_decrease": (1e-9, 0.01),
        "ccp_alpha": (1e-9, 0.01),
    }
    chosen = {name: dice.pick(*values) for name, values in options.items() if dice.chance(0.15)}
    if plain and dice.chance(0.15):
        chosen["monotonic_cst"] = dice.rng.integers(-1, 2, n_columns).tolist()
    if classify and dice.chance(0.2):
        chosen["class_weight"] = dice.pick("balanced", "balanced", {0: 20}, {0: 0})
    return chosen | {"criterion": dice.pick(*criteria)}


def bag_parameters(dice, n, size, timed):
    fixed = Fixed([dice.rng.integers(0, n, dice.pick(1, 2, n)) for _ in range(size)])
    samplers = (
        Bootstrap(),
        Subsample(dice.pick(0.01, 0.5, 1.0)),
        Balanced(),
        Blocks(2, 1) if timed else fixed,
    )
    return dice.pick(
        {"bootstrap": True},
        {"bootstrap": True},
        {"bootstrap": False},
        {"bootstrap": True, "max_samples": dice.pick(1, 7, 0.3, 2.0)},
        {"sampler": dice.pick(*samplers)},
        {"sampler": dice.pick(*samplers)},
    ) | {"n_estimators": size}


def make_case(seed):
    dice = Dice(seed)
    n, n_columns = dice.pick(1, 2, 3, 5, 9, 17, 17, 41, 41, 60, 110, 300, 700), dice.pick(1, 2, 3, 3, 9, 35)
    classify, outputs = dice.chance(0.5), dice.pick(1, 1, 1, 1, 2, 3)
    X, categories = table(dice, n, n_columns)
    y = np.column_stack([(labels if classify else numbers)(dice, n) for _ in range(outputs)])
    task, kind = (
        "Classifier" if classify else "Regressor",
        dice.pick(*["RandomForest"] * 6, "ExtraTrees", "ExtraTrees", "DecisionTree", "Bagging"),
    )
    parameters = tree_parameters(dice, classify, n_columns, plain=not categories and outputs == 1)
    parameters |= {"categorical_features": categories, "random_state": seed}
    if parameters["criterion"] == "poisson" and dice.chance(0.9):
        y = np.abs(y)
    extras = {"sample_weight": weights(dice, n)} if dice.chance(0.35) else {}
    if kind in ("DecisionTree", "Bagging"):
        model = getattr(oobforest, "DecisionTree" + task)(splitter=dice.pick("best", "random"), **parameters)
    if kind != "DecisionTree":
        if dice.chance(0.2):
            extras["groups"] = dice.rng.integers(0, dice.pick(2, 5, 50), n)
        if dice.chance(0.15):
            extras["time"] = dice.rng.integers(0, dice.pick(3, 50, 10**9), n)
        bags = bag_parameters(dice, n, dice.pick(1, 3, 4), "time" in extras)
        own = {"estimator": model, "random_state": seed} if kind == "Bagging" else parameters
        model = getattr(oobforest, kind + task)(**own, **bags)
    return Case(model, X, y[:, 0] if outputs == 1 else y, extras)
