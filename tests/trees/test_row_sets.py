import gc
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse

from oobforest import ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor
from oobforest.trees.traversal.row_sets.choosing import choose_plan
from oobforest.trees.traversal.walk import OOBMask
from tests import naive
from tests.trees.in_sets import in_sets


def table(n, seed, gaps):
    rng = np.random.default_rng(seed)
    levels = [rng.integers(count, size=n) for count in (2, 8, 40, 600)]
    X = np.column_stack([rng.normal(size=(n, 2)), rng.integers(-1, 3, size=n), *levels])
    y = X[:, 0] * X[:, 1] + X[:, 2:].sum(axis=1) % 3 + rng.normal(size=n)
    X[rng.random(X.shape) < gaps] = np.nan
    return X, y


@pytest.mark.parametrize("most_sets", [1, 2, 9, 70, 1800])
@pytest.mark.parametrize("kind", [RandomForestRegressor, ExtraTreesRegressor])
@pytest.mark.parametrize(("gaps", "categories"), [(0, None), (0.2, None), (0.1, [3, 4, 5, 6])])
def test_sets_take_each_row_to_the_leaf_of_the_naive_walk(most_sets, kind, gaps, categories):
    model = kind(3, max_features=3, categorical_features=categories, random_state=0).fit(*table(900, 0, gaps))
    X = table(1300, 1, 0.05)[0]
    with in_sets(most_sets):
        leaves = model.apply(X)
        for size in (1, 17, 255, 256, 257):
            assert np.array_equal(model.apply(X[-size:]), leaves[-size:])
    for tree, own in zip(model, leaves.T, strict=True):
        for node, rows in naive.rows_by_node(tree.tree_, model.encode(X)).items():
            assert tree.tree_.children_left[node] >= 0 or np.all(own[rows] == node)


@pytest.mark.parametrize("most_sets", [40, 1800])
@pytest.mark.parametrize("n_classes", [0, 2, 3, 12])
def test_sets_change_no_bit_of_an_answer(most_sets, n_classes):
    X, y = table(4000, 2, 0.1)
    kind = RandomForestClassifier if n_classes else RandomForestRegressor
    model = kind(7, min_samples_leaf=1 + n_classes % 2, categorical_features=[4, 5], random_state=0)
    model.fit(X, y.astype(int) % n_classes if n_classes else y)
    forest, new = model.oob_.ensemble, table(5000, 3, 0.1)[0]
    mask = OOBMask.of(np.random.default_rng(0).integers(256, size=(7, 625), dtype=np.uint8))
    ways = [{}, {"centre": 0.5}, {"hard": n_classes > 0}, {"mask": mask}, {"mask": mask, "centre": 0.5}]
    walked = [forest.poll(new, **way) for way in ways]
    for n_jobs in (1, 2):
        forest = model.set_params(n_jobs=n_jobs).oob_.ensemble
        for way, expected in zip(ways, walked, strict=True):
            with in_sets(most_sets):
                votes = forest.poll(new, **way)
            for name in ("sums", "sizes", "squares"):
                assert np.array_equal(getattr(votes, name), getattr(expected, name))


def test_float32_rows_get_the_answers_of_their_float64_copies():
    X, y = table(700, 7, 0.1)
    model = RandomForestRegressor(5, categorical_features=[4, 5], random_state=0).fit(X, y)
    narrow = X.astype(np.float32)
    assert np.array_equal(model.predict(narrow), model.predict(narrow.astype(float)))
    narrow[3, 1] = np.inf
    with pytest.raises(ValueError, match=r"(?i)infinit"):
        model.predict(narrow)


def test_a_plan_waits_for_rows_enough_and_ends_with_its_forest():
    model = RandomForestRegressor(50, max_depth=6, random_state=0).fit(*table(500, 4, 0))
    trees = model.oob_.ensemble.trees
    assert choose_plan(trees, 100, 1.0, True) is None
    plan = weakref.ref(choose_plan(trees, 10_000, 1.0, True))
    assert choose_plan(trees, 1000, 1.0, True) is plan()
    assert choose_plan(trees, 1, 1.0, True) is None
    model.predict(table(1000, 5, 0)[0])
    del model, trees
    for _ in range(100):  # a thread that was not needed holds its task until it wakes
        gc.collect()
        if plan() is None:
            break
        time.sleep(0.01)
    assert plan() is None


def test_calls_of_every_form_and_from_many_threads_share_nothing():
    X, y = table(3000, 6, 0)
    model = RandomForestRegressor(20, max_depth=7, random_state=0).fit(X, y)
    expected = sum(tree.predict(X) for tree in model) / 20

    def agrees(number):
        rows = slice(number, number + (1, 40, 700, 2000)[number % 4])
        form = sparse.csr_matrix if number % 3 else np.asarray
        return np.array_equal(model.predict(form(X[rows])), expected[rows])

    assert all(map(agrees, range(24)))
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(agrees, range(100)))
