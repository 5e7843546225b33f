import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import oobforest
from oobforest import RandomSurvivalForest
from tests.survival.samples import target, tied_table

X, Y = tied_table(300)
EVENT, TIME = Y["event"], Y["time"]


def risks(y):
    return RandomSurvivalForest(5, random_state=0).fit(X, y).predict(X)


@pytest.fixture(scope="module")
def frame():
    frame = pd.DataFrame(X, columns=["dose", "noise", "ward"], index=np.arange(300) + 7)
    return frame.assign(ward=list("abcdefghijkl") * 25, noise=frame["noise"].mask(X[:, 2] > 1))


@pytest.fixture(scope="module")
def model(frame):
    return RandomSurvivalForest(random_state=0).fit(frame, Y)


@pytest.mark.parametrize(
    "y",
    [
        pd.DataFrame({"died": EVENT, "days": TIME}),
        pd.DataFrame({"days": TIME, "died": EVENT * 1}),
        pl.DataFrame({"time": TIME, "status": EVENT + 1}),
        {"outcome": np.where(EVENT, "Dead", "Alive"), "days": TIME},
        pd.DataFrame({"event": pd.Categorical(EVENT), "time": pd.array(TIME, "Int64")}),
        np.column_stack([EVENT, TIME]),
        list(zip(EVENT, TIME, strict=True)),
    ],
)
def test_every_form_of_the_target_gives_the_same_model(y):
    assert np.array_equal(risks(y), risks(Y))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (target(EVENT, TIME - 1), "time column 'time' is negative"),
        (target(EVENT * 0, TIME), "no events"),
        (target(EVENT, np.where(EVENT, TIME, np.nan)), "time column 'time' is missing"),
        ({"fate": np.arange(300) % 3, "days": TIME}, "event column 'fate' has 3 values"),
        ({"event": np.where(EVENT, "a", "b"), "time": TIME}, "does not say which rows had the event"),
        ({"event": EVENT, "time": pd.date_range("2020", periods=300)}, "holds dates"),
        (TIME, "two columns"),
        ({"censored": ~EVENT, "time": TIME}, "seems to mark the censored rows"),
        (Y[1:], "must match"),
    ],
)
def test_bad_targets(y, message):
    with pytest.raises(ValueError, match=message):
        risks(y)


def test_events_of_weight_zero_are_no_events():
    with pytest.raises(ValueError, match=r"no events.*sample_weight"):
        RandomSurvivalForest().fit(X, Y, 1.0 * ~EVENT)


def test_out_of_bag_results(model, frame):
    table = model.oob_.to_frame()
    assert list(table) == ["event", "time", "risk", "jury_size"]
    assert table.index.equals(frame.index)
    assert "concordance" in repr(model.oob_)
    assert model.oob_.jury(0).predictions.mean() == pytest.approx(model.oob_prediction_[0])
    assert model.oob_.curve().scores[-1] == pytest.approx(model.oob_score_)
    low, _, medium, _, high = (line.get_ydata().mean() for line in model.oob_.plot().lines[1:6])
    assert low > medium > high


def test_importance_finds_the_column(model):
    assert model.feature_importances_[0] > 0.8
    for metric in ("concordance", "integrated_brier"):
        assert oobforest.importance(model, metric=metric).to_frame().iloc[0].tolist().count("dose") == 1


def test_explanations_are_of_the_risk(model, frame):
    for rows, expected in ((None, model.oob_prediction_), (frame, model.predict(frame))):
        explanation = oobforest.explain(model, rows)
        assert np.allclose(explanation.values.sum(axis=1) + explanation.base, expected, atol=1e-5)
    dependence = oobforest.partial_dependence(model, "dose", frame, grid=[-1, 1])
    assert np.allclose(dependence.values, [model.predict(frame.assign(dose=x)).mean() for x in (-1, 1)])


def test_searches_and_pipelines():
    grid, model = {"min_samples_leaf": [10, 140]}, RandomSurvivalForest(40, random_state=0)
    for search in (oobforest.OOBSearch(model, grid), GridSearchCV(model, grid, cv=2)):
        assert search.fit(X, Y).best_params_ == {"min_samples_leaf": 10}
        assert search.best_estimator_.predict_survival_function(X, times=[1, 2]).shape == (300, 2)
    assert make_pipeline(StandardScaler(), model).fit(X, Y).score(X, Y) > 0.7


def test_time_blocks_and_growing_until_settled():
    model = RandomSurvivalForest("auto", random_state=0).fit(X, Y, time=np.arange(300))
    assert model.oob_.held_out.startswith("time blocks")
    assert 100 <= model.n_estimators_ <= 700
    assert model.oob_score_ > 0.65
