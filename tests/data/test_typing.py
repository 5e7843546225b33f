"""One rule types a column and matches its levels, whatever holds it."""

import datetime
import pickle
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

import oobforest
from oobforest import BaggingRegressor, RandomForestRegressor
from oobforest.data.cells import read_dates
from oobforest.data.frames import take_columns, take_rows
from oobforest.data.parsing import cells_of, type_cells
from oobforest.data.schema import Schema
from oobforest.data.text import is_ordinary
from oobforest.data.vectors import read_complete, read_vector
from oobforest.distributed.schema import merge_surveys, survey_columns
from tests import samples

pytestmark = pytest.mark.filterwarnings("error", "ignore:X does not have valid feature names")

NAN = np.nan
HOLDERS = {
    "pandas": lambda cells: pd.DataFrame({"a": cells}),
    "objects": lambda cells: pd.DataFrame({"a": pd.Series(cells, dtype=object)}),
    "python strings": lambda cells: pd.DataFrame({"a": pd.Series(cells, dtype="string[python]")}),
    "polars": lambda cells: pl.DataFrame({"a": cells}),
    "arrow": lambda cells: pa.concat_tables([pa.table({"a": cells})[:1], pa.table({"a": cells})[1:]]),
    "numpy": lambda cells: np.array(cells, object)[:, None],
    "records": lambda cells: [{"a": cell} for cell in cells],
}
CATEGORICALS = {
    "pandas": lambda cells: pd.DataFrame({"a": pd.Categorical(cells)}),
    "polars": lambda cells: pl.DataFrame({"a": cells}).cast(pl.String).cast(pl.Categorical),
    "arrow": lambda cells: pa.table({"a": pa.array(cells).dictionary_encode()}),
}
AMOUNTS = [f"{value}.5" for value in range(30)]


def day(text):
    return pd.Timestamp(text).timestamp()


def learn(cells, **options):
    return Schema.learn(HOLDERS["objects"](cells), **options)[0]


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (["29.85", " ", "1,200.5", None, "NA"], "numeric", [29.85, NAN, 1200.5, NAN, NAN]),
        (["1,5", "2.000,25", "1.000"], "numeric", [1.5, 2000.25, 1000]),
        (["$5", "(7)", "12%", "1:30", "TRUE"], "numeric", [5, -7, 12, 5400, 1]),
        (["2020-01-31", "", "2021-02-01"], "date", [day("2020-01-31"), NAN, day("2021-02-01")]),
        (["31/01/2020", "01/02/2020"], "date", [day("2020-01-31"), day("2020-02-01")]),
        (["1/31/20 1:05 PM", "1/2/20"], "date", [day("2020-01-31 13:05"), day("2020-01-02")]),
        (["2020-01-31T10:00:00.25-05:30"], "date", [day("2020-01-31 15:30:00.25")]),
        (
            ["2020-01-31 10:00", "2020-01-31T11:00:05Z"],
            "date",
            [day("2020-01-31 10:00"), day("2020-01-31 11:00:05")],
        ),
        (["13/03/40", "17/03/99"], "date", [day("1940-03-13"), day("1999-03-17")]),
        (["007", "012", "100"], "category", [0, 1, 2]),
        (["0", "1", "2", "3+"], "category", [0, 1, 2, 3]),
        (["1", "2"] * 20 + ["many"], "category", [0, 1] * 20 + [2]),
        (["b", None, "a"], "category", [1, NAN, 0]),
    ],
)
def test_text_is_typed_alike_in_every_library(holder, cells, kind, values):
    schema, matrix = Schema.learn(HOLDERS[holder](cells))
    assert schema.kind(0) == kind
    assert_array_equal(matrix[:, 0], values)
    for hold in HOLDERS.values():
        assert_array_equal(schema.encode(hold(cells * 20))[:, 0], values * 20)
        assert_array_equal(schema.encode(hold(cells[-1:]))[:, 0], values[-1:])


@pytest.mark.parametrize("hold", [*HOLDERS.values(), *CATEGORICALS.values()])
def test_a_long_column_is_read_as_a_short_one_is(hold):
    schema, matrix = Schema.learn(hold(["b", None, "a"] * 1000))
    assert_array_equal(matrix[:, 0], [1, NAN, 0] * 1000)
    assert_array_equal(schema.encode(hold(["b ", None, "a", "z"] * 1000))[:, 0], [1, NAN, 0, NAN] * 1000)


