import shlex

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import average_precision_score, recall_score

import oobforest
from tests.auditing.helpers import panel, prices, table
from tests.cli.test_commands import fit, run

SMALL = ("--target", "y", "--trees", 40)


def written(folder, X, y, name="rows.csv"):
    X.assign(y=y).to_csv(folder / name, index=False)
    return folder / name


def follow(command):
    program, verb, *arguments = shlex.split(command)
    assert (program, verb) == ("oobforest", "fit")
    return fit(*arguments)


def churn(folder):
    X, y = table(400)
    return written(folder, X, np.where(y > 2, "left", "stayed"))


def test_groups_are_shown_side_by_side_with_a_command_that_settles_them(tmp_path):
    X, y = panel()
    path = written(tmp_path, X.rename(columns={"q": "firm's no"}), y, "my rows.csv")
    found = fit(path, *SMALL, "--keep", "firm's no")
    assert [side["label"] for side in found["comparison"]] == ['a known "firm\'s no"', 'a new "firm\'s no"']
    assert [side["baseline"] for side in found["comparison"]] == [0, 0]
    after = follow(found["command"])
    assert (after["held_out"], after["trees"], after["command"]) == ("groups (30)", 40, None)
    assert after["score"] == pytest.approx(found["comparison"][1]["score"], abs=0.15)
    command = shlex.join(["oobforest", "fit", str(path), *map(str, SMALL), "--group", "firm's no"])
    assert f"  {command}" in run("fit", path, *SMALL).stdout.splitlines()


@pytest.mark.parametrize("clock", [{}, {"t": np.arange(500)}])
def test_a_series_gets_a_command_and_then_leads_with_the_forward_score(tmp_path, clock):
    X, y = prices()
    path, time = written(tmp_path, X.assign(**clock), y), "t" if clock else "row"
    assert fit(path, *SMALL)["command"].endswith(f"--time {time}")
    text = run("fit", path, *SMALL, "--time", time).stdout
    assert (
        text.index("Forward R²") < text.index("Out-of-bag R²") < text.index("repeating the last known value")
    )


def test_a_code_for_a_gap_gets_a_command(tmp_path):
    X, y = table()
    X = X.mask(np.arange(600)[:, None] % 12 == [0, 0, 1, 99], -200)
    found = fit(written(tmp_path, X, np.where(X["a"] == -200, -200, y)), *SMALL)
    assert follow(found["command"])["rows"] == 550


def test_predictions_are_out_of_bag_and_name_their_rows(tmp_path):
    X, y = table(300, 0.1)
    y[[10, 200]] = np.nan, 30
    found = fit(written(tmp_path, X, y), *SMALL, "--predictions", tmp_path / "out.csv")
    out = pd.read_csv(tmp_path / "out.csv")
    assert out["actual"].to_numpy() == pytest.approx(y[out["row"] - 2])
    assert 1 - np.mean((out["actual"] - out["prediction"]) ** 2) / out["actual"].var(ddof=0) == pytest.approx(
        found["score"]
    )
    assert out["row"][out["surprise"].idxmax()] == 202


def test_labels_in_the_predictions_stay_text(tmp_path):
    X, y = table(100)
    fit(written(tmp_path, X, np.where(y > 0, "=1+1", "no")), *SMALL, "--predictions", tmp_path / "out.csv")
    assert set(pd.read_csv(tmp_path / "out.csv")["actual"]) == {"'=1+1", "no"}


@pytest.mark.parametrize(("options", "label"), [((), "left"), (("--positive", "Stayed"), "stayed")])
def test_metrics_are_about_the_positive_class(tmp_path, options, label):
    path, out, model = churn(tmp_path), tmp_path / "out.csv", tmp_path / "model"
    found = fit(path, *SMALL, *options, "--metric", "recall", "--predictions", out, "--save", model)
    rows = pd.read_csv(out)
    assert found["positive"] == label
    assert found["score"] == pytest.approx(recall_score(rows["actual"], rows["prediction"], pos_label=label))
    X = pl.read_csv(path)
    oob = oobforest.load(model).oob_.attach(X.drop("y"), X["y"])
    assert oob.score("average_precision") == pytest.approx(
        average_precision_score(rows["actual"] == label, rows[f"probability_{label}"])
    )


def test_tuning_is_about_the_positive_class_too(tmp_path):
    found = fit(churn(tmp_path), *SMALL, "--metric", "f1", "--tune")
    assert found["tuning"]["honest_score"] == pytest.approx(found["score"], abs=0.08)


def test_a_wrong_positive_class_is_refused(tmp_path):
    assert "'left'" in run("fit", churn(tmp_path), *SMALL, "--positive", "gone", fails=True).stderr
    assert (
        "two classes" in run("fit", written(tmp_path, *table(50)), *SMALL, "--positive", 1, fails=True).stderr
    )


@pytest.mark.parametrize("coarse", [False, True])
def test_predict_says_when_rows_are_training_rows(tmp_path, coarse):
    X, y = table(600)
    X = (X > 0).astype(int) if coarse else X
    found = fit(written(tmp_path, X[:400], y[:400] > 0), *SMALL, "--save", tmp_path / "model")

    def said(rows):
        return run("predict", tmp_path / "model", "-", stdin=rows.to_csv(index=False)).stderr

    assert "These are training rows" in said(X[:400][::-1])
    assert f"accuracy is {found['score']:.3f}" in said(X[:400])
    assert "training rows" not in said(X[400:])
    assert coarse or "3 of these 203 rows are training rows" in said(X[397:])
