import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn import datasets
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from oobforest import (
    AutoForestRegressor,
    BaggingRegressor,
    Balanced,
    RandomForestClassifier,
    RandomForestRegressor,
    audit,
)
from oobforest.selection.memory import remember_selection
from tests import samples
from tests.auditing.helpers import findings, forest_for, panel, serious, table


@pytest.mark.parametrize("name", ["sonar", "credit", "penguins"])
def test_clean_real_tables_raise_no_alarm(name):
    assert serious(*samples.real(name)) == []


@pytest.mark.parametrize(
    "load", [datasets.load_iris, datasets.load_breast_cancer, datasets.load_diabetes, datasets.load_wine]
)
def test_textbook_tables_raise_no_alarm(load):
    assert serious(*load(return_X_y=True, as_frame=True)) == []


def test_a_clean_simulation_has_no_finding():
    assert findings(*table(), RandomForestRegressor(random_state=0)) == {}


def test_identifiers():
    X, y = table()
    X = X.assign(
        number=np.random.default_rng(0).permutation(600) + 1000,
        name=[f"n{row}" for row in range(600)],
        income=(X["c"] * 1e6).round(),
    )
    found = findings(X, y)["identifier"]
    assert (found.columns, found.serious) == (["number", "name"], False)


def test_a_record_number_in_a_file_sorted_by_class_is_serious():
    X, y = table()
    assert serious(X.iloc[np.argsort(y > 0, stable=True)].assign(id=range(600)), np.sort(y > 0)) == [
        "identifier"
    ]


def test_coarse_columns_repeat_without_being_duplicates():
    assert "duplicates" not in findings(*samples.clinic())


def test_duplicates_even_under_other_record_numbers():
    X, y = table(300)
    rows = np.random.default_rng(0).permutation(900) % 300
    found = findings(X.iloc[rows].assign(id=range(900)), y[rows])["duplicates"]
    assert found.serious
    assert found.scores["by_row"] > found.scores["kept_together"] + 0.2
    assert "a tree" in found.message


def test_a_supervised_step_leaks_and_a_scaler_does_not():
    X, y = np.random.default_rng(0).normal(size=(100, 2000)), np.arange(100) % 2
    found = findings(X, y, make_pipeline(SelectKBest(k=20), forest_for(y)))["leak"]
    assert found.serious
    assert found.scores["out_of_bag"] > found.scores["external_folds"] + 0.15
    X, y = table()
    assert "leak" not in findings(X, y, make_pipeline(StandardScaler(), forest_for(y)))


def test_a_selection_that_costs_nothing_is_still_mentioned():
    X, y = table()
    found = findings(X, y, make_pipeline(SelectKBest(lambda X, y: np.abs(y @ X), k=2), forest_for(y)))["leak"]
    assert not found.serious
    assert "SelectKBest" in found.message


def test_a_selection_outside_a_pipeline_is_recognised():
    X, y = table(201)
    remember_selection(X[["a", "b"]], 4)
    assert "out of 4" in findings(X[["a", "b"]], y)["leak"].message
    assert "leak" not in findings(X[["a", "c"]], y)


def test_a_code_for_a_gap_is_named():
    X, y = table()
    X = (X * 10 + 50).mask(np.random.default_rng(1).random(X.shape) < [0.05, 0.05, 0.05, 0], -200)
    found = findings(X, y)["missing"]
    assert (found.columns, found.serious) == (["a", "b", "c"], False)
    assert found.remedy.as_options() == [("--missing", "-200")]
    found = findings(X, np.where(X["a"] == -200, -200, y))["missing"]
    assert found.serious
    assert found.scores["all_rows"] > 0.95 > 0.75 > found.scores["measured_rows"]


def test_true_zeros_and_the_ends_of_scales_are_no_codes():
    rng = np.random.default_rng(0)
    amounts = rng.lognormal(size=(400, 3)) * (rng.random((400, 3)) < 0.6)
    assert "missing" not in findings(np.hstack([amounts, rng.integers(1, 8, (400, 3))]), rng.normal(size=400))


def test_findings_from_the_predictions_alone():
    X, y = table(2000)
    model = RandomForestClassifier(10, sampler=Balanced(), random_state=0)
    found = findings(X.assign(twin=X["a"] * 2), y > 4, model)
    assert {"coverage", "imbalance", "calibration"} <= set(found)
    assert found["correlated"].columns == ["a", "twin"]
    assert "trees" in found["coverage"].message
    assert "members" in findings(X, y, BaggingRegressor(Ridge(), 5))["coverage"].message


@pytest.mark.parametrize("form", [lambda X: X, pd.DataFrame.to_numpy, lambda X: pl.DataFrame(dict(X))])
def test_the_suggested_call_runs_and_settles_the_finding(form):
    X, y = panel()
    X, model = form(X), forest_for(y)
    eval(audit(model.fit(X, y), X, y).call, {"model": model, "X": X, "y": y, "np": np})
    assert model.oob_.held_out == "groups (30)"
    assert model.n_features_in_ == 2


@pytest.mark.parametrize("seed", range(12))
def test_small_and_degenerate_tables_are_audited(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.choice([6, 12, 40, 130]))
    X = np.column_stack(
        [np.ones(n), np.arange(n), rng.integers(0, 6, n), np.full(n, np.nan), np.arange(n) // 4]
    )
    y = [rng.normal(size=n), np.arange(n) % 2, np.arange(n) > n - 3, np.ones(n)][seed % 4]
    design = [
        {},
        {"time": np.arange(n) // 2},
        {"groups": np.arange(n) % 3, "sample_weight": np.arange(n) % 5},
    ]
    X = sparse.csr_array(np.nan_to_num(X)) if seed > 8 else X
    found = findings(X, y, **design[seed % 3])
    assert ("time" in found) or seed % 3 != 1
    assert not any("nan" in finding.message for finding in found.values())


def test_a_forest_that_tunes_itself_is_audited_with_shrunk_refits():
    X, y = panel()
    kinds = RandomForestRegressor(60, shrinkage="auto"), AutoForestRegressor()
    plain, tuned = (findings(X, y, model.set_params(random_state=0)) for model in kinds)
    assert tuned["groups"].scores == pytest.approx(plain["groups"].scores, abs=0.1)
    assert "coverage" not in tuned


def test_other_rows_are_refused():
    X, y = table()
    with pytest.raises(ValueError, match="not the 600 rows"):
        audit(RandomForestRegressor(5).fit(X, y), X[::-1], y[::-1])
