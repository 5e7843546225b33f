import csv
import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import oobforest
from oobforest.cli.main import app
from tests import samples


def run(*arguments, stdin=None, fails=False):
    result = CliRunner().invoke(app, list(map(str, arguments)), input=stdin, catch_exceptions=False)
    assert (result.exit_code != 0) == fails, result.output
    return result


def fit(*arguments):
    return json.loads(run("fit", *arguments, "--json").stdout)


def test_the_main_job_fits_a_screen():
    command = [sys.executable, "-m", "oobforest", "fit", "-", "--target", "species"]
    text = subprocess.run(
        command, input=samples.PENGUINS.read_text(), capture_output=True, text=True, check=True
    ).stdout
    for words in (
        "344 rows",
        "classification",
        "Out-of-bag accuracy: 0.9",
        "95% interval",
        "Baseline: 0.442",
        "Coverage: 100%",
        "bill_length_mm",
    ):
        assert words in text
    assert len(text.splitlines()) <= 30


def test_help_imports_nothing_heavy():
    code = "import sys, oobforest.cli.main; print(*sys.modules)"
    assert not {"numpy", "polars", "sklearn"} & set(
        subprocess.check_output([sys.executable, "-c", code], text=True).split()
    )


def test_json_holds_what_python_gives():
    result = fit(samples.PENGUINS, "--target", "species", "--trees", 50, "--seed", 3, "--metric", "brier")
    model = oobforest.RandomForestClassifier(50, random_state=3).fit(*samples.real("penguins"))
    assert (result["task"], result["rows"], result["metric"], result["coverage"]) == (
        "classification",
        344,
        "brier",
        1,
    )
    assert (result["score"], *result["interval"]) == (
        model.oob_.score("brier"),
        *model.oob_.interval("brier"),
    )
    assert result["features"]["island"] == "category"
    assert next(iter(result["importance"])) == "bill_length_mm"


def test_vowel_with_and_without_its_group():
    plain, grouped = (
        fit(samples.path_of("vowel"), "--target", "vowel", "--trees", 100, *more)
        for more in ([], ["--group", "speaker"])
    )
    assert (plain["findings"][0]["kind"], plain["findings"][0]["columns"]) == ("groups", ["speaker"])
    assert "speaker" not in grouped["features"]
    assert grouped["score"] == pytest.approx(0.55, abs=0.04)


def test_weather_with_and_without_its_time():
    plain, timed = (
        fit(samples.path_of("weather"), "--target", "pressure", "--trees", 40, *more)
        for more in ([], ["--time", "time_hour"])
    )
    assert "time" in [finding["kind"] for finding in plain["findings"]]
    assert (plain["features"]["time_hour"], plain["rows"]) == ("date", 7875)
    assert "831" in plain["notes"][1]
    assert max(timed["score"], timed["forward_score"]) < 0.35


def test_identifiers_are_set_aside_unless_kept(tmp_path):
    X, y = samples.clinic()
    X.assign(sick=y).to_csv(tmp_path / "clinic.csv", index=False)
    plain, kept = (
        fit(tmp_path / "clinic.csv", "--target", "sick", "--trees", 30, *more)
        for more in ([], ["--keep", "record", "--drop", "age"])
    )
    assert list(plain["features"]) == ["smoker", "age", "exercise"]
    assert ("identifier", ["record"]) in [
        (finding["kind"], finding["columns"]) for finding in plain["findings"]
    ]
    assert list(kept["features"]) == ["smoker", "exercise", "record"]


def test_tuning_and_calibration():
    result = fit(samples.path_of("sonar"), "--target", "Class", "--tune", "--calibrate", "--trees", 60)
    assert set(result["tuning"]["params"]) == {"max_features", "min_samples_leaf"}
    assert any(note.startswith("Calibrat") for note in result["notes"])


def test_predict_reads_as_training_did(tmp_path):
    (tmp_path / "train.csv").write_text(
        "code,day,y\n"
        + "007,25/01/2020,1.5\n7,25/01/2020,10.5\nA1,25/06/2020,20.5\n007,25/06/2020,30.5\n" * 20
    )
    run("fit", tmp_path / "train.csv", "--target", "y", "--save", tmp_path / "m", "--trees", 20)
    result = run(
        "predict",
        tmp_path / "m",
        "-",
        stdin="extra;day;code\nx;01/02/2020;007\n;01/02/2020;7\nx;01/07/2020;007\nx;;new\n",
    )
    table = pd.read_csv(io.StringIO(result.stdout))
    assert table["prediction"].tolist()[:3] == [1.5, 10.5, 30.5]
    assert (len(table), list(table)) == (4, ["prediction", "low", "high"])
    assert "never saw" in result.stderr


def test_predict_streams_a_model_saved_from_python(tmp_path):
    X, y = samples.mixed()
    X = X.assign(grade=pd.Categorical(np.arange(400) % 3))
    model = oobforest.RandomForestRegressor(10).fit(X, y)
    model.save(tmp_path / "m")
    many = pd.concat([X] * 200)
    for write in (many.to_csv, many.to_parquet):
        write(tmp_path / "new", index=False)
        run("predict", tmp_path / "m", tmp_path / "new", "--out", tmp_path / "out.csv", "--level", 0.8)
        np.testing.assert_allclose(
            pd.read_csv(tmp_path / "out.csv"),
            np.column_stack([model.predict(many), model.predict_interval(many, 0.8)]),
        )