def test_dates_left_as_text_carry_a_trend(tmp_path):
    days = pd.date_range("2020-01-01", periods=900)
    X, y = pd.DataFrame({"day": days.strftime("%d/%m/%Y")}), np.arange(900.0)
    model = RandomForestRegressor(20, random_state=0).fit(X, y)
    assert model.oob_score_ > 0.99
    model.save(tmp_path / "model")
    for copy in (oobforest.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        for value in ("01/02/2020", "2020-02-01", datetime.date(2020, 2, 1)):
            assert copy.predict({"day": value}) == pytest.approx(31, abs=2)


def test_two_digit_years_that_run_on_from_now_are_in_the_future():
    years = datetime.date.today().year + np.arange(-5, 20)
    matrix = Schema.learn(pd.DataFrame({"due": [f"25/01/{year % 100:02}" for year in years]}))[1]
    assert_array_equal(matrix[:, 0], [day(f"{year}-01-25") for year in years])


@pytest.mark.parametrize("holder", CATEGORICALS)
def test_what_is_declared_a_category_stays_one(holder):
    assert Schema.learn(CATEGORICALS[holder](AMOUNTS))[0].levels == {0: sorted(AMOUNTS)}
    assert learn(AMOUNTS, categorical=["a"]).levels == {0: sorted(AMOUNTS)}


def test_stray_words_are_missing_and_named_once():
    with pytest.warns(UserWarning, match="'a' is read as numbers, so 'unknown' counts as missing in 1 row"):
        schema = learn([*AMOUNTS, "unknown"])
    assert_array_equal(schema.encode([["unknown"], ["2.5"]]), [[NAN], [2.5]])
    with pytest.warns(UserWarning, match="'a' held numbers in training, so 'lost' counts as missing"):
        assert np.isnan(schema.encode({"a": "lost"}))


def test_iso_times_read_the_same_alone_and_among_other_spellings():
    times = ["2020-02-29T23:59:58Z", "1969-12-31 23:59:59", "2021-02-29 00:00:00", None]
    alone, among = (read_dates(pl.Series(own), "dmy", 1970) for own in (times, [*times, "1 May 2020"]))
    expected = [datetime.datetime(2020, 2, 29, 23, 59, 58), datetime.datetime(1969, 12, 31, 23, 59, 59)]
    assert alone.to_list() == among.to_list()[:4] == [*expected, None, None]


def test_ambiguous_dates_are_never_guessed():
    with pytest.warns(UserWarning, match="day or the month first"):
        assert learn(["01/02/2020", "03/04/2020"]).kind(0) == "category"
    with pytest.raises(ValueError, match="day or the month first"):
        learn(["2020-01-02"]).encode({"a": "01/02/2020"})
    matrix = Schema.learn(pd.DataFrame({"a": ["01/02/2020"], "b": ["12/31/2020"]}))[1]
    assert matrix[0, 0] == day("2020-01-02")


@pytest.mark.parametrize("repeats", [1, 30])
@pytest.mark.parametrize(
    ("levels", "cells", "positions"),
    [
        (["0", "1", "2", "3+"], [0, 1.0, 2, "3+", 9], [0, 1, 2, 3, NAN]),
        ([0, 1, 2, "3+"], ["0", "1.0", " 2", "3+"], [0, 1, 2, 3]),
        ([10, 20], ["20", "10", "NA"], [1, 0, NAN]),
        (["007", "012"], [12, 7, "0007"], [1, 0, NAN]),
        (["007", "7"], ["7", "007", 7], [1, 0, NAN]),
        ([False, True], ["TRUE", "false"], [1, 0]),
        ([2**60, 2**60 + 1], [str(2**60 + 1)], [1]),
        ([datetime.date(2020, 1, 2)], ["2020-01-02"], [0]),
    ],
)
def test_levels_match_whatever_their_type(levels, cells, positions, repeats):
    schema = learn(levels, categorical=["a"])
    for holder in ("objects", "numpy", "records"):
        assert_array_equal(schema.encode(HOLDERS[holder](cells * repeats))[:, 0], positions * repeats)


@pytest.mark.parametrize("rows", [1, 8, 9, 40])
@pytest.mark.parametrize("holder", CATEGORICALS)
def test_integers_may_come_back_as_a_category(rows, holder):
    schema = Schema.learn(pd.DataFrame({"a": [5, 7]}))[0]
    assert_array_equal(schema.encode(CATEGORICALS[holder]([7] * rows)), [[7]] * rows)


@pytest.mark.parametrize("holder", HOLDERS)
def test_only_a_change_of_case_is_warned_of(holder):
    schema = Schema.learn(HOLDERS[holder](["Paris", "Rome"]))[0]
    assert np.isnan(schema.encode(HOLDERS[holder](["Oslo"] * 20))).all()
    with pytest.warns(UserWarning, match=f"Column {schema.names[0]!r} .* 'rome' for 'Rome'"):
        schema.encode(HOLDERS[holder](["Paris", "rome"] * 20))


@pytest.mark.parametrize("dtype", [object, "string", "category", float])
def test_a_column_that_was_empty_takes_anything(dtype):
    schema = Schema.learn(pd.DataFrame({"a": pd.Series([None, None], dtype=dtype), "b": [1, 2]}))[0]
    assert schema.kind(0) == ("numeric" if dtype is float else "category")
    assert_array_equal(schema.encode({"a": "gift", "b": 1}), [[NAN, 1]])


def test_a_text_column_may_be_empty_in_a_bag():
    X = pd.DataFrame({"note": ["gift", "late"] + [None] * 198, "x": np.arange(200)})
    assert BaggingRegressor(n_estimators=20, random_state=0).fit(X, X["x"]).score(X, X["x"]) > 0.99


def test_a_pinned_table_keeps_its_types_in_any_subset():
    X = pd.DataFrame({"kids": ["0", "1", "3+"], "day": ["01/02/2020", "01/03/2020", "31/03/2020"], "x": 1})
    schema, matrix = Schema.learn(X)
    part = take_rows(schema.pin(X), np.array([0, 1]))
    assert Schema.learn(part)[0] == schema
    assert_array_equal(Schema.learn(part)[1], matrix[:2])
    narrow = Schema.learn(take_columns(part, np.array([1, 0])))[0]
    assert_array_equal(narrow.encode(X), matrix[:, [1, 0]])
    assert Schema.learn(part, ["x"])[0].levels[2] == [1]


def test_one_row_may_be_a_dict_or_a_series():
    X, y = samples.mixed()
    model = RandomForestRegressor(5, random_state=0).fit(X, y)
    expected = model.predict(X)
    assert_array_equal(model.predict(X.to_dict("records")), expected)
    assert_array_equal(model.predict(X.to_dict("list")), expected)
    assert_array_equal(model.predict(X.assign(day=X["day"].astype(str))), expected)
    for row in range(20):
        assert model.predict(X.iloc[row]) == model.predict(X.iloc[row].to_dict()) == expected[row]
    with pytest.raises(ValueError, match=r"lacks columns .* 'few'"):
        model.predict(X.iloc[0].drop("few"))


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame({"a": pd.Categorical(["high", "low"], ["low", "mid", "high"], ordered=True)}),
        pl.DataFrame({"a": pl.Series(["high", "low"], dtype=pl.Enum(["low", "mid", "high"]))}),
        pa.table({"a": pa.DictionaryArray.from_arrays([2, 0], ["low", "mid", "high"], ordered=True)}),
    ],
)
def test_a_constrained_ordered_categorical_is_its_position(table):
    assert Schema.learn(table)[0].kind(0) == "category"
    for constraint in ([1], {"a": -1}):
        schema, matrix = Schema.learn(table, monotonic_cst=constraint)
        assert (schema.kind(0), matrix.tolist()) == ("numeric", [[2], [0]])
        assert schema.encode({"a": "mid"}) == 1


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: sparse.bsr_array(X, blocksize=(2, 2)),
        lambda X: sparse.bsr_matrix(X),
        lambda X: pl.DataFrame(X).cast(pl.Int128),
        lambda X: pl.DataFrame(X).cast(pl.Decimal(10, 2)),
    ],
)
def test_rarer_containers(convert):
    X = np.random.default_rng(0).integers(0, 4, (40, 4))
    expected = RandomForestRegressor(20, random_state=0).fit(X, X[:, 0]).predict(X)
    model = RandomForestRegressor(20, random_state=0).fit(convert(X), X[:, 0])
    assert_array_equal(model.predict(convert(X)), expected)


