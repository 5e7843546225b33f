"""Code written for scikit-learn's forests gives right answers on ours, or raises."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
import shap
import sklearn
from sklearn import ensemble
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.ensemble._forest import _generate_sample_indices
from sklearn.inspection import partial_dependence
from sklearn.tree import export_text, plot_tree

import oobforest
from oobforest import BaggingRegressor, RandomForestClassifier, RandomForestRegressor
from tests import samples

KINDS = [
    f"{name}{task}"
    for name in ("RandomForest", "ExtraTrees", "DecisionTree")
    for task in ("Classifier", "Regressor")
]
GRIDS = {
    "whole": lambda X: np.round(4 * X),
    "decimal": lambda X: np.round(X, 1),
    "float32": lambda X: np.round(X, 1).astype(np.float32),
    "gaps": lambda X: np.where(X > 1.2, np.nan, X),
}


def fitted(kind, grid="decimal"):
    """With new rows, many of which lie just on a threshold."""
    X, y = samples.classes(200, 3) if "Classifier" in kind else samples.linear(200)
    X, size = GRIDS[grid](X), {} if "Decision" in kind else {"n_estimators": 6}
    return getattr(oobforest, kind)(random_state=0, **size).fit(X[:100], y[:100]), X[100:]


def answers(model, X):
    return model.predict_proba(X) if hasattr(model, "classes_") else model.predict(X)


@pytest.mark.parametrize("background", [False, True])
@pytest.mark.parametrize(
    ("kind", "grid"),
    [(kind, "decimal") for kind in KINDS] + [("RandomForestRegressor", grid) for grid in GRIDS],
)
def test_shap_values_sum_to_our_predictions(kind, grid, background):
    model, X = fitted(kind, grid)
    for given in (model, model.to_sklearn(), model.to_shap()):
        explainer = shap.TreeExplainer(given, X[:20] if background else None)
        total = explainer.shap_values(X, check_additivity=False).sum(axis=1) + explainer.expected_value
        np.testing.assert_allclose(total, answers(model, X), atol=1e-5)


@pytest.mark.parametrize("grid", GRIDS)
@pytest.mark.parametrize("kind", KINDS)
def test_to_sklearn_is_a_real_model_with_the_same_leaves(kind, grid):
    model, X = fitted(kind, grid)
    real = pickle.loads(pickle.dumps(model.to_sklearn()))
    assert (type(real).__name__, type(real).__module__.split(".")[0]) == (kind, "sklearn")
    np.testing.assert_array_equal(real.apply(X), model.apply(X))
    np.testing.assert_allclose(answers(real, X), answers(model, X))


def test_to_sklearn_keeps_names_labels_and_outputs():
    X, y = samples.classes(60, 3)
    X, y = pd.DataFrame(X, columns=list("abcd")), np.array(["x", "y", "z"])[np.column_stack([y, y % 2])]
    model = RandomForestClassifier(4, importance_type="impurity").fit(X, y)
    np.testing.assert_array_equal(model.to_sklearn().predict(X), model.predict(X))
    np.testing.assert_allclose(model.to_sklearn().feature_importances_, model.feature_importances_, atol=1e-6)


def test_export_text_and_plot_tree_show_our_splits():
    tree = RandomForestRegressor(1, bootstrap=False).fit([[1], [1], [4]], [5, 5, 7]).estimators_[0]
    lines = [line.strip("|- ") for line in export_text(tree).splitlines()]
    assert lines == ["feature_0 <= 2.50", "value: [5.00]", "feature_0 >  2.50", "value: [7.00]"]
    assert plot_tree(tree)[0].get_text().startswith("x[0] <= 2.5\n")


def test_splits_on_categories_and_calibration_are_refused():
    X, y = samples.mixed(100)
    model = RandomForestRegressor(3).fit(X[["x", "few"]], y)
    for read in (export_text, plot_tree):
        with pytest.raises(ValueError, match="to_text"):
            read(model.estimators_[0])
    with pytest.raises(ValueError, match="'few'"):
        model.to_sklearn()
    with pytest.raises(ValueError, match="own encode"):
        shap.TreeExplainer(model.to_shap()).shap_values(model.encode(X))
    calibrated = oobforest.calibrate(RandomForestClassifier(20).fit(*samples.classes()), "sigmoid")
    for refused in (model, calibrated):
        with pytest.raises(Exception, match="Unknown input"):
            shap.TreeExplainer(refused)


@pytest.mark.parametrize("classify", [False, True])
def test_collapsed_interaction_values_add_up(classify):
    X, y = samples.mixed(60)
    model = (RandomForestClassifier if classify else RandomForestRegressor)(2, max_depth=3)
    exported = model.fit(X, y > 2 if classify else y).to_shap()
    explainer, rows = shap.TreeExplainer(exported), exported.encode(X[:5])
    pairs = exported.collapse(explainer.shap_interaction_values(rows))
    assert pairs.shape[:3] == (5, 5, 5)
    np.testing.assert_allclose(pairs.sum(axis=2), exported.collapse(explainer.shap_values(rows)), atol=1e-9)


def test_scikit_learns_partial_dependence_is_as_on_its_own_forest():
    model, X = fitted("RandomForestRegressor")
    ours, theirs = (
        partial_dependence(own, X, [0, 1], grid_resolution=5) for own in (model, model.to_sklearn())
    )
    np.testing.assert_allclose(ours.average, theirs.average)


@pytest.mark.parametrize("column", ["few", "many"])
def test_scikit_learns_partial_dependence_follows_categories(column):
    X, y = samples.mixed()
    X = X[[column]].fillna("e")
    model = RandomForestRegressor(5).fit(X, y)
    result = partial_dependence(model, X, [column], categorical_features=[column])
    np.testing.assert_allclose(
        result.average[0], model.predict(pd.DataFrame({column: result.grid_values[0]}))
    )


def test_a_trees_random_state_gives_its_bag_or_refuses():
    model, _ = fitted("RandomForestRegressor")
    bags = model.estimators_samples_
    model.estimators_ = model.estimators_[::-1]
    for tree, bag in zip(model.estimators_, bags[::-1], strict=True):
        np.testing.assert_array_equal(_generate_sample_indices(tree.random_state, 100, 100, None), bag)
    assert clone(tree).fit([[0], [1]], [0, 1]).get_n_leaves() == 2
    with pytest.raises(ValueError, match="estimators_samples_"):
        _generate_sample_indices(fitted("RandomForestClassifier")[0][0].random_state, 100, 100, None)


def test_changing_the_list_of_trees_changes_the_forest():
    model, X = fitted("RandomForestRegressor")
    each = np.array([tree.predict(X) for tree in model])
    copy.copy(model.estimators_).clear()
    last = model.estimators_.pop()
    np.testing.assert_allclose(model.predict(X), each[:-1].mean(axis=0))
    model.estimators_ += [last, last]
    np.testing.assert_allclose(model.predict(X), each[[0, 1, 2, 3, 4, 5, 5]].mean(axis=0))
    assert not hasattr(model, "oob_")


@pytest.mark.parametrize("kind", [RandomForestClassifier, RandomForestRegressor, BaggingRegressor])
def test_max_samples_is_exact_and_follows_the_weights(kind):
    X, y = samples.classes(1000)
    weights = np.where(np.arange(1000) < 100, 9.0, 1.0)
    bags = np.array(
        kind(n_estimators=40, max_samples=100, random_state=0).fit(X, y, weights).estimators_samples_
    )
    assert bags.shape == (40, 100)
    assert (bags < 100).mean() == pytest.approx(0.5, abs=0.03)


def test_a_tree_takes_check_input_and_its_tree_applies():
    model, X = fitted("RandomForestClassifier")
    tree = model[0]
    np.testing.assert_array_equal(tree.tree_.apply(X), model.apply(X)[:, 0])
    np.testing.assert_array_equal(tree.tree_.predict(X), tree.predict_proba(X, check_input=False))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(tree.tree_)).threshold, tree.tree_.threshold)
    assert isinstance(model, ensemble.RandomForestClassifier)


class Shifted(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        return self

    def predict(self, X, shift=0):
        return np.full(len(X), shift)


def test_bagging_is_a_sequence_and_routes_the_arguments_of_predict():
    X, y = samples.linear(20)
    with sklearn.config_context(enable_metadata_routing=True):
        model = BaggingRegressor(Shifted().set_predict_request(shift="by"), 3).fit(X, y)
        assert model.predict(X, by=4).tolist() == [4] * 20
    assert (len(model), model[1], list(model)) == (3, model.estimators_[1], model.estimators_)
    with pytest.raises(ValueError, match="cannot be changed"):
        model.estimators_.pop()
