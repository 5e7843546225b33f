"""`fit` and `predict` on files that were once misread."""

import datetime
import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

import oobforest
from oobforest.reading import grids
from oobforest.runtime.files import replacing
from tests.cli.test_commands import fit, run
from tests.reading.test_reading import read

RELEASED = Path(__file__).parent / "released"


def predict(*arguments, **options):
    return pd.read_csv(io.StringIO(run("predict", *arguments, **options).stdout))


def save_tree(path, X, y):
    oobforest.RandomForestRegressor(1, bootstrap=False, max_features=None).fit(X, y).save(path)
    return path


def write_sheet(path, values, number_format, **options):
    with xlsxwriter.Workbook(path, options) as book:
        sheet = book.add_worksheet()
        sheet.write_row(1, 1, ["x", "price"])
        sheet.write_column(2, 1, values, book.add_format({"num_format": number_format}))
        sheet.write_column(2, 2, range(len(values)))


def test_released_models_keep_their_answers():
    new = RELEASED / "new.csv"
    pd.testing.assert_frame_equal(
        predict(RELEASED / "command.oob", new), pd.read_csv(RELEASED / "command.csv")
    )
    expected = pd.read_csv(RELEASED / "python.csv")["prediction"]
    model = oobforest.load(RELEASED / "python.oob")
    np.testing.assert_allclose(model.predict(pd.read_csv(new, sep=";", dtype=str)), expected)
    np.testing.assert_allclose(predict(RELEASED / "python.oob", new)["prediction"], expected)


def test_a_total_is_not_trained_on(tmp_path):
    rows = "".join(f"r{x % 3},{x},{10 * x}\n" for x in range(80))
    (tmp_path / "t").write_text(f"region,x,y\n{rows}Total,3160,31600\nSource: ONS,,\n")
    result = fit(tmp_path / "t", "--target", "y", "--trees", 20, "--keep", "x")
    assert (result["rows"], result["score"] > 0.99) == (80, True)


def test_predict_writes_a_row_for_each_of_a_brand_called_total(tmp_path):
    X = pd.DataFrame({"brand": np.repeat(["BP", "Shell", "Total"], [27, 27, 26]), "x": np.arange(80)})
    model = save_tree(tmp_path / "m", X, X["x"])
    assert predict(model, "-", stdin=X.to_csv(index=False))["prediction"].tolist() == list(range(80))


@pytest.mark.parametrize("trained_on", ["t.csv", "t.xlsx"])
def test_percentages_are_the_same_in_text_and_in_a_workbook(tmp_path, trained_on):
    shares = [7, 29, 57, 90] * 10
    (tmp_path / "t.csv").write_text("x,price\n" + "".join(f"{x}%,{y}\n" for y, x in enumerate(shares)))
    write_sheet(tmp_path / "t.xlsx", [share / 100 for share in shares], "0%")
    run("fit", tmp_path / trained_on, "--target", "price", "--trees", 20, "--save", tmp_path / "m")
    from_text, from_sheet = (predict(tmp_path / "m", tmp_path / name) for name in ("t.csv", "t.xlsx"))
    pd.testing.assert_frame_equal(from_text, from_sheet)
    assert from_text["prediction"].nunique() == 4


@pytest.mark.parametrize("date_1904", [False, True])
@pytest.mark.parametrize(("days", "shown"), [([1.5, 0.25, 70.5], "[h]:mm:ss"), ([0.5, 0.25, 0], "hh:mm")])
def test_a_workbooks_times_are_seconds(tmp_path, days, shown, date_1904):
    study = read(tmp_path, lambda path: write_sheet(path, days, shown, date_1904=date_1904))
    assert study.X["x"].to_list() == [86_400 * day for day in days]


def test_na_may_be_a_class(tmp_path):
    def classes(labels, **options):
        text = "x,price\n" + "".join(f"1,{label}\n" for label in labels * 3)
        return set(read(tmp_path, text, **options).y)

    assert classes(["EU", "NA", "AS"]) == {"EU", "NA", "AS"}
    assert classes(["EU", "NA", "AS"], missing=["NA"]) == {"EU", "AS"}
    assert classes(["EMEA", "NA", "APAC"], category=["price"]) == {"EMEA", "NA", "APAC"}
    assert classes(["yes", "NA", "no"]) == {"yes", "no"}


