import numpy as np
import pytest

from oobforest import AutoForestClassifier, AutoForestRegressor, RandomForestRegressor
from oobforest.trees.merging import merged
from oobforest.trees.traversal.predict import collect_votes
from oobforest.trees.traversal.votes import Votes
from tests import samples


def sums(trees, rows):
    votes = Votes.empty(len(rows), trees.width)
    collect_votes(trees, range(len(trees)), rows, votes, 1)
    return votes.sums


@pytest.mark.parametrize("n_classes", [0, 3])
def test_fewer_trees_give_the_same_sum_and_leave_the_forest_as_it_was(n_classes):
    X, y = samples.mixed(500)
    y = y + np.random.default_rng(1).normal(0, 2, 500)  # under noise, the additive model earns much weight
    kind = AutoForestClassifier if n_classes else AutoForestRegressor
    model = kind(random_state=0).fit(X, np.digitize(y, [1, 3]) if n_classes else y)
    trees, rows = model._fitted.ensemble.trees, model.encode(samples.mixed(200, seed=1)[0])
    before, fewer = sums(trees, rows), merged(trees)
    assert len(fewer) < len(trees) - 3 * 47
    assert sums(fewer, rows) == pytest.approx(before, rel=1e-9, abs=1e-9)
    assert np.array_equal(sums(trees, rows), before)


def test_trees_that_only_begin_alike_stay_apart():
    X = np.random.default_rng(0).random((400, 2))
    X[::2, 0] = np.nan
    y = 10 * np.isnan(X[:, 0]) + X[:, 1]
    trees = RandomForestRegressor(20, max_depth=2, random_state=0).fit(X, y)._fitted.ensemble.trees
    assert merged(trees) is trees