def test_what_is_masked_is_missing():
    for values in ([1, 2, 3], ["a", "b", "c"]):
        masked = np.ma.array(values, mask=[0, 1, 0])
        assert np.isnan(Schema.learn(masked[:, None])[1][:, 0]).tolist() == [False, True, False]
        for as_category in (False, True):
            with pytest.raises(ValueError, match=r"missing .* first in row 1"):
                read_complete(masked, "y", 3, as_category)


def test_times_are_typed_and_labels_are_not():
    text = ["2020-01-31", "2020-02-01"]
    assert read_vector(text, "time").values.tolist() == list(map(day, text))
    assert read_vector(text, "groups", as_category=True).levels == text
    with pytest.raises(ValueError, match="time holds dates, but row 2 has 'soon'"):
        read_vector([*text, "soon"], "time")


CELLS = st.sampled_from(
    [
        *AMOUNTS[:14],
        *["1,5", "007", "3+", "x", "y", "z", "w", "", "NA", "true", "1e3", "$ 4", "inf", "12:30", None],
        *["2020-01-31T10:00Z", "01/02/2020", "31/01/20 1:00 pm", "Jan 2020", "3 March 2020"],
    ]
)
COLUMNS = st.lists(CELLS, min_size=1, max_size=16).flatmap(
    lambda pool: st.lists(st.sampled_from(pool), min_size=2, max_size=40)
)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(COLUMNS)
def test_the_quick_look_rules_out_only_what_the_rule_would(cells):
    values, counts = np.unique([cell or "" for cell in cells], return_counts=True)
    if is_ordinary(values.tolist(), counts):
        assert type_cells(cells_of(values.tolist()), lambda chosen: counts[chosen.to_numpy()].sum()) is None


