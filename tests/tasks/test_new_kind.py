"""A kind of forest that the library lacks, added as docs/architecture.md describes."""

from dataclasses import dataclass

import numpy as np
import pytest

from oobforest import OOBSearch, RandomForestRegressor, importance
from oobforest.compiled.buffers import Floats, Ints
from oobforest.compiled.callbacks import callback
from oobforest.compiled.structs import Struct
from oobforest.estimators.forest_model import ForestModel
from oobforest.metrics.base import Metric
from oobforest.tasks.base import Task
from oobforest.tasks.response import Response


class Targets(Struct):
    y: Floats


@callback
def squared_deviations(state: Targets, rows: Ints, weights: Floats, out: Floats) -> None:
    """Split on each row's squared distance from the mean of its node."""
    weight = total = 0.0
    for i in range(len(rows)):
        weight += weights[i]
        total += weights[i] * state.y[rows[i]]
    for i in range(len(rows)):
        out[rows[i]] = (state.y[rows[i]] - total / weight) ** 2


@callback
def two_moments(state: Targets, rows: Ints, weights: Floats, out: Floats) -> None:
    weight = first = second = 0.0
    for i in range(len(rows)):
        weight += weights[i]
        first += weights[i] * state.y[rows[i]]
        second += weights[i] * state.y[rows[i]] ** 2
    out[0], out[1] = first / weight, second / weight


def moment_error(observed, y, estimates):
    return ((estimates - observed.task.ideal(y)) ** 2).sum(axis=1)


@dataclass(frozen=True, eq=False)
class Spread(Task):
    """Predicts the standard deviation of the target."""

    name, offers = "spread", frozenset({"moments"})
    default_metric = smooth_loss = Metric("moment_error", "moments", False, moment_error, is_squared=True)
    starts = np.array([0, 2])

    @classmethod
    def learn(cls, y, n_rows):
        return cls(1), np.asarray(y, float).reshape(n_rows, 1)

    def response(self, y):
        state = Targets(y=np.ascontiguousarray(y[:, 0]))
        return Response.of_numbers(y).with_callbacks(state, 2, squared_deviations, two_moments)

    def ideal(self, y):
        return np.hstack([y, y**2])

    def predictions(self, estimates):
        return np.sqrt(estimates[:, 1] - estimates[:, 0] ** 2)


@dataclass(eq=False, repr=False, kw_only=True)
class SpreadForest(ForestModel):
    criterion: str = "squared_error"
    min_samples_leaf: float = 30

    _task = Spread


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 3))
    return X, 5 + np.where(X[:, 1] > 0, 3, 1) * rng.normal(size=2000), np.arange(2000) // 20


def test_it_splits_on_the_response_of_each_node(table):
    X, y, _ = table
    model = SpreadForest(20, max_depth=1, random_state=0).fit(X, y)
    assert {tree.tree_.feature[0] for tree in model} == {1}
    assert model.predict([[0, -1, 0], [0, 1, 0]]) == pytest.approx([1, 3], rel=0.1)
    plain = RandomForestRegressor(20, max_depth=1, min_samples_leaf=30, random_state=0).fit(X, y)
    assert all(abs(tree.tree_.threshold[0]) < 0.3 for tree in model)
    assert not all(abs(tree.tree_.threshold[0]) < 0.3 for tree in plain)


def test_its_leaves_hold_its_own_summary(table):
    X, y, _ = table
    model = SpreadForest(1, random_state=0).fit(X, y)
    (bag,), leaves = model.estimators_samples_, model.apply(X)[:, 0]
    np.testing.assert_allclose(model.predict(X), [y[bag][leaves[bag] == leaf].std() for leaf in leaves])


def test_it_gets_groups_scores_importance_and_tuning(table):
    X, y, groups = table
    model = SpreadForest(40, random_state=0, n_jobs=2).fit(X, y, groups=groups)
    for bag, tree in zip(model.estimators_samples_, range(40), strict=True):
        assert (tree in model.oob_.jury(0).members) == (0 not in groups[bag])
    low, high = model.oob_.interval()
    assert low < model.oob_score_ < high
    assert model.oob_.to_frame()["prediction"].median() == pytest.approx(2, abs=1)
    ranking = importance(model, random_state=0)
    assert ranking.order[0] == model.feature_importances_.argmax() == 1
    search = OOBSearch(model, {"min_samples_leaf": [1, 100]}).fit(X, y, groups=groups)
    assert search.best_params_ == {"min_samples_leaf": 100}
