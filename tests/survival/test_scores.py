import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.survival_peers import simulate
from oobforest import RandomSurvivalForest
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
