import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import oobforest
from oobforest.cli.main import app
from oobforest.inspection import sampled


@pytest.fixture(autouse=True)
def small_samples(monkeypatch):
    monkeypatch.setattr(sampled, "_ENOUGH_ROWS", 1000)
    monkeypatch.setattr(sampled, "_ENOUGH_RARE_ROWS", 100)


def table(n_rows=4000):
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, 3))
    return X, 2 * X[:, 0] + X[:, 1] + random.normal(size=n_rows) / 4


@pytest.mark.parametrize("beside", [{}, {"groups": np.arange(4000) // 8}, {"time": np.arange(4000)}])
def test_sampled_rows_keep_their_juries(beside):
    X, y = table()
    model = oobforest.RandomForestRegressor(20, random_state=0).fit(X, y, **beside)
    sample = sampled.on_sample(model).oob_
    rows = np.flatnonzero(np.isin(y, sample.training.y))
    assert len(rows) == 1000
    np.testing.assert_array_equal(sample.predictions, model.oob_prediction_[rows])
    ranking, whole = sampled.rank_columns(model, 0), oobforest.importance(model, random_state=0)
    np.testing.assert_allclose(ranking.values, whole.values, rtol=0.15, atol=0.01)
    assert "a sample of 1,000" in ranking.rows


def test_a_rare_class_or_uneven_weights_keep_more_rows():
    X, y = table()
    model = oobforest.RandomForestClassifier(5, random_state=0)
    assert len(sampled.on_sample(model.fit(X, y > np.quantile(y, 0.95))).oob_.covered) == 2000
    assert sampled.on_sample(model.fit(X, y > np.quantile(y, 0.99))) is model
    assert sampled.on_sample(model.fit(X, y > 0, np.where(X[:, 2] > 1.5, 100, 1))) is model


@pytest.mark.parametrize("kind", ["AutoForestClassifier", "RandomSurvivalForest"])
def test_the_report_says_that_it_took_a_sample(kind):
    X, y = table(1500)
    y = y > 0 if kind == "AutoForestClassifier" else {"event": X[:, 2] < 1, "time": np.exp(y)}
    model = getattr(oobforest, kind)(random_state=0).fit(X, y)
    assert "a sample of 1,000 rows" in oobforest.report(model, X, y).html


def test_a_model_that_the_command_line_saves_knows_its_importances(tmp_path):
    X, y = table()
    pl.DataFrame(X, ["a", "b", "c"]).with_columns(y=y).write_csv(tmp_path / "t.csv")
    command = ["fit", tmp_path / "t.csv", "--target", "y", "--trees", 20, "--save", tmp_path / "m"]
    assert CliRunner().invoke(app, list(map(str, command))).exit_code == 0
    np.testing.assert_allclose(oobforest.load(tmp_path / "m").feature_importances_, [0.8, 0.2, 0], atol=0.04)
