import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from oobforest import (
    DecisionTreeClassifier,
    ExtraTreesClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
    importance,
)
from oobforest.data.frames import with_donated
from oobforest.inspection.donors import anyone
from oobforest.inspection.evaluation import out_of_bag_evaluation
from oobforest.inspection.permutation import score_drops
from oobforest.metrics.lookup import METRICS
from tests import naive, samples


@pytest.fixture(scope="module")
def clinic():
    X, y = samples.clinic()
    return RandomForestClassifier(200, random_state=0).fit(X, y), X, y


def test_the_record_number_fools_only_impurity(clinic):
    model = clinic[0]
    assert importance(model, method="impurity").values[3] > 0.5
    for method in ("permutation", "conditional", "debiased"):
        result = importance(model, method=method, random_state=0)
        assert result.order[-1] == 3
        assert result.low[0] > 0
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert 0 < model.feature_importances_[3] == model.feature_importances_.min()
    others = (RandomForestClassifier(random_state=0).fit(*samples.clinic(seed)) for seed in range(20))
    assert np.mean([other.feature_importances_[3] for other in others]) < 0.05


@pytest.mark.parametrize("method", ["permutation", "conditional", "debiased"])
def test_the_record_number_seldom_raises_an_alarm(method):
    models = (RandomForestClassifier(50, random_state=seed).fit(*samples.clinic(seed)) for seed in range(60))
    results = [importance(model, method=method, random_state=0) for model in models]
    smoker, *_, record = np.mean([result.values for result in results], axis=0)
    assert abs(record) < 0.1 * smoker
    assert np.mean([result.low[3] > 0 for result in results]) <= 0.07


@pytest.mark.parametrize("wrap", [lambda model: model, lambda model: make_pipeline(StandardScaler(), model)])
@pytest.mark.parametrize("rows", [np.random.default_rng(0).permutation(800), np.arange(500)])
def test_training_rows_are_judged_by_their_juries(wrap, rows):
    X, y = samples.clinic()
    model = wrap(RandomForestClassifier(random_state=0)).fit(X, y)
    results = [importance(model, X.iloc[rows], y[rows], random_state=seed) for seed in range(5)]
    assert "out-of-bag" in results[0].rows
    assert np.median([result.low[3] for result in results]) < 0


def test_float32_does_not_hide_training_rows():
    X, y = samples.linear()
    assert "out-of-bag" in importance(RandomForestRegressor(30).fit(X, y), X.astype(np.float32), y).rows


def test_a_loaded_model_knows_its_rows_too(clinic):
    model, X, y = pickle.loads(pickle.dumps(clinic))
    assert importance(model, X, y, random_state=0).low[3] < 0
    with pytest.raises(ValueError, match="another order"):
        importance(model, X[::-1], y[::-1])
    with pytest.raises(ValueError, match="attach"):
        importance(model)


@pytest.mark.parametrize(
    ("k", "metric"), [(0, "mse"), (0, "r2"), (2, "brier"), (2, "roc_auc"), (4, "log_loss"), (4, "f1")]
)
def test_the_kernel_agrees_with_the_naive_version(k, metric):
    X, y = samples.mixed()
    y = np.digitize(y, np.quantile(y, np.arange(1, k) / k)) if k else y
    model = (RandomForestClassifier if k else RandomForestRegressor)(
        30, min_samples_leaf=3, random_state=0
    ).fit(X, y)
    sets, metric, evaluation = (
        [[0], [1], [2], [4], [0, 2, 3]],
        METRICS[metric],
        out_of_bag_evaluation(model.oob_),
    )
    donors = anyone(len(sets), len(y), evaluation.present, np.random.default_rng(0))
    scores = [
        metric(
            evaluation.observed,
            # Rounded, so that the order of adding votes does not break a tie between classes.
            naive.jury_means(model, with_donated(X, columns, donors([number], range(len(y)))[0])).round(12),
        )
        for number, columns in enumerate(sets)
    ]
    expected = metric.sign * (model.oob_.score(metric) - np.array(scores))
    np.testing.assert_allclose(
        score_drops(evaluation, metric, sets, [lambda: donors])[0],
        expected,
        atol=1e-4 if metric.whole else 1e-7,
    )


@pytest.mark.parametrize("k", [0, 2, 3])
def test_debiased_agrees_with_its_definition(k):
    X, y = samples.classes(120, k) if k else samples.linear(120)
    model = (RandomForestClassifier if k else RandomForestRegressor)(
        5, min_samples_leaf=2, random_state=0
    ).fit(X, y)
    np.testing.assert_allclose(
        importance(model, method="debiased").values, naive.debiased(model, X, y), atol=1e-10
    )


