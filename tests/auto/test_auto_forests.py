import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.utils.estimator_checks import parametrize_with_checks

import oobforest
from oobforest import AutoForestClassifier, AutoForestRegressor, Fixed, RandomForestRegressor, Subsample
from oobforest.auto import parts, sample, sizing, trial
from tests import samples


@pytest.fixture
def few_bags(monkeypatch):
    monkeypatch.setattr(sizing, "BAGS", 4)


@pytest.fixture(scope="module", params=[0, 2, 3], ids=["numbers", "two classes", "three classes"])
def fitted(request):
    X, y = samples.mixed(300)
    if request.param:
        y = np.digitize(y, np.quantile(y, np.arange(1, request.param) / request.param))
    return (AutoForestClassifier if request.param else AutoForestRegressor)(random_state=0).fit(X, y), X, y


def answers(model, X):
    return model.predict_proba(X) if hasattr(model, "classes_") else model.predict(X)


def test_it_beats_the_plain_forest_and_knows_its_error():
    (X, y), (new_X, new_y) = samples.mixed(600), samples.mixed(4000, seed=1)
    auto, plain = (kind(random_state=0).fit(X, y) for kind in (AutoForestRegressor, RandomForestRegressor))
    loss, plain_loss = (np.mean((model.predict(new_X) - new_y) ** 2) for model in (auto, plain))
    assert loss < 0.21 < plain_loss  # noise and missing levels alone give 0.19
    low, high = auto.oob_.interval("mse")
    assert low < loss < high
    bounds = auto.predict_interval(new_X, 0.9)
    assert np.mean((bounds[:, 0] <= new_y) & (new_y <= bounds[:, 1])) == pytest.approx(0.9, abs=0.04)


def test_probabilities_are_calibrated():
    (X, y), (new_X, new_y) = samples.classes(1500), samples.classes(20_000, seed=1)
    chances = AutoForestClassifier(random_state=0).fit(X, y).predict_proba(new_X)
    assert 0 < chances.min() < chances.max() < 1
    assert chances.sum(axis=1) == pytest.approx(1)
    bands = np.digitize(chances[:, 1], [0.1, 0.3, 0.5, 0.7, 0.9])
    assert np.abs(np.bincount(bands, chances[:, 1] - new_y)).sum() / len(new_y) < 0.025


def test_on_noise_it_predicts_the_mean_and_claims_nothing():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 10)), rng.normal(size=300)
    model = AutoForestRegressor(random_state=0).fit(X, y)
    assert model.predict(rng.normal(size=(500, 10))).var() < 0.02
    assert model.oob_score_ < 0.02


def test_groups_steer_the_choices():
    """The columns name the group and nothing else, which is of no use for a new group."""
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(40), 10)
    X, y = rng.normal(size=(40, 3))[groups], rng.normal(size=40)[groups]
    by_rows, by_groups = (AutoForestRegressor(random_state=0).fit(X, y, groups=own) for own in (None, groups))
    assert by_rows.oob_score_ > 0.95
    assert by_groups.oob_score_ < 0.1
    assert by_groups.predict(rng.normal(size=(200, 3))).var() < 0.1 * y.var()


def test_time_steers_the_choices():
    X, y, time = samples.series(0, 600)
    model = AutoForestRegressor(random_state=0).fit(X, y, time=time)
    assert model.summary_.held_out.startswith("time blocks")
    assert model.oob_score_ < AutoForestRegressor(random_state=0).fit(X, y).oob_score_ - 0.05


def test_weights_steer_the_choices():
    X, y = samples.linear(400)
    y[200:] *= -1
    model = AutoForestRegressor(random_state=0).fit(X, y, np.repeat([1, 0.01], 200))
    assert model.score(*samples.linear(seed=1)) > 0.85


@pytest.mark.usefixtures("few_bags")
def test_rows_of_weight_zero_have_no_say():
    X, y = samples.linear(200)
    weights, other_X, other_y = np.repeat([1, 0], 100), X.copy(), y.copy()
    other_X[100:], other_y[100:] = 50, -50
    one, other = (
        AutoForestRegressor(random_state=0).fit(*own, weights) for own in ((X, y), (other_X, other_y))
    )
    assert np.array_equal(one.predict(X), other.predict(X))


