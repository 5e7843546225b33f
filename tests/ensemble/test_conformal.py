import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from oobforest import BaggingRegressor, RandomForestClassifier, RandomForestRegressor
from tests import samples


def inside(bounds, y):
    return (bounds[:, 0] <= y) & (y <= bounds[:, 1])


@pytest.mark.parametrize(
    "model",
    [RandomForestRegressor(random_state=0), RandomForestRegressor(min_samples_leaf=10, random_state=0)],
)
def test_widths_follow_the_noise(model):
    (X, y), (new_X, new_y) = samples.growing_noise(0, 3000), samples.growing_noise(1, 6000)
    bounds = model.fit(X, y).predict_interval(new_X)
    assert 0.88 < inside(bounds, new_y).mean() < 0.93
    assert all(
        inside(bounds, new_y)[(new_X[:, 0] * 3).astype(int) == third].mean() > 0.84 for third in range(3)
    )
    assert np.diff(bounds).mean() < 2 * np.quantile(np.abs(model.oob_prediction_ - y), 0.9)


def test_bagging_gives_intervals():
    (X, y), (new_X, new_y) = samples.linear(1500), samples.linear(4000, seed=1)
    bounds = BaggingRegressor(LinearRegression(), 20, random_state=0).fit(X, y).predict_interval(new_X, 0.8)
    assert inside(bounds, new_y).mean() == pytest.approx(0.8, abs=0.03)


def test_intervals_hold_for_new_groups():
    (X, y, groups), (new_X, new_y, _) = samples.grouped(0, 300), samples.grouped(1, 4000, 1)
    assert (
        0.87
        < inside(
            RandomForestRegressor(random_state=0).fit(X, y, groups=groups).predict_interval(new_X), new_y
        ).mean()
        < 0.93
    )


def test_weights_say_which_rows_must_be_covered():
    X, y = samples.linear(2000)
    noisy = np.arange(2000) % 2 == 0
    y = y + 5 * noisy * np.random.default_rng(1).normal(size=2000)
    widths = [
        np.diff(RandomForestRegressor(random_state=0).fit(X, y, weights).predict_interval(X)).mean()
        for weights in (1 + 50 * noisy, 51 - 50 * noisy)
    ]
    assert widths[0] > 2 * widths[1]


def test_sets_cover_and_are_never_empty():
    X, y = samples.classes(7000, 5)
    sets = RandomForestClassifier(random_state=0).fit(X[:2000], y[:2000]).predict_set(X[2000:])
    assert 0.88 < sets[np.arange(5000), y[2000:]].mean() < 0.93
    assert sets.any(axis=1).all()


@pytest.mark.parametrize(
    ("level", "message"),
    [(0.99, "at least 99 out-of-bag rows, and the model has 30"), (90, "between 0 and 1")],
)
def test_a_level_out_of_reach_is_refused(level, message):
    X, y = samples.linear(30)
    with pytest.raises(ValueError, match=message):
        RandomForestRegressor().fit(X, y).predict_interval(X, level)


def test_intervals_for_counts_stay_at_or_above_zero():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 2))
    y = rng.poisson(np.exp(X[:, 0] - 1))
    bounds = (
        RandomForestRegressor(criterion="poisson", random_state=0)
        .fit(X[:600], y[:600])
        .predict_interval(X[600:])
    )
    assert bounds.min() == 0
    assert np.mean(y[600:] < bounds[:, 0]) < 0.065
    assert 0.01 < np.mean(y[600:] > bounds[:, 1]) < 0.065
    np.testing.assert_array_equal(bounds, bounds.round())


def rare_class(seed, n):
    X, y = samples.linear(n, seed=seed, noise=3)
    return X, np.digitize(y, [0, 6.5])


def test_sets_by_class_cover_the_rare_class():
    model, (X, y) = (
        RandomForestClassifier(min_samples_leaf=20, random_state=0).fit(*rare_class(0, 3000)),
        rare_class(1, 9000),
    )

    def covered(per_class):
        sets = model.predict_set(X, 0.8, per_class)
        return [sets[y == label, label].mean() for label in range(3)]

    assert covered(False)[2] < 0.5
    assert covered(True) == pytest.approx([0.8] * 3, abs=0.07)


def test_a_class_with_too_few_rows_is_in_every_set_by_class():
    X, y = samples.classes(200)
    y[:5], y[5] = 2, 3
    model = RandomForestClassifier(30, random_state=0).fit(X, y, np.arange(200) != 5)
    sets = model.predict_set(X, per_class=True)
    assert sets.all(axis=0).tolist() == [False, False, True, True]
