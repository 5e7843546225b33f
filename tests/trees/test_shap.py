import math

import numpy as np
import pytest
import shap
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from oobforest import (
    DecisionTreeRegressor,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from oobforest.estimators.base import fitted_of
from oobforest.trees.shap import values as shap_module
from oobforest.trees.shap.projection import projected
from oobforest.trees.shap.quadrature import count_points, rule
from oobforest.trees.shap.survey import survey_of
from oobforest.trees.shap.values import find_shap_values
from oobforest.trees.traversal.walk import ALL_ROWS, OOBMask
from tests.naive_shap import brute_force


def trees_of(model):
    return fitted_of(model).ensemble.trees


def shap_values(trees, rows, n_jobs=1, mask=ALL_ROWS, **more):
    parts = {}

    def receive(part, values, base):
        parts[part.start] = values.copy(), base.copy()

    find_shap_values(trees, rows, receive, n_jobs, mask, **more)
    values, base = zip(*(parts[start] for start in sorted(parts)), strict=True)
    return np.concatenate(values), np.concatenate(base)


def table(n, seed):
    """Two numbers, a category of few levels and one of many, all with gaps."""
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(size=(n, 2)).round(1), rng.integers(4, size=n), rng.integers(14, size=n)])
    y = X[:, 0] * X[:, 1] + X[:, 2] % 2 + X[:, 3] % 3 + rng.normal(size=n)
    X[rng.random(X.shape) < 0.15] = np.nan
    return X, y


TARGETS = {
    "number": (RandomForestRegressor, lambda y: y),
    "numbers": (RandomForestRegressor, lambda y: np.column_stack([y + 50, np.maximum(y.round(), 0), 0 * y])),
    "two classes": (RandomForestClassifier, lambda y: y > 1),
    "classes": (RandomForestClassifier, lambda y: np.digitize(y, [0, 1, 2, 3])),
    "columns of classes": (
        RandomForestClassifier,
        lambda y: np.column_stack([y > 1, np.digitize(y, [0, 2])]),
    ),
}


def fit(target, X, y, n_trees=3, weights=None, **settings):
    kind, shape = TARGETS[target]
    model = kind(n_trees, categorical_features=[2, 3], oob_score=False, random_state=0, n_jobs=1, **settings)
    return model.fit(X, shape(y), sample_weight=weights)


def expected(model, rows, **more):
    values, base = brute_force(model, rows, **more)
    width = trees_of(model).width
    return values[:, :, -width:], base[:, -width:]


@settings(max_examples=30)
@given(
    st.sampled_from(list(TARGETS)),
    st.integers(0, 1000),
    st.sampled_from([1, 4, 5, 19]),
    st.sampled_from([1, 4]),
    st.booleans(),
)
@pytest.mark.filterwarnings("ignore")
def test_values_are_the_shapley_values_of_the_trees(target, seed, n_rows, min_samples_leaf, weighted):
    X, y = table(60, seed)
    weights = np.random.default_rng(seed).choice([0, 1e-6, 1, 7.5], 60) if weighted else None
    model = fit(target, X, y, weights=weights, min_samples_leaf=min_samples_leaf)
    rows = model.encode(table(n_rows, seed + 1)[0])
    for found, right in zip(shap_values(trees_of(model), rows), expected(model, rows), strict=True):
        np.testing.assert_allclose(found, right, rtol=0, atol=1e-12)


def test_trees_may_judge_only_some_rows():
    X, y = table(80, 0)
    model = fit("classes", X, y, 4)
    rows, judges = model.encode(X), np.random.default_rng(0).random((4, 80)) < 0.4
    mask = OOBMask.of(np.packbits(judges, axis=1, bitorder="little"))
    found = shap_values(trees_of(model), rows, mask=mask)
    assert np.array_equal(np.isnan(found[0]).all(axis=(1, 2)), ~judges.any(axis=0))
    for own, right in zip(found, expected(model, rows, weights=judges * 1.0), strict=True):
        np.testing.assert_allclose(own, right, rtol=0, atol=1e-13)


def test_columns_may_play_as_one():
    X, y = table(80, 1)
    model, players = fit("number", X, y), np.array([2, 0, 2, 0])
    rows = model.encode(X[:3])
    shap_values(trees_of(model), rows)  # leaves a block behind that has other players
    values, _ = shap_values(trees_of(model), rows, players=(players, 5))
    np.testing.assert_allclose(values[:, :3], expected(model, rows, players=players)[0], atol=1e-13)
    assert not values[:, [1, 3, 4]].any()


def test_a_projection_has_the_projected_values():
    X, y = table(80, 2)
    model = fit("numbers", X, y)
    rows, trees = model.encode(X), trees_of(model)
    for factors in np.array([[1.0, -2.0, 5.0], [0.0, -1.0, 0.0]]):
        values = shap_values(projected(trees, factors), rows)[0][:, :, 0]
        np.testing.assert_allclose(values, shap_values(trees, rows)[0] @ factors, atol=1e-12)


def shaps_own(model, X):
    return shap.TreeExplainer(model.to_shap()).shap_values(X, check_additivity=False).reshape(*X.shape, -1)


@pytest.mark.parametrize("target", TARGETS)
def test_single_precision_agrees_with_shap(target):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 9))
    y = 1 + X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=len(X))
    X[rng.random(X.shape) < 0.05] = np.nan
    kind, shape = TARGETS[target]
    model = kind(14, oob_score=False, random_state=0).fit(X, shape(y))
    trees = trees_of(model)
    assert shap_module._arithmetic(trees, survey_of(trees), False)[0] is shap_module.SingleBlock
    values, _ = shap_values(trees, X[:20])
    right = shaps_own(model, X[:20])[:, :, -trees.width :]
    np.testing.assert_allclose(values, right, rtol=0, atol=1e-6 * abs(right).max())


