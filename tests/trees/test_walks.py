import numpy as np
import pytest

from oobforest import RandomForestClassifier, RandomForestRegressor
from tests import naive


def table(n, seed, gaps, categories):
    rng = np.random.default_rng(seed)
    X = np.column_stack([rng.normal(size=(n, 3)), rng.integers(5, size=n), rng.integers(40, size=n)])
    y = X[:, 0] * X[:, 1] + X[:, 3] % 2 + X[:, 4] % 3 + rng.normal(size=n)
    X[rng.random(X.shape) < gaps] = np.nan
    return X, y, [3, 4] if categories else None


@pytest.mark.parametrize("max_depth", [1, 4, 9, None])
@pytest.mark.parametrize(("gaps", "categories"), [(0, False), (0.2, False), (0.1, True)])
def test_a_row_reaches_the_same_leaf_in_a_batch_of_any_size(max_depth, gaps, categories):
    X, y, chosen = table(5003, 0, gaps, categories)
    model = RandomForestRegressor(3, max_depth=max_depth, categorical_features=chosen, random_state=0)
    leaves = model.fit(X[:3000], y[:3000]).apply(X)
    for size in (1, 7, 127, 129, 1025):
        assert np.array_equal(model.apply(X[-size:]), leaves[-size:])
    rows = naive.rows_by_node(model[0].tree_, X[-300:])
    assert all(row in rows[leaf] for row, leaf in enumerate(leaves[-300:, 0]))


@pytest.mark.parametrize("kind", [RandomForestRegressor, RandomForestClassifier])
def test_large_juries_agree_with_their_members(kind):
    X, y, chosen = table(9001, 1, 0.1, True)
    y = y if kind is RandomForestRegressor else np.digitize(y, [0, 2])
    model = kind(4, categorical_features=chosen, min_samples_leaf=2, random_state=0).fit(X, y)
    said = model.oob_.predictions if kind is RandomForestRegressor else model.oob_.probabilities
    np.testing.assert_allclose(said.reshape(len(X), -1), naive.jury_means(model, X))


def test_reordering_rows_for_large_trees_changes_no_answer():
    X, y, _ = table(30_000, 2, 0, False)
    model = RandomForestRegressor(32, max_features=1, random_state=0).fit(X, y)
    assert model[0].tree_.node_count > 2**15
    new = table(5000, 3, 0, False)[0]
    for answer in (model.predict, model.predict_interval):
        assert np.array_equal(answer(new), np.concatenate([answer(part) for part in np.split(new, 2)]))


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_table_that_lies_column_by_column_gets_the_same_answers(n_jobs):
    X, y, chosen = table(20_001, 4, 0.1, True)
    model = RandomForestRegressor(3, categorical_features=chosen, n_jobs=n_jobs, random_state=0)
    forest = model.fit(X[:500], y[:500]).oob_.ensemble
    rows = forest.read(X)
    assert np.array_equal(forest.leaves(np.asfortranarray(rows)), forest.leaves(np.ascontiguousarray(rows)))
    rows[-1, 1] = -np.inf
    with pytest.raises(ValueError, match=r"(?i)infinit"):
        forest.leaves(np.asfortranarray(rows))
