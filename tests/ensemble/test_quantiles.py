import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats
from sklearn.linear_model import LinearRegression
from sklearn.metrics import mean_pinball_loss

from oobforest import (
    AutoForestRegressor,
    BaggingRegressor,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
    Subsample,
    load,
    pinball,
)
from oobforest.ensemble.quantiles import batches, distribution, learning, neighbours
from oobforest.estimators.base import fitted_of
from tests import samples

LEVELS = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
RELEASED = Path(__file__).parents[1] / "persistence" / "version-1"


def loss(y, found, levels=LEVELS, weights=None):
    pairs = zip(levels, found.T, strict=True)
    return np.mean([mean_pinball_loss(y, own, alpha=level, sample_weight=weights) for level, own in pairs])


LAWS = {
    "growing noise": lambda X: stats.norm(np.sin(4 * X[:, :1]), 0.1 + X[:, :1]),
    "noise that the mean does not show": lambda X: stats.norm(0, np.where(X[:, :1] > 0.5, 3, 1)),
    "skewed": lambda X: stats.lognorm(1, scale=np.exp(2 * X[:, :1])),
    "counts": lambda X: stats.nbinom(1, 1 / (1 + 8 * X[:, :1] ** 2)),
}


def draw(law, n, seed):
    rng = np.random.default_rng(seed)
    X = rng.random((n, 3))
    return X, LAWS[law](X).rvs(random_state=rng)[:, 0]


@pytest.mark.parametrize("law", LAWS)
def test_quantiles_are_near_the_true_ones_and_both_tails_are_right(law):
    (X, y), (new_X, new_y) = draw(law, 2500, 0), draw(law, 6000, 1)
    model = RandomForestRegressor(random_state=0).fit(X, y)
    found, (low, high) = model.predict_quantiles(new_X, LEVELS), model.predict_interval(new_X).T
    assert loss(new_y, found) < 1.04 * loss(new_y, LAWS[law](new_X).ppf(LEVELS))
    assert model.oob_.score(pinball(LEVELS)) == pytest.approx(loss(new_y, found), rel=0.1)
    np.testing.assert_allclose([low, high], found[:, [0, -1]].T)
    for missed in (np.mean(new_y < low), np.mean(new_y > high)):
        assert (0 if law == "counts" else 0.035) <= missed <= 0.065
    assert y.min() < 0 or low.min() >= 0


@pytest.mark.parametrize("model", [RandomForestRegressor(), ExtraTreesRegressor(min_samples_leaf=50)])
def test_two_modes_are_kept_apart(model):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 2, (2000, 1))
    y = 5 * X[:, 0] * rng.choice([-1, 1], 2000) + 0.1 * rng.normal(size=2000)
    found = model.set_params(random_state=0).fit(X, y).predict_quantiles([[0], [1]], [0.3, 0.7])
    np.testing.assert_allclose(found, [[0, 0], [-5, 5]], atol=0.2)


@pytest.mark.parametrize("most_rows", [1, 10, 1000])
@pytest.mark.parametrize("parameters", [{}, {"sampler": Subsample(), "min_samples_leaf": 3}])
def test_a_cell_keeps_weighted_quantiles_of_its_drawn_rows(most_rows, parameters, monkeypatch):
    monkeypatch.setattr(batches, "_WALKS_AT_ONCE", 1)
    X, y = samples.mixed(90)
    weights = np.arange(90) % 4 * np.random.default_rng(0).random(90)
    model = RandomForestRegressor(6, random_state=0, **parameters)
    training = model.fit(X, y, weights).oob_.training
    forest, bags, leaves = fitted_of(model).ensemble, training.bags.draw(range(6)), model.apply(X).T
    ((cells, _),) = neighbours.sample_forest(
        forest, training, [most_rows], np.empty(0, int), np.empty((6, 0))
    )
    found, per_cell = (
        cells.neighbours(forest.trees, np.ascontiguousarray(leaves, np.int32)),
        cells.samples.shape[1],
    )
    expected = [[] for _ in y]
    for number, (tree, bag) in enumerate(zip(model, bags, strict=True)):
        paths, sizes = tree.decision_path(X).toarray(), tree.tree_.n_node_samples
        is_small = (sizes <= most_rows) | (tree.tree_.children_left < 0)
        cell = (paths * is_small).argmax(axis=1)
        levels = (np.arange(per_cell) + (0.5 + number * (5**0.5 - 1) / 2) % 1) / per_cell + 1e-12
        for row in range(90):
            own = (cell == cell[row]) & (bag > 0)
            expected[row].extend(np.quantile(y[own], levels, weights=bag[own], method="inverted_cdf"))
    np.testing.assert_array_equal(found.values[found.codes], np.sort(expected))