@pytest.mark.parametrize(("offset", "scale"), [(1e9, 1), (0, 1e-60), (0, 1e60)])
def test_single_precision_follows_the_spread_of_the_target(offset, scale, monkeypatch):
    X, y = table(1500, 3)
    model = fit("number", X, offset + scale * y, 5)
    rows = model.encode(X[:40])
    singles, _ = shap_values(trees_of(model), rows)
    monkeypatch.setattr(shap_module, "_FEWEST_TREES_FOR_SINGLES", 99)
    error = abs(singles - shap_values(trees_of(model), rows)[0]).max()
    assert 0 < error < 1e-6 * scale


def test_a_tree_100_levels_deep_on_few_columns_has_its_shapley_values():
    steps = np.arange(130)
    model = DecisionTreeRegressor(max_features=1, random_state=0).fit(np.column_stack([steps] * 3), steps % 2)
    assert model.get_depth() > 100
    X = np.random.default_rng(0).uniform(0, 130, (50, 3))
    np.testing.assert_allclose(shap_values(trees_of(model), X)[0], expected(model, X)[0], atol=1e-12)


@pytest.mark.parametrize(("n_trees", "depth"), [(1, 40), (1, 100), (1, 300), (40, 60)])
def test_a_path_of_many_columns_has_the_values_of_its_formula(n_trees, depth):
    """Each split takes one row off. shap itself loses its precision on such paths."""
    X, y = np.eye(depth + 1, depth), np.append(np.random.default_rng(0).normal(size=depth), 9)
    model = ExtraTreesRegressor(n_trees, max_features=1, bootstrap=False, oob_score=False, random_state=0)
    model.fit(X, y)
    rows = np.vstack([X[[0, -1]], np.random.default_rng(1).random((4, depth)) < 0.05])
    points, weights = np.polynomial.legendre.leggauss(depth)
    t, right = (points[:, None, None] + 1) / 2, np.zeros(rows.shape)
    for tree in (member.tree_ for member in model):
        assert tree.max_depth == depth
        paths, cover = [(0, [], [], [])], tree.weighted_n_node_samples
        for node, columns, sides, ratios in paths:
            if tree.children_left[node] >= 0:
                for side, child in enumerate([tree.children_left[node], tree.children_right[node]]):
                    step = (
                        [*columns, tree.feature[node]],
                        [*sides, side],
                        [*ratios, cover[child] / cover[node]],
                    )
                    paths.append((child, *step))
            else:
                follows = rows[:, columns] == sides
                factors = np.array(ratios) * (1 - t) + follows * t
                integrals = np.tensordot(weights / 2, factors.prod(axis=2, keepdims=True) / factors, 1)
                right[:, columns] += (
                    tree.value[node, 0, 0] * (follows - np.array(ratios)) * integrals / n_trees
                )
    values, _ = shap_values(trees_of(model), rows)
    np.testing.assert_allclose(values[:, :, 0], right, rtol=0, atol=1e-11 if n_trees == 1 else 1e-6)


@pytest.mark.parametrize("columns", [0, 1, 2, 7, 32, 33, 80, 150, 400])
def test_a_rule_integrates_every_product_of_its_path(columns):
    points, weights = rule(int(count_points(np.array(columns))))
    degree = max(columns - 1, 0)
    for k in range(degree + 1):
        bernstein = math.comb(degree, k) * points**k * (1 - points) ** (degree - k)
        assert weights @ bernstein == pytest.approx(1 / (degree + 1), rel=0, abs=1e-14)


@pytest.mark.parametrize("target", ["number", "classes"])
@pytest.mark.parametrize("n", [100, 1500])
def test_a_rows_bits_depend_on_neither_threads_nor_other_rows(target, n, monkeypatch):
    monkeypatch.setattr(shap_module, "_WORTH_A_THREAD", 1)
    model = fit(target, *table(n, 4), 5)
    trees, rows = trees_of(model), model.encode(table(700, 5)[0])
    values, _ = shap_values(trees, rows)
    assert np.array_equal(shap_values(trees, rows, 3)[0], values)
    for size in (1, 3, 4, 5, 17, 257):
        assert np.array_equal(shap_values(trees, rows[-size:])[0], values[-size:])
    mask = OOBMask.of(np.random.default_rng(0).integers(256, size=(5, 88), dtype=np.uint8))
    one, three = (shap_values(trees, rows, threads, mask)[0] for threads in (1, 3))
    assert np.array_equal(one, three, equal_nan=True)


def test_sparse_rows_have_the_values_of_dense_ones():
    X = sparse.random(600, 40, 0.1, "csr", random_state=0)
    trees = trees_of(RandomForestRegressor(3, oob_score=False).fit(X, X[:, :5].sum(axis=1).A1))
    assert np.array_equal(shap_values(trees, X)[0], shap_values(trees, X.toarray())[0])


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("n", [2, 30])
@pytest.mark.filterwarnings("ignore")
def test_trees_with_no_split_give_zeros(target, n):
    model = fit(target, np.ones((n, 4)), np.linspace(-1, 4, n))
    values, base = shap_values(trees_of(model), model.encode(np.ones((9, 4))))
    assert not values.any()
    np.testing.assert_allclose(base, expected(model, np.zeros((9, 4)))[1])


def test_an_interruption_stops_the_threads_within_their_tiles(monkeypatch):
    monkeypatch.setattr(shap_module, "_WORTH_STOPPING", 1)
    model, received = fit("number", *table(1500, 6), 20), []
    rows = model.encode(table(50_000, 7)[0])

    def interrupt(n_rows):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        find_shap_values(trees_of(model), rows, lambda part, *_: received.append(part), 2, advance=interrupt)
    assert 1 <= len(received) <= 5
