import numpy as np
import pytest
from scipy import sparse
from sklearn import ensemble
from sklearn import tree as sk

from oobforest import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from tests import naive, samples


def float32_table(n=200):
    X, y = samples.linear(n)
    return X.astype(np.float32).astype(float), y


@pytest.mark.parametrize(
    "parameters",
    [
        {"max_depth": 4},
        {"min_samples_split": 30},
        {"min_samples_leaf": 0.05},
        {"min_weight_fraction_leaf": 0.1},
        {"min_impurity_decrease": 0.02},
        {"max_leaf_nodes": 9},
        {"ccp_alpha": 0.03},
        {"max_depth": 3, "criterion": "poisson"},
        {"max_depth": 2, "criterion": "absolute_error"},
        {"max_depth": 4, "monotonic_cst": [1, 1, 0, -1]},
    ],
    ids=str,
)
def test_rules_agree_with_scikit_learn(parameters):
    X, y = float32_table()
    y, w = y - y.min(), np.random.default_rng(0).uniform(0.5, 2, len(y))
    ours, theirs = (
        kind(**parameters, random_state=0).fit(X, y, w)
        for kind in (DecisionTreeRegressor, sk.DecisionTreeRegressor)
    )
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X))
    assert (ours.get_depth(), ours.get_n_leaves()) == (theirs.get_depth(), theirs.get_n_leaves())


def test_pruning_path_agrees_with_scikit_learn():
    X, y = float32_table()
    ours, theirs = (
        kind(min_samples_leaf=5).cost_complexity_pruning_path(X, y)
        for kind in (DecisionTreeRegressor, sk.DecisionTreeRegressor)
    )
    np.testing.assert_allclose(ours.ccp_alphas, theirs.ccp_alphas)
    np.testing.assert_allclose(ours.impurities, theirs.impurities, rtol=1e-5)


def test_mdi_by_hand():
    X = [(1, 1), (2, 3), (5, 5), (3, 3), (3, 1), (1, 4), (2, 5), (6, 5), (4, 4), (4, 3), (5, 3), (5, 1)]
    model = DecisionTreeClassifier(random_state=0).fit(X, [0] * 6 + [1] * 6)
    np.testing.assert_allclose(model.feature_importances_, [11 / 18, 7 / 18])
    assert model._fitted.ensemble.trees.gains.sum() / 12 == pytest.approx(0.5)


@pytest.mark.parametrize(
    "x", [[0, 1e-7], [1.7e9, 1.7e9 + 1], [1.0, np.nextafter(1.0, 2)], [-1e308, 1e308], [-5e-324, 0]]
)
def test_any_two_values_split(x):
    X = np.array(x)[:, None]
    assert DecisionTreeClassifier().fit(X, [0, 1]).predict(X).tolist() == [0, 1]


def test_every_row_is_isolated_past_65536_ranks():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(70_000, 1)), rng.normal(size=70_000)
    np.testing.assert_array_equal(DecisionTreeRegressor().fit(X, y).predict(X), y)


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e9, 0), (1, 1e9)])
def test_the_scale_of_the_target_does_not_matter(scale, shift):
    X, y = samples.linear()
    plain, scaled = (
        RandomForestRegressor(30, random_state=0).fit(X, target).oob_score_
        for target in (y, y * scale + shift)
    )
    assert scaled == pytest.approx(plain, abs=1e-4)


@pytest.mark.parametrize("target", [np.exp, lambda x: (x > 3.1).astype(float)])
def test_skew_and_rare_tails_cost_no_accuracy(target):
    x, new = np.random.default_rng(0).normal(size=(2, 40_000, 1))
    models = (RandomForestRegressor(30, random_state=0), ensemble.RandomForestRegressor(30, random_state=0))
    ours, theirs = (
        np.sqrt(np.mean((model.fit(x, target(x[:, 0])).predict(new) - target(new[:, 0])) ** 2))
        for model in models
    )
    assert ours < 1.3 * theirs + 1e-3


def test_trees_thousands_of_levels_deep():
    X, y = np.arange(5000.0)[:, None], np.arange(5000) % 2
    model = DecisionTreeClassifier().fit(sparse.eye_array(5000).tocsr(), y)
    assert model.get_depth() == 2500
    assert model.decision_path(sparse.eye_array(5000).tocsr()).sum(axis=1).max() == 2501
    assert DecisionTreeClassifier().fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("kind", [RandomForestRegressor, ExtraTreesRegressor])
def test_rows_are_routed_alike_in_fitting_and_predicting(kind):
    X, y = samples.mixed()
    model = kind(5, bootstrap=True, random_state=0).fit(X, y)
    for tree, drawn, leaves in zip(
        model.estimators_, model.estimators_samples_, model.apply(X).T, strict=True
    ):
        is_leaf = tree.tree_.children_left < 0
        np.testing.assert_array_equal(
            np.bincount(leaves[drawn], minlength=len(is_leaf))[is_leaf],
            tree.tree_.weighted_n_node_samples[is_leaf],
        )
        assert all(
            (leaves[rows] == node).all()
            for node, rows in naive.rows_by_node(tree.tree_, model.encode(X)).items()
            if is_leaf[node]
        )


@pytest.mark.parametrize("kind", [RandomForestRegressor, ExtraTreesRegressor])
@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error"])
def test_monotonic_constraints_hold(kind, criterion):
    X, y = samples.linear(noise=3)
    model = kind(10, criterion=criterion, monotonic_cst=[1, -1, 0, 0], random_state=0).fit(X, y)
    assert (model.predict(X + np.array([0.3, -0.3, 0, 0])) >= model.predict(X) - 1e-12).all()


