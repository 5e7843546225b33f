import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from oobforest import BaggingRegressor
from oobforest.auditing.context import AuditContext
from oobforest.auditing.forecast import forecast
from tests import samples
from tests.auditing.helpers import findings, forest_for, panel, prices, serious, table


def test_weather_has_an_order():
    X, y, _ = samples.weather()
    found = findings(X, y, forest_for(y, 20))["time"]
    assert found.serious
    assert found.scores["by_row"] > 0.8 > 0.4 > max(found.scores["unseen_periods"], found.scores["forward"])


@pytest.mark.parametrize("clock", [np.arange(500), pd.date_range("2020-01-01", periods=500)])
@pytest.mark.parametrize("shuffled", [False, True])
def test_the_column_that_orders_a_series_is_named(clock, shuffled):
    X, y = prices()
    rows = np.random.default_rng(0).permutation(500) if shuffled else np.arange(500)
    found = findings(X.assign(q=clock).iloc[rows], y[rows])
    assert (found["time"].columns, found["time"].serious) == (["q"], True)
    assert not {"identifier", "leak"} & set(found)


@pytest.mark.parametrize("key", ["a", "target", "hidden", "two keys"])
def test_a_sorted_file_is_no_series(key):
    X, y = table(noise=0.5)
    hidden = np.random.default_rng(1).normal(size=600)
    X, y = X.assign(kind=np.arange(600) % 4), y + hidden
    keys = {"a": [X["a"]], "target": [y], "hidden": [hidden], "two keys": [X["a"], X["kind"]]}
    rows = np.lexsort(keys[key])
    assert serious(X.iloc[rows], y[rows]) == []


def test_a_file_that_is_roughly_sorted_in_pieces_is_no_series():
    X, y = table()
    piece = np.arange(600) // 20
    y = y + piece / 3
    rows = np.lexsort([y + 0.3 * np.random.default_rng(1).normal(size=600), piece])
    assert serious(X.iloc[rows], y[rows]) == []


def test_a_target_that_only_rises_is_a_series_if_the_features_move():
    X, y, _ = samples.series(0, 500)
    assert serious(X, np.cumsum(np.abs(y))) == ["time"]


def test_drift_along_the_file_is_mentioned_mildly():
    X, y = table(1500, 0.3)
    found = findings(X, np.where(np.arange(1500) < 1100, y, -y))["time"]
    assert not found.serious
    assert found.scores["forward"] < 0.2


def test_with_time_the_forward_score_is_always_given():
    found = findings(*table(), BaggingRegressor(Ridge(), 60, random_state=0), time=np.arange(600))["time"]
    assert not found.serious
    assert found.scores["forward"] == pytest.approx(found.scores["out_of_bag"], abs=0.08)
    assert found.scores["last_value"] == pytest.approx(-1, abs=0.3)
    assert found.scores["interval_coverage"] == pytest.approx(0.9, abs=0.06)
    assert "outside" not in found.message


def test_a_trend_earns_no_credit_and_loses_to_the_last_value():
    found = findings(*prices(), time=np.arange(500))["time"]
    assert found.serious
    assert found.scores["out_of_bag"] > 0.8 > 0.1 > found.scores["forward"]
    assert found.scores["last_value"] > 0.9
    assert found.scores["outside_range"] > 0.5
    assert "loses" in found.message
    assert "outside the range" in found.message


def test_the_forward_score_agrees_with_a_plain_loop():
    (X, y), time = prices(400), np.arange(400)
    ahead = forecast(AuditContext(forest_for(y).fit(X, y), X, y, None, time, None), time)
    errors = baseline = repeated = 0
    for start in range(200, 400, 50):
        later = slice(start, start + 50)
        errors += np.sum((forest_for(y).fit(X[:start], y[:start]).predict(X[later]) - y[later]) ** 2)
        levels = [y[max(start - 2**power, 0) : start].mean() for power in range(10)]
        baseline += min(np.sum((level - y[later]) ** 2) for level in levels)
        repeated += np.sum((y[start - 1 : start + 49] - y[later]) ** 2)
    assert [ahead.later.unexplained, ahead.last_value.unexplained] == pytest.approx(
        [errors / baseline, repeated / baseline]
    )


@pytest.mark.parametrize("given", [True, False])
def test_the_last_value_is_that_of_the_same_entity(given):
    X, y = panel()
    rows = np.random.default_rng(0).permutation(len(y))
    X, y = X.iloc[rows].assign(y=y[rows]), y[rows]
    before = X.sort_values("wave").groupby("q")["y"].shift()
    expected = (before - X.pop("y"))[X.sort_index()["wave"] >= 4].abs().mean()
    found = findings(X, y, told={"metric": "mae"}, time=X["wave"], groups=X["q"] if given else None)
    assert found["time"].scores["last_value"] == pytest.approx(expected)


def test_the_last_class_is_repeated_too():
    X, _ = table()
    y = np.arange(600) // 4 % 2
    found = findings(X, y, time=np.arange(600))["time"]
    assert (found.scores["last_value"], found.serious) == (pytest.approx(0.75), True)
