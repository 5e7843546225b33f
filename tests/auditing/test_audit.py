import numpy as np
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from oobforest import BaggingRegressor, Balanced, RandomForestClassifier, RandomForestRegressor, audit
from tests import samples


def findings(X, y, model=None, **given):
    model = (
        model
        if model is not None
        else RandomForestRegressor(random_state=0)
        if np.asarray(y).dtype == float
        else RandomForestClassifier(random_state=0)
    )
    return {finding.kind: finding for finding in audit(model.fit(X, y), X, y, **given).findings}


def table(n=600, noise=1.5):
    X, y = samples.linear(n, noise=noise)
    return pd.DataFrame(X, columns=list("abcd")), y


@pytest.mark.parametrize("name", ["sonar", "credit", "penguins"])
def test_clean_real_tables_raise_no_alarm(name):
    assert not {"identifier", "leak", "duplicates"} & set(findings(*samples.real(name)))


@pytest.mark.parametrize(
    "load", [datasets.load_iris, datasets.load_breast_cancer, datasets.load_diabetes, datasets.load_wine]
)
def test_textbook_tables_raise_no_alarm(load):
    assert not any(finding.serious for finding in findings(*load(return_X_y=True, as_frame=True)).values())


def test_a_clean_simulation_has_no_finding():
    assert findings(*table()) == {}


def test_identifiers():
    X, y = table()
    X = X.assign(
        number=np.random.default_rng(0).permutation(600) + 1000,
        name=[f"n{row}" for row in range(600)],
        income=(X["c"] * 1e6).round(),
    )
    assert findings(X, y)["identifier"].columns == ["number", "name"]


def test_coarse_columns_repeat_without_being_duplicates():
    assert "duplicates" not in findings(*samples.clinic())


@pytest.mark.parametrize(
    "leak", [lambda y: 3.0 * y, lambda y: np.where(y, "paid", "late"), lambda y: np.where(y, np.nan, 1)]
)
def test_a_leaking_column(leak):
    X, y = table()
    assert findings(X.assign(later=leak(y > 0)), y > 0)["leak"].columns == ["later"]


def test_a_supervised_step_leaks_and_a_scaler_does_not():
    X, y = np.random.default_rng(0).normal(size=(100, 2000)), np.arange(100) % 2
    found = findings(X, y, make_pipeline(SelectKBest(k=20), RandomForestClassifier(random_state=0)))["leak"]
    assert found.scores["out_of_bag"] > found.scores["external_folds"] + 0.15
    assert "leak" not in findings(
        *table(), make_pipeline(StandardScaler(), RandomForestRegressor(random_state=0))
    )


def test_duplicates_even_under_other_record_numbers():
    X, y = table(300)
    rows = np.random.default_rng(0).permutation(900) % 300
    scores = findings(X.iloc[rows].assign(id=range(900)), y[rows])["duplicates"].scores
    assert scores["by_row"] > scores["kept_together"] + 0.2


@pytest.mark.parametrize("disguise", [False, True])
def test_speakers_are_groups(disguise):
    X, y = samples.real("vowel")
    if disguise:
        X = X.rename(columns={"speaker": "q"}).sample(frac=0.8, random_state=0)
    found = findings(X, y[X.index])["groups"]
    assert found.columns == [X.columns[0]]
    assert found.scores["by_row"] > 0.85 > 0.65 > found.scores["new_groups"]


def test_an_ordinary_category_is_not_an_entity():
    X, y = table()
    product = np.random.default_rng(1).integers(0, 12, 600)
    assert "groups" not in findings(X.assign(product=product.astype(str)), y + 3 * (product % 2))


def test_a_numbered_panel_is_found_and_a_smooth_measurement_is_not():
    rng, animal = np.random.default_rng(0), np.random.default_rng(1).permutation(600) % 50
    X = pd.DataFrame({"chick": animal, "age": rng.random(600), "diet": animal // 13})
    assert findings(X, X["age"] + X["diet"] + rng.normal(size=50)[animal])["groups"].columns == ["chick"]
    assert "groups" not in findings(X, X["age"] + np.sin(animal / 3))


def test_groups_that_the_fit_was_not_told():
    X, y, groups = samples.grouped(0)
    assert findings(X, y, groups=groups)["groups"].serious


def test_weather_has_an_order():
    X, y, _ = samples.weather()
    scores = findings(X, y, RandomForestRegressor(30, random_state=0))["time"].scores
    assert scores["by_row"] > 0.8 > 0.4 > max(scores["unseen_periods"], scores["forward"])


def test_drift_shows_only_in_forward_refits():
    X, y = table(1500, 0.3)
    assert findings(X, np.where(np.arange(1500) < 1100, y, -y))["time"].scores["forward"] < 0.2


def test_with_time_the_forward_score_is_always_given():
    X, y = table()
    model = BaggingRegressor(Ridge(), 60, random_state=0).fit(X, y, time=np.arange(600))
    (found,) = (finding for finding in audit(model, X, y) if finding.kind == "time")
    assert not found.serious
    assert found.scores["forward"] == pytest.approx(found.scores["out_of_bag"], abs=0.08)


def test_findings_from_the_predictions_alone():
    X, y = table(2000)
    found = findings(
        X.assign(twin=X["a"] * 2), y > 4, RandomForestClassifier(10, sampler=Balanced(), random_state=0)
    )
    assert {"coverage", "imbalance", "calibration"} <= set(found)
    assert found["correlated"].columns == ["a", "twin"]


def test_other_rows_are_refused():
    X, y = table()
    with pytest.raises(ValueError, match="not the 600 rows"):
        audit(RandomForestRegressor(5).fit(X, y), X[::-1], y[::-1])
