"""Importance by class, and through a Pipeline."""

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, TargetEncoder

from oobforest import RandomForestClassifier, RandomForestRegressor, importance
from tests import samples


def test_each_class_credits_the_column_that_sets_it_apart():
    rng, y = np.random.default_rng(0), np.arange(600) % 3
    X = rng.normal(size=(600, 3)) + 4 * np.column_stack([y == 0, y > 0, 0 * y]) * [1, 0, 0]
    X[:, 1] += np.where(y == 0, rng.choice([-2, 2], 600), 4 * y - 6)
    model = RandomForestClassifier(40, random_state=0).fit(X, np.array(list("abc"))[y])
    result = importance(model, by_class=True, random_state=0)
    np.testing.assert_allclose(result.values, importance(model, random_state=0).values)
    np.testing.assert_allclose(np.mean([own.values for own in result.by_class.values()], 0), result.values)
    first, second = result.by_class["a"], result.by_class["b"]
    assert first.low[0] > 10 * first.high[1]
    assert second.low[1] > 0.3
    assert result.to_frame()["importance_c"].tolist() == result.by_class["c"].values.tolist()
    assert "class 'a'" in repr(first)


@pytest.mark.parametrize(
    ("kind", "options", "words"),
    [
        (RandomForestRegressor, {}, "needs a classifier"),
        (RandomForestClassifier, {"method": "debiased"}, "permutation"),
        (RandomForestClassifier, {"metric": "roc_auc"}, "Choose from 'accuracy'"),
    ],
)
def test_by_class_says_what_it_needs(kind, options, words):
    with pytest.raises(ValueError, match=words):
        importance(kind(10).fit(*samples.classes()), by_class=True, **options)


@pytest.mark.parametrize("method", ["permutation", "debiased", "impurity"])
def test_a_pipeline_is_measured_out_of_bag_under_its_steps_names(method):
    X, y = samples.clinic()
    model = make_pipeline(StandardScaler(), RandomForestClassifier(20, random_state=0)).fit(X, y)
    result = importance(model, method=method, random_state=0)
    assert result.names == list(X.columns)
    np.testing.assert_array_equal(result.values, importance(model[-1], method=method, random_state=0).values)


@pytest.mark.parametrize("step", [SelectKBest(k=2), TargetEncoder()])
def test_a_step_that_saw_the_target_needs_held_out_rows(step):
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    X, new = (pd.DataFrame(rng.integers(0, 50, (200, 3))) for _ in range(2))
    model = make_pipeline(step, RandomForestClassifier(20, random_state=0)).fit(X, y)
    for given in ((), (X, y)):
        with pytest.raises(ValueError, match=f"{type(step).__name__} learns from y"):
            importance(model, *given)
    assert importance(model, new, y).rows.startswith("held-out")