@settings(max_examples=60, deadline=None, derandomize=True)
@given(COLUMNS, st.integers(1, 9))
def test_pieces_give_the_schema_of_the_whole(cells, size):
    table = pd.DataFrame({"a": pd.Series(cells, dtype="string"), "gap": NAN, "late": NAN})
    table.loc[len(table) - 1, "late"] = 1
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        pieces = [survey_columns(table[row : row + size], None) for row in range(0, len(table), size)]
        schema, matrix = Schema.learn(table)
        assert merge_surveys(pieces) == schema
        assert_array_equal(schema.encode(table), matrix)


def test_ordinary_text_needs_no_polars():
    code = (
        "import sys; from oobforest.data.schema import Schema;"
        "X = [['36 months', 'c1', '9E'], ['60 months', 'c2', 'AA']]; Schema.learn(X)[0].encode(X);"
        "print('polars' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_a_forest_is_monotonic_in_an_ordered_categorical():
    sizes = ["small", "medium", "large"]
    X = pd.DataFrame({"size": pd.Categorical(sizes * 30, sizes, ordered=True)})
    model = RandomForestRegressor(20, monotonic_cst=[1], random_state=0).fit(X, [0, 5, 3] * 30)
    small, medium, large = model.predict([{"size": size} for size in sizes])
    assert small < medium <= large


def test_bagging_types_a_column_from_all_rows():
    X = pd.DataFrame({"kids": ["0", "1", "2"] * 30 + ["3+"]})
    model = BaggingRegressor(n_estimators=20, random_state=0).fit(X, [0, 1, 2] * 30 + [3])
    assert model.predict(X.iloc[1]) == model.predict({"kids": 1}) == 1
    assert all(tree.categories_ == {"kids": ["0", "1", "2", "3+"]} for tree in model.estimators_)


def test_a_masked_target_is_missing():
    with pytest.raises(ValueError, match=r"missing .* first in row 1"):
        RandomForestRegressor().fit([[1], [2], [3]], np.ma.array([1.0, 2, 3], mask=[0, 1, 0]))


def test_a_period_is_its_start_and_an_index_is_a_column():
    months = pd.period_range("2020-01", periods=2, freq="M")
    expected = [day("2020-01-01"), day("2020-02-01")]
    assert Schema.learn(pd.DataFrame({"a": months}))[1][:, 0].tolist() == expected
    for times in (months, months.to_timestamp(), months.to_timestamp().tz_localize("UTC")):
        assert read_vector(times, "time").values.tolist() == expected
    assert read_vector(pd.MultiIndex.from_tuples([(1, "a")]), "groups", True).levels == [(1, "a")]