@pytest.mark.parametrize(
    "model", [RandomForestRegressor(random_state=0), ExtraTreesRegressor(random_state=0)], ids=["bags", "all"]
)
def test_weights_say_whose_quantiles_are_wanted(model):
    rng = np.random.default_rng(0)
    y = rng.random(3000)
    weights = np.where(y > 0.9, 0, y)
    found = model.fit(rng.integers(0, 2, (3000, 1)), y, weights).predict_quantiles([[0]], [*LEVELS, 0.999])
    np.testing.assert_allclose(found[0], 0.9 * np.sqrt([*LEVELS, 0.999]), atol=0.04)


@pytest.mark.parametrize("kind", [RandomForestRegressor, ExtraTreesRegressor])
def test_saved_models_predict_quantiles_without_their_rows(kind, tmp_path):
    X, y = samples.mixed(300)
    model = kind(30, random_state=0).fit(X, y)
    model.save(tmp_path / "model")
    found = model.predict_quantiles(X, LEVELS)
    for again in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(again.predict_quantiles(X, LEVELS), found)


def test_nothing_is_learnt_until_it_is_asked_for(monkeypatch):
    monkeypatch.setattr(distribution, "sample_forest", lambda *_: 1 / 0)
    monkeypatch.setattr(learning, "sample_forest", lambda *_: 1 / 0)
    X, y = samples.linear(50)
    for model in (RandomForestRegressor(30, oob_score=True), ExtraTreesRegressor(5)):
        model.fit(X, y).predict(X)
        with pytest.raises(ZeroDivisionError):
            model.predict_quantiles(X, 0.5)


def test_threads_batches_and_sparse_input_change_nothing(monkeypatch):
    X, y = draw("skewed", 400, 0)
    X[X < 0.3] = 0
    table = sparse.csr_matrix(X)

    def answers(X, n_jobs):
        model = RandomForestRegressor(30, random_state=0, n_jobs=n_jobs).fit(table, y)
        assert model.oob_.conformal.cells is not None
        return model.predict_quantiles(X, LEVELS), model.oob_.quantiles(LEVELS)

    expected = answers(X, 1)
    for module in (batches, learning):
        monkeypatch.setattr(module, "_WALKS_AT_ONCE", 1000)
    monkeypatch.setattr(batches, "_WALKS_PER_THREAD", 1)
    np.testing.assert_allclose(answers(table, 2), expected)


def test_out_of_bag_quantiles_do_not_see_the_rows_own_target():
    X, y = np.random.default_rng(0).random((600, 4)), np.random.default_rng(1).normal(size=600)
    oob = RandomForestRegressor(random_state=0).fit(X, y).oob_
    assert oob.score(pinball(LEVELS)) > 0.995 * loss(y, np.tile(np.quantile(y, LEVELS), (600, 1)))
    np.testing.assert_allclose(oob.prediction_intervals(), oob.quantiles([0.05, 0.95]))


def test_the_pinball_score_is_scikit_learns_on_the_covered_rows():
    X, y = samples.linear(200)
    weights = np.arange(200) % 3
    oob = RandomForestRegressor(4, random_state=0).fit(X, y, weights).oob_
    levels, covered = np.arange(1, 20) / 20, oob.covered
    found = oob.quantiles(levels)
    np.testing.assert_array_equal(np.isnan(found).any(axis=1), ~covered)
    assert oob.score("pinball") == pytest.approx(loss(y[covered], found[covered], levels, weights[covered]))
    low, high = oob.interval(pinball(0.9))
    assert low < oob.score(pinball(0.9)) < high


def test_bagging_has_skewed_quantiles():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 2))
    model = BaggingRegressor(LinearRegression(), 20, random_state=0).fit(
        X, 9 * X[:, 0] + rng.exponential(size=3000)
    )
    np.testing.assert_allclose(
        (model.predict_quantiles(X, LEVELS) - 9 * X[:, :1]).mean(axis=0), stats.expon.ppf(LEVELS), atol=0.15
    )


def test_a_self_tuning_forest_has_equal_tails_and_keeps_no_cells(tmp_path):
    (X, y), (new_X, new_y) = draw("skewed", 4000, 0), draw("skewed", 15000, 1)
    AutoForestRegressor(random_state=0).fit(X, y).save(tmp_path / "model")
    model = load(tmp_path / "model")
    low, high = model.predict_interval(new_X).T
    assert [np.mean(new_y < low), np.mean(new_y > high)] == pytest.approx([0.05, 0.05], abs=0.015)
    assert model.oob_.conformal.cells is None


def test_both_tails_hold_for_new_groups():
    (X, y, groups), (new_X, new_y, _) = samples.grouped(0, 1500, 4), samples.grouped(1, 15000, 1)
    model = RandomForestRegressor(random_state=0).fit(X, np.exp(y / 2), groups=groups)
    low, high = 2 * np.log(model.predict_interval(new_X).T + 1e-9)
    assert [np.mean(new_y < low), np.mean(new_y > high)] == pytest.approx([0.05, 0.05], abs=0.015)