@pytest.mark.parametrize("method", ["permutation", "debiased"])
def test_strobls_null_design(method):
    models = (RandomForestClassifier(50, random_state=seed).fit(*samples.strobl(seed)) for seed in range(100))
    values = np.array([importance(model, method=method, random_state=0).values for model in models])
    assert (np.abs(values.mean(axis=0)) < 3 * values.std(axis=0) / 10).all()


def test_conditional_order_on_correlated_normals():
    models = (
        RandomForestRegressor(random_state=0).fit(*samples.correlated_normals(seed)) for seed in range(3)
    )
    values = np.mean(
        [importance(model, method="conditional", random_state=0).values for model in models], axis=0
    )
    assert values[2] > values[3:].max()
    assert values[3:].min() > values[:2].max()


def test_copies_matter_only_together():
    X, y = samples.linear(1000)
    X = pd.DataFrame(X, columns=list("abcd")).assign(copy=X[:, 0])
    model = RandomForestRegressor(random_state=0).fit(X, y)
    alone, together = (
        importance(model, method="conditional", features=features, random_state=0)
        for features in (None, "related")
    )
    assert alone.related == {"a + copy": ["a", "copy"]}
    assert together.names == ["a + copy", "b", "c", "d"]
    assert together.values[0] == pytest.approx(4, rel=0.15)  # the variance of 2·a
    assert np.abs(alone.values[[0, 4]]).max() < 0.02 * together.values[0]


def test_lending_club_rates_matter_as_a_set():
    model = RandomForestClassifier(random_state=0).fit(*samples.real("lending_club"))
    result = importance(model, features={"rate": ["int_rate", "sub_grade"]}, random_state=0)
    assert (result.metric, result.low[0] > 0) == ("brier", True)


def test_out_of_bag_agrees_with_held_out_and_with_scikit_learn():
    (X, y), new = samples.linear(3000), samples.linear(10_000, seed=1)
    model = RandomForestRegressor(random_state=0).fit(X, y)
    held_out = importance(model, *new, random_state=0)
    assert held_out.rows == "held-out rows"
    theirs = permutation_importance(
        model, *new, scoring="neg_mean_squared_error", n_repeats=2, random_state=0
    ).importances_mean
    for values in (importance(model, random_state=0).values, theirs):
        np.testing.assert_allclose(values, held_out.values, rtol=0.08, atol=0.01)


def test_other_libraries_estimators_and_sparse_tables():
    X, y = samples.linear(4000)
    np.testing.assert_allclose(
        importance(LinearRegression().fit(X, y), X, y, random_state=0).values,
        [8, 2, 0, 0],
        rtol=0.08,
        atol=0.01,
    )
    assert importance(LinearSVC().fit(X, y > 0), X, y > 0, metric="roc_auc").order[:2].tolist() == [0, 1]
    assert importance(RandomForestRegressor(20).fit(sparse.csr_array(X), y), n_repeats=1).order[
        :2
    ].tolist() == [0, 1]


def test_sparse_columns_that_no_tree_splits_on_are_worth_nothing():
    X, y = samples.linear(200)
    X = np.column_stack([np.zeros(200), X.round(1), np.zeros(200)])
    model = RandomForestRegressor(10, min_samples_leaf=5, random_state=0)
    dense, stored = (importance(model.fit(own, y), random_state=0) for own in (X, sparse.csr_array(X)))
    np.testing.assert_allclose(stored.values, dense.values, atol=1e-9)
    assert stored.values[0] == stored.values[-1] == 0


def test_a_column_constant_within_groups_still_moves():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(60), 8)
    X = rng.normal(size=(60, 2))[groups]
    result = importance(
        RandomForestRegressor(random_state=0).fit(X, X[:, 0] + rng.normal(0, 0.3, 60)[groups], groups=groups),
        random_state=0,
    )
    assert result.low[1] < 0.05 < 0.5 < result.low[0]
    assert "groups (60)" in result.rows


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (ExtraTreesClassifier(5), {}, "bootstrap=True"),
        (DecisionTreeClassifier(), {}, "held-out X and y"),
        (RandomForestClassifier(5), {"method": "debias"}, "Did you mean 'debiased'"),
        (RandomForestClassifier(5), {"features": {"a": ["smokr"]}}, "Did you mean 'smoker'"),
        (RandomForestClassifier(5), {"n_repeats": 0}, "n_repeats"),
    ],
)
def test_errors_say_what_to_change(model, arguments, message):
    with pytest.raises(ValueError, match=message):
        importance(model.fit(*samples.clinic()), **arguments)
