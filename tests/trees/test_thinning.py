import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oobforest import RandomForestClassifier, RandomForestRegressor, Subsample
from oobforest.trees.leaf_values import with_values
from oobforest.trees.packing import pack_trees, unpack_trees
from oobforest.trees.shrinkage import shrink, subtract_departures
from oobforest.trees.thinning import thinned
from oobforest.trees.traversal.predict import collect_votes, leaves_reached
from oobforest.trees.traversal.votes import Votes
from tests import samples


def grown(seed, n_rows, has_classes):
    X, y = samples.mixed(n_rows, seed)
    kind = RandomForestClassifier if has_classes else RandomForestRegressor
    model = kind(3, sampler=Subsample(), random_state=seed).fit(
        X, np.digitize(y, [1, 3]) if has_classes else y
    )
    return model._fitted.ensemble.trees, model.encode(X), model.estimators_samples_


def said(trees, tree, rows):
    votes = Votes.empty(len(rows), trees.width)
    collect_votes(trees, range(tree, tree + 1), rows, votes, 1)
    return votes.sums


@settings(max_examples=20)
@given(st.integers(0, 999), st.integers(30, 200), st.booleans(), st.sampled_from([0, 1e-4, 1e-2, 1e9]))
def test_a_cut_leaf_holds_the_mean_of_those_it_replaces(seed, n_rows, has_classes, cost):
    trees, rows, bags = grown(seed, n_rows, has_classes)
    thin = with_values(*thinned(trees, np.array([5.0]), np.ones((3, 1)), cost))
    thin, whole = unpack_trees(pack_trees(thin), trees.layout.levels, trees.width), shrink(trees, 5, False)
    for tree, bag in enumerate(bags):
        wanted, found = said(whole, tree, rows[bag]), said(thin, tree, rows[bag])
        errors, leaves = wanted - wanted.mean(axis=0) - found, leaves_reached(thin, rows[bag], 1)[tree]
        assert all(np.abs(np.bincount(leaves, own)).max() < 1e-9 for own in errors.T)
        before, after = (own.part(range(tree, tree + 1)) for own in (trees, thin))
        n_cut = len(before.gains) - len(after.gains)
        assert np.square(errors).sum(axis=1).mean() <= cost * n_cut + 1e-18
        assert after.leaves["rows"].tolist() == np.unique(leaves, return_counts=True)[1].tolist()
        at_root = [own.gains.sum() + own.leaves["weight"] @ own.leaves["impurity"] for own in (before, after)]
        assert at_root[0] == pytest.approx(at_root[1], rel=1e-5)
    assert cost < 1e9 or len(thin.nodes) == 3


@pytest.mark.parametrize("has_classes", [False, True])
def test_each_tree_s_steps_leave_its_own_residuals(has_classes):
    trees, rows, bags = grown(0, 100, has_classes)
    residuals, whole = np.zeros((3, 100, trees.width)), shrink(trees, 5, False)
    subtract_departures(trees, leaves_reached(trees, rows, 1), 5, residuals)
    for tree, bag in enumerate(bags):
        wanted = said(whole, tree, rows)
        assert residuals[tree] == pytest.approx(wanted[bag].mean(axis=0) - wanted)
