import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oobforest import ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor, load
from tests import samples


def naive_shrunk(forest, X, strength):
    """Agarwal's formula, step by step along each row's path."""
    total = 0
    for member in forest.estimators_:
        tree, paths = member.tree_, member.decision_path(X)
        values, weights = tree.value.reshape(tree.node_count, -1), tree.weighted_n_node_samples
        rows = []
        for path in np.split(paths.indices, paths.indptr[1:-1]):
            steps = np.diff(values[path], axis=0) / (1 + strength / weights[path[:-1], None])
            rows.append(values[0] + steps.sum(axis=0))
        total += np.array(rows)
    return total / len(forest)


@settings(max_examples=20)
@given(st.integers(0, 99), st.integers(2, 60), st.sampled_from([0, 2, 3, 5]), st.floats(0.01, 1000))
def test_a_number_gives_hierarchical_shrinkage(seed, n_rows, n_classes, strength):
    X, y = samples.mixed(n_rows, seed)
    y = (
        np.floor(y).astype(int) % n_classes
        if n_classes
        else np.column_stack([y, -y])[:, : 1 + seed % 2].squeeze()
    )
    kind = RandomForestClassifier if n_classes else RandomForestRegressor
    weights = np.random.default_rng(seed).integers(1, 4, n_rows)
    plain, shrunk = (kind(3, shrinkage=own, random_state=seed).fit(X, y, weights) for own in (0, strength))
    said = shrunk.predict_proba(X) if n_classes else shrunk.predict(X).reshape(n_rows, -1)
    assert said == pytest.approx(naive_shrunk(plain, X, strength), abs=1e-9)
    assert not n_classes or 0 <= said.min() <= said.max() <= 1


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_auto_takes_the_strength_with_the_lowest_out_of_bag_loss(n_classes):
    X, y = samples.classes(k=n_classes, noise=3) if n_classes else samples.linear(noise=3)
    kind, metric = (RandomForestClassifier, "brier") if n_classes else (RandomForestRegressor, "mse")
    losses = {
        own: kind(30, shrinkage=own, random_state=0).fit(X, y).oob_.score(metric) for own in (0, 10, 50, 500)
    }
    model = kind(30, shrinkage="auto", random_state=0).fit(X, y)
    assert model.oob_.score(metric) <= 1.005 * min(losses.values()) < losses[0]
    same = kind(30, shrinkage=model.shrinkage_, random_state=0).fit(X, y)
    assert same.oob_.score(metric) == model.oob_.score(metric)


def test_the_choice_is_saved(tmp_path):
    X, y = samples.classes(k=3, noise=3)
    model = RandomForestClassifier(10, shrinkage="auto", random_state=0).fit(X, y)
    model.save(tmp_path / "model.oob")
    loaded = load(tmp_path / "model.oob")
    assert loaded.shrinkage_ == model.shrinkage_ > 0
    assert np.array_equal(loaded.predict_proba(X), model.predict_proba(X))


def test_warm_start_shrinks_each_tree_once():
    X, y = samples.linear()
    grown = RandomForestRegressor(4, shrinkage=20, warm_start=True, random_state=0).fit(X, y)
    whole = RandomForestRegressor(8, shrinkage=20, random_state=0).fit(X, y)
    assert np.array_equal(grown.set_params(n_estimators=8).fit(X, y).predict(X), whole.predict(X))


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (RandomForestRegressor(shrinkage=-1), "a number from 0"),
        (RandomForestRegressor(shrinkage=1, monotonic_cst=[1, 0, 0, 0]), "would break monotonic_cst"),
        (RandomForestRegressor(shrinkage="auto", warm_start=True), "warm_start cannot"),
        (ExtraTreesRegressor(2, shrinkage="auto"), "needs out-of-bag rows"),
    ],
)
def test_refusals(model, words):
    with pytest.raises(ValueError, match=words):
        model.fit(*samples.linear())