def test_a_row_of_empty_cells_keeps_its_place(tmp_path):
    oobforest.RandomForestRegressor(1, bootstrap=False).fit(
        pd.DataFrame({"x": [1, 1, 5], "z": 0}), [1, 1, 5]
    ).save(tmp_path / "m")
    assert run("predict", tmp_path / "m", "-", stdin="x,z\n5,0\n,\n\n5,0\n,\n").stdout.split() == [
        "prediction",
        "5.0",
        "1.0",
        "5.0",
    ]


def test_noise_does_not_beat_the_baseline(tmp_path):
    rng = np.random.default_rng(0)
    pd.DataFrame({"x": rng.normal(size=300), "y": rng.random(300) < 0.45}).to_csv(
        tmp_path / "t.csv", index=False
    )
    text = run("fit", tmp_path / "t.csv", "--target", "y", "--metric", "f1", "--trees", 40).stdout
    assert "F1 for 'True'" in text
    assert "by always saying 'True'" in text
    assert "beats" not in text


def test_text_stays_text(tmp_path):
    X, y = samples.classes(k=3)
    frame = pd.DataFrame(X, columns=["[red]", "\x1b[2J", "$x$", "<b>"]).assign(
        y=np.array(["=1+1", "-1", "@a"])[y]
    )
    frame.to_csv(tmp_path / "t.csv", index=False)
    text = run(
        "fit",
        tmp_path / "t.csv",
        "--target",
        "y",
        "--trees",
        20,
        "--save",
        tmp_path / "m",
        "--report",
        tmp_path / "r.html",
    ).stdout
    assert "[red]" in text
    assert "\x1b" not in text
    assert "<b>" not in (tmp_path / "r.html").read_text()
    rows = list(
        csv.DictReader(io.StringIO(run("predict", tmp_path / "m", tmp_path / "t.csv", "--level", 0.9).stdout))
    )
    assert {row["prediction"] for row in rows} == {"'=1+1", "-1", "'@a"}
    assert not any(row["set"].startswith(("=", "@")) for row in rows)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit", "absent.csv", "--target", "x"], "absent.csv: No such file"),
        (["fit", "p.csv", "--target", "specis"], "Did you mean 'species'"),
        (["fit", "p.csv", "--target", "species", "--trees", "0"], "--trees must be"),
        (["fit", "p.csv", "--target", "species", "--metric", "r2"], "does not apply"),
        (["fit", "p.csv", "--target", "species", "--task", "regression"], "needs numbers"),
        (
            ["fit", "p.csv", "--target", "species", "--group", "sex"],
            "'sex' is missing in 11 row(s), first in row 5",
        ),
        (["fit", "p.csv", "--target", "species", "--time", "island"], "'island' holds text"),
        (["fit", "p.csv", "--target", "species", "--report", "./p.csv"], "would overwrite an input"),
        (["fit", "p.csv", "--target", "species", "--save", "link.csv"], "would overwrite an input"),
        (["fit", "p.csv", "--target", "species", "--save", "o", "--report", "o"], "another output"),
        (["fit", "p.csv", "--target", "species", "--save", "no/m"], "folder does not exist"),
        (["predict", "p.csv", "p.csv"], "not an oobforest model"),
        (["predict", "m", "p.csv", "--out", "m"], "would overwrite an input"),
    ],
)
def test_mistakes_get_a_sentence(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "p.csv").write_bytes(samples.PENGUINS.read_bytes())
    (tmp_path / "link.csv").hardlink_to(tmp_path / "p.csv")
    assert message in run(*arguments, fails=True).stderr
    assert (tmp_path / "p.csv").read_bytes() == samples.PENGUINS.read_bytes()


def test_predicting_does_not_wait_for_scikit_learn(tmp_path):
    X, y = samples.mixed()
    oobforest.RandomForestRegressor(20).fit(X, y).save(tmp_path / "model")
    X.to_csv(tmp_path / "new.csv", index=False)
    command = [sys.executable, "-X", "importtime", "-m", "oobforest", "predict", "model", "new.csv"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout.startswith("prediction,low,high")
    assert "numba" in done.stderr
    assert "sklearn" not in done.stderr


@pytest.mark.parametrize("row", [7, 152, 2900])
def test_a_typo_is_blamed_and_counted_over_the_whole_file(tmp_path, row):
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(3000) // 120, "D")
    table = pd.DataFrame({"day": days.strftime("%m/%d/%Y"), "y": np.arange(3000) % 17})
    table.to_csv(tmp_path / "clean.csv", index=False)
    run("fit", tmp_path / "clean.csv", "--target", "y", "--trees", 20, "--save", tmp_path / "model")
    table.loc[[row - 2, 2990, 2999], "day"] = "25/01/2020"
    table.to_csv(tmp_path / "typo.csv", index=False)
    for command in (("fit", "--target", "y"), ("predict", tmp_path / "model")):
        message = run(*command, tmp_path / "typo.csv", fails=True).stderr
        assert f"row {row} has '25/01/2020', and 2 more rows" in message
