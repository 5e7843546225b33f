import datetime

import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, LeaveOneGroupOut, cross_val_predict, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from oobforest import (
    Balanced,
    Blocks,
    Bootstrap,
    Fixed,
    RandomForestClassifier,
    RandomForestRegressor,
    Subsample,
)
from tests import samples


def bags_of(model):
    return model.oob_.training.bags.draw(range(model.n_estimators_))


@pytest.mark.parametrize(("n", "trees", "jury"), [(569, 300, 110), (100, 500, 183)])
def test_bootstrap_jury_sizes(n, trees, jury):
    model = RandomForestClassifier(trees, sampler=Bootstrap(), random_state=0).fit(*samples.classes(n))
    assert model.oob_.jury_size.mean() == pytest.approx(jury, abs=1.5)
    assert all(len(drawn) == n for drawn in model.estimators_samples_)


def test_three_trees_leave_a_quarter_uncovered():
    assert RandomForestRegressor(3, random_state=0).fit(*samples.linear(5000)).oob_.coverage == pytest.approx(
        0.75, abs=0.02
    )


def test_a_classifier_draws_each_class_without_replacement():
    y = np.repeat([0, 1, 2], [100, 10, 2])
    bags = bags_of(RandomForestClassifier(30).fit(np.zeros((112, 1)), y))
    assert bags.max() == 1
    assert all(np.bincount(y, bag).tolist() == [63, 6, 1] for bag in bags)


@pytest.mark.parametrize(("max_samples", "draws"), [(40, 40), (0.5, 150), (2.0, 600)])
def test_max_samples_counts_draws(max_samples, draws):
    assert (
        bags_of(RandomForestClassifier(5, max_samples=max_samples).fit(*samples.classes())).sum(axis=1)
        == draws
    ).all()


def test_noise_scores_as_chance():
    by_row, by_group, groups = [], [], np.repeat(np.arange(20), 5)
    for seed in range(100):
        rng, model = np.random.default_rng(seed), RandomForestClassifier(random_state=seed)
        by_row.append(model.fit(rng.normal(size=(20, 1000)), np.arange(20) % 2).oob_.score("error"))
        by_group.append(model.fit(rng.normal(size=(100, 20)), groups % 2, groups=groups).oob_.score("error"))
    assert np.mean(by_row) == pytest.approx(0.5, abs=0.03)
    assert np.mean(by_group) == pytest.approx(0.5, abs=0.03)


def test_class_weights_move_recall_and_leave_every_row_a_jury():
    X, y = samples.real("credit")
    models = (
        RandomForestClassifier(class_weight=weight, random_state=0).fit(X, y) for weight in (None, "balanced")
    )
    assert [np.mean(model.oob_.predictions[y == "bad"] == "bad") for model in models] == pytest.approx(
        [0.47, 0.62], abs=0.05
    )
    assert (
        RandomForestClassifier(class_weight="balanced").fit(X[:200], np.arange(200) < 10).oob_.coverage == 1
    )


def test_bags_follow_weights_and_juries_do_not():
    weights = np.repeat([1.0, 2, 8], 200)
    bags = bags_of(RandomForestRegressor(200, random_state=0).fit(*samples.linear(600), weights)).reshape(
        200, 3, 200
    )
    drawn = np.maximum(bags, 0).mean(axis=(0, 2))
    np.testing.assert_allclose(drawn / drawn[0], [1, 2, 8], rtol=0.04)
    np.testing.assert_allclose((bags == 0).mean(axis=(0, 2)), 0.368, atol=0.01)


def test_one_giant_weight_is_still_judged():
    assert (
        RandomForestRegressor(random_state=0)
        .fit(*samples.linear(), np.append(1e12, np.ones(299)))
        .oob_.jury_size[0]
        > 20
    )


def test_weight_zero_means_absent():
    X, y = samples.linear(600)
    weights = np.arange(600) % 3
    kept = weights > 0
    masked = RandomForestRegressor(30, random_state=0).fit(X, np.where(kept, y, 1e6), weights)
    dropped = RandomForestRegressor(30, random_state=0).fit(X[kept], y[kept], weights[kept])
    np.testing.assert_allclose(masked.predict(X), dropped.predict(X))
    assert (masked.oob_score_, masked.oob_.coverage) == pytest.approx((dropped.oob_score_, 1))


def test_balanced_bags():
    rng, y = np.random.default_rng(0), np.arange(2000) % 10 == 0
    model = RandomForestClassifier(sampler=Balanced(), random_state=0).fit(rng.normal(size=(2000, 5)), y)
    assert all(np.bincount(y, bag).tolist() == [126, 126] for bag in bags_of(model))
    assert model.oob_.coverage == 1
    assert model.oob_.score("balanced_accuracy") == pytest.approx(0.5, abs=0.05)


@given(
    st.integers(0, 1000),
    st.sampled_from([None, Bootstrap(), Subsample(0.4), Balanced()]),
    st.booleans(),
    st.booleans(),
    st.booleans(),
)
def test_no_jury_row_is_related_to_a_drawn_row(seed, sampler, has_groups, has_time, weighted):
    rng = np.random.default_rng(seed)
    X, y = samples.classes(150, seed=seed)
    groups, time = rng.integers(0, 12, 150), rng.integers(0, 100, 150) + 10**6 * (rng.random(150) < 0.3)
    sampler = Blocks(7, 3) if has_time and sampler is None else sampler
    model = RandomForestClassifier(8, sampler=sampler, random_state=seed)
    model.fit(
        X,
        y,
        rng.random(150) if weighted else None,
        groups=groups if has_groups else None,
        time=time if has_time else None,
    )
    for bag in bags_of(model):
        assert not (has_groups and set(groups[bag > 0]) & set(groups[bag == 0]))
        assert (
            not has_time
            or (np.abs(time[bag > 0, None] - time[bag == 0]) > model.oob_.training.bags.plan.gap).all()
        )