def test_the_folded_forest_scores_what_the_summary_says(fitted):
    model, _, _ = fitted
    summary = model.summary_
    assert [*summary.steps.values()][-1] == pytest.approx(model.oob_.score(summary.metric), rel=0.03)
    assert summary.to_frame()["step"].tolist()[:4] == [
        "the mean",
        "one forest",
        "shrinkage",
        "mixing forests",
    ]
    if summary.metric == "mse":
        assert set(summary.additive_columns[:3]) == {"x", "few", "many"}
    assert f"{len(model):,} trees in 48 bags" in repr(summary)
    assert summary.parts_frame()["part"].tolist() == list(summary.parts)
    assert len(summary.plot().patches) == len(summary.steps)


def test_a_jury_has_one_vote_for_each_bag_that_left_the_row_out(fitted):
    model, _, _ = fitted
    jury, bags = model.oob_.jury(5), model.estimators_samples_
    assert len(jury.members) == sum(5 not in bag for bag in bags[:: len(model) // 48])
    if jury.probabilities is None:
        assert jury.predictions.mean() == pytest.approx(model.oob_prediction_[5])


def test_importance_finds_the_columns_that_matter(fitted):
    model, X, _ = fitted
    assert model.feature_importances_[X.columns.isin(["x", "few", "many"])].sum() > 0.95


def test_saving_keeps_the_answers_and_the_summary(fitted, tmp_path):
    model, X, y = fitted
    model.save(tmp_path / "model.oob")
    for copy in (oobforest.load(tmp_path / "model.oob"), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(answers(copy, X), answers(model, X))
        assert repr(copy.summary_) == repr(model.summary_)
        assert np.array_equal(copy.oob_.attach(X, y).estimates, model.oob_.estimates)


@pytest.mark.usefixtures("few_bags")
@pytest.mark.parametrize("n_classes", [0, 3])
def test_exports_give_the_same_answers(n_classes):
    onnxruntime = pytest.importorskip("onnxruntime")
    import treelite

    (X, y), new = samples.mixed(300), samples.mixed(200, seed=1)[0].replace({"many": {"m3": "unseen"}})
    kind = AutoForestClassifier if n_classes else AutoForestRegressor
    model = kind(random_state=0).fit(X, np.digitize(y, [1, 3]) if n_classes else y)
    session = onnxruntime.InferenceSession(model.to_onnx().SerializeToString())
    assert session.run(None, {"X": model.encode(new)})[0].squeeze() == pytest.approx(answers(model, new))
    if n_classes:
        with pytest.raises(ValueError, match="Use to_onnx"):
            model.to_treelite()
    else:
        said = treelite.gtil.predict(model.to_treelite(), model.encode(new))
        assert said.ravel() == pytest.approx(model.predict(new))


@pytest.mark.usefixtures("few_bags")
def test_a_large_table_is_sampled_and_gives_the_same_bits_anywhere(monkeypatch):
    from distributed import Client

    monkeypatch.setattr(trial, "_FEWEST_TRIAL_BAGS", 2)
    monkeypatch.setattr(sample, "_MOST_ROWS", 2000)
    X, y = samples.classes(6000, k=3)
    one = AutoForestClassifier(n_jobs=1, random_state=0).fit(X, y)
    with Client(
        processes=False, n_workers=1, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as client:
        others = [
            AutoForestClassifier(n_jobs=3, random_state=0).fit(X, y, client=own) for own in (None, client)
        ]
    assert all(np.array_equal(other.predict_proba(X), one.predict_proba(X)) for other in others)
    assert one.summary_.n_rows < 2200


def test_parts_that_earn_nothing_are_dropped():
    X = np.random.default_rng(0).integers(0, 10, (300, 4))
    model = AutoForestRegressor(random_state=0).fit(X, X[:, 0] - 2.0 * X[:, 1])
    assert {"forest, few columns", "forest, many columns"} <= set(model.summary_.dropped)
    assert model.summary_.parts["additive model"]["weight"] == pytest.approx(1, abs=1e-3)


def test_many_classes_keep_sparse_leaves(monkeypatch):
    monkeypatch.setattr(parts, "_FEW_VALUES", 0)
    X, y = samples.classes(400, k=12, noise=0.2)
    model = AutoForestClassifier(random_state=0).fit(X, y)
    assert "forest, large leaves" in [*model.summary_.parts, *model.summary_.dropped]
    assert model.oob_.score("brier") == pytest.approx(model.summary_.steps["calibration"], rel=0.01)
    assert model.oob_.score("brier") < 0.7 * model.summary_.steps["the mean"]


@pytest.mark.filterwarnings("ignore:.*classes in")
@settings(max_examples=25)
@given(
    st.integers(0, 999), st.integers(1, 14), st.integers(0, 4), st.sampled_from([np.array, sparse.csr_matrix])
)
def test_tiny_and_degenerate_tables_give_finite_answers(seed, n_rows, n_classes, form):
    rng = np.random.default_rng(seed)
    X = form(rng.choice([0, 0, 1, 1e300, np.nan][: rng.integers(1, 6)], (n_rows, rng.integers(1, 4))))
    y = rng.integers(0, n_classes, n_rows) if n_classes else rng.choice([0, 1, 1e90], n_rows)
    draws = [rng.integers(0, n_rows, n_rows) for _ in range(4)]
    kind = AutoForestClassifier if n_classes else AutoForestRegressor
    model = kind(sampler=Fixed(draws), random_state=seed).fit(X, y, rng.random(n_rows) + 0.1)
    assert np.isfinite(answers(model, X)).all()
    assert not n_classes or model.predict_proba(X).sum(axis=1) == pytest.approx(1)
    assert model.summary_.n_bags == 4


def test_what_cannot_work_says_why(fitted):
    model, X, y = fitted
    with pytest.raises(ValueError, match="one target"):
        type(model)().fit(X, np.column_stack([y, y]))
    with pytest.raises(ValueError, match="leaves no row out"):
        type(model)(sampler=Subsample(1.0)).fit(X, y)
    with pytest.raises(ValueError, match="terms of one sum"):
        model.estimators_ = model.estimators_[:2]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.usefixtures("few_bags")
@parametrize_with_checks(
    [AutoForestClassifier(), AutoForestRegressor()],
    expected_failed_checks=lambda model: {
        f"check_sample_weight_equivalence_on_{form}_data": "a weight of 2 and a repeated row give other bags"
        for form in ("dense", "sparse")
    },
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_explanations_sum_to_the_answers(fitted):
    model, X, _ = fitted
    result = oobforest.explain(model, X[:40])
    assert result.values.sum(axis=1) + result.base == pytest.approx(answers(model, X[:40]))


def test_a_model_of_one_part_is_still_a_sum():
    model = AutoForestClassifier(random_state=0).fit(np.ones((40, 1)), np.arange(40) % 2)
    assert model.predict_proba([[1]])[0] == pytest.approx(0.5, abs=0.01)
    with pytest.raises(ValueError, match="terms of a sum"):
        model.oob_.score(vote="hard")


def test_a_weak_effect_of_one_flag_is_kept():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 2, (6000, 1))
    y = x[:, 0] + rng.normal(0, 6, 6000)
    gap = np.diff(AutoForestRegressor(random_state=0).fit(x, y).predict([[0], [1]]))[0]
    assert gap == pytest.approx(y[x[:, 0] == 1].mean() - y[x[:, 0] == 0].mean(), rel=0.2)


@pytest.mark.parametrize(("n", "share", "rates"), [(6000, 0.04, (0.14, 0.02)), (150_000, 0.01, (0.14, 0.35))])
def test_a_small_group_keeps_its_own_rate(n, share, rates):
    rng = np.random.default_rng(0)
    x = rng.random((n, 1)) < share
    y = rng.random(n) < np.where(x[:, 0], rates[1], rates[0])
    found = AutoForestClassifier(random_state=0).fit(x, y).predict_proba([[0], [1]])[:, 1]
    np.testing.assert_allclose(found, rates, atol=0.05)


def test_steps_after_a_perfect_fit_gain_nothing():
    x = np.arange(900)[:, None] % 7
    gains = AutoForestRegressor(random_state=0).fit(x, x[:, 0] * 1.1).summary_.to_frame()["gain"]
    assert np.nanmax(np.abs(gains)) <= 1


def test_the_audit_s_refits_score_like_the_model_on_a_noisy_table():
    rng = np.random.default_rng(0)
    unit = np.arange(3000) // 50
    X = np.column_stack([unit, rng.normal(size=3000)])
    y = 0.5 * rng.normal(size=60)[unit] + rng.normal(size=3000)
    model = AutoForestRegressor(categorical_features=[0], random_state=0).fit(X, y)
    (finding,) = (own for own in oobforest.audit(model, X, y) if own.kind == "groups")
    assert finding.scores["by_row"] == pytest.approx(model.oob_score_, abs=0.03)
