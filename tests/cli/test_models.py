"""Which model `fit` makes, and what else `predict` can say."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import oobforest
from oobforest.cli.main import app
from tests import samples


def run(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


def predicted(*words):
    result = run("predict", *words)
    assert result.exit_code == 0, result.output
    return pd.read_csv(io.StringIO(result.stdout))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    X, y = samples.mixed(300)
    X = X[["x", "few"]]
    X.assign(y=y).to_csv(folder / "numbers.csv", index=False)
    X.assign(y=np.where(y > 3.5, "high", "low")).to_csv(folder / "classes.csv", index=False)
    for name in ("numbers", "classes"):
        assert run("fit", folder / f"{name}.csv", "--target", "y", "--save", folder / name).exit_code == 0
    return folder


@pytest.mark.parametrize(
    ("options", "model"),
    [
        ([], "auto"),
        (["--model", "forest"], "forest"),
        (["--trees", "30"], "forest"),
        (["--calibrate"], "forest"),
    ],
)
def test_the_default_tunes_itself_and_a_plain_forests_options_ask_for_one(folder, options, model):
    result = run(
        "fit", folder / "classes.csv", "--target", "y", "--json", "--save", folder / "other", *options
    )
    assert json.loads(result.stdout)["model"] == model
    assert type(oobforest.load(folder / "other")).__name__.startswith("Auto") == (model == "auto")


def test_quantiles_are_those_of_python(folder):
    table = predicted(folder / "numbers", folder / "numbers.csv", "--quantiles", "0.1, 0.5")
    expected = oobforest.load(folder / "numbers").predict_quantiles(
        pd.read_csv(folder / "numbers.csv"), [0.1, 0.5]
    )
    np.testing.assert_allclose(table[["quantile_0.1", "quantile_0.5"]], expected)


def test_a_threshold_is_about_the_rarer_class(folder):
    table = predicted(folder / "classes", folder / "classes.csv", "--threshold", "0.1")
    assert ((table["prediction"] == "high") == (table["probability_high"] >= 0.1)).all()
    assert table["probability_high"].between(0.1, 0.5).any()


@pytest.mark.parametrize("positive", ["high", "low"])
def test_reasons_are_about_the_positive_class_and_add_up(folder, positive):
    run("fit", folder / "classes.csv", "--target", "y", "--positive", positive, "--save", folder / "other")
    table = predicted(folder / "other", folder / "classes.csv", "--reasons", "2")
    base = table[f"probability_{positive}"] - table[["effect_1", "effect_2"]].sum(axis=1)
    assert np.ptp(base) < 1e-5
    rows = table["reason_1"] == "few"
    assert (
        table["value_1"][rows].dropna().tolist()
        == pd.read_csv(folder / "classes.csv")["few"][rows].dropna().tolist()
    )


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        ("numbers", ["--threshold", "0.5"], "two classes"),
        ("numbers", ["--quantiles", "10,90"], "0.9"),
        ("numbers", ["--quantiles", "0.1;0.9"], "commas"),
        ("classes", ["--quantiles", "0.1"], "regressor"),
    ],
)
def test_a_question_that_the_model_cannot_answer_is_refused(folder, model, options, cause):
    result = run("predict", folder / model, folder / "numbers.csv", *options)
    assert (result.exit_code, cause in result.stderr, result.stdout) == (1, True, "")


def test_options_of_the_plain_forest_do_not_go_with_auto(folder):
    assert (
        "--model forest"
        in run("fit", folder / "numbers.csv", "--target", "y", "--model", "auto", "--tune").stderr
    )