def test_vowel_scores_as_on_new_speakers():
    X, y = samples.real("vowel")
    speaker, model = X.pop("speaker"), RandomForestClassifier(200, random_state=0)
    by_speaker = np.mean(cross_val_predict(model, X, y, groups=speaker, cv=LeaveOneGroupOut()) == y)
    assert model.fit(X, y).oob_score_ == pytest.approx(0.96, abs=0.02)
    assert model.fit(X, y, groups=speaker).oob_score_ == pytest.approx(by_speaker, abs=0.04)
    assert "groups (15)" in repr(model.oob_)


def test_weather_scores_as_on_unseen_weeks():
    X, y, time = samples.weather()
    assert RandomForestRegressor(50, max_features=1 / 3, random_state=0).fit(
        X, y
    ).oob_score_ == pytest.approx(0.85, abs=0.03)
    model = RandomForestRegressor(max_features=1 / 3, sampler=Blocks("10D"), random_state=0)
    model.fit(X, y, time=time)
    assert 0.15 < model.oob_score_ < 0.3
    assert "time blocks (length 10D" in repr(model.oob_)
    assert (bags_of(model) != -1).any(axis=0).all()


@pytest.mark.parametrize("what", ["groups", "time"])
def test_row_order_does_not_matter(what):
    X, y, groups = samples.grouped(0)
    order = np.random.default_rng(0).permutation(len(y))
    plain, shuffled = (
        RandomForestRegressor(30, random_state=0).fit(X[rows], y[rows], **{what: groups[rows]})
        for rows in (slice(None), order)
    )
    np.testing.assert_allclose(plain.oob_prediction_[order], shuffled.oob_prediction_)


@pytest.mark.parametrize(
    "length", ["2D", "48h", "2 days", datetime.timedelta(2), np.timedelta64(2, "D"), pd.Timedelta("2D")]
)
def test_ways_to_spell_a_length(length):
    model = RandomForestRegressor(2, sampler=Blocks(length, 0)).fit(
        *samples.linear(), time=pd.date_range("2020", periods=300, freq="3h")
    )
    assert model.oob_.held_out == "time blocks (length 2D, gap 0)"


def test_groups_reach_the_model_by_metadata_routing():
    X, y, groups = samples.grouped(0)
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler(), RandomForestRegressor(10))
        folds = cross_validate(
            pipeline,
            X,
            y,
            cv=GroupKFold(2),
            params={"groups": groups, "time": np.arange(400)},
            return_estimator=True,
        )
    assert all(fitted[-1].oob_.held_out.startswith("groups (20) and time") for fitted in folds["estimator"])


@pytest.mark.parametrize(
    ("parameters", "extras", "message"),
    [
        ({}, {"groups": np.zeros(300)}, "only one group"),
        ({}, {"groups": [None] + ["a"] * 299}, "groups is missing"),
        ({}, {"groups": [1, 2]}, "300 rows but groups has 2"),
        ({}, {"time": np.append(np.nan, np.arange(299))}, "time is missing"),
        ({}, {"time": np.ones(300)}, "same time"),
        ({}, {"time": ["May"] * 300}, "Convert it to dates"),
        ({"sampler": Blocks()}, {}, "Pass time="),
        ({"sampler": Blocks(10, 200)}, {"time": np.arange(300)}, "nothing to train on.*shorter gap"),
        ({"sampler": Blocks("10D")}, {"time": np.arange(300)}, "plain numbers"),
        ({"sampler": Blocks(10)}, {"time": pd.date_range("2020", periods=300)}, "since time holds dates"),
        ({"sampler": Blocks(-1)}, {"time": np.arange(300)}, "length above 0"),
        ({"sampler": Balanced()}, {}, "needs classes"),
        ({"sampler": Subsample(0)}, {}, "fraction above 0"),
        ({"sampler": Subsample(), "max_samples": 5}, {}, "Give only one"),
        ({"sampler": Fixed([[0, 300]])}, {}, "from 0 to 299"),
        ({"sampler": Fixed([[0]]), "n_estimators": 2}, {}, "only 1 draws"),
        ({"bootstrap": False, "oob_score": True}, {}, "bootstrap=True"),
        ({"max_depth": 0}, {}, "'max_depth' parameter"),
    ],
)
def test_errors_say_what_to_change(parameters, extras, message):
    with pytest.raises(ValueError, match=message):
        RandomForestRegressor(**parameters).fit(*samples.linear(), **extras)


def test_a_sampler_is_cloned_and_tuned_like_any_parameter():
    model = RandomForestClassifier(sampler=Subsample(0.5))
    twin = clone(model).set_params(sampler__fraction=0.25)
    assert (model.get_params()["sampler__fraction"], twin.sampler.fraction) == (0.5, 0.25)
    assert "sampler=Subsample(fraction=0.25)" in repr(twin)
    assert "Subsample" in twin._repr_html_()
    with pytest.raises(ValueError, match="share"):
        twin.set_params(sampler__share=1)
