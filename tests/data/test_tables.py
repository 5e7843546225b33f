import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import sparse

from oobforest import RandomForestClassifier, RandomForestRegressor
from oobforest.data import limits
from oobforest.data.fingerprints import match_rows
from oobforest.data.keys import key_numbers
from oobforest.data.ranking import rank_table
from oobforest.data.ranks import values_of
from tests import samples


@pytest.fixture(scope="module")
def fitted():
    X, y = samples.mixed()
    return RandomForestRegressor(20, random_state=0).fit(X, y), X, y


@given(
    arrays(
        float,
        array_shapes(min_dims=2, max_dims=2, max_side=12),
        elements=st.floats(allow_infinity=False) | st.integers(-5, 9).map(float),
    )
)
def test_ranks_lose_nothing(matrix):
    ranks = rank_table(matrix, np.zeros(matrix.shape[1], np.int32), None, 1)
    np.testing.assert_array_equal(values_of(ranks, np.arange(len(matrix))), matrix)


@pytest.mark.parametrize("n", [50, 3000, 300_000])
def test_ranks_are_in_order_however_close_the_values(n):
    rng = np.random.default_rng(0)
    matrix = np.column_stack(
        [rng.normal(size=n), 1 + rng.integers(0, n, n) * 2.0**-52, rng.integers(-n, n, n)]
    )
    matrix[0], matrix[1, :2] = np.nan, -1e300
    ranks = rank_table(matrix, np.zeros(3, np.int32), None, 2)
    for column, keys in zip(matrix.T, np.split(ranks.keys, ranks.key_starts[1:-1]), strict=True):
        np.testing.assert_array_equal(key_numbers(keys[1:]), np.unique(column[1:]))


def test_repeated_rows_are_matched_one_to_one():
    assert match_rows(np.array([7, 3, 7, 7, 9]), np.array([3, 7, 7])).tolist() == [1, 0, 2, -1, -1]


