import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.survival_peers import simulate
from oobforest import Bootstrap, RandomForestClassifier, RandomSurvivalForest, Subsample
from oobforest.metrics.survival import concordance
from tests.survival.samples import target, tied_table


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(1, 30))
def test_concordance_counts_every_pair(seed, n_rows):
    events, times, risks, weights = np.random.default_rng(seed).integers(0, [2, 5, 4, 3], (n_rows, 4)).T * 1.0
    weights[0], right, pairs = 1, 0.0, 0.0
    for i, j in itertools.permutations(range(n_rows), 2):
        if events[i] and (times[j] > times[i] or (times[j] == times[i] and not events[j])):
            pairs += weights[i] * weights[j]
            right += weights[i] * weights[j] * (1 + np.sign(risks[i] - risks[j])) / 2
    found = concordance(np.column_stack([events, times]), risks, weights)
    assert found == pytest.approx(right / pairs if pairs else np.nan, nan_ok=True)


def test_scores_are_scikit_survivals():
    metrics = pytest.importorskip("sksurv.metrics")
    X, y = simulate("proportional", 300)
    model = RandomSurvivalForest(40, random_state=0).fit(X, y)
    oob = model.oob_
    assert oob.score() == pytest.approx(
        metrics.concordance_index_censored(y["event"], y["time"], model.oob_prediction_)[0]
    )
    brier = metrics.integrated_brier_score(y, y, 1 - oob.estimates[:, 1:], oob.task.horizons)
    assert oob.score("integrated_brier") == pytest.approx(brier)
    times = [0.2, 0.5, 0.8]
    scorer = metrics.as_integrated_brier_score_scorer(model, times).fit(X, y)
    curves = model.predict_survival_function(X, times=times)
    assert scorer.score(X, y) == pytest.approx(-metrics.integrated_brier_score(y, y, curves, times))
    assert metrics.as_cumulative_dynamic_auc_scorer(model, times).fit(X, y).score(X, y) > 0.8


def test_the_out_of_bag_interval_holds_the_test_score():
    X, y = simulate("proportional", 4500)
    model = RandomSurvivalForest(random_state=0).fit(X[:500], y[:500])
    low, high = model.oob_.interval()
    assert 0.65 < low < model.score(X[500:], y[500:]) < high < 0.83
    low, high = model.oob_.interval("integrated_brier")
    assert 0.1 < low < model.oob_.score("integrated_brier") < high < 0.22


def test_hazards_that_cross_give_curves_that_cross():
    X, y = simulate("crossing", 1500)
    curves = RandomSurvivalForest(random_state=0).fit(X, y).predict_survival_function(X, times=[0.3, 1.5])
    early, late = curves[X["x0"] > 0].mean(axis=0) - curves[X["x0"] <= 0].mean(axis=0)
    assert early > 0.25
    assert late < -0.1


@pytest.mark.parametrize("sampler", [None, Bootstrap()])
def test_a_forest_with_no_split_ranks_rows_by_chance(sampler):
    X, y = simulate("proportional", 23)
    parameters = {"min_samples_leaf": 12, "sampler": sampler, "random_state": 0}
    model = RandomSurvivalForest(**parameters).fit(X, y)
    low, high = model.oob_.interval()
    assert low < 0.5 < high
    assert model.oob_score_ == pytest.approx(0.5) == model.score(X, y)
    assert RandomForestClassifier(**parameters).fit(X, y["event"]).oob_.score("roc_auc") == pytest.approx(0.5)


@pytest.mark.parametrize("groups", [None, np.arange(300)])
def test_a_rows_own_time_hardly_moves_its_out_of_bag_risk(groups):
    X, y = simulate("proportional", 300)
    model = RandomSurvivalForest(500, min_samples_leaf=200, random_state=0).fit(X, y, groups=groups)
    outcomes = np.column_stack([y["event"], y["time"]])
    assert concordance(outcomes, model.oob_prediction_, np.ones(300)) == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize(("fraction", "size"), [(0.01, 1), (0.3, 6), (0.632, 13), (0.99, 19), (1, 20)])
def test_bags_are_spread_over_time_and_give_every_row_one_chance(fraction, size):
    times = np.random.default_rng(0).permutation(20)
    model = RandomSurvivalForest(2000, sampler=Subsample(fraction), random_state=0)
    drawn = model.fit(np.zeros((20, 1)), target(np.ones(20), times)).estimators_samples_
    bags = np.array([np.bincount(times[rows], minlength=20) for rows in drawn])
    np.testing.assert_allclose(bags.mean(axis=0), size / 20, atol=0.04)
    assert np.abs(bags.cumsum(axis=1) - np.arange(1, 21) * size / 20).max() < 1


def test_groups_stop_a_leak():
    random = np.random.default_rng(0)
    groups = np.arange(150).repeat(8)
    X, y = random.normal(size=(150, 4))[groups], target(np.ones(1200), random.exponential(size=150)[groups])
    model = RandomSurvivalForest(50, random_state=0)
    assert model.fit(X, y).oob_score_ > 0.75
    assert model.fit(X, y, groups=groups).oob_score_ < 0.58


def test_the_unit_of_time_changes_no_score():
    X, y = tied_table(200)
    oobs = [
        RandomSurvivalForest(30, random_state=0).fit(X, target(y["event"], y["time"] * unit)).oob_
        for unit in (1, 1e15, 1e-200)
    ]
    for metric in ("concordance", "integrated_brier"):
        assert np.allclose([oob.interval(metric) for oob in oobs], oobs[0].interval(metric))
