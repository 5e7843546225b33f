"""A table saved as people save it reads as the clean one does."""

import gzip

import numpy as np
import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from oobforest.cli.options import Roles
from oobforest.cli.study import prepare
from oobforest.reading.options import FileOptions

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "city": RNG.choice(["Zürich", "São Paulo", "New York, NY", "None", None], 60),
        "when": pd.Timestamp("2021-01-01") + pd.to_timedelta(RNG.integers(0, 700, 60), "D"),
        "income": np.where(RNG.random(60) < 0.1, np.nan, RNG.normal(5000, 4000, 60).round(2)),
        "code": RNG.choice(["007", "012", "100"], 60),
        "member": RNG.random(60) < 0.5,
        "price": RNG.normal(size=60) / 1000,
    }
)
CLEAN = TABLE.to_csv(index=False)


def csv(**options):
    return TABLE.to_csv(index=False, **options)


def spelled(form, **options):
    return TABLE.assign(income=TABLE["income"].map(form, na_action="ignore")).to_csv(index=False, **options)


def read(
    tmp_path,
    content,
    target="price",
    sheet=None,
    missing=(),
    decimal=None,
    dates=None,
    encoding=None,
    separator=None,
    **roles,
):
    path = tmp_path / "table [1].dat"
    if callable(content):
        content(path)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    roles = {"group": None, "time": None, "drop": [], "keep": [], "category": [], "task": None} | roles
    return prepare(
        FileOptions(str(path), sheet, list(missing), decimal, dates, encoding, separator),
        Roles(target, **roles),
    )


def workbook(path, sheets=("data",)):
    with path.open("wb") as file, pd.ExcelWriter(file, engine="xlsxwriter") as book:
        pd.DataFrame({"About": ["Notes"]}).to_excel(book, sheet_name="cover", index=False)
        for name in sheets:
            TABLE.to_excel(book, sheet_name=name, index=False, startrow=2, startcol=1)
            book.sheets[name].write(0, 1, "Sales report")


