import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.inspection import partial_dependence as sklearn_dependence
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from oobforest import (
    AutoForestClassifier,
    BaggingRegressor,
    DecisionTreeRegressor,
    ExtraTreesClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
    calibrate,
    partial_dependence,
    proximity,
)
from oobforest.inspection import curves
from oobforest.trees.traversal import sweep
from tests import samples

X, Y = samples.mixed(150)
TARGETS = {
    "numbers": (RandomForestRegressor, Y),
    "outputs": (RandomForestRegressor, np.column_stack([Y, Y**2])),
    "two classes": (RandomForestClassifier, Y > 2),
    "classes": (ExtraTreesClassifier, np.digitize(Y, [1, 2, 3])),
}


def predicted(model, X, **cells):
    return getattr(model, "predict_proba", model.predict)(X.assign(**cells))


def by_setting(model, X, column, grid):
    return np.stack([predicted(model, X, **{column: value}) for value in grid], axis=1)


@pytest.mark.parametrize("column", X.columns)
@pytest.mark.parametrize("target", TARGETS)
def test_it_is_setting_the_column_and_predicting(target, column, monkeypatch):
    monkeypatch.setattr(sweep, "_CELLS_PER_TILE", 1000)
    kind, y = TARGETS[target]
    model = kind(5, random_state=0, n_jobs=2).fit(X, y)
    result = partial_dependence(model, column, X, grid=10)
    expected = by_setting(model, X, column, result.grid)
    np.testing.assert_allclose(result.individual, expected, atol=1e-12)
    np.testing.assert_allclose(result.values, expected.mean(axis=0), atol=1e-12)
    np.testing.assert_array_equal(
        partial_dependence(model, column, X, grid=result.grid).values, result.values
    )


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(2, 40), st.permutations(range(5)), st.booleans())
def test_any_pair_on_any_small_table(seed, n_rows, order, deep):
    X, y = samples.mixed(n_rows, seed)
    model = RandomForestRegressor(3, max_depth=None if deep else 1, random_state=seed).fit(X, y)
    first, second = X.columns[order[:2]]
    result = partial_dependence(model, (first, second), X, grid=3)
    for i, j in np.ndindex(result.values.shape):
        cells = {first: result.grid[0][i], second: result.grid[1][j]}
        np.testing.assert_allclose(result.individual[:, i, j], predicted(model, X, **cells), atol=1e-12)


@pytest.mark.parametrize("model", [RandomForestRegressor(4), BaggingRegressor(Ridge(), n_estimators=4)])
def test_training_rows_are_predicted_by_their_juries(model):
    (X, y), weights = samples.linear(60), np.arange(60) % 3
    model.set_params(random_state=0).fit(X, y, weights)
    result = partial_dependence(model, 0, grid=X[:, 0])
    np.testing.assert_allclose(np.diag(result.individual), model.oob_.predictions)
    covered = model.oob_.covered
    assert not covered.all()
    np.testing.assert_allclose(result.values, np.average(result.individual[covered], 0, weights[covered]))
    sample = partial_dependence(model, 0, grid=X[:, 0], max_rows=11)
    np.testing.assert_allclose(sample.individual, result.individual[sample.rows])


def test_it_agrees_with_scikit_learn_on_dense_and_sparse_rows():
    X, y = samples.linear(100)
    X[X < 0] = 0
    model = RandomForestRegressor(5, random_state=0).fit(sparse.csr_matrix(X), y)
    theirs = sklearn_dependence(model, X, [1], grid_resolution=9, method="brute")
    for rows in (X, sparse.csr_matrix(X)):
        ours = partial_dependence(model, 1, rows, grid=theirs["grid_values"][0])
        np.testing.assert_allclose(ours.values, theirs["average"][0])
    assert partial_dependence(model, 1).grid[0] == 0


def test_a_calibrated_model_and_a_tree_and_a_pickled_forest():
    forest = RandomForestClassifier(20, random_state=0).fit(X, Y > 2)
    for model in (
        calibrate(forest, "sigmoid"),
        DecisionTreeRegressor().fit(X, Y),
        pickle.loads(pickle.dumps(forest)),
    ):
        result = partial_dependence(model, "few", X)
        np.testing.assert_allclose(result.individual, by_setting(model, X, "few", result.grid))


@pytest.mark.parametrize("convert", [lambda frame: frame, pl.from_pandas, pa.Table.from_pandas])
@pytest.mark.parametrize(("column", "grid"), [("few", None), ("count", None), ("count", [0.5, 2, None])])
def test_bagging_is_swept_in_any_library(convert, column, grid):
    table = X.assign(count=np.arange(len(X)) % 3)
    model = BaggingRegressor(n_estimators=3, random_state=0).fit(convert(table), Y)
    result = partial_dependence(model, column, convert(table), grid=grid)
    np.testing.assert_allclose(result.individual, by_setting(model, table, column, result.grid))