def test_with_few_groups_intervals_rest_on_residuals_and_reach_the_extremes():
    for seed in range(12):
        X, y, groups = samples.grouped(seed, 20)
        model = RandomForestRegressor(30, random_state=seed).fit(X, y, groups=groups)
        bounds = model.predict_interval(X)
        assert model.oob_.conformal.weights[2] >= 0.5
        assert bounds.min() < np.quantile(y, 0.02)
        assert bounds.max() > np.quantile(y, 0.98)


def test_predictions_below_a_pile_of_zeros_do_not_widen_the_other_rows_intervals():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6200, 1))
    y = np.maximum(10 * X[:, 0] + 10 + rng.normal(size=6200), 0)
    model = BaggingRegressor(LinearRegression(), 30, random_state=0).fit(X[:200], y[:200])
    high = model.predict_interval(X[200:])[:, 1]
    assert 0.035 < np.mean(y[200:] > high) < 0.065


def test_a_target_that_piles_up_at_its_ends_stays_between_them():
    X, y = samples.linear(600)
    found = RandomForestRegressor(30, random_state=0).fit(X, y.clip(-0.7, 1.3)).predict_quantiles(X, [0, 1])
    assert (found.min(), found.max()) == (-0.7, 1.3)


@pytest.mark.filterwarnings("error")
@settings(max_examples=60)
@given(
    st.lists(st.sampled_from([0, 1, 0.1, 3, 1e-9, 1e90, -2.5]), min_size=1, max_size=30),
    st.lists(st.floats(0, 1), min_size=1, max_size=6),
    st.sampled_from([RandomForestRegressor, ExtraTreesRegressor]),
    st.sampled_from([1, 3, 20]),
)
def test_quantiles_are_finite_never_cross_and_ignore_each_other(y, levels, kind, n_trees):
    X = np.random.default_rng(0).integers(0, 4, (len(y), 2))
    model = kind(n_trees, random_state=0).fit(X, y)
    if kind is RandomForestRegressor and not model.oob_.covered.any():
        with pytest.raises(ValueError, match="No row has a jury"):
            model.predict_quantiles(X, levels)
        return
    found = model.predict_quantiles(X, levels)
    assert np.isfinite(found).all()
    assert np.all(np.diff(found[:, np.argsort(levels)]) >= 0)
    assert min(y) < 0 or found.min() >= 0
    np.testing.assert_allclose(model.predict_quantiles(X, levels[0]), found[:, :1], atol=1e-12 * np.ptp(y))


@pytest.mark.parametrize("quantiles", [[], 90, [0.5, np.nan], -0.1, "0.5", [[0.5]], None, True])
def test_wrong_levels_are_refused(quantiles):
    X, y = samples.linear(30)
    with pytest.raises(ValueError, match="quantiles must be numbers from 0 to 1"):
        RandomForestRegressor(5).fit(X, y).predict_quantiles(X, quantiles)


def test_models_without_quantiles_say_why():
    X, y = samples.linear(60)
    mixed = ExtraTreesRegressor(5, warm_start=True).fit(X, y).set_params(n_estimators=8).fit(X + 9, y)
    picked = RandomForestRegressor(5).fit(X, y)
    picked.estimators_ = picked.estimators_[:2]
    for message, ask in {
        "without warm_start": lambda: mixed.predict_quantiles(X, 0.5),
        "one output": lambda: ExtraTreesRegressor(5).fit(X, X[:, :2]).predict_quantiles(X, 0.5),
        "need a regressor": lambda: RandomForestClassifier(5).fit(X, y > 0).oob_.quantiles(0.5),
        "estimators_ were changed": lambda: picked.predict_quantiles(X, 0.5),
        "bootstrap=True": lambda: ExtraTreesRegressor(5).fit(X, y).predict_interval(X),
    }.items():
        with pytest.raises(ValueError, match=message):
            ask()


def test_version_1_files_need_their_rows_and_keep_their_intervals(tmp_path):
    X, species = samples.real("penguins")
    regressor, classifier = load(RELEASED / "regressor.oob"), load(RELEASED / "classifier.oob")
    before, mass = regressor.predict_interval(X), X["body_mass_g"].fillna(4000)
    for ask in (lambda: regressor.predict_quantiles(X, 0.5), lambda: classifier.predict_set(X, 0.9, True)):
        with pytest.raises(ValueError, match=r"version 1.*attach"):
            ask()
    regressor.oob_.attach(X, mass)
    classifier.oob_.attach(X, species)
    assert np.abs(regressor.predict_quantiles(X, 0.5)[:, 0] - mass).mean() < mass.std() / 2
    assert classifier.predict_set(X, per_class=True).any(axis=1).all()
    regressor.save(tmp_path / "model")
    for model in (regressor, load(tmp_path / "model")):
        np.testing.assert_array_equal(model.predict_interval(X), before)
