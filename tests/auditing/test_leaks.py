import numpy as np
import pandas as pd
import pytest

from tests.auditing.helpers import findings, prices, table

CHANCE = np.random.default_rng(5).random(600)
DAYS = pd.Series(pd.to_datetime((CHANCE * 9e5).astype(int) % 900, unit="D"))


@pytest.mark.parametrize(
    "leak",
    [
        lambda y: 3.0 * y,
        lambda y: np.where(y, "paid", "late"),
        lambda y: np.where(y, np.nan, 1),
        lambda y: y ^ (CHANCE < 0.02),
        lambda y: y * CHANCE,
        lambda y: DAYS.where(y),
        lambda y: DAYS.where(y & (CHANCE < 0.6)),
    ],
)
def test_a_column_that_gives_a_class_away(leak):
    X, y = table()
    found = findings(X.assign(later=leak(y > 0)), y > 0)["leak"]
    assert (found.columns, found.serious) == (["later"], True)


def test_a_date_of_a_rare_class():
    X, _ = table()
    found = findings(X.assign(closed=DAYS.where(CHANCE < 0.04)), np.where(CHANCE < 0.04, "left", "stayed"))[
        "leak"
    ]
    assert found.serious
    assert "'closed' is filled only where the target is 'left'" in found.message


def test_gaps_at_random_are_no_leak():
    X, y = table()
    assert "leak" not in findings(X.assign(seen=DAYS.where(CHANCE < 0.05)), y > -4)


def test_columns_made_from_a_number():
    X, y = table()
    assert findings(X.assign(log=np.exp(y), near=y + 0.1 * CHANCE), y)["leak"].columns == ["log", "near"]


@pytest.mark.parametrize("classes", [False, True])
def test_a_strong_predictor_is_no_leak(classes):
    X, _ = table()
    y = 5 * X["a"].to_numpy() + np.random.default_rng(1).normal(size=600)
    assert "leak" not in findings(X, y > 0 if classes else y)


@pytest.mark.parametrize("seed", range(5))
def test_nor_in_a_small_table(seed):
    X = np.random.default_rng(seed).normal(size=(60, 4))
    assert "leak" not in findings(X[:, :3], 4 * X[:, 0] + X[:, 3])
    assert findings(X[:, :3], 4 * X[:, 0])["leak"].serious


def test_a_lag_is_no_leak_but_a_copy_in_the_same_series_is():
    X, y = prices()
    shuffled = np.random.default_rng(0).permutation(500)
    assert "leak" not in findings(X, y)
    assert "leak" not in findings(X.assign(lag=np.log(X["lag"])), y, time=np.arange(500))
    assert "leak" not in findings(X.iloc[shuffled], y[shuffled])
    assert findings(X.assign(lag=2 * y), y)["leak"].columns == ["lag"]


def test_a_relabelled_target_beside_another_column_that_knows_as_much():
    X, y = table()
    X = pd.DataFrame({"first": X["a"] > 0, "second": X["b"] > 0}).astype(int)
    y = X["first"] != X["second"]
    found = findings(X.assign(copy=np.where(y, "odd", "even")), y)["leak"]
    assert (found.columns, found.serious) == (["copy"], True)
