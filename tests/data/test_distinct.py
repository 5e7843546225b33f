"""Text is read alike from every library and layout in memory."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oobforest.data.blocks import split_table
from oobforest.data.columns import read_column
from oobforest.data.iso import iso_seconds
from oobforest.data.schema import Schema

# Few letters make texts that share their first or last word, at every length around 8, 12 and 16 bytes.
CELLS = st.none() | st.text("a\0é", max_size=4) | st.builds("{}{}{}".format, *[st.text("ab", max_size=9)] * 3)


def arrow_table(kind):
    def build(columns):
        arrays = {name: pa.array(cells, kind) for name, cells in columns.items()}
        # Each column is cut in another place.
        cut = {name: [own[:i], own[i:]] for i, (name, own) in enumerate(arrays.items())}
        return pa.table({name: pa.chunked_array(parts) for name, parts in cut.items()})

    return build


def polars_table(columns):
    table = pl.DataFrame(columns, dict.fromkeys(columns, pl.String))
    return pl.concat([table[:2], table[2:]], rechunk=False)


FORMS = {
    "objects": lambda columns: pd.DataFrame(columns, dtype=object),
    "python text": lambda columns: pd.DataFrame(columns, dtype=pd.StringDtype("python")),
    "arrow text": lambda columns: pd.DataFrame(columns, dtype=pd.StringDtype("pyarrow")),
    "polars": polars_table,
    "string": arrow_table(pa.string()),
    "large string": arrow_table(pa.large_string()),
    "string view": arrow_table(pa.string_view()),
}


def assert_holds(column, cells):
    read = read_column(column, "A column")
    assert read.levels == [cell for cell in dict.fromkeys(cells) if cell is not None]
    assert np.array([*read.levels, None], object)[read.values].tolist() == cells


@pytest.mark.parametrize("form", FORMS)
@settings(max_examples=25, deadline=None, derandomize=True)
@given(pool=st.lists(CELLS, min_size=1, max_size=12), n_rows=st.integers(1, 40), skipped=st.integers(0, 11))
def test_every_cell_keeps_its_text(form, pool, n_rows, skipped):
    picks = np.random.default_rng(n_rows).integers(len(pool), size=(3, skipped + n_rows))
    columns = {name: [pool[pick] for pick in own] for name, own in zip("xyz", picks, strict=True)}
    _, read = split_table(FORMS[form](columns)[skipped:], ())
    for column, cells in enumerate(columns.values()):
        assert_holds(read[column], cells[skipped:])


@pytest.mark.parametrize("form", FORMS)
def test_long_columns_of_many_levels(form):
    picks = np.random.default_rng(0).integers(6000, size=(10, 30_000))
    shared = [f"level {number}" for number in range(6000)]
    columns = {f"c{i}": [shared[pick % (7 + 700 * i)] for pick in own] for i, own in enumerate(picks)}
    columns["copies"] = [f"level {pick % 5}" for pick in picks[0]]
    _, read = split_table(FORMS[form](columns), ())
    for column, cells in enumerate(columns.values()):
        assert_holds(read[column], cells)


def test_names_that_polars_could_take_for_patterns():
    frame = pl.DataFrame({"a": ["x", "y"], "b": ["v", "u"], "c": ["s", "s"], "d": ["q", None]})
    frame.columns = ["", "column_0", "^.*$", "*"]
    np.testing.assert_array_equal(Schema.learn(frame)[1], [[0, 1, 0, 0], [1, 0, 0, np.nan]])


def test_a_wide_frame_is_read_as_its_columns_are():
    rng = np.random.default_rng(0)
    numbers = {f"n{i}": rng.integers(2, size=50).astype([int, float, bool][i % 3]) for i in range(20)}
    cells = ["a", "b", None, float("nan"), pd.NA]
    texts = {f"t{i}": pd.Series([cells[j] for j in rng.integers(5, size=50)], dtype=object) for i in range(9)}
    frame = pd.DataFrame(numbers | texts).sample(frac=1, axis=1, random_state=0)
    before = frame.copy()
    expected = np.hstack([Schema.learn(frame[[name]])[1] for name in frame])
    schema, matrix = Schema.learn(frame)
    np.testing.assert_array_equal(matrix, expected)
    np.testing.assert_array_equal(schema.encode(frame), expected)
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%SZ"])
def test_iso_dates(form):
    times = [datetime.datetime(1969, 12, 31, 23, 59, 58), datetime.datetime(2024, 2, 29, 1, 2, 3)]
    texts = [time.strftime(form) for time in times]
    expected = [datetime.datetime.strptime(text, form).replace(tzinfo=datetime.UTC) for text in texts]
    assert iso_seconds(texts).tolist() == [time.timestamp() for time in expected]


@pytest.mark.parametrize("other", ["2023-02-29", "0023-02-01", "2023-2-011", "2023-02-01 ", "", None, 5])
def test_other_cells_are_no_iso_dates(other):
    assert iso_seconds(["2020-01-01", other]) is None