def test_sparse_input_gives_the_dense_model():
    X, y = samples.linear(p=12)
    X[np.abs(X) < 0.8], X[::17, 3] = 0, np.nan
    X = X.round(1)
    dense = RandomForestRegressor(20, random_state=0, min_samples_leaf=5).fit(X, y)
    for form in (sparse.csr_array, sparse.csc_matrix, sparse.coo_array):
        model = RandomForestRegressor(20, random_state=0, min_samples_leaf=5).fit(form(X), y)
        np.testing.assert_allclose(model.predict(form(X)), dense.predict(X))
        np.testing.assert_allclose(model.oob_prediction_, dense.oob_prediction_)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_sparse_input_gives_the_dense_classifier(n_classes):
    X, y = samples.linear(p=12)
    X[np.abs(X) < 0.8], X[::17, 3] = 0, np.nan
    X, y = X.round(1), y.argsort().argsort() * n_classes // len(y)
    dense, stored = (
        RandomForestClassifier(10, random_state=0).fit(own, y) for own in (X, sparse.csr_array(X))
    )
    np.testing.assert_array_equal(stored.apply(X), dense.apply(X))


def test_a_sparse_table_is_never_made_dense():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 3000)
    X = sparse.hstack(
        [
            sparse.csr_array(y[:, None] * 1.0),
            sparse.random_array((3000, 300_000), density=1e-5, random_state=rng),
        ]
    )
    assert RandomForestClassifier(3, max_features=None, random_state=0).fit(X, y).oob_score_ == 1


def names_with_few_repeats(seed, n=1500):
    """Most names are in one row. The rest come in pairs, which makes names look all-important."""
    rng = np.random.default_rng(seed)
    name = rng.permutation(np.maximum(np.arange(n) // 2, np.arange(n) - n // 10))
    x = rng.normal(size=n)[name]
    return np.column_stack([name, x + rng.normal(0, 0.3, n)]), x


@pytest.mark.parametrize("kind", [RandomForestRegressor, ExtraTreesRegressor])
def test_an_unseen_level_is_predicted_from_the_other_columns(kind):
    X, y = names_with_few_repeats(0)
    model = kind(40, categorical_features=[0], random_state=0).fit(X[:1000], y[:1000])
    assert model.score(X[1000:], y[1000:]) > 0.85


def test_a_single_tree_fits_levels_of_one_row():
    X, y = names_with_few_repeats(0)
    assert DecisionTreeRegressor(categorical_features=[0]).fit(X[:, :1], y).score(
        X[:, :1], y
    ) == pytest.approx(1)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_rows_whose_levels_count_as_missing_are_parted_by_other_columns(n_classes):
    X, y = names_with_few_repeats(0)[0], np.random.default_rng(1).integers(0, n_classes, 1500)
    model = RandomForestClassifier(4, categorical_features=[0], random_state=0).fit(X, y)
    for tree, bag in zip(model, model.estimators_samples_, strict=True):
        assert tree.score(X[bag], y[bag]) == 1


def test_many_levels_do_not_leak_into_the_juries():
    gaps = []
    for seed in range(15):
        rng = np.random.default_rng(seed)
        X, y = rng.integers(0, 100, (1200, 1)), rng.normal(size=1200)
        model = RandomForestRegressor(categorical_features=[0], random_state=seed).fit(X[:200], y[:200])
        gaps.append(model.oob_score_ - model.score(X[200:], y[200:]))
    assert np.mean(gaps) < 0.05


@pytest.mark.parametrize("n", [512, 600, 1020, 1950, 2048])
@pytest.mark.parametrize("odd", [0, 1, 3, -4, -2, -1])
def test_a_large_node_can_cut_close_to_either_end(n, odd):
    x = np.arange(float(n))
    y = x <= odd if odd >= 0 else x >= n + odd
    tree = DecisionTreeRegressor(max_depth=1).fit(np.append(x, np.nan)[:, None], np.append(y, 0)).tree_
    assert tree.exact_threshold[0] == (odd + 0.5 if odd >= 0 else n + odd - 0.5)


@pytest.mark.parametrize("n", [257, 509, 1003, 1940, 3620, 4096])
def test_a_large_node_has_at_least_128_cuts_to_choose_from(n):
    x, stump = np.arange(float(n)), DecisionTreeRegressor(max_depth=1)
    steps = {*range(1, 34), *range(1, n, max(1, n // 300)), *range(n - 33, n)}
    assert len({stump.fit(x[:, None], x >= step).tree_.exact_threshold[0] for step in steps}) >= 128


def test_a_decimal_midway_between_two_others_goes_right():
    values = np.arange(-300, 300)
    tree = DecisionTreeRegressor().fit(values[:, None] / 10, values)
    np.testing.assert_array_equal(tree.predict((2 * values[1:, None] - 1) / 20), values[1:])


def test_the_best_column_may_be_the_last_of_any_batch():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 96))
    for column in range(96):
        stump = DecisionTreeRegressor(max_depth=1, random_state=0).fit(X, X[:, column] > 0)
        assert stump.score(X, X[:, column] > 0) == 1


@pytest.mark.parametrize("n", [50, 400])
def test_extra_trees_do_not_depend_on_the_trees_before_them(n):
    X, y = samples.linear(n)
    whole = ExtraTreesRegressor(20, bootstrap=True, random_state=0).fit(X, y)
    grown = ExtraTreesRegressor(10, bootstrap=True, random_state=0, warm_start=True).fit(X, y)
    np.testing.assert_array_equal(grown.set_params(n_estimators=20).fit(X, y).predict(X), whole.predict(X))
