import numpy as np
import pytest
from sklearn import datasets, metrics
from sklearn.model_selection import cross_val_score

from oobforest import Fixed, RandomForestClassifier, RandomForestRegressor, RandomSurvivalForest
from oobforest.metrics.lookup import METRICS
from tests import naive, samples

STUMP_X, STUMP_Y = np.arange(1.0, 6)[:, None], [1, 2, 4, 4, 7]
DRAWS = [[0, 0, 2, 4, 4], [1, 1, 2, 3, 3], [0, 1, 1, 3, 4]]


def test_three_stumps():
    model = RandomForestRegressor(max_depth=1, sampler=Fixed(DRAWS)).fit(STUMP_X, STUMP_Y)
    assert [tree.tree_.exact_threshold[0] for tree in model.estimators_] == [2, 2.5, 4.5]
    np.testing.assert_allclose(model.oob_.predictions, [2, 6, 2.25, 6, 4])
    assert model.oob_.score("mse") == pytest.approx(6.6125)
    assert (model.oob_.jury(1).members.tolist(), model.oob_.jury(1).predictions.tolist()) == ([0], [6])


def test_an_uncovered_row_is_missing():
    oob = RandomForestRegressor(max_depth=1, sampler=Fixed(DRAWS[:1])).fit(STUMP_X, STUMP_Y).oob_
    assert (oob.covered.nonzero()[0].tolist(), oob.coverage, oob.score("mse")) == ([1, 3], 0.4, 10)
    assert np.isnan(oob.predictions[[0, 2, 4]]).all()
    with pytest.warns(UserWarning, match="Only 40.0%"):
        model = RandomForestClassifier(sampler=Fixed(DRAWS[:1]), oob_score=True).fit(STUMP_X, list("aabbb"))
    assert model.oob_.predictions.tolist() == [None, "b", None, "b", None]
    assert np.isnan(model.oob_decision_function_[0]).all()
    assert model.oob_.class_coverage == {"a": 0.5, "b": 1 / 3}


def test_average_then_score():
    assert (
        RandomForestRegressor(sampler=Fixed([[0], [1]])).fit([[0], [1], [2]], [2, 6, 4]).oob_.predictions[2]
        == 4
    )


def test_breast_cancer_agrees_with_cross_validation():
    X, y = datasets.load_breast_cancer(return_X_y=True)
    model = RandomForestClassifier(300, random_state=0).fit(X, y)
    assert 0.03 <= model.oob_.score("error") <= 0.045
    assert model.oob_score_ == pytest.approx(cross_val_score(model, X, y).mean(), abs=0.015)


@pytest.mark.parametrize("k", [0, 2, 4])
def test_votes_agree_with_the_naive_fold(k):
    X, y = samples.mixed()
    y = np.digitize(y, np.quantile(y, np.arange(1, k) / k)) if k else y
    model = (RandomForestClassifier if k else RandomForestRegressor)(
        40, min_samples_leaf=4, random_state=0
    ).fit(X, y)
    np.testing.assert_allclose(
        model.oob_.probabilities if k else model.oob_.predictions[:, None],
        naive.jury_means(model, X),
        atol=1e-12,
    )
    if k:
        majority = [np.bincount(model.oob_.jury(row).predictions).argmax() for row in range(len(y))]
        assert model.oob_.score(vote="hard") == pytest.approx(np.mean(majority == y))


@pytest.mark.parametrize("k", [2, 3])
def test_class_metrics_agree_with_scikit_learn(k):
    X, y = samples.classes(k=k)
    w = np.random.default_rng(0).random(len(y))
    oob = RandomForestClassifier(40, random_state=0).fit(X, y, w).oob_
    macro = "" if k == 2 else "_macro"
    scorers = {name: name for name in ("accuracy", "balanced_accuracy", "average_precision")} | {
        name: name + macro for name in ("precision", "recall", "f1")
    }
    for name, scorer in (scorers | {"roc_auc": "roc_auc" if k == 2 else "roc_auc_ovr"}).items():
        assert oob.score(name) == pytest.approx(oob.score(metrics.get_scorer(scorer))), name
    assert oob.score("brier") == pytest.approx(-oob.score("neg_brier_score"))
    assert oob.score("log_loss") == pytest.approx(metrics.log_loss(y, oob.probabilities, sample_weight=w))
    assert oob.score("error") == pytest.approx(
        1 - metrics.accuracy_score(y, oob.predictions, sample_weight=w)
    )


