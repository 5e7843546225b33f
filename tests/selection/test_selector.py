import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from oobforest import BaggingRegressor, OOBSelector, RandomForestClassifier, RandomForestRegressor
from oobforest.selection.score_tests import ScoreTests, orthonormal
from tests import samples
from validation import selection


def forest(kind=RandomForestRegressor, **parameters):
    return kind(40, random_state=0, n_jobs=1, **parameters)


def kept(X, y, model=None, **given):
    return (
        OOBSelector(forest() if model is None else model).fit(X, y, **given).get_feature_names_out().tolist()
    )


@pytest.mark.parametrize("design", ["linear", "friedman", "interaction", "grouped", "drifting"])
def test_the_true_columns_are_found(design):
    X, y, given = getattr(selection, design)(np.random.default_rng(0))
    found = X.columns[selection.ours(X, y, given, 0)]
    assert found.tolist() == X.filter(like="true").columns.tolist()


def test_useless_columns_have_p_values_that_are_no_smaller_than_chance():
    pvalues = []
    for seed in range(8):
        X, y, groups = samples.grouped(seed)
        pvalues += OOBSelector(forest()).fit(X, y, groups=groups).pvalues_[1:].tolist()
    assert np.mean(np.less(pvalues, 0.1)) <= 0.15
    assert len(kept(X, y)) > 2  # rows of one group pass for independent evidence


def test_echoes_are_dropped_and_copies_are_both_kept():
    def is_right(seed):
        X, y = samples.linear(600, 5, seed)
        columns = {"a": X[:, 0], "echo": X[:, 0] + X[:, 2], "b": X[:, 1], "copy": X[:, 1], "c": X[:, 3]}
        return kept(pd.DataFrame(columns), y) == ["a", "b", "copy"]

    assert sum(map(is_right, range(20))) >= 17  # one table in twenty may have a false discovery


def test_many_copies_do_not_hide_each_other():
    X, y = samples.linear(300, 40)
    X[:, 2:32] = X[:, [1]] + 0.05 * X[:, 2:32]
    assert kept(X, y, forest(max_features=0.3)) == [f"x{column}" for column in range(32)]


@pytest.mark.parametrize("convert", [lambda frame: frame, pl.from_pandas])
def test_text_and_gaps_pass_through_a_pipeline(convert):
    X, y = samples.mixed()
    model = make_pipeline(OOBSelector(forest()), forest()).fit(convert(X), y)
    selected = pickle.loads(pickle.dumps(model))[0].transform(convert(X[X.columns[::-1]]))
    assert selected.equals(convert(X[["x", "few", "many"]]))
    assert model[-1].feature_names_in_.tolist() == ["x", "few", "many"]
    assert repr(model[0].results_).startswith("Kept 3 of 5 columns")
    assert len(model[0].results_.plot().get_yticks()) == 5


def test_other_targets_tables_and_models():
    X, y = samples.linear(300, 20)
    assert kept(sparse.csr_matrix(X), y, forest(max_features=20, monotonic_cst=[1] + [0] * 19)) == [
        "x0",
        "x1",
    ]
    assert kept(X, np.column_stack([y, 1000 * X[:, 7]])) == ["x0", "x1", "x7"]
    assert kept(X, np.digitize(y, [-2, 0, 2]), forest(RandomForestClassifier)) == ["x0", "x1"]
    assert kept(X[:, :4], y, BaggingRegressor(Ridge(), random_state=0)) == ["x0", "x1"]
    X[:, 19] = np.arange(300) % 4
    assert kept(X, y + 3 * (X[:, 19] % 2), forest(categorical_features=[19])) == ["x0", "x1", "x19"]


def test_rows_of_no_weight_are_absent():
    X, y = samples.linear(400)
    y[:200] = 5 * X[:200, 3]
    assert kept(X, y, sample_weight=np.arange(400) // 200) == ["x0", "x1"]


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.integers(4, 30), st.booleans())
def test_any_small_table_gives_p_values(seed, n_rows, constant):
    X, y = samples.mixed(n_rows, seed)
    selector = OOBSelector(forest()).fit(X.assign(empty=np.nan, same=1, word="a"), y * (not constant))
    assert ((selector.pvalues_ >= 0) & (selector.pvalues_ <= 1)).all()
    assert not selector.support_[-3:].any()


def test_one_direction_over_units_is_a_t_test_of_their_totals():
    rng, units = np.random.default_rng(0), np.arange(200) // 10
    x, residuals = rng.normal(size=(2, 20, 1))[:, units]
    expected = stats.ttest_1samp(np.bincount(units, (x * residuals)[:, 0]), 0).pvalue
    assert ScoreTests(units).any_of(orthonormal(x), residuals) == pytest.approx(expected)


def test_a_rare_class_that_misses_a_rare_flag_is_no_evidence():
    flag, hits = np.arange(2000) < 100, np.arange(2000) >= 1990
    directions, residuals = (np.subtract(own, own.mean())[:, None] for own in (flag, hits))
    assert ScoreTests(np.arange(2000)).any_of(orthonormal(directions), residuals) > 0.3


def test_the_same_seed_gives_the_same_p_values_and_nothing_kept_is_pointed_out():
    X, y = samples.linear(100)[0], np.random.default_rng(1).normal(size=100)
    selector = OOBSelector(forest()).fit(X, y)
    np.testing.assert_array_equal(clone(selector).fit(X, y).pvalues_, selector.pvalues_)
    with pytest.warns(UserWarning, match="Raise fdr"):
        assert selector.transform(X).shape == (100, 0)


@pytest.mark.parametrize(
    ("selector", "words"),
    [
        (OOBSelector(Ridge()), "bag it"),
        (OOBSelector(forest(), fdr=5), "between 0 and 1"),
        (OOBSelector(forest(bootstrap=False)), "bootstrap=True"),
    ],
)
def test_mistakes_are_explained(selector, words):
    with pytest.raises(ValueError, match=words):
        selector.fit(*samples.linear())
