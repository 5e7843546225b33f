import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from oobforest import (
    BaggingRegressor,
    Balanced,
    ExtraTreesRegressor,
    Fixed,
    RandomForestClassifier,
    RandomForestRegressor,
    proximity,
)
from oobforest.inspection import neighbours
from tests import samples

X, Y = samples.mixed(200)


@pytest.mark.parametrize(
    ("parameters", "given"),
    [
        ({}, {}),
        ({"min_samples_leaf": 8, "n_jobs": 2}, {"sample_weight": np.arange(200) % 4}),
        ({"max_depth": 3, "max_samples": 50}, {"sample_weight": 1 + np.arange(200) / 7}),
        ({"ccp_alpha": 0.01}, {"groups": np.arange(200) // 5}),
        ({"criterion": "poisson"}, {"time": np.arange(200)}),
    ],
)
def test_the_weights_give_the_prediction(parameters, given, monkeypatch):
    monkeypatch.setattr(neighbours, "_CELLS_AT_ONCE", 1000)
    y = np.exp(Y / 3)
    model = RandomForestRegressor(8, random_state=0, **parameters).fit(X, y, **given)
    weights, covered = proximity(model).weights, model.oob_.covered
    np.testing.assert_allclose((weights @ y)[covered], model.oob_.predictions[covered])
    np.testing.assert_allclose(weights @ np.ones(200), covered)
    assert not weights.diagonal().any()
    new = samples.mixed(50, 1)[0]
    np.testing.assert_allclose(proximity(model, new).weights @ y, model.predict(new))


@pytest.mark.parametrize("parameters", [{}, {"class_weight": "balanced"}, {"sampler": Balanced()}])
def test_the_weights_give_the_probabilities(parameters):
    y = np.digitize(Y, [0, 3])
    model = RandomForestClassifier(30, min_samples_leaf=4, random_state=0, **parameters).fit(X, y)
    np.testing.assert_allclose(proximity(model).weights @ np.eye(3)[y], model.oob_.probabilities)


def test_weights_by_hand():
    model = RandomForestRegressor(sampler=Fixed([[0, 0, 1, 3], [1, 3]]), max_depth=1)
    model.fit([[0], [1], [1.5], [9]], [0, 1, 1, 10])
    np.testing.assert_allclose(proximity(model).weights.toarray()[2], [1 / 3, 2 / 3, 0, 0])


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(2, 40), st.integers(1, 6), st.integers(1, 40))
def test_the_nearest_are_the_heaviest(seed, n_rows, leaf, k):
    X, y = samples.linear(n_rows, seed=seed)
    model = ExtraTreesRegressor(4, bootstrap=True, min_samples_leaf=leaf, random_state=seed)
    result, k = proximity(model.fit(sparse.csr_matrix(X), y)), min(k, n_rows)
    whole = result.weights.toarray()
    order = np.argsort(-whole, axis=1, stable=True)[:, :k]
    rows, weights = result.nearest(k, return_weights=True)
    np.testing.assert_array_equal(weights, np.take_along_axis(whole, order, 1))
    np.testing.assert_array_equal(rows, np.where(weights > 0, order, -1))


def test_large_leaves_need_no_large_matrix():
    model = RandomForestRegressor(4, max_depth=1, n_jobs=1, random_state=0).fit(*samples.linear(4000))
    result = proximity(model)
    result.nearest(1)  # which loads the kernels
    tracemalloc.start()
    result.nearest(10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000 * 4000 / 4


def test_frames_carry_both_indexes():
    named = X.set_axis([f"r{row}" for row in range(200)])
    model = RandomForestRegressor(20, random_state=0).fit(named, Y)
    result = proximity(model, X[50:70])
    frame = result.to_frame(2)
    assert frame.index.tolist() == list(range(50, 70))
    assert frame["neighbour_2"].tolist() == named.index[result.nearest(2)[:, 1]].tolist()
    assert "r9" in repr(proximity(model))


def test_a_pipeline_is_weighed_unless_its_steps_saw_the_target():
    X, y = samples.linear()
    model = make_pipeline(StandardScaler(), RandomForestRegressor(30, random_state=0)).fit(X, y)
    np.testing.assert_allclose(proximity(model, X).weights @ y, model.predict(X))
    np.testing.assert_allclose(proximity(model).weights @ y, model[-1].oob_.predictions)
    with pytest.raises(ValueError, match="SelectKBest learns from y"):
        proximity(make_pipeline(SelectKBest(k=2), RandomForestClassifier(5)).fit(X, y > 0))


@pytest.mark.parametrize("parameters", [{"criterion": "absolute_error"}, {"monotonic_cst": {"x": 1}}])
def test_leaves_that_are_not_means_are_pointed_out(parameters):
    result = proximity(RandomForestRegressor(5, **parameters).fit(X, Y))
    assert result.nearest(2).shape == (200, 2)
    with pytest.warns(UserWarning, match="not this forest's prediction"):
        assert result.weights.shape == (200, 200)


def test_mistakes_are_explained():
    model = RandomForestRegressor(5).fit(X, Y)
    with pytest.raises(ValueError, match="Fit a RandomForest"):
        proximity(BaggingRegressor(n_estimators=2).fit(X, Y))
    with pytest.raises(ValueError, match="attach"):
        proximity(pickle.loads(pickle.dumps(model)), X)
    with pytest.raises(ValueError, match="from 1 to the 200"):
        proximity(model).nearest(201)
    with pytest.raises(ValueError, match="'x' holds an infinity"):
        proximity(model, X.assign(x=np.inf))