@pytest.mark.parametrize("outputs", [1, 2])
def test_number_metrics_agree_with_scikit_learn(outputs):
    X, y = samples.linear()
    y = y if outputs == 1 else np.column_stack([y, 10 * X[:, 2]])
    oob = RandomForestRegressor(40, random_state=0).fit(X, y).oob_
    assert oob.score() == pytest.approx(metrics.r2_score(y, oob.predictions))
    assert oob.score("mae") == pytest.approx(-oob.score("neg_mean_absolute_error"))
    assert oob.score("rmse") ** 2 == pytest.approx(metrics.mean_squared_error(y, oob.predictions))
    assert RandomForestRegressor(40, oob_score=metrics.mean_squared_error, random_state=0).fit(
        X, y
    ).oob_score_ == pytest.approx(oob.score("mse"))


@pytest.mark.parametrize(
    ("metric", "message"),
    [("acuracy", "Did you mean 'accuracy'"), ("mse", "does not apply"), (metrics.f1_score, "not a scorer")],
)
def test_a_wrong_metric_is_explained(metric, message):
    with pytest.raises(ValueError, match=message):
        RandomForestClassifier(5).fit(*samples.classes()).oob_.score(metric)


def test_the_curve_is_the_score_of_each_smaller_forest():
    X, y = samples.classes()
    curve = RandomForestClassifier(30, random_state=0).fit(X, y).oob_.curve("brier")
    for size in (1, 7, 30):
        model = RandomForestClassifier(size, random_state=0).fit(X, y)
        expected = (
            model.oob_.score("brier"),
            metrics.brier_score_loss(y, model.predict_proba(X)[:, 1]),
            model.oob_.coverage,
        )
        assert (
            curve.scores[size - 1],
            curve.train_scores[size - 1],
            curve.coverage[size - 1],
        ) == pytest.approx(expected)


@pytest.mark.parametrize("name", [*METRICS, "neg_median_absolute_error"])
def test_every_metric_has_an_interval_that_widens_with_the_level(name):
    needs, (X, y) = METRICS[name].needs if name in METRICS else "numbers", samples.linear()
    if needs == "numbers":
        model = RandomForestRegressor(random_state=0).fit(X, y)
    elif needs == "survival":
        model = RandomSurvivalForest(random_state=0).fit(X, {"event": X[:, 3] < 0.5, "time": np.exp(y / 3)})
    else:
        model = RandomForestClassifier(random_state=0).fit(*samples.classes())
    (low, high), (inner_low, inner_high) = model.oob_.interval(name), model.oob_.interval(name, 0.8)
    assert low < inner_low < model.oob_.score(name) < inner_high < high


@pytest.mark.parametrize("name", ["accuracy", "error", "roc_auc", "brier", "f1_macro"])
def test_a_perfect_score_has_some_width(name):
    y = np.arange(60) % 2
    low, high = RandomForestClassifier(random_state=0).fit(y[:, None], y).oob_.interval(name)
    assert 0.01 < high - low < 0.5


@pytest.mark.parametrize("positives", [1, 3, 8])
def test_few_positives_give_a_wide_interval(positives):
    models = (
        RandomForestClassifier(random_state=s).fit(samples.linear(200, seed=s)[0], np.arange(200) < positives)
        for s in range(40)
    )
    assert sum(low < 0.5 < high for low, high in (model.oob_.interval("roc_auc") for model in models)) >= 36


def test_intervals_cover_new_groups():
    hits = 0
    for seed in range(40):
        X, y, groups = samples.grouped(seed)
        model = RandomForestRegressor(random_state=seed).fit(X, y, groups=groups)
        new_X, new_y, _ = samples.grouped(1000 + seed, 2000, 1)
        low, high = model.oob_.interval("mse")
        hits += low <= np.mean((model.predict(new_X) - new_y) ** 2) <= high
    assert hits >= 35


def test_auto_stops_near_the_endless_forest():
    X, y = samples.real("credit")
    auto, endless = (
        RandomForestClassifier(size, random_state=0).fit(X[:3000], y[:3000]) for size in ("auto", 2000)
    )
    losses = [
        metrics.brier_score_loss(y[3000:] == "good", model.predict_proba(X[3000:])[:, 1])
        for model in (auto, endless)
    ]
    assert auto.n_estimators_ <= 400
    assert losses[0] < 1.02 * losses[1]
    same = RandomForestClassifier(auto.n_estimators_, random_state=0).fit(X[:3000], y[:3000])
    np.testing.assert_array_equal(auto.oob_.probabilities, same.oob_.probabilities)
