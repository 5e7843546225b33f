"""The limits are lowered, so that a few thousand rows count as a large table."""

import numpy as np
import pytest

from oobforest import AutoForestRegressor, Bootstrap, RandomForestRegressor, Subsample
from oobforest.auto import sizing, trial
from oobforest.sampling.design import Design
from oobforest.tasks.regression import Regression


@pytest.fixture
def low_limits(monkeypatch):
    monkeypatch.setattr(sizing, "_ROWS_FOR_ALL_BAGS", 100)
    monkeypatch.setattr(sizing, "_ROWS_FOR_ONE_FOREST", 100)
    monkeypatch.setattr(trial, "_ROWS_FOR_TRIAL", 100)


def fit_and_compare(X, y):
    """The model of the first half, and its error on the second as a share of a plain forest's."""
    half = len(y) // 2
    models = [
        kind(random_state=0).fit(X[:half], y[:half]) for kind in (AutoForestRegressor, RandomForestRegressor)
    ]
    own, plain = (np.mean((model.predict(X[half:]) - y[half:]) ** 2) for model in models)
    return models[0], own / plain


@pytest.mark.parametrize("n_rows", [1, 20_000, 25_000, 30_000, 100_000, 10**7])
def test_nearly_every_row_gets_a_jury(n_rows):
    found = sizing.size_bags(Regression(1), Design(n_rows), None)
    assert 16 <= found.n_bags <= 48
    assert n_rows * found.sampler.fraction**found.n_bags < 1


def test_a_user_s_sampler_and_few_groups_keep_their_large_bags():
    sampler, groups = Bootstrap(), np.arange(10**6) % 10
    assert sizing.size_bags(Regression(1), Design(10**6), sampler)[:2] == (32, sampler)
    found = sizing.size_bags(Regression(1), Design(10**6, groups=groups), None)
    assert (found.n_bags, type(found.sampler), found.sampler.fraction) == (32, Subsample, 0.75)


@pytest.mark.usefixtures("low_limits")
def test_a_few_small_bags_of_boosted_trees_beat_the_plain_forest():
    X = np.random.default_rng(0).integers(0, 5, (6000, 8))
    y = X[:, 0] * X[:, 1] + X[:, 2] * X[:, 3] + X[:, 4] * X[:, 5] + np.random.default_rng(1).normal(size=6000)
    model, share = fit_and_compare(X, y)
    assert model.summary_.n_bags <= 22
    assert model.oob_.coverage == 1
    assert "boosted trees" in model.summary_.parts
    assert share < 0.6
    assert np.array_equal(model.oob_.estimates.copy(), model.oob_.attach(X[:3000], y[:3000]).estimates)


@pytest.mark.usefixtures("low_limits")
def test_fine_structure_without_noise_gets_large_bags_again():
    random = np.random.default_rng(0)
    X = random.integers(0, 30, (6000, 2))
    model, share = fit_and_compare(X, random.normal(size=(30, 30))[X[:, 0], X[:, 1]])
    assert len(model.estimators_samples_[0]) == 0.75 * 3000
    assert share < 1.02


@pytest.mark.usefixtures("low_limits")
def test_a_trial_that_drops_every_part_leaves_the_mean():
    X, y = np.ones((400, 2)), np.random.default_rng(0).normal(size=400)
    model = AutoForestRegressor(random_state=0).fit(X, y)
    assert not model.summary_.parts
    assert model.predict(X[:1]) == pytest.approx(y.mean(), abs=0.05)
