"""`fit --event` and `predict --at`."""

import json

import numpy as np
import pandas as pd
import pytest

import oobforest
from tests.cli.test_models import predicted, run


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    age, follow_up = rng.uniform(30, 80, 300).round(), rng.uniform(100, 2000, 300)
    life = rng.exponential(np.exp(12 - age / 10))
    return pd.DataFrame(
        {"age": age, "time": np.minimum(life, follow_up).round(), "status": 1 * (life <= follow_up)}
    )


def fit(table, folder, *options):
    table.to_csv(folder / "table.csv", index=False)
    return run("fit", folder / "table.csv", *options)


def test_fit_and_predict_agree_with_python(table, tmp_path):
    outputs = ["--save", tmp_path / "m", "--predictions", tmp_path / "p.csv", "--report", tmp_path / "r.html"]
    result = json.loads(
        fit(table, tmp_path, "--target", "time", "--event", "status", "--json", *outputs).stdout
    )
    assert (result["task"], result["metric"], list(result["features"])) == (
        "survival",
        "concordance",
        ["age"],
    )
    assert 0.7 < result["score"] < 0.85
    model, X = oobforest.load(tmp_path / "m"), table[["age"]]
    answers = predicted(tmp_path / "m", tmp_path / "table.csv", "--at", "365,730", "--reasons", "1")
    np.testing.assert_allclose(answers["risk"], model.predict(X))
    np.testing.assert_allclose(
        answers[["survival_365", "survival_730"]], model.predict_survival_function(X, times=[365, 730])
    )
    assert set(answers["reason_1"]) == {"age"}
    assert pd.read_csv(tmp_path / "p.csv")["event"].tolist() == (table["status"] == 1).tolist()
    assert "--at takes lengths" in run("predict", tmp_path / "m", tmp_path / "table.csv", "--at=-1").stderr


@pytest.mark.parametrize(
    ("words", "options"),
    [([1, 2], []), (["alive", "Dead"], []), (["false", "TRUE"], []), (["b", "a"], ["--positive", "a"])],
)
def test_events_may_be_spelled_in_several_ways(table, tmp_path, words, options):
    spelled = table.assign(status=np.array(words)[table["status"]])
    result = fit(spelled, tmp_path, "--target", "time", "--event", "status", "--trees", "20", *options)
    assert f"with {table['status'].sum()} events" in result.stdout


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"status": np.arange(300) % 3}, "has 3 value(s)"),
        ({"status": 0}, "no events"),
        ({"time": np.arange(300) - 2}, "negative in 2 row(s), first in row 2"),
        ({"time": ["long", "short"] * 150}, "must be a length of time"),
    ],
)
def test_a_bad_target_is_named(table, tmp_path, changes, message):
    result = fit(table.assign(**changes), tmp_path, "--target", "time", "--event", "status")
    assert result.exit_code == 1
    assert message in result.stderr


@pytest.mark.parametrize("options", [["--target", "status", "--time", "time"], ["--target", "time"]])
def test_a_table_that_looks_censored_points_to_event(table, tmp_path, options):
    notes = json.loads(fit(table, tmp_path, *options, "--trees", "20", "--json").stdout)["notes"]
    assert any("--target time --event status" in note for note in notes)


def test_other_models_have_no_survival_curves(table, tmp_path):
    result = fit(table, tmp_path, "--target", "age", "--trees", "20", "--save", tmp_path / "m")
    assert "--event" not in result.stdout
    assert "with --event" in run("predict", tmp_path / "m", tmp_path / "table.csv", "--at", "1").stderr


def test_a_column_that_may_mark_the_censored_rows(table, tmp_path):
    table, events = table.assign(status=1 - table["status"]), table["status"].sum()
    options = ["--target", "time", "--trees", 10, "--event"]
    said = " ".join(fit(table.rename(columns={"status": "cens"}), tmp_path, *options, "cens").output.split())
    assert "where 'cens' is '1'" in said
    assert "name the other value with --positive" in said
    table = table.rename(columns={"status": "censored"})
    assert "--positive" in fit(table, tmp_path, *options, "censored").output
    assert f"with {events} events" in fit(table, tmp_path, *options, "censored", "--positive", 0).output
