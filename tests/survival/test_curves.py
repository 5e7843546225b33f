import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import oobforest
from oobforest import RandomSurvivalForest
from oobforest.estimators.base import fitted_of
from tests.survival.samples import naive_curves, target, tied_table


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from([1, 2, 7, 40, 250]), st.booleans(), st.booleans())
def test_curves_and_votes_are_the_means_of_naive_ones_in_the_leaves(seed, n_rows, bootstrap, weighted):
    X, y = tied_table(n_rows, seed)
    random = np.random.default_rng(seed)
    weights = np.append(1, random.choice([0, 0.5, 1, 3], n_rows - 1)) if weighted and not bootstrap else None
    leaf, sampler = int(random.choice([1, 4, 110])), oobforest.Bootstrap() if bootstrap and weighted else None
    model = RandomSurvivalForest(
        3, min_samples_leaf=leaf, bootstrap=bootstrap, sampler=sampler, random_state=seed
    ).fit(X, y, weights)
    times, leaves, expected = model.unique_times_, model.apply(X), 0
    for own, bag in zip(leaves.T, model.estimators_samples_, strict=True):
        counts = np.bincount(bag, minlength=n_rows) * (1 if weights is None else weights)
        curves = {node: naive_curves(y, counts * (own == node), times) for node in set(own)}
        expected += np.array([curves[node] for node in own]) / 3
    assert np.allclose(model.predict_survival_function(X, return_array=True), expected[:, 0])
    assert np.allclose(model.predict_cumulative_hazard_function(X, return_array=True), expected[:, 1])
    forest = fitted_of(model).ensemble
    assert np.allclose(model.predict(X), (1 - expected[:, 0]) @ forest.task.events)
    coarse = model.predict_survival_function(X, times=forest.task.horizons)
    assert np.allclose(forest.estimate(forest.read(X))[:, 1:], 1 - coarse)


def test_a_curve_worked_out_on_paper():
    y = target([1, 1, 0, 1, 0], [1, 2, 2, 4, 5])
    model = RandomSurvivalForest(1, bootstrap=False).fit(np.zeros((5, 1)), y)
    times = [4, 0, 1, 1.5, 2, 99, 1]
    assert np.allclose(model.predict_survival_function([[0]], times=times), [0.3, 1, 0.8, 0.8, 0.6, 0.3, 0.8])
    hazard = model.predict_cumulative_hazard_function([[0]])[0]
    assert hazard(2) == pytest.approx(1 / 5 + 1 / 4)
    assert hazard.x.tolist() == [1, 2, 4, 5]
    assert np.allclose(hazard.y, [0.2, 0.45, 0.95, 0.95])
    assert model.is_event_time_.tolist() == [True, True, True, False]


def test_a_stump_on_all_rows_takes_the_best_cut_by_log_rank_scores():
    X, y = tied_table(120, 3)
    hazards = naive_curves(y, np.ones(120), y["time"])[1]
    options = {"max_depth": 1, "max_features": None, "min_samples_leaf": 8, "bootstrap": False}
    peer = oobforest.RandomForestRegressor(1, **options).fit(X, y["event"] - hazards)
    assert np.array_equal(RandomSurvivalForest(1, **options).fit(X, y).apply(X), peer.apply(X))


def test_weights_act_as_repeats():
    X, y = tied_table(150, 1)
    weights = np.random.default_rng(0).integers(0, 4, 150)
    options = {"bootstrap": False, "min_samples_leaf": 1, "min_samples_split": 2, "random_state": 0}
    weighted = RandomSurvivalForest(3, **options).fit(X, y, weights)
    repeated = RandomSurvivalForest(3, **options).fit(X.repeat(weights, 0), y.repeat(weights))
    assert np.allclose(weighted.predict(X), repeated.predict(X))


def test_saved_models_give_curves_without_their_rows(tmp_path):
    X, y = tied_table(200)
    model = RandomSurvivalForest(20, random_state=0).fit(X, y)
    model.save(tmp_path / "model.oob")
    for other in (oobforest.load(tmp_path / "model.oob"), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(other.predict(X), model.predict(X))
        assert np.array_equal(*(own.predict_survival_function(X, True) for own in (other, model)))
        assert other.oob_score_ == model.oob_score_
        assert other.oob_.attach(X, y).score("integrated_brier") == model.oob_.score("integrated_brier")


def test_steps_that_would_lead_a_kernel_astray_are_refused():
    steps = fitted_of(RandomSurvivalForest(2).fit(*tied_table(50))).leaf_targets.value
    for damage in ({"times": steps.times[:1]}, {"counts": steps.counts + 1}, {"hazards": steps.hazards[1:]}):
        with pytest.raises(ValueError, match="belong to no leaf or time"):
            replace(steps, **damage)


def test_a_warm_start_and_threads_change_no_curve():
    X, y = tied_table(3000)
    whole = RandomSurvivalForest(60, random_state=0, n_jobs=2).fit(X, y)
    grown = RandomSurvivalForest(7, random_state=0, warm_start=True, n_jobs=1).fit(X, y)
    grown = pickle.loads(pickle.dumps(grown)).set_params(n_estimators=60).fit(X, y)
    assert np.array_equal(*(own.predict_survival_function(X, True) for own in (whole, grown)))


def test_low_memory_keeps_risks_alone():
    X, y = tied_table(50)
    model = RandomSurvivalForest(5, low_memory=True).fit(X, y)
    assert model.score(X, y) > 0.5
    with pytest.raises(ValueError, match="low_memory"):
        model.predict_survival_function(X)


@pytest.mark.parametrize("times", [[], [-1], [np.nan], ["a"], [[1, 2]]])
def test_bad_times(times):
    X, y = tied_table(20)
    with pytest.raises(ValueError, match="times must be"):
        RandomSurvivalForest(2).fit(X, y).predict_survival_function(X, times=times)
