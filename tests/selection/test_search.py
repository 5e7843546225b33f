import numpy as np
import pytest
from scipy import stats
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import Ridge
from sklearn.pipeline import Pipeline

from oobforest import BaggingRegressor, OOBSearch, RandomForestClassifier, RandomForestRegressor
from tests import samples

GRID = {"max_depth": [1, 3, 8, None], "min_samples_leaf": [1, 5, 20]}


def test_the_winner_is_the_model_that_its_parameters_give():
    X, y, groups = samples.grouped(0, 80)
    search = OOBSearch(RandomForestRegressor(random_state=0), GRID).fit(X, y, groups=groups)
    again = RandomForestRegressor(random_state=0, **search.best_params_).fit(X, y, groups=groups)
    np.testing.assert_array_equal(search.predict(X), again.predict(X))
    assert search.honest_score_ >= search.best_score_ == again.oob_.score("mse")
    assert clone(search).get_params()["param_grid"] == GRID


def test_hopeless_candidates_are_dropped_early():
    results = (
        OOBSearch(RandomForestRegressor(random_state=0), GRID).fit(*samples.linear(1000)).results_.to_frame()
    )
    assert len(results) == 12
    assert (results.query("max_depth == 1")["members"] == 20).all()
    assert results["finished"][0]


def test_on_noise_the_honest_score_is_chance():
    searches = []
    for seed in range(40):
        X, y = np.random.default_rng(seed).normal(size=(60, 10)), np.arange(60) % 2
        searches.append(
            OOBSearch(RandomForestClassifier(20, random_state=seed), GRID, metric="accuracy").fit(X, y)
        )
    assert np.mean([search.best_score_ for search in searches]) > 0.53
    assert np.mean([search.honest_score_ for search in searches]) == pytest.approx(0.5, abs=0.03)


def test_distributions_and_nested_parameters(capsys):
    search = OOBSearch(
        BaggingRegressor(Ridge(), random_state=0),
        {"estimator__alpha": stats.loguniform(1, 1e5)},
        n_iter=8,
        metric="mae",
        verbose=1,
    )
    alphas = [params["estimator__alpha"] for params in search.fit(*samples.linear()).results_.params]
    assert (len(alphas), search.best_params_["estimator__alpha"]) == (8, min(alphas))
    assert "Tuning" in capsys.readouterr().err


def test_quantiles_are_tuned_by_their_own_loss():
    X, y = samples.growing_noise(0, 400)
    grid = {"min_samples_leaf": [1, 20]}
    search = OOBSearch(RandomForestRegressor(40, random_state=0), grid, metric="pinball").fit(X, y)
    assert search.best_params_ == {"min_samples_leaf": 20}
    assert search.honest_score_ >= search.best_score_ == search.oob_.score("pinball")
    assert search.predict_quantiles(X, [0.1, 0.9]).shape == (400, 2)


def test_a_pipeline_is_tuned_in_its_steps_and_its_model(monkeypatch):
    X, y, groups = samples.grouped(0)
    fits, fit_transform = [], PCA.fit_transform
    monkeypatch.setattr(PCA, "fit_transform", lambda pca, X, y=None: fits.append(1) or fit_transform(pca, X))
    pipeline = Pipeline([("pca", PCA()), ("forest", RandomForestRegressor(40, random_state=0))])
    grid = {"pca__n_components": [1, 5], "forest__max_depth": [1, 4, None]}
    search = OOBSearch(pipeline, grid).fit(X, y, groups=groups)
    assert (search.best_params_["pca__n_components"], len(fits)) == (5, 2)
    again = clone(pipeline).set_params(**search.best_params_).fit(X, y, forest__groups=groups)
    np.testing.assert_array_equal(search.predict(X), again.predict(X))
    np.testing.assert_array_equal(
        search.predict_interval(X), again[-1].predict_interval(again[0].transform(X))
    )
    assert search.oob_.score() == again[-1].oob_score_
    assert not hasattr(pipeline[0], "components_")


def test_a_step_that_learns_from_the_target_is_told_to_go_inside_the_bags():
    pipeline = Pipeline([("first", PCA()), ("forest", RandomForestRegressor())])
    with pytest.raises(ValueError, match=r"SelectKBest learns from y.*bag it"):
        OOBSearch(pipeline, {"first": [PCA(), SelectKBest()]}).fit(*samples.linear())