def test_a_pipeline_is_swept_in_the_users_columns():
    steps = make_column_transformer((OneHotEncoder(), ["many"]), (StandardScaler(), ["x"]))
    model = make_pipeline(steps, RandomForestRegressor(5, random_state=0)).fit(X, Y)
    for column in ("many", "x"):
        result = partial_dependence(model, column, X, grid=4)
        np.testing.assert_allclose(result.individual, by_setting(model, X, column, result.grid))
    with pytest.raises(ValueError, match="Pass X"):
        partial_dependence(model, "x")


def test_the_grid_misses_no_step_no_rare_value_and_no_dear_level():
    rng, n = np.random.default_rng(0), 3000
    table = pd.DataFrame(
        {
            "calls": np.minimum(rng.poisson(1.5, n), 9),
            "rare": np.arange(n) < 10,
            "gain": np.where(rng.random(n) < 0.005, rng.random(n), 0) + (np.arange(n) < 50) * rng.random(n),
            "place": np.where(np.arange(n) % 200 == 0, "dear", rng.integers(0, 80, n).astype(str) + "th"),
            "gaps": np.where(rng.random(n) < 0.01, np.nan, rng.normal(size=n)),
        }
    )
    model = RandomForestRegressor(10, random_state=0).fit(
        table, (table["calls"] >= 4) + 5 * (table["place"] == "dear")
    )
    grids = {column: partial_dependence(model, column, max_rows=50).grid for column in table}
    assert grids["calls"].tolist() == sorted(set(table["calls"]))
    assert grids["rare"].tolist() == [0, 1]
    assert len(grids["gain"]) == 40
    assert len(grids["place"]) == 30
    assert "dear" in grids["place"]
    assert np.isnan(grids["gaps"]).tolist() == [False] * 40 + [True]
    np.testing.assert_array_equal(partial_dependence(model, "calls", table[:1]).grid, grids["calls"])


def test_large_individual_curves_are_found_when_asked_for(monkeypatch):
    model = RandomForestRegressor(20, random_state=0).fit(X, Y)
    kept = partial_dependence(model, "x")
    monkeypatch.setattr(curves, "_CELLS_KEPT", 0)
    np.testing.assert_array_equal(partial_dependence(model, "x").individual, kept.individual)


@pytest.mark.parametrize("feature", ["x", "few", "day", ("x", "flag"), ("many", "day")])
@pytest.mark.parametrize("target", ["numbers", "classes"])
def test_results_print_and_plot(target, feature):
    kind, y = TARGETS[target]
    result = partial_dependence(kind(5, random_state=0).fit(X, y), feature, X)
    assert ("missing" in repr(result)) == ("x" in np.ravel(feature) or feature == "few") or len(
        result.to_frame()
    ) > 45
    assert len(result.to_frame()) * (4 if target == "classes" else 1) == result.values.size
    ax = result.plot(individual=3, limits=result.limits)
    assert ax.lines or ax.images


@pytest.mark.parametrize(
    ("feature", "options", "words"),
    [
        ("mayn", {}, "Did you mean 'many'"),
        (["x", "few", "day"], {}, "for each"),
        (("x", "x"), {}, "different"),
        ("few", {"grid": ["a", "z"]}, "'z', which is no level"),
        ("x", {"grid": [np.inf]}, "infinity"),
        ("x", {"grid": 1}, "from 2"),
        (("x", "few"), {"grid": [1, 2, 3]}, "a pair too"),
        ("x", {"X": X.assign(x=np.inf), "grid": [1]}, "'x' holds an infinity"),
        ("x", {"max_rows": 0}, "max_rows"),
    ],
)
def test_mistakes_are_explained(feature, options, words):
    with pytest.raises(ValueError, match=words):
        partial_dependence(RandomForestRegressor(5).fit(X, Y), feature, **options)


def test_models_that_cannot_be_swept_say_what_to_do():
    with pytest.raises(ValueError, match=r"sklearn\.inspection"):
        partial_dependence(Ridge().fit(*samples.linear()), 0)
    with pytest.raises(ValueError, match=r"has none\. Pass X"):
        partial_dependence(DecisionTreeRegressor().fit(X, Y), "x")


def test_a_forest_that_tunes_itself():
    model = AutoForestClassifier(random_state=0, n_jobs=1).fit(X, Y > 2)
    result = partial_dependence(model, "many", X, grid=4)
    np.testing.assert_allclose(result.individual, by_setting(model, X, "many", result.grid), atol=1e-12)
    calibrated = calibrate(model)
    assert calibrated.calibration_.before["brier"] == pytest.approx(model.oob_.score("brier"))
    assert calibrated.calibration_.after["log_loss"] <= calibrated.calibration_.before["log_loss"]
    with pytest.raises(ValueError, match="terms of a sum"):
        proximity(model)