def test_birth_dates_are_in_the_past_in_both_commands_and_in_python(tmp_path):
    years = list(range(40, 100))
    (tmp_path / "t").write_text("born,y\n" + "".join(f"13/03/{year},{year}\n" for year in years))
    assert read(tmp_path, (tmp_path / "t").read_text(), "y").X["born"][0] == datetime.datetime(1940, 3, 13)
    said = run("fit", tmp_path / "t", "--target", "y", "--trees", 20, "--save", tmp_path / "m").stdout
    assert "as 1940 to 1999" in said
    assert predict(tmp_path / "m", "-", stdin="born\n01/03/45\n")["prediction"][0] == pytest.approx(45, abs=2)
    assert oobforest.load(tmp_path / "m").predict({"born": "01/03/45"}) == pytest.approx(45, abs=2)


def test_a_stray_zip_code_names_every_way_out(tmp_path):
    text = "zip,price\n" + "".join(f"{55500 + row},{row}\n" for row in range(50)) + "55555-0100,1\n"
    with pytest.raises(ValueError, match=r"row 52 has '55555-0100'.*--missing.*--category.*--drop"):
        read(tmp_path, text)


def test_a_number_that_means_a_gap_does_so_in_any_spelling(tmp_path):
    table = pd.DataFrame({"x": [1.5, -200, 2, 3], "price": [1, 2, 3, -200]})
    for content in (table.to_csv(index=False, sep=";", decimal=","), table.to_parquet):
        assert read(tmp_path, content, missing=["-200"]).X["x"].to_list() == [1.5, None, 2]


def test_the_order_of_the_file_may_be_the_time(tmp_path):
    assert read(tmp_path, "x,price\n5,1\n4,2\n", time="row").time.to_list() == [2, 3]


def test_predict_waits_for_a_later_row_to_show_the_order_of_dates(tmp_path, monkeypatch):
    monkeypatch.setattr(grids, "_CELLS_PER_BATCH", 100)
    days = pd.to_datetime(["2020-01-02", "2020-02-01", "2020-01-31"])
    model = save_tree(tmp_path / "m", pd.DataFrame({"day": days, "x": 0}), [1, 2, 3])
    doubtful = "day,x\n" + "01/02/2020,0\n" * 40_000
    assert predict(model, "-", stdin=doubtful + "01/31/2020,0\n")["prediction"].tolist() == [1] * 40_000 + [3]
    assert "--dates" in run("predict", model, "-", stdin=doubtful, fails=True).stderr
    late_mistake = run("predict", model, "-", "--dates", "mdy", stdin=doubtful + "soon,0\n", fails=True)
    assert (late_mistake.stdout, "row 40002" in late_mistake.stderr) == ("", True)


def test_the_training_files_encoding_is_remembered(tmp_path):
    (tmp_path / "t").write_text("name,y\n" + "Wąs,1.5\nŁoś,5.5\nNowak,9.5\n" * 20, encoding="cp1250")
    run(
        "fit",
        tmp_path / "t",
        "--target",
        "y",
        "--trees",
        20,
        "--encoding",
        "cp1250",
        "--save",
        tmp_path / "m",
    )
    for encoding in ("cp1250", "utf-8"):
        text = "name\nŁoś\nWąs\n".encode(encoding)
        assert predict(tmp_path / "m", "-", stdin=text)["prediction"].tolist() == [5.5, 1.5]


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's devices")
def test_standard_output_is_appended_to(tmp_path):
    (tmp_path / "log").write_text("before\n")
    code = (
        "from oobforest.runtime.files import *\nwith replacing('/dev/stdout') as file: file.write(b'after')"
    )
    with (tmp_path / "log").open("a") as log:
        subprocess.run([sys.executable, "-c", code], stdout=log, check=True)
    assert (tmp_path / "log").read_text() == "before\nafter"


def test_a_full_disk_names_the_file(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "out").write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="No space") as caught, replacing(tmp_path / "out") as file:
        file.write(b"new")
    assert caught.value.filename == str(tmp_path / "out")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