SAVINGS = {
    "semicolons and decimal commas": csv(sep=";", decimal=","),
    "the same in Windows-1252, under titles": (
        "Bericht, 2021\r\n\r\n" + csv(sep=";", decimal=",", date_format="%d.%m.%Y", lineterminator="\r\n")
    ).encode("cp1252"),
    "quoted decimal commas": csv(decimal=","),
    "tabs in UTF-16": csv(sep="\t").encode("utf-16"),
    "bars": csv(sep="|"),
    "a byte-order mark": CLEAN.encode("utf-8-sig"),
    "old line ends": CLEAN.replace("\n", "\r"),
    "padded titles and blank rows": "Sales,,,,,\nBy,price,,,,\n,,,,,\n"
    + CLEAN.replace("\n", "\n\n", 5)
    + ",,,,,\n",
    "a separator hint": "sep=;\n" + csv(sep=";"),
    "stray spaces": csv(sep=";").replace(";", " ; "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "a footer": CLEAN + "Total,,,,,12\nSource: the shop\n",
    "thousands": spelled("{:,.2f}".format),
    "German thousands": spelled(
        lambda v: f"{v:_.2f}".replace(".", ",").replace("_", "."), sep=";", decimal=","
    ),
    "French thousands": spelled(
        lambda v: f"{v:_.2f} €".replace(".", ",").replace("_", "\u202f"), sep=";", decimal=","
    ),
    "accounting": spelled(lambda v: f"${v:,.2f}" if v >= 0 else f"(${-v:,.2f})"),
    **{f"gaps as {word}": csv(na_rep=word) for word in ("NA", "n/a", "NULL", "#N/A", "?", "-")},
    **{
        f"dates as {form}": csv(date_format=form)
        for form in (
            "%d/%m/%Y",
            "%m/%d/%y",
            "%d %b %Y",
            "%B %d, %Y",
            "%Y-%m-%dT%H:%M:%SZ",
            "%m/%d/%Y %I:%M %p",
        )
    },
    "gzip": gzip.compress(CLEAN.encode()),
    "a workbook": workbook,
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_every_saving_gives_the_clean_table(tmp_path, saving):
    clean, other = read(tmp_path, CLEAN), read(tmp_path, SAVINGS[saving])
    assert_frame_equal(other.X, clean.X, check_exact=True)
    np.testing.assert_allclose(other.y, TABLE["price"], rtol=1e-14)


def test_the_clean_table_is_read_rightly(tmp_path):
    for content in (CLEAN, TABLE.to_parquet):
        X = read(tmp_path, content).X
        assert_frame_equal(X, pl.from_pandas(TABLE.drop(columns="price")), check_dtypes=False)


def test_types_and_encoding_come_from_all_rows(tmp_path):
    text = (
        "x,name,price\n"
        + "".join(f"{row % 7},plain,{row % 50}\n" for row in range(30_000))
        + '0.5,"é, b",3\n'
    )
    assert read(tmp_path, text.encode("cp1252")).X.row(-1) == (0.5, "é, b")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "Bern,2021-01-01,oops,007,True,1\n", "'income' holds numbers, but row 62 has 'oops'"),
        (CLEAN + "Bern,soon,1,007,True,1\n", "'when' holds dates, but row 62 has 'soon'"),
        (CLEAN + "Bern,2021-01-01,inf,007,True,1\n", "'income' holds an infinity in row 62"),
        (CLEAN + "Bern,2021-01-01,1\n", "Row 62 has 3 cells"),
        (CLEAN + "Bern, CH,2021-01-01,1,007,True,1\n", "Row 62 has 7 cells"),
        ('a,price\n1,2\n"b,3\nc,4\n', "Row 3 opens a quotation mark"),
        ("day,price\n01/02/2020,1\n03/04/2020,2\n", "day or the month first.*--dates"),
        ("x;price\n1.234;1\n987;2\n", "decimal point or a decimal comma.*--decimal"),
        (CLEAN.replace("price", "prize"), "Did you mean 'prize'"),
        (CLEAN.replace("code", "city"), "More than one column is named 'city'"),
        ("", "empty"),
        ("a,price\n", "no rows"),
        (gzip.compress(CLEAN.encode())[:-30], "cut short"),
        (b"PAR1" + bytes(50), "damaged"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "not text"),
        (lambda path: workbook(path, ["a", "b"]), "'a', 'b'. Choose one with --sheet"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 60 else "",
)
def test_what_cannot_be_read_is_named(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content)


def test_options_settle_what_the_file_leaves_open(tmp_path):
    study = read(
        tmp_path,
        "x;day;price\n1.234;01/02/2020;1\nlost;03/04/2020;2\n987;03/04/2020;2\n",
        decimal="comma",
        dates="dmy",
        missing=["lost"],
    )
    assert study.X["x"].to_list() == [1234, None, 987]
    assert study.X["day"].dt.month().to_list() == [2, 4, 4]
    assert len(read(tmp_path, lambda path: workbook(path, ["a", "b"]), sheet="b").y) == 60


def test_months_clock_times_and_compact_dates(tmp_path):
    text = (
        "a,b,c,at,day,price\n2020-07,07/2020,Jul 2020,1:30,20200701,TRUE\n2020-08,8/2020,August "
        "2020,12:00:05,20200801,True\n"
    )
    study = read(tmp_path, text + text.splitlines()[1].replace("TRUE", "FALSE"), time="day")
    assert [column.dt.month().to_list() for column in (*study.X[:, :3], study.time)] == [[7, 8, 7]] * 4
    assert study.X["at"].to_list() == [5400, 43205, 5400]
    assert study.y.to_list() == ["TRUE", "TRUE", "FALSE"]


def test_mixed_codes_become_categories_aloud(tmp_path):
    study = read(tmp_path, "children,price\n" + "0,1\n1,2\n2,3\n3+,4\n" * 5)
    assert study.X["children"].dtype == pl.Categorical
    assert "Read 'children' as categories" in study.notes[1]


def test_a_long_column_of_measurements_is_read_exactly(tmp_path):
    table = pl.DataFrame({"x": np.tile(RNG.normal(size=1500), 2), "price": RNG.normal(size=3000)})
    assert read(tmp_path, table.write_csv()).X["x"].equals(table["x"])