@pytest.mark.parametrize(
    "convert",
    [
        pl.from_pandas,
        pa.Table.from_pandas,
        lambda X: X.convert_dtypes(),
        lambda X: X.convert_dtypes(dtype_backend="pyarrow"),
        lambda X: X.astype(object),
        lambda X: X.astype({"few": pd.CategoricalDtype(list("dcbaz")), "many": "category"}),
        lambda X: X.assign(day=X["day"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
        lambda X: pl.from_pandas(X).cast({"few": pl.Categorical, "day": pl.Date}),
        lambda X: X.set_index(X.index[::-1]),
    ],
)
def test_every_library_gives_the_same_model(fitted, convert):
    model, X, y = fitted
    other, expected = convert(X), model.predict(X)
    np.testing.assert_array_equal(model.predict(other), expected)
    np.testing.assert_array_equal(
        RandomForestRegressor(20, random_state=0).fit(other, y).predict(X), expected
    )
    for frame in (
        other,
        other[["x", "few", "many", "flag", "day"][::-1]] if not isinstance(other, pa.Table) else other,
    ):
        np.testing.assert_array_equal(
            [model.predict(frame[row : row + 1])[0] for row in range(25)], expected[:25]
        )


def test_an_unseen_level_follows_the_missing_route(fitted):
    model, X, _ = fitted
    np.testing.assert_array_equal(
        model.predict(X.assign(few="new", many="new")), model.predict(X.assign(few=None, many=None))
    )


def test_a_gap_that_training_never_saw_goes_to_the_heavier_child():
    model = RandomForestRegressor(1, bootstrap=False)
    assert model.fit([[0], [1], [1]], [5, 9, 9]).predict([[np.nan]]) == 9
    assert model.fit([[0], [0], [1]], [5, 5, 9]).predict([[np.nan]]) == 5


@pytest.mark.parametrize(
    "labels", [[-1, 0, 1], ["1", "2", "3"], [0.0, 1.0, 5.0], [False, True], [2**60, 2**60 + 1]]
)
@pytest.mark.parametrize("class_weight", [None, "balanced"])
@pytest.mark.parametrize("wrap", [np.array, list, pd.Series, pd.Categorical, pl.Series])
def test_labels_come_back_as_given(labels, class_weight, wrap):
    X, codes = samples.classes(90, len(labels))
    plain = RandomForestClassifier(20, class_weight=class_weight, random_state=0).fit(X[:80], codes[:80])
    model = RandomForestClassifier(20, class_weight=class_weight, random_state=0).fit(
        X[:80], wrap([labels[c] for c in codes[:80]])
    )
    assert model.oob_score_ == plain.oob_score_
    assert [(label, type(label)) for label in model.predict(X).tolist()] == [
        (labels[c], type(labels[c])) for c in plain.predict(X)
    ]


def test_durations_times_and_dates_as_objects():
    days = [datetime.date(2020, 1, 1) + datetime.timedelta(day) for day in range(12)]
    X = pd.DataFrame(
        {
            "day": days,
            "wait": pd.to_timedelta(range(12), "h"),
            "at": [datetime.time(hour) for hour in range(12)],
        }
    )
    model = RandomForestRegressor(2).fit(X, range(12))
    assert (
        model.encode(X)[1].tolist() == model.encode(pl.from_pandas(X))[1].tolist() == [1577923200, 3600, 3600]
    )


def test_the_callers_data_is_neither_changed_nor_kept():
    X, y = samples.linear()
    weights = np.ones(len(y))
    weights[0] = 0
    expected = RandomForestRegressor(20, random_state=0).fit(X.copy(), y.copy(), weights.copy()).oob_score_
    model = RandomForestRegressor(20, random_state=0).fit(X, y, weights)
    np.testing.assert_array_equal(X, samples.linear()[0])
    X[:], y[:], weights[:] = 0, 0, 0
    assert model.oob_score_ == expected


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y: (X[:0], y[:0]), "X is empty"),
        (lambda X, y: (X, y[:-1]), "400 rows but The target y has 399"),
        (lambda X, y: (X.assign(x=np.inf), y), "Column 'x' holds an infinity in row 0"),
        (lambda X, y: (sparse.csr_array([[0, np.inf]]), [1]), "Column 'x1' holds an infinity"),
        (lambda X, y: (X, np.append(y[:-1], np.nan)), "missing .* first in row 399"),
        (lambda X, y: (X, y, -np.ones(400)), "sample_weight is negative"),
        (lambda X, y: (X, y, np.zeros(400)), "Every sample_weight is zero"),
        (lambda X, y: (X, X["many"]), "Use a classifier"),
        (lambda X, y: (X, y * 1e200), "Scale it down"),
        (
            lambda X, y: (X.assign(x=[1.5] * 399 + ["oops"]), y),
            "Column 'x' mixes text .* row 399 holds 'oops'",
        ),
        (lambda X, y: (X.rename(columns={"x": "few"}), y), "More than one column is named 'few'"),
        (lambda X, y: (X["x"], y), "Reshape your data"),
    ],
)
def test_bad_training_input_is_named_and_loses_nothing(fitted, change, message):
    model, X, y = fitted
    before = model.predict(X)
    with pytest.raises(ValueError, match=message):
        model.fit(*change(X, y))
    np.testing.assert_array_equal(model.predict(X), before)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X: X.drop(columns="few"), "lacks columns .* 'few'"),
        (lambda X: X.assign(x=-np.inf), "Column 'x' holds an infinity"),
        (lambda X: X.assign(x="big"), "'x' held numbers in training, but now holds text"),
        (lambda X: X.assign(few=7), "'few' held text in training, but now holds numbers"),
        (lambda X: X.assign(day="soon"), "'day' held dates .* 'soon' in row 0"),
    ],
)
@pytest.mark.parametrize("rows", [1, 400])
def test_bad_new_rows_are_named(fitted, change, message, rows):
    with pytest.raises(ValueError, match=message):
        fitted[0].predict(change(fitted[1][:rows]))


def test_limits_are_refused(monkeypatch):
    X, y = samples.mixed()
    with pytest.raises(ValueError, match=r"continuous.*Use a regressor"):
        RandomForestClassifier().fit(X, y)
    with pytest.raises(ValueError, match="GB of memory"):
        RandomForestRegressor(10**12).fit(X, y)
    with pytest.raises(
        ValueError, match=r"A forest of 50,000,000 trees would take|50,000,000 members would take"
    ):
        RandomForestRegressor(5 * 10**7).fit(X, y)
    with pytest.raises(ValueError, match="5,000,000 columns"):
        RandomForestRegressor().fit(sparse.csr_array((2, 5 * 10**6)), [0, 1])
    with (
        pytest.warns(UserWarning, match="use a regressor"),
        pytest.raises(ValueError, match="20,000 classes"),
    ):
        RandomForestClassifier().fit(np.zeros((20_000, 1)), np.arange(20_000))
    monkeypatch.setattr(limits, "LEVELS", 10)
    with pytest.raises(ValueError, match="20 levels in column 'many'"):
        RandomForestRegressor().fit(X, y)
