import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from oobforest import RandomForestClassifier, RandomForestRegressor
from oobforest.data.patterns import find_repeats, number_patterns


@given(st.integers(0, 999), st.integers(1, 200), st.integers(1, 11), st.sampled_from(["u1", "f4", "f8", "?"]))
def test_patterns_are_numbered_as_they_appear(seed, n, n_columns, dtype):
    matrix = np.asfortranarray(np.random.default_rng(seed).integers(0, 2, (n, n_columns)), dtype)
    seen = {}
    expected = [seen.setdefault(row.tobytes(), len(seen)) for row in matrix]
    numbers, firsts = number_patterns(matrix)
    assert numbers.tolist() == expected
    assert firsts.tolist() == [expected.index(number) for number in range(len(seen))]


def test_few_repeats_are_passed_over():
    rows = np.arange(1000)[:, None]
    assert find_repeats(rows) is None
    assert find_repeats(np.maximum(rows, 100)) is None
    assert len(find_repeats(rows // 2).firsts) == 500


@pytest.mark.parametrize("kind", [RandomForestClassifier, RandomForestRegressor])
def test_repeated_rows_are_predicted_as_they_are_alone(kind):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 6, (5000, 3)) * 1.0
    X[::7, 1] = np.nan
    model = kind(30, random_state=0).fit(X[:500], rng.integers(0, 3, 500))
    predict = getattr(model, "predict_proba", model.predict)
    np.testing.assert_array_equal(predict(X), np.concatenate([predict(part) for part in np.split(X, 5)]))
    X[4321, 2] = np.inf
    with pytest.raises(ValueError, match="infinity in row 4321"):
        predict(X)


def test_a_target_does_not_reach_its_jury_through_an_equal_row():
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 4, (300, 2)), rng.normal(size=300)
    before, after = (
        RandomForestRegressor(20, random_state=0).fit(X, own).oob_prediction_[0]
        for own in (y, np.append(1e17, y[1:]))
    )
    assert before == after


def test_rows_without_weight_do_not_count_as_repeats():
    rng = np.random.default_rng(0)
    X, y, kept = rng.normal(size=(600, 3)), rng.normal(size=600), np.arange(600) % 2 == 0
    weighted = RandomForestRegressor(5, random_state=0).fit(X, y, kept * 1.0)
    dropped = RandomForestRegressor(5, random_state=0).fit(X[kept], y[kept])
    np.testing.assert_array_equal(weighted.predict(X), dropped.predict(X))


def test_merging_changes_neither_the_order_of_levels_nor_a_later_tree():
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 30, (900, 1)), rng.normal(size=900)
    merged, counted = (
        RandomForestRegressor(6, min_samples_split=rows, categorical_features=[0], random_state=0).fit(X, y)
        for rows in (2, 3)
    )
    np.testing.assert_array_equal(*(model._fitted.ensemble.trees.orders for model in (merged, counted)))
    np.testing.assert_allclose(merged.predict(X), counted.predict(X))
