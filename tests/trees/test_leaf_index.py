import numpy as np
import pytest
from scipy import sparse

from oobforest import ExtraTreesRegressor, RandomForestRegressor, Subsample
from oobforest.estimators.base import fitted_of
from oobforest.trees import leaf_index
from tests import samples

X, y = samples.mixed(120)
y = np.asarray(y)
WEIGHTS = np.arange(120) % 4 * 1.5
SPARSE = sparse.random(120, 6, 0.3, format="csr", random_state=0)


def contents(index, trees):
    """For each tree and node: its rows and their counts."""
    for tree in range(len(trees)):
        ends = index.tree_starts[tree] + np.append(
            0, index.node_ends[trees.roots[tree] : trees.roots[tree + 1]]
        )
        assert ends[-1] == index.tree_starts[tree + 1]
        for node in range(len(ends) - 1):
            own = slice(ends[node], ends[node + 1])
            yield tree, node, index.rows[own], index.counts[own]


@pytest.mark.parametrize(
    ("model", "table", "beside"),
    [
        (RandomForestRegressor(), X, {}),
        (RandomForestRegressor(min_samples_leaf=4), X, {"sample_weight": WEIGHTS}),
        (RandomForestRegressor(max_leaf_nodes=7, sampler=Subsample()), X, {"groups": np.arange(120) // 6}),
        (RandomForestRegressor(ccp_alpha=0.01), X, {"time": np.arange(120)}),
        (RandomForestRegressor(min_samples_split=500), X, {}),
        (
            ExtraTreesRegressor(max_depth=4, sampler=Subsample(), max_features=2),
            SPARSE,
            {"sample_weight": WEIGHTS},
        ),
    ],
)
def test_each_leaf_lists_the_drawn_rows_that_reach_it(model, table, beside, monkeypatch):
    monkeypatch.setattr(leaf_index, "_CELLS_AT_ONCE", 250)
    model.set_params(n_estimators=7, random_state=0).fit(table, y, **beside)
    forest, training = fitted_of(model).ensemble, model.oob_.training
    order = np.argsort(y, stable=True)
    index, leaves, bags = (
        forest.leaf_index(training, order),
        model.apply(table).T,
        training.bags.draw(range(7)),
    )
    weights = index.row_weights if len(index.row_weights) else np.ones(120)
    for tree, node, rows, counts in contents(index, forest.trees):
        np.testing.assert_array_equal(rows, order[(leaves[tree, order] == node) & (bags[tree, order] > 0)])
        np.testing.assert_array_equal(counts, bags[tree, rows])
        if len(rows):
            mean = np.average(y[rows], weights=counts * weights[rows])
            assert mean == pytest.approx(model[tree].tree_.value[node, 0, 0])
