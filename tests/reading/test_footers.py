"""A row is dropped only on evidence."""

import numpy as np
import polars as pl
import pytest

from oobforest.reading import grids
from oobforest.reading.options import FileOptions
from oobforest.reading.sources import open_source

SHOPS = "shop,x,y\n" + "".join(f"s{row},{row},{10 * row}\n" for row in range(1, 41))  # sums: 820 and 8200


def count(tmp_path, text):
    (tmp_path / "table").write_text(text, encoding="utf_8")
    with open_source(FileOptions(str(tmp_path / "table")), ["y"]) as source:
        return len(pl.concat(source.batches)), " ".join(source.notes)


@pytest.mark.parametrize(
    "footer",
    [
        "Total,820,8200\nSource: ONS,,\n",
        ",820,8200\n",
        'All shops,820,"8,200"\n',
        "Summe,,8200\n\nStatistisches Bundesamt,,\n",
        "Total,20.5,8200\n",
        "Total,821,8199\n",
        "Total,820,8200\nAverage,20.5,205\n,,\n,,\n",
        "Source: ONS, 2021\n",
        "* provisional,,\nAll figures are in thousands,,\n",
        "(40 rows)\n",
        "```\n",
    ],
)
def test_totals_and_notes_are_left_out(tmp_path, footer):
    rows, notes = count(tmp_path, SHOPS + footer)
    assert rows == 40
    assert "from row 42" in notes


@pytest.mark.parametrize("last", ["Total,41,410\n", "s41,820,5\n", "s41,,\n", "Shell,,\n", ",,410\n"])
def test_a_last_row_of_data_stays(tmp_path, last):
    assert count(tmp_path, SHOPS + last)[0] == 41


@pytest.mark.parametrize("before", ["", "Jaws,1\nAlien,\nHeat,2\nUp,3\n"])
def test_rows_that_still_lack_their_target_are_no_notes(tmp_path, before):
    text = f"title,y\n{before}Rocky,\nThe Good and the Bad,\n,\nTotal Recall,\n"
    assert count(tmp_path, text)[0] == 3 + before.count("\n")


def test_a_brand_may_be_called_total(tmp_path):
    brands = np.repeat(["BP", "Shell", "Total"], [27, 27, 26])
    text = "brand,x,y\n" + "".join(f"{brand},{row},{row % 7}\n" for row, brand in enumerate(brands))
    assert count(tmp_path, text) == (80, "")


@pytest.mark.parametrize(
    "values", [[1, 2, 3], [1, 2, 3, 6], [2**power for power in range(14)], [0] * 9, [1, -1, 1, -1, 1, 1]]
)
def test_a_sum_by_accident_is_data(tmp_path, values):
    assert count(tmp_path, "x,y\n" + "".join(f"{v},{v}\n" for v in values))[0] == len(values)


def test_sums_run_across_batches_and_decimal_commas(tmp_path, monkeypatch):
    monkeypatch.setattr(grids, "_CELLS_PER_BATCH", 100)
    assert count(tmp_path, "x;y\n" + "a;1,25\n" * 40_000 + "Gesamt;50.000,00\n")[0] == 40_000
