import copy
import pickle

import numpy as np
import pytest
from sklearn import ensemble

import oobforest
from oobforest import Bootstrap, ExtraTreesClassifier, RandomForestClassifier, RandomForestRegressor
from tests import samples


def test_threads_do_not_change_a_bit():
    X, y = samples.mixed(6000)
    models = [RandomForestRegressor(24, n_jobs=n_jobs, random_state=3).fit(X, y) for n_jobs in (1, 2, 7)]
    answers = [
        (
            m.predict(X),
            m.oob_prediction_,
            m.feature_importances_,
            oobforest.importance(m, random_state=0).values,
        )
        for m in models
    ]
    np.testing.assert_equal(answers[0], answers[1])
    np.testing.assert_equal(answers[0], answers[2])


@pytest.mark.parametrize("y", [[0] * 58 + [1, 2], [7] * 60])
def test_probability_columns_match_the_classes(y):
    X, _ = samples.linear(60)
    model = RandomForestClassifier(30, sampler=Bootstrap(), random_state=0).fit(X, y)
    for probabilities in (
        model.predict_proba(X),
        model.oob_.probabilities,
        model.estimators_[0].predict_proba(X),
    ):
        assert probabilities.shape == (60, len(set(y)))
        np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_several_outputs_of_classes():
    X, y = samples.classes(k=3)
    Y = np.column_stack([np.array(list("abc"))[y], np.where(X[:, 2] > 0, "up", "down")])
    model = RandomForestClassifier(40, random_state=0).fit(X, Y)
    assert [part.shape for part in model.predict_proba(X)] == [(300, 3), (300, 2)]
    assert model.oob_decision_function_.shape == (300, 3, 2)
    assert model.oob_score_ == pytest.approx(np.mean((model.oob_.predictions == Y).all(axis=1)), abs=1e-15)
    assert model.oob_score_ > 0.5
    assert (model.predict(X) == Y).mean() > 0.99


def test_decision_path_and_tree_arrays():
    X, y = samples.classes()
    model = RandomForestClassifier(3, random_state=0).fit(X, y)
    paths, starts = model.decision_path(X)
    for member, tree in enumerate(model.estimators_):
        own = paths[:, starts[member] : starts[member + 1]]
        np.testing.assert_array_equal(
            own[model.estimators_samples_[member]].sum(axis=0).A1, tree.tree_.weighted_n_node_samples
        )
        np.testing.assert_array_equal(tree.tree_.value[model.apply(X)[:, member], 0], tree.predict_proba(X))
    with pytest.raises(ValueError, match="read-only"):
        tree.tree_.threshold[0] = 1


def test_extra_trees_are_as_good_as_scikit_learns():
    X, y = samples.classes(3000, 3)
    ours, theirs = (
        kind(random_state=0).fit(X[:1000], y[:1000])
        for kind in (ExtraTreesClassifier, ensemble.ExtraTreesClassifier)
    )
    assert ours.score(X[1000:], y[1000:]) > theirs.score(X[1000:], y[1000:]) - 0.015
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=0.03)
    assert not hasattr(ours, "oob_")


@pytest.mark.parametrize("reload", [lambda model: model, lambda model: pickle.loads(pickle.dumps(model))])
def test_warm_start_equals_one_fit(reload):
    X, y = samples.linear()
    model = (
        reload(RandomForestRegressor(10, warm_start=True, random_state=0).fit(X, y))
        .set_params(n_estimators=25)
        .fit(X, y)
    )
    np.testing.assert_array_equal(
        model.oob_prediction_, RandomForestRegressor(25, random_state=0).fit(X, y).oob_prediction_
    )
    with pytest.raises(ValueError, match="must be larger"):
        model.set_params(n_estimators=5).fit(X, y)


@pytest.mark.parametrize(
    "again",
    [
        lambda model, X, y: model.fit(X[::-1], y[::-1]),
        lambda model, X, y: model.fit(X[:100], y[:100]),
        lambda model, X, y: model.fit(X, y, groups=np.arange(300) % 9),
        lambda model, X, y: model.set_params(max_samples=50).fit(X, y),
    ],
)
def test_warm_start_never_reports_mismatched_bags(again):
    X, y = samples.linear()
    model = again(RandomForestRegressor(10, warm_start=True).fit(X, y).set_params(n_estimators=20), X, y)
    assert len(model.estimators_) == 20
    for later in (model, again(copy.deepcopy(model).set_params(n_estimators=30), X, y)):
        with pytest.raises(AttributeError, match="warm_start added members on other rows"):
            later.oob_.score()


def test_trees_can_be_picked_and_merged():
    X, y = samples.linear()
    model, other = (RandomForestRegressor(5, random_state=seed).fit(X, y) for seed in (0, 1))
    trees = model.estimators_[:2] + other.estimators_
    model.estimators_ = trees
    np.testing.assert_allclose(model.predict(X), np.mean([tree.predict(X) for tree in trees], axis=0))
    assert not hasattr(model, "oob_")


def test_analyses_leave_the_model_alone():
    X, y = samples.classes()
    model = RandomForestClassifier(40).fit(X, y)
    before = (model.predict_proba(X), model.oob_.probabilities, model.predict_set(X))
    for method in ("permutation", "conditional", "debiased"):
        oobforest.importance(model, method=method)
    oobforest.choose_threshold(oobforest.calibrate(model, "isotonic"), budget=0.1)
    oobforest.audit(model, X, y)
    np.testing.assert_equal((model.predict_proba(X), model.oob_.probabilities, model.predict_set(X)), before)


@pytest.mark.parametrize("name", ["RandomForestRegressor", "RandomForestClassifier"])
def test_a_pickle_is_a_quarter_of_scikit_learns(name):
    X, y = samples.linear(2000) if "Regressor" in name else samples.classes(2000)
    ours, theirs = (
        len(pickle.dumps(getattr(library, name)(30).fit(X, y))) for library in (oobforest, ensemble)
    )
    assert ours < theirs / 4


def test_verbose_shows_a_bar_on_stderr(capsys):
    RandomForestRegressor(12, verbose=1).fit(*samples.linear())
    printed = capsys.readouterr()
    assert printed.out == ""
    assert "12/12" in printed.err
