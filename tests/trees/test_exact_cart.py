"""Every node of a fitted tree is checked against an exhaustive search."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from oobforest import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    Fixed,
    RandomForestClassifier,
    RandomForestRegressor,
)
from oobforest.data.ranking import rank_table
from tests import naive
from tests.trees.small_copies import small_copies

SEEDS = st.integers(0, 10**6)
SINGLE = 1e-3  # of a node's loss: the most that a forest's rounded sums may cost


def random_table(rng, n, n_levels):
    X = np.column_stack(
        [rng.normal(size=n).round(rng.integers(0, 3)) for _ in range(rng.integers(1, 4))]
        + [rng.integers(0, n_levels or 3, n)]
    )
    X[rng.random(X.shape) < rng.choice([0, 0.2])] = np.nan
    weights = rng.choice([0, 0.3, 1, 2.5], n) if rng.random() < 0.5 else np.ones(n)
    weights[0] = 1
    return X, weights


def is_settled(X, y, w, merges):
    """The targets are all one; or, in a forest, each set of equal rows has one mean, so no split can gain."""
    if np.ptp(y, axis=0).max() == 0 or not merges:
        return np.ptp(y, axis=0).max() == 0
    sets = np.unique(np.nan_to_num(X, nan=np.inf), axis=0, return_inverse=True)[1]
    return np.ptp(np.bincount(sets, w * y) / np.bincount(sets, w)) < 1e-12


def check_tree(kind, X, y, w, categories, criterion, min_leaf=1, rounding=0):
    table = sparse.csr_array(X) if not categories and len(X) % 3 == 0 else X
    model = kind(
        criterion=criterion, min_samples_leaf=min_leaf, categorical_features=categories, random_state=0
    ).fit(table, y, w)
    model = model[0] if hasattr(model, "estimators_") else model
    X, y, w, tree = X[w > 0], y[w > 0], w[w > 0], model.tree_
    leaves, X = model.apply(X), model.encode(X)
    reached = naive.rows_by_node(tree, X)
    for node, rows in reached.items():
        best = naive.best_gain(X[rows], y[rows], w[rows], categories, criterion, min_leaf)
        assert tree.n_node_samples[node] == len(rows)
        if tree.children_left[node] < 0:
            assert best is None or is_settled(X[rows], y[rows], w[rows], merges=rounding > 0)
            assert tree.impurity[node] == pytest.approx(
                naive.loss(y[rows], w[rows], criterion) / w[rows].sum(), rel=1e-5, abs=1e-7
            )
            assert (leaves[rows] == node).all()
            continue
        parent, left, right = (
            naive.loss(y[own], w[own], criterion)
            for own in (rows, reached[tree.children_left[node]], reached[tree.children_right[node]])
        )
        assert parent - left - right == pytest.approx(best, abs=1e-8 + rounding * parent)
        assert tree.impurity[node] == pytest.approx(parent / w[rows].sum(), rel=1e-5 + rounding, abs=1e-7)


@given(SEEDS, st.integers(2, 70), st.integers(2, 8))
def test_regression_with_weights_gaps_and_categories(seed, n, n_levels):
    rng = np.random.default_rng(seed)
    X, w = random_table(rng, n, n_levels)
    check_tree(DecisionTreeRegressor, X, rng.normal(size=n).round(1), w, [X.shape[1] - 1], "squared_error")


@given(SEEDS, st.integers(2, 70), st.integers(2, 8), st.sampled_from(["gini", "entropy"]))
def test_two_classes_with_weights_gaps_and_categories(seed, n, n_levels, criterion):
    rng = np.random.default_rng(seed)
    X, w = random_table(rng, n, n_levels)
    check_tree(DecisionTreeClassifier, X, rng.integers(0, 2, n), w, [X.shape[1] - 1], criterion)


@pytest.mark.filterwarnings("ignore:.*classes in")
@given(
    SEEDS,
    st.integers(2, 70),
    st.sampled_from(["gini", "entropy"]),
    st.integers(1, 4),
    st.sampled_from([3, 12]),
    st.integers(1, 2),
)
def test_many_classes_and_outputs(seed, n, criterion, min_leaf, n_classes, outputs):
    rng = np.random.default_rng(seed)
    X, w = random_table(rng, n, 0)
    y = rng.integers(0, n_classes, (n, outputs))
    check_tree(DecisionTreeClassifier, X, y if outputs > 1 else y[:, 0], w, [], criterion, min_leaf)


@given(
    SEEDS,
    st.integers(2, 50),
    st.sampled_from(["squared_error", "absolute_error", "poisson"]),
    st.integers(1, 4),
    st.integers(1, 2),
)
def test_every_regression_criterion(seed, n, criterion, min_leaf, outputs):
    rng = np.random.default_rng(seed)
    X, w = random_table(rng, n, 0)
    y = rng.poisson(4, (n, outputs)) + (outputs - 1.0)
    y[0] += 1
    check_tree(DecisionTreeRegressor, X, y if outputs > 1 else y[:, 0], w, [], criterion, min_leaf)


def test_more_columns_than_one_batch():
    rng = np.random.default_rng(0)
    check_tree(
        DecisionTreeRegressor,
        rng.integers(0, 4, (70, 75)).astype(float),
        rng.normal(size=70),
        np.ones(70),
        [],
        "squared_error",
    )


def forest_of_one(n):
    """Unlike a single tree, a forest sums whole numbers, and splits its small nodes in batches."""
    return partial(RandomForestClassifier, sampler=Fixed([range(n)]), max_features=None)


@pytest.mark.filterwarnings("ignore:.*classes in")
@given(SEEDS, st.integers(2, 130), st.integers(2, 6), st.sampled_from([2, 2, 3, 10]), st.integers(1, 3))
def test_a_forest_of_classes(seed, n, n_levels, n_classes, min_leaf):
    rng = np.random.default_rng(seed)
    X, y = random_table(rng, n, n_levels)[0], rng.integers(0, n_classes, n)
    categories = [X.shape[1] - 1] if n_classes == 2 and min_leaf == 1 else []
    check_tree(forest_of_one(n), X, y, np.ones(n), categories, "gini", min_leaf)


@given(
    SEEDS, st.sampled_from([2, 4]), st.sampled_from([{}, {"max_depth": 3}, {"min_impurity_decrease": 0.01}])
)
def test_a_forest_gives_the_thresholds_and_leaves_of_a_single_tree(seed, n_classes, limits):
    rng = np.random.default_rng(seed)
    X, y = random_table(rng, 150, 0)[0][:, :1], rng.integers(0, n_classes, 150)
    ours = forest_of_one(150)(**limits).fit(X, y)[0].tree_
    plain = DecisionTreeClassifier(**limits).fit(X, y).tree_
    for name in ("exact_threshold", "missing_go_to_left", "children_left", "value", "impurity"):
        np.testing.assert_allclose(getattr(ours, name), getattr(plain, name), atol=1e-6)


def test_a_forest_on_rows_longer_than_a_vector():
    rng = np.random.default_rng(0)
    check_tree(
        forest_of_one(40),
        rng.integers(0, 2, (40, 600)) * 1.0,
        rng.integers(0, 2, 40),
        np.ones(40),
        [],
        "gini",
    )


def regression_forest_of_one(n):
    return partial(RandomForestRegressor, sampler=Fixed([range(n)]), max_features=None)


@given(SEEDS, st.integers(2, 200), st.integers(2, 5), st.integers(1, 3))
def test_a_forest_of_numbers_with_weights_gaps_and_categories(seed, n, n_levels, min_leaf):
    rng = np.random.default_rng(seed)
    X, w = random_table(rng, n, n_levels)
    categories = [X.shape[1] - 1] if min_leaf == 1 else []
    y = rng.normal(size=n).round(1)
    check_tree(regression_forest_of_one(n), X, y, w, categories, "squared_error", min_leaf, SINGLE)


@pytest.mark.filterwarnings("ignore:.*classes in")
@pytest.mark.parametrize("n_classes", [2, 3, 40, 90])
def test_a_forest_of_weighted_classes(n_classes):
    rng = np.random.default_rng(n_classes)
    X, y, w = random_table(rng, 200, 0)[0], rng.integers(0, n_classes, 200), rng.lognormal(0, 3, 200)
    check_tree(forest_of_one(200), X, y, w, [], "gini", 1, SINGLE)


def test_targets_of_every_scale_get_their_best_splits():
    """Each node's sums are rounded to what its own targets need, and not to an outlier's above it."""
    rng = np.random.default_rng(0)
    X = rng.integers(0, 40, (250, 3)) * 1.0
    y = rng.normal(size=250) * 10.0 ** np.where(X[:, 0] < 4, 12, np.where(X[:, 1] < 6, 5, 0))
    check_tree(regression_forest_of_one(250), X, y, np.ones(250), [], "squared_error", 1, SINGLE)


def coarse_table(rng, n):
    X = rng.integers(0, [5, 6, 3], (n, 3)) * 1.0
    X[rng.random(X.shape) < 0.05] = np.nan
    return X


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_classes", [0, 2, 5])
def test_rows_that_repeat_get_their_best_splits(n_classes, weighted):
    rng, n = np.random.default_rng(n_classes), 500
    X, w = coarse_table(rng, n), rng.choice([0, 0.3, 2.5], n) if weighted else np.ones(n)
    assert len(rank_table(X, np.zeros(3, np.int32), w == 0, 1).patterns) == n
    if n_classes:
        check_tree(forest_of_one(n), X, rng.integers(0, n_classes, n), w, [], "gini", 1, SINGLE * weighted)
    else:
        check_tree(regression_forest_of_one(n), X, rng.normal(50, 1, n), w, [2], "squared_error", 1, SINGLE)


@pytest.mark.parametrize("n_classes", [0, 2, 5])
def test_subtrees_grown_on_a_copy_get_their_best_splits(n_classes):
    rng, n = np.random.default_rng(n_classes), 421
    X, w = rng.integers(0, [40, 9, 2, 30], (n, 4)) * 1.0, rng.choice([0.3, 1, 2.5], n)
    X[::9, 0] = np.nan
    with small_copies(100) as copies:
        if n_classes:
            check_tree(forest_of_one(n), X, rng.integers(0, n_classes, n), w, [], "gini", 2, SINGLE)
        else:
            check_tree(regression_forest_of_one(n), X, rng.normal(size=n), w, [], "squared_error", 1, SINGLE)
    assert copies[0].n_drafts > 0
