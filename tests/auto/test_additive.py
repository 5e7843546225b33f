import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import nnls

from oobforest.auto.additive import MOST_COLUMNS, fit_additive
from oobforest.auto.binning import BinnedTable
from oobforest.auto.mixing import LeastSquares
from oobforest.data.schema import Schema
from oobforest.data.tables import RankedTable
from oobforest.trees.assembling import blank_trees
from oobforest.trees.leaf_values import with_values
from oobforest.trees.packing import pack_trees, unpack_trees
from oobforest.trees.traversal.predict import collect_votes
from oobforest.trees.traversal.votes import Votes
from tests import samples


def binned(X):
    table = RankedTable(*Schema.learn(X), None, 1)
    rows = np.arange(table.n_rows)
    return table, BinnedTable.of(table, rows, rows)


def held_out_fit(X, y):
    """The additive model of the even rows, and its predictions of the odd ones."""
    (_, own), even = binned(X), np.arange(0, len(y), 2)
    model = fit_additive(own.bins, own.shares, even, np.ones(len(even)), (y[even] - y[even].mean())[:, None])
    return model, model.predict(own.bins, even + 1)[:, 0] + y[even].mean()


@settings(max_examples=15)
@given(st.integers(0, 999), st.integers(1, 300))
def test_a_column_s_tree_puts_each_row_in_its_bin(seed, n_rows):
    table, own = binned(samples.mixed(n_rows, seed)[0].assign(blank=np.nan, constant=1.0))
    for column, codes in enumerate(own.bins.codes):
        lookup = own.lookup(column)
        tree = with_values(
            blank_trees(own.layout, 1, [lookup], np.ones(len(lookup.bins))), lookup.bins[:, None] * 1.0
        )
        votes = Votes.empty(n_rows, 1)
        collect_votes(unpack_trees(pack_trees(tree), own.layout.levels, 1), range(1), table.rows, votes, 1)
        assert votes.sums[:, 0].tolist() == codes.tolist()


def test_it_finds_lines_curves_levels_and_gaps():
    X, _ = samples.mixed(2000)
    days = (X["day"] - X["day"].min()).dt.days
    truth = (X["x"].fillna(3) + np.sin(days / 100) + X["many"].str.len() + (X["few"] == "b")).to_numpy(float)
    _, predicted = held_out_fit(X, truth + 0.3 * np.random.default_rng(0).normal(size=2000))
    assert np.mean((predicted - truth[1::2]) ** 2) < 0.01


def test_it_finds_a_small_difference_between_correlated_columns():
    first, gap = np.random.default_rng(0).integers(0, [60, 3], (600, 2)).T
    _, predicted = held_out_fit(np.column_stack([first, first + gap]), gap * 1.0)
    assert predicted == pytest.approx(gap[1::2], abs=0.01)


def test_a_wide_table_keeps_its_useful_columns():
    X, y = samples.linear(400, 300)
    model, _ = held_out_fit(X, y)
    assert {0, 1} <= set(model.columns)
    assert len(model.columns) <= MOST_COLUMNS


def test_weights_are_those_of_non_negative_least_squares():
    rng = np.random.default_rng(0)
    candidates, weights = rng.normal(size=(4, 5000, 1)), rng.integers(0, 3, 5000) * 1.0
    targets = np.tensordot([0.7, -0.5, 0.2, 1], candidates, 1) + 0.1 * rng.normal(size=(5000, 1))
    found = LeastSquares(candidates, targets, weights[None]).solve(np.array([True, True, True, False]))[0]
    roots, centred = np.sqrt(weights), targets[:, 0] - np.average(targets[:, 0], weights=weights)
    assert found == pytest.approx([*nnls((candidates[:3, :, 0] * roots).T, centred * roots)[0], 0], abs=1e-3)
