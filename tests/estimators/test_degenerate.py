"""Input that once crashed a kernel, or gave a wrong answer without a word."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier as SklearnTree

from oobforest import (
    BaggingClassifier,
    BaggingRegressor,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    Fixed,
    RandomForestClassifier,
    RandomForestRegressor,
)
from tests import samples


def test_a_bag_of_one_class_with_a_category_of_many_levels():
    X = pd.DataFrame(
        {"city": [f"c{i % 12}" for i in range(300)], "x": np.random.default_rng(0).normal(size=300)}
    )
    y = ["ok"] * 298 + ["late", "lost"]
    assert RandomForestClassifier(random_state=11).fit(X, y).oob_score_ == pytest.approx(298 / 300, abs=0.01)
    assert set(RandomForestClassifier(sampler=Fixed([range(298)])).fit(X, y).predict(X)) == {"ok"}


@pytest.mark.parametrize("values", [[0.3, 0.1 + 0.2, 0.7 - 0.4, 0, 1], 1e15 + np.arange(3)])
@pytest.mark.parametrize("weights", [[1], [1e-30, 1, 1e30]])
def test_poisson_on_targets_that_differ_by_rounding(values, weights):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 4)), rng.choice(values, 300)
    for seed in range(20):
        tree = DecisionTreeRegressor(criterion="poisson", max_features=2, random_state=seed)
        tree = pickle.loads(pickle.dumps(tree.fit(X, y, rng.choice(weights, 300))))
        assert tree.tree_.n_node_samples.min() > 0
        assert y.min() <= tree.predict(X).min() <= tree.predict(X).max() <= y.max() * (1 + 1e-15)


@pytest.mark.parametrize("kind", [RandomForestRegressor, BaggingRegressor])
def test_results_for_each_row_carry_the_index(kind):
    X, y = samples.linear(100)
    frame = pd.DataFrame(X).assign(y=y).sample(frac=1, random_state=0)
    model = kind(n_estimators=30).fit(frame[[0, 1, 2, 3]], frame["y"])
    loaded = pickle.loads(pickle.dumps(model)).oob_.attach(frame[[0, 1, 2, 3]], frame["y"])
    for oob in (model.oob_, loaded):
        joined = frame.join(oob.to_frame())
        np.testing.assert_array_equal(joined["actual"], joined["y"])


@pytest.mark.parametrize("name", ["y", "sample_weight", "groups", "time"])
def test_an_index_in_another_order_is_named(name):
    X, y = samples.linear(100)
    X = pd.DataFrame(X).sort_values(0)
    arguments = {"y": y} | {name: pd.Series(np.arange(1, 101))}
    with pytest.warns(UserWarning, match=f"{name} has the index of X in another order"):
        by_index = RandomForestRegressor(3, random_state=0).fit(X, **arguments)
    plain = RandomForestRegressor(3, random_state=0).fit(
        X, **{k: np.asarray(v) for k, v in arguments.items()}
    )
    np.testing.assert_array_equal(by_index.predict(X), plain.predict(X))


@pytest.mark.parametrize(
    "member",
    [
        DecisionTreeClassifier(max_depth=1, class_weight={1: 20}),
        SklearnTree(max_depth=1, class_weight={1: 20}),
        make_pipeline(LogisticRegression(class_weight={1: 20})),
        DummyClassifier(strategy="constant", constant=1),
    ],
)
def test_a_members_parameters_name_labels(member):
    model = BaggingClassifier(member, random_state=0).fit(np.zeros((100, 1)), [1, 2] * 50)
    assert model.predict_proba([[0]])[0, 0] == pytest.approx(20 / 21, abs=0.05)


def test_bagging_one_class_is_sure_of_it():
    assert BaggingClassifier().fit([[0], [1], [2]], ["a"] * 3).predict_proba([[0]]).tolist() == [[1]]


def test_bagging_keeps_the_type_of_a_column_that_a_bag_lacks():
    X = pd.DataFrame({"note": ["gift", "late"] + [None] * 198, "size": ["0", "1", "2"] * 66 + ["3+"] * 2})
    y = (X["size"] == "1") * 1.0
    np.testing.assert_allclose(
        BaggingRegressor(n_estimators=20, random_state=0).fit(X, y).predict(X)[2:198], y[2:198]
    )


@pytest.mark.parametrize("kind", [RandomForestClassifier, RandomForestRegressor])
def test_importances_of_noise_are_not_stretched(kind):
    largest = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X, y = np.column_stack([rng.normal(size=(200, 3)), np.ones(200)]), rng.integers(0, 2, 200)
        shares = kind(50, random_state=0).fit(X, y).feature_importances_
        assert (shares[3], shares.sum()) == (0, pytest.approx(1))
        largest.append(shares.max())
    assert np.sort(largest)[-2] < 0.4


def test_rules_list_only_levels_that_reach_them():
    X = pd.DataFrame({"c": ["a", "b", None, "d"] * 20})
    lines = DecisionTreeRegressor().fit(X, [0, 1, 30, 40] * 20).to_text().splitlines()
    assert sorted(line.split(":")[0].strip("| ") for line in lines if line.startswith("|   |")) == [
        "c in 'a'",
        "c in 'b'",
        "c in 'd'",
        "c is missing",
    ]


def test_a_subclass_is_not_saved_as_its_parent(tmp_path):
    class Doubled(RandomForestRegressor):
        def predict(self, X):
            return 2 * super().predict(X)

    with pytest.raises(ValueError, match=r"Doubled.*pickle"):
        Doubled(2).fit(*samples.linear(20)).save(tmp_path / "model")


@pytest.mark.parametrize("kind", [RandomForestClassifier, RandomForestRegressor])
@pytest.mark.parametrize("shape", [(20,), (20, 2)])
def test_a_masked_target_is_missing(kind, shape):
    y = np.ma.masked_equal(np.arange(np.prod(shape)).reshape(shape) % 3, 2)
    with pytest.raises(ValueError, match="is missing"):
        kind(2).fit(samples.linear(20)[0], y)


def test_monotonic_in_an_ordered_category():
    rng, order = np.random.default_rng(0), ["low", "mid", "high"]
    codes = rng.integers(0, 3, 300)
    X = pd.DataFrame({"grade": pd.Categorical.from_codes(codes, order, ordered=True)})
    model = RandomForestRegressor(10, monotonic_cst={"grade": 1}).fit(X, np.array([0, 3, 2])[codes])
    assert np.diff(model.predict(pd.DataFrame({"grade": order}))).min() >= 0
    assert "grade < 'mid'" in model[0].to_text()


def test_a_long_column_keeps_every_value():
    X, y = samples.linear(70_000, 2)
    table = RandomForestRegressor(1, max_depth=2).fit(X, y).oob_.training.table
    np.testing.assert_array_equal(table.matrix(np.arange(70_000)), X)


def test_results_cannot_change_the_model():
    X, y = samples.classes(100)
    model = RandomForestClassifier(30).fit(X, y)
    before = model.oob_.score("brier"), model.feature_importances_.tolist()
    for result in (
        model.oob_.probabilities,
        model.oob_.jury_size,
        model.feature_importances_,
        model.classes_,
    ):
        result[:] = 0
    assert (model.oob_.score("brier"), model.feature_importances_.tolist()) == before
    assert set(model.predict(X)) == {0, 1}
