"""The kernels beyond fitting and predicting. Some cases try one of them each."""

from unittest import mock

import numpy as np
from sklearn.base import clone, is_classifier

import oobforest
from oobforest.trees.traversal import predict
from tests.trees.in_sets import in_sets
from tests.trees.small_copies import small_copies


def has_juries(model):
    return hasattr(model, "oob_") and model.oob_.covered.any()


def is_bagging(model):
    return hasattr(model, "estimators_features_")


def one_number(model):
    return not is_classifier(model) and model.n_outputs_ == 1


def permutation_importance(case, whole, scale):
    if has_juries(case.model):
        assert np.isfinite(oobforest.importance(case.model, n_repeats=1, random_state=0).values).all()


def shap_values(case, whole, scale):
    if is_bagging(case.model):
        return
    for X in (case.X, None)[: 1 + has_juries(case.model)]:
        result = oobforest.explain(case.model, X)
        total = (result.values.sum(axis=1) + result.base).reshape(whole.shape)
        expected = case.model.oob_.estimates if X is None else whole
        np.testing.assert_allclose(total, expected, rtol=0, atol=1e-6 * scale)
        assert len(result.reasons()) == len(expected)


def dependence(case, whole, scale):
    result = oobforest.partial_dependence(case.model, 0, case.X)
    assert np.all(np.abs(result.values) <= scale * (1 + 1e-9))


def forest_weights(case, whole, scale):
    if one_number(case.model) and has_juries(case.model):
        weights = oobforest.proximity(case.model, case.X).weights
        np.testing.assert_allclose(weights.sum(axis=1), 1)
        if case.model.criterion != "absolute_error" and case.model.monotonic_cst is None:
            np.testing.assert_allclose(weights @ case.y, whole[:, 0], rtol=0, atol=1e-9 * scale)


def quantiles(case, whole, scale):
    if one_number(case.model) and hasattr(case.model, "predict_quantiles"):
        result = case.model.predict_quantiles(case.X, [0.1, 0.5, 0.9])
        assert np.isfinite(result).all()
        assert np.diff(result).min() >= 0


def self_tuning(case, whole, scale):
    kind = oobforest.AutoForestClassifier if is_classifier(case.model) else oobforest.AutoForestRegressor
    categories = getattr(case.model, "categorical_features", None)
    model = kind(categorical_features=categories, random_state=0).fit(case.X, case.y, **case.extras)
    if is_classifier(model):
        assert model.predict_proba(case.X).min() >= 0
        np.testing.assert_allclose(model.predict_proba(case.X).sum(axis=1), 1)
    else:
        assert np.abs(model.predict(case.X)).max() <= 4 * scale


def survival_curves(case, whole, scale):
    if is_bagging(case.model) or not hasattr(case.model, "n_estimators"):
        return
    model, times = oobforest.RandomSurvivalForest(), np.abs(case.y.reshape(len(case.y), -1)[:, 0])
    shared = set(model.get_params()) - {"criterion", "monotonic_cst"}
    model.set_params(**{name: value for name, value in case.model.get_params().items() if name in shared})
    events = np.random.default_rng(len(times)).random(len(times)) < 0.7
    model.fit(case.X, {"event": events, "time": times}, **case.extras)
    curves, risks = model.predict_survival_function(case.X, return_array=True), model.predict(case.X)
    assert 0 <= curves.min() <= curves.max() <= 1
    assert np.diff(curves).max(initial=0) <= 1e-12
    assert -1e-9 <= risks.min() <= risks.max() <= 1 + 1e-9
    if has_juries(model):
        assert not model.oob_score_ < 0
        assert not model.oob_score_ > 1


def row_sets(case, whole, scale):
    if is_bagging(case.model):
        return
    X = case.model.encode(case.X)[np.arange(300) % len(whole)]
    forest = case.model._fitted.ensemble
    expected = forest.estimate(X), forest.leaves(X)
    for most_sets in (3, 1800):
        with in_sets(most_sets):
            np.testing.assert_array_equal(forest.estimate(X), expected[0])
            np.testing.assert_array_equal(forest.leaves(X), expected[1])
            if has_juries(case.model):
                oob = case.model.oob_
                votes = forest.poll(oob.training.table.rows, oob.mask, oob.training.centre)
                np.testing.assert_array_equal(votes.sums, oob.votes.sums)


def copied_subtrees(case, whole, scale):
    if is_bagging(case.model):
        return
    with small_copies(70):
        model = clone(case.model).fit(case.X, case.y, **case.extras)
    answers = model.predict_proba(case.X) if is_classifier(model) else model.predict(case.X)
    assert all(np.abs(own).max() <= scale * (1 + 1e-9) for own in answers)


def repeated_rows(case, whole, scale):
    if is_bagging(case.model):
        return
    forest = case.model._fitted.ensemble
    X = case.model.encode(case.X)[np.arange(300) % len(whole)]
    expected = forest.estimate(X)
    with mock.patch.multiple(predict, _MANY_ROWS=1, _TREES_PER_COLUMN=0):
        np.testing.assert_array_equal(forest.estimate(X), expected)


# One case in so many tries each. The numbers are primes, so that they fall on every kind of case.
FEATURES = {
    permutation_importance: 17,
    shap_values: 13,
    dependence: 19,
    forest_weights: 7,
    quantiles: 11,
    self_tuning: 101,
    survival_curves: 23,
    row_sets: 5,
    copied_subtrees: 3,
    repeated_rows: 29,
}
