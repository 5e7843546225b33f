import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, log_loss, precision_score, recall_score

from oobforest import BaggingClassifier, Balanced, RandomForestClassifier, calibrate, choose_threshold
from tests import samples


def logistic(n, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    return X, (rng.random(n) < 1 / (1 + np.exp(3 - 1.5 * X[:, 0]))).astype(int)


@pytest.fixture(scope="module")
def fitted():
    X, y = logistic(3000, 0)
    return RandomForestClassifier(min_samples_leaf=3, random_state=0).fit(X, y), X, y


@pytest.mark.parametrize("method", ["auto", "sigmoid", "isotonic", "temperature"])
@pytest.mark.parametrize("shift", [{"sampler": Balanced()}, {"class_weight": "balanced"}])
def test_calibration_undoes_the_shift(method, shift):
    model = RandomForestClassifier(min_samples_leaf=10, random_state=0, **shift).fit(*logistic(4000, 0))
    X, y = logistic(8000, 1)
    calibrated = calibrate(model, method)
    assert model.predict_proba(X)[:, 1].mean() > 2 * y.mean()
    assert calibrated.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.015)
    assert calibrated.calibration_.after["log_loss"] == pytest.approx(
        log_loss(y, calibrated.predict_proba(X)), rel=0.1
    )


@pytest.mark.parametrize("method", ["auto", "sigmoid", "isotonic", "temperature"])
def test_many_classes(method):
    X, y = samples.real("vowel")
    model = RandomForestClassifier(random_state=0).fit(X[::2], y[::2])
    chances = calibrate(model, method).predict_proba(X[1::2])
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert log_loss(y[1::2], chances) < 0.8 * log_loss(y[1::2], model.predict_proba(X[1::2]))


def test_auto_leaves_good_probabilities_alone():
    X, y = logistic(3000, 0)
    model = BaggingClassifier(LogisticRegression(), 20, random_state=0).fit(X, y)
    assert calibrate(model).calibration_.method == "none"
    np.testing.assert_array_equal(calibrate(model).predict_proba(X), model.predict_proba(X))


def test_the_after_figures_are_cross_fitted():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 5, 150)
    figures = calibrate(
        RandomForestClassifier(random_state=0).fit(rng.normal(size=(150, 3)), y), "isotonic"
    ).calibration_
    assert figures.after["log_loss"] > log_loss(y, np.tile(np.bincount(y) / 150, (150, 1)))


@pytest.mark.parametrize(
    "costs",
    [(1, 8), {"fp": 1, "fn": 8}, {"false_negative": 8, "false_positive": 1}, [[0, 1], [8, 0]], {0: 1, 1: 8}],
)
def test_costs_are_least_by_brute_force(fitted, costs):
    model, _, y = fitted
    rule, chances = choose_threshold(model, costs=costs), model.oob_.probabilities[:, 1]
    assert rule.cost == pytest.approx(
        min(np.mean((chances >= t) * (1 - y) + 8 * (chances < t) * y) for t in np.unique(chances))
    )
    assert (rule.precision, rule.recall) == pytest.approx(
        (precision_score(y, chances >= rule.threshold), recall_score(y, chances >= rule.threshold))
    )


def test_by_metric(fitted):
    model, X, y = fitted
    rule, chances = choose_threshold(model, metric="f1"), model.oob_.probabilities[:, 1]
    assert f1_score(y, chances >= rule.threshold) >= max(
        f1_score(y, chances >= t) for t in np.linspace(0, 1, 30)
    )
    np.testing.assert_array_equal(rule.predict(X), model.predict_proba(X)[:, 1] >= rule.threshold)


def test_a_rule_outlives_a_refit_of_its_model():
    X, y = logistic(500, 0)
    model = RandomForestClassifier(20).fit(X, y)
    before = (rule := choose_threshold(model, metric="f1")).predict(X)
    model.fit(X, 1 - y)
    np.testing.assert_array_equal(rule.predict(X), before)


@pytest.mark.filterwarnings("ignore:Nothing can be flagged")
@pytest.mark.parametrize("budget", [0, 0.02, 0.1, 0.5])
@pytest.mark.parametrize("positive", [0, 1])
def test_ties_do_not_overrun_the_budget(fitted, budget, positive):
    model = RandomForestClassifier(8, random_state=0).fit(*fitted[1:])
    rule = choose_threshold(model, budget=budget, positive=positive)
    assert np.mean(model.oob_.probabilities[model.oob_.covered, positive] >= rule.threshold) == pytest.approx(
        rule.flagged
    )
    assert rule.flagged <= budget


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "Say what"),
        ({"budget": 10}, "from 0 to 1"),
        ({"costs": {"miss": 3}}, "false_positive"),
        ({"metric": "roc_auc"}, "does not depend"),
    ],
)
def test_threshold_errors(fitted, arguments, message):
    with pytest.raises(ValueError, match=message):
        choose_threshold(fitted[0], **arguments)
