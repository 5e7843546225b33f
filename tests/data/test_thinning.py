import gc
import pickle
import weakref

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone

from oobforest import RandomForestClassifier, RandomForestRegressor, importance, report
from oobforest.data import ranking

FORMS = {
    "array": lambda X: X,
    "float32": lambda X: np.asfortranarray(X, np.float32),
    "pandas": lambda X: (
        pd.DataFrame(X, index=np.arange(len(X))[::-1] / 10).add_prefix("x").astype({"x3": int})
    ),
    "polars": pl.DataFrame,
}


def table(n=1500):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(n, 2)), 1 + rng.permutation(n) * 2.0**-52, rng.integers(9, size=n)])
    y = X[:, 0] + (X[:, 2] - 1) * 2.0**52 / n + X[:, 3] % 2 + rng.normal(size=n)
    X[rng.random(n) < 0.1, 1] = np.nan
    return X, y


@pytest.fixture
def fit_both(monkeypatch):
    """A model whose long columns were thinned, and one that kept every value."""

    def fit(model, *arguments, **more):
        whole = clone(model).fit(*arguments, **more)
        monkeypatch.setattr(ranking, "MANY_VALUES", 100)
        return clone(model).fit(*arguments, **more), whole

    return fit


def kept(model):
    return len(model.oob_.training.table.ranks.keys)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "settings", [{"max_depth": 3}, {}, {"max_leaf_nodes": 6, "n_estimators": "auto"}, {"ccp_alpha": 0.01}]
)
def test_thinning_changes_no_result(fit_both, form, settings):
    X, y = table()
    X, weights = FORMS[form](X), np.arange(len(y)) % 7 > 0
    model = RandomForestRegressor(**{"n_estimators": 12, "random_state": 0} | settings)
    thin, whole = fit_both(model, X, y, weights)
    assert kept(thin) < kept(whole) / 2 if settings else kept(thin) == kept(whole)
    assert thin._committee.trees.nodes.tobytes() == whole._committee.trees.nodes.tobytes()
    np.testing.assert_array_equal(thin.oob_.predictions, whole.oob_.predictions)
    assert thin.oob_.summary.fingerprint == whole.oob_.summary.fingerprint
    for method in ("permutation", "conditional", "debiased"):
        mine, theirs = (importance(each, method=method, random_state=0).values for each in (thin, whole))
        np.testing.assert_array_equal(mine, theirs)


def test_a_thinned_model_lets_go_of_its_table_and_still_knows_its_rows(fit_both):
    X, y = table()
    given, y = X.copy(), y > 1
    thin, _ = fit_both(
        RandomForestClassifier(20, max_depth=3, random_state=0), given, y, groups=np.arange(1500) // 5
    )
    reference = weakref.ref(given)
    del given
    gc.collect()
    assert reference() is None
    assert "training rows" in importance(thin, X.astype(np.float32), y).rows
    assert pickle.loads(pickle.dumps(thin)).oob_.attach(X, y).score("brier") == thin.oob_.score("brier")


def test_the_report_shows_true_values_and_not_stand_ins(fit_both):
    X, y = table()
    y[77] = 1000
    thin, _ = fit_both(RandomForestRegressor(20, max_depth=2, min_samples_leaf=50, random_state=0), X, y)
    assert thin.oob_.training.table.take(np.array([77]))[0, 0] != X[77, 0]
    assert f"{X[77, 0]:.7g}" in report(thin, X, y).html
