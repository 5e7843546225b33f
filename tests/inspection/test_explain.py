import datetime
import pickle
import subprocess
import sys
import tracemalloc

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
import shap
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from oobforest import (
    AutoForestClassifier,
    BaggingRegressor,
    DecisionTreeClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
    calibrate,
    explain,
    load,
)
from oobforest.estimators.base import fitted_of, with_fitted
from oobforest.inspection.explaining import forests
from tests import samples
from tests.naive_shap import brute_force


def totals(result):
    return result.base + result.values.sum(axis=1)


def assert_close(found, right, atol=1e-12):
    np.testing.assert_allclose(found, right, rtol=0, atol=atol)


@pytest.fixture(scope="module")
def mixed():
    X, y = samples.mixed(200)
    X.index = [f"row {number}" for number in range(len(X))]
    return RandomForestRegressor(30, min_samples_leaf=8, random_state=0).fit(X, y), X, y


@pytest.fixture(scope="module")
def penguins():
    X, y = samples.real("penguins")
    return RandomForestClassifier(30, random_state=0).fit(X, y), X, y


@pytest.fixture(scope="module")
def rare_first():
    X, y = samples.linear(500)
    X, y = pd.DataFrame(X, columns=list("abcd")), np.where(y > 2, "bad", "good")
    return RandomForestClassifier(30, random_state=0).fit(X, y), X, y


def test_values_are_shapley_values_in_the_users_columns(mixed):
    model, X, _ = mixed
    result, (values, base) = explain(model, X[:5]), brute_force(model, model.encode(X[:5]))
    assert result.names == list(X.columns)
    assert_close(result.values, values[:, :, 0])
    assert_close(result.base, base[:, 0])
    assert_close(totals(result), model.predict(X[:5]))


def test_without_x_each_row_is_explained_by_its_jury():
    X, y = samples.classes(60, 3)
    model = RandomForestClassifier(3, random_state=0).fit(X, y)
    judges = np.array([~np.isin(np.arange(60), bag) for bag in model.estimators_samples_])
    result = explain(model)
    assert_close(result.values, brute_force(model, X, weights=judges)[0])
    assert_close(totals(result), model.oob_.probabilities)
    lacking = np.flatnonzero(~model.oob_.covered)
    assert f"NaN: {len(lacking)}" in repr(result)
    assert result.reasons().iloc[lacking].isna().all(axis=None)
    with pytest.raises(ValueError, match="no jury"):
        result.plot(lacking[0])


def test_some_training_rows_have_the_values_that_they_have_among_all(mixed):
    positions, whole = np.array([150, 3, 77]), explain(mixed[0])
    some = forests.explain_juries(fitted_of(mixed[0]), positions)
    # pandas types each column by its cells, and writes a gap as that type does.
    frames = (own.astype(object).fillna("gap") for own in (some.reasons(), whole.reasons().iloc[positions]))
    pd.testing.assert_frame_equal(*frames)


def test_memorised_noise_earns_nothing_out_of_bag():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(600, 3)), rng.normal(size=600)
    model = RandomForestRegressor(50, random_state=0).fit(X, y)
    assert np.corrcoef(explain(model, X).values[:, 0], y)[0, 1] > 0.6
    result = explain(model)
    assert abs(np.corrcoef(result.values[:, 0], y)[0, 1]) < 0.15
    assert_close(totals(result), model.oob_.predictions)


@pytest.mark.parametrize("k", [1, 2, 5])
def test_a_single_tree_has_a_value_for_each_class(k):
    X, y = samples.classes(100, k)
    model = DecisionTreeClassifier(min_samples_leaf=3).fit(X, y)
    result = explain(model, X)
    assert result.values.shape == (100, 4, k)
    assert_close(totals(result), model.predict_proba(X))
    assert len(result.reasons()) == len(result.to_frame()) == 100


def test_several_outputs():
    X, y = samples.linear(100)
    model = RandomForestRegressor(30, random_state=0).fit(X, np.column_stack([y, X[:, 3]]))
    result = explain(model)
    assert_close(totals(result), model.oob_.predictions)
    assert result.reasons(1, about=1)["reason_1"].mode()[0] == "x3"
    assert list(result.to_frame())[3:5] == ["x3 (0)", "x0 (1)"]
    model = RandomForestClassifier(30, random_state=0).fit(
        X, np.column_stack([y > 1, X[:, 3] > 0]).astype(int)
    )
    result = explain(model, X)
    assert result.labels == [(0, 0), (0, 1), (1, 0), (1, 1)]
    assert_close(totals(result), np.hstack(model.predict_proba(X)))
    assert result.reasons(1, about=(1, 1))["reason_1"].mode()[0] == "x3"
    assert set(result.reasons()["class"]) == {(0, 1)}


def test_sparse_rows():
    X = sparse.random(200, 30, 0.2, "csc", random_state=0)
    model = RandomForestRegressor(30, random_state=0).fit(X, X[:, 4].toarray().ravel())
    assert_close(totals(explain(model)), model.oob_.predictions)
    for result in explain(model), explain(model, X):
        reasons = result.reasons(1)
        top = (reasons["reason_1"] == "x4").to_numpy()
        assert top.mean() > 0.9
        assert np.array_equal(reasons["value_1"][top], X.toarray()[top, 4])


def test_a_loaded_model(rare_first, tmp_path):
    model, X, y = rare_first
    model.save(tmp_path / "model.oob")
    for copy in load(tmp_path / "model.oob"), pickle.loads(pickle.dumps(model)):
        pd.testing.assert_frame_equal(explain(copy, X).reasons(), explain(model, X).reasons())
        with pytest.raises(ValueError, match=r"attach\(X, y\).*explain\(model, X\)"):
            explain(copy)
        copy.oob_.attach(X, y)
        assert np.array_equal(explain(copy).values, explain(model).values)


@pytest.mark.parametrize("method", ["temperature", "sigmoid", "isotonic"])
@pytest.mark.parametrize("k", [2, 4])
def test_a_calibrated_models_values_add_up_to_its_probabilities(method, k):
    X, y = samples.classes(300, k)
    X[:, 3] = 0
    model = RandomForestClassifier(30, min_samples_leaf=10, random_state=0).fit(X, y)
    calibrated = calibrate(model, method=method)
    result, raw = explain(calibrated, X), explain(model, X)
    assert_close(totals(result), calibrated.predict_proba(X))
    assert_close(totals(explain(calibrated)), calibrated.oob_.probabilities)
    assert_close(result.base - fitted_of(calibrated).ensemble.calibrator(raw.base), 0, 1e-6)
    assert_close(result.values.sum(axis=2), 0, 1e-8)
    assert not result.values[:, 3].any()
    if k == 2:
        slopes = result.values[:, :3] / raw.values[:, :3]
        assert slopes.min() > 0
        np.testing.assert_allclose(slopes, np.broadcast_to(slopes[:, :1], slopes.shape), rtol=1e-6)
    else:
        assert np.corrcoef(result.values.ravel(), raw.values.ravel())[0, 1] > 0.8


def test_a_self_tuning_forest_whose_votes_stray_outside_0_and_1():
    X, y = (part[:600] for part in samples.real("credit"))
    model = AutoForestClassifier(random_state=0).fit(X, y)
    assert_close(totals(explain(model, X)), model.predict_proba(X))
    result = explain(model)
    assert_close(totals(result), model.oob_.probabilities)


def test_reasons_are_the_largest_values_with_their_cells(mixed):
    model, X, _ = mixed
    for result in explain(model), explain(model, X), explain(model, pl.from_pandas(X)):
        reasons, frame = result.reasons(3), result.to_frame()
        assert list(reasons)[:4] == ["reason_1", "value_1", "effect_1", "reason_2"]
        assert result.reasons(99).shape == (200, 15)
        for row in range(0, 200, 7):
            effects = frame.iloc[row].sort_values(key=abs, ascending=False)[:3]
            own = reasons.iloc[row].to_numpy().reshape(3, 3)
            assert list(own[:, 0]) == list(effects.index)
            assert list(own[:, 2]) == list(effects)
            for name, cell in own[:, :2]:
                assert pd.isna(cell) if pd.isna(X[name].iloc[row]) else cell == X[name].iloc[row]
    for result in explain(model), explain(model, X):
        assert result.reasons().index.equals(X.index)
        assert result.to_frame().index.equals(X.index)


def test_reasons_quote_what_the_model_could_not_read(mixed):
    model, X, _ = mixed
    row = {"x": "1.50", "few": "never seen", "many": "m3", "flag": True, "day": datetime.date(2021, 3, 4)}
    for given in row, [row], pd.Series(row), pd.DataFrame([row]).iloc[:, ::-1].assign(other=1):
        columns = explain(model, given).reason_columns(5)
        quoted = {columns[f"reason_{place}"][0]: columns[f"value_{place}"][0] for place in range(1, 6)}
        assert quoted == {name: str(cell) for name, cell in row.items()}
    table = X.copy()
    result = explain(model, table)
    table.sort_values("x", inplace=True)
    pd.testing.assert_frame_equal(result.reasons(), explain(model, X).reasons())


def test_a_column_that_adds_nothing_is_no_reason():
    X = np.column_stack([np.arange(20), np.ones(20)])
    reasons = explain(DecisionTreeClassifier().fit(X, X[:, 0] > 12), X).reasons(2)
    assert set(reasons["reason_1"]) == {"x0"}
    assert reasons[["reason_2", "value_2", "effect_2"]].isna().all(axis=None)


def test_reasons_are_about_the_rarer_of_two_classes_or_the_predicted_one(rare_first, penguins):
    model, X, _ = rare_first
    result = explain(model, X)
    assert set(result.reasons()["class"]) == {"bad"}
    assert_close(result.to_frame(), result.values[:, :, 0])
    assert_close(result.reasons(about="good")["effect_1"], -result.reasons()["effect_1"])
    chosen = with_fitted(model, fitted_of(model).about("good"))
    assert set(explain(chosen, X).reasons()["class"]) == {"good"}
    model, X, _ = penguins
    assert list(explain(model).reasons()["class"]) == list(model.oob_.predictions)
    assert_close(explain(model, X).to_frame(about="Gentoo"), explain(model, X).values[:, :, 2])


def one_hot_pipeline():
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    columns = make_column_transformer(
        (OneHotEncoder(), ["few"]), (numbers, ["x", "few_a"]), ("passthrough", ["flag"])
    )
    return make_pipeline(columns, RandomForestRegressor(30, min_samples_leaf=8, random_state=0))


def test_a_pipeline_is_explained_in_the_columns_that_it_takes(mixed):
    _, X, y = mixed
    X = X[["x", "few", "flag"]].assign(few_a=np.arange(200), dropped=1.0)
    pipeline = one_hot_pipeline().fit(X, y)
    result = explain(pipeline, X[:4])
    players = [1] * 5 + [0, 3, 0, 2]
    assert result.names == list(X.columns)
    assert_close(
        result.values[:, :4],
        brute_force(pipeline[-1], pipeline[0].transform(X[:4]), players=players)[0][..., 0],
    )
    assert not result.values[:, 4].any()
    name, cell = result.reasons().loc["row 2", ["reason_1", "value_1"]]
    assert cell == X.loc["row 2", name]
    out_of_bag = explain(pipeline)
    assert out_of_bag.names == result.names
    assert_close(totals(out_of_bag), pipeline[-1].oob_.predictions)
    assert out_of_bag.reasons()["value_1"].isna().all()
    assert out_of_bag.plot(0) is not out_of_bag.plot()


@pytest.mark.parametrize(
    ("step", "names"),
    [
        (PCA(2), ["pca0", "pca1"]),
        (FunctionTransformer(np.fliplr), ["x0", "x1", "x2", "x3"]),
        (make_union(StandardScaler(), SelectKBest(f_regression, k=1)), None),
    ],
)
def test_columns_that_cannot_be_traced_are_explained_as_they_are(step, names):
    X, y = samples.linear(100)
    frame = pd.DataFrame(X, columns=list("abcd"))
    pipeline = make_pipeline(step, RandomForestRegressor(30, random_state=0)).fit(frame, y)
    result = explain(pipeline, frame)
    assert result.names == (names or list("abcd"))
    assert ("steps make" in repr(result)) == (names is not None)
    assert_close(totals(result), pipeline.predict(frame))


def test_documents_are_explained_by_their_words():
    texts = pd.Series(["good film", "bad film", "good plot", "bad plot"] * 10, index=range(100, 140))
    pipeline = make_pipeline(CountVectorizer(), RandomForestClassifier(30, random_state=0))
    reasons = explain(pipeline.fit(texts, texts.str.contains("good")), texts).reasons(1)
    assert set(reasons["reason_1"]) <= {"good", "bad"}
    assert reasons.index.equals(texts.index)


def test_mistakes_get_errors_that_say_what_to_do(mixed, penguins):
    (model, X, _), (numbers, y) = mixed, samples.linear(60)
    selected = make_pipeline(SelectKBest(f_regression, k=2), RandomForestRegressor(30)).fit(numbers, y)
    result = explain(model, X)
    for mistake, words in [
        (lambda: explain(BaggingRegressor(n_estimators=30).fit(numbers, y)), "not a BaggingRegressor. Fit a"),
        (lambda: explain(Ridge().fit(numbers, y), numbers), "not a Ridge"),
        (lambda: explain(DecisionTreeClassifier().fit(numbers, y > 0)), r"single tree.*explain\(model, X\)"),
        (lambda: explain(selected), r"SelectKBest learns from y.*explain\(model, X\)"),
        (lambda: explain(model, X.drop(columns="few")), "lacks columns.*'few'"),
        (lambda: explain(model, X.assign(x=np.inf)), "'x' holds an infinity"),
        (lambda: explain(model, X[:0]), "empty"),
        (lambda: result.reasons(0), "top must be"),
        (lambda: result.plot(about=1), "single number"),
        (lambda: result.plot("row 3"), "position"),
        (lambda: explain(penguins[0]).reasons(about="Emperor"), "no class 'Emperor'.*'Gentoo'"),
    ]:
        with pytest.raises(ValueError, match=words):
            mistake()
    with pytest.raises(NotFittedError):
        explain(RandomForestRegressor(), X)
    with pytest.raises(IndexError, match="200 were explained"):
        result.plot(200)


def test_a_result_too_large_for_memory_is_refused_at_once():
    X = sparse.random(20, 100_000, 0.001, "csr", random_state=0)
    model = DecisionTreeClassifier().fit(X, np.arange(20))
    with pytest.raises(ValueError, match="fewer rows at a time"):
        explain(model, sparse.csr_array((2_000_000, 100_000)))


def test_memory_beyond_the_result_does_not_grow_with_the_rows():
    X, y = samples.classes(40_000)
    model, extra = RandomForestClassifier(3, max_depth=3, oob_score=False, n_jobs=1).fit(X[:200], y[:200]), []
    for n_rows in (100, 4000, 40_000):
        tracemalloc.start()
        result = explain(model, X[:n_rows])
        extra.append(tracemalloc.get_traced_memory()[1] - result.values.nbytes - result.base.nbytes)
        tracemalloc.stop()
    assert extra[2] < extra[1] + 50_000


def test_long_work_shows_progress(mixed, capsys, monkeypatch):
    model, X, _ = mixed
    explain(model, X)
    assert "Explaining" not in capsys.readouterr().err
    monkeypatch.setattr(forests, "_LONG_WORK", 1000)
    explain(model, X)
    assert "200/200" in capsys.readouterr().err


def test_a_waterfall_runs_from_the_base_to_the_prediction(mixed):
    model, X, _ = mixed
    result = explain(model, X)
    ax = result.plot(3, top=3)
    bars, first = ax.patches, result.reasons().iloc[3]
    assert bars[-1].get_x() == pytest.approx(result.base[3])
    assert bars[0].get_x() + bars[0].get_width() == pytest.approx(model.predict(X)[3])
    labels = [label.get_text() for label in ax.get_yticklabels()]
    assert labels[0].startswith(f"{first['reason_1']} = ")
    assert labels[-1] == "2 other columns"


def test_summaries_put_the_largest_column_first(rare_first, penguins):
    ax = explain(rare_first[0]).plot(top=2)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["a", "b"]
    assert ax.get_xlabel().endswith("probability of bad")
    ax = explain(penguins[0]).plot(about="Gentoo")
    assert max(ax.texts, key=lambda text: text.get_position()[0]).get_text() == "Biscoe"
    ax = explain(penguins[0]).plot()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == list(penguins[0].classes_)


def test_users_text_stays_text():
    X = pd.DataFrame({"<b>$a$\x1b": ["$\\frac$", "<i>"] * 10})
    result = explain(DecisionTreeClassifier().fit(X, ["$\\no$", "$\\yes$"] * 10), X[:1])
    assert "<b>" not in result._repr_html_()
    assert "\x1b" not in repr(result)
    for ax in result.plot(0), result.plot():
        ax.figure.canvas.draw()


def test_shaps_plots_take_the_values(mixed, penguins):
    by_class = explain(penguins[0]).to_shap()
    assert np.array_equal(by_class[:, :, 2].values, explain(penguins[0]).to_shap(about="Gentoo").values)
    for own, column in (explain(*mixed[:2]).to_shap(), "few"), (by_class[:, :, 2], "island"):
        plt.figure()
        shap.plots.waterfall(own[0], show=False)
        assert any(f" = {column}" in label.get_text() for label in plt.gcf().axes[0].get_yticklabels())
        for draw, part in (
            (shap.plots.beeswarm, own),
            (shap.plots.bar, own),
            (shap.plots.scatter, own[:, column]),
        ):
            plt.figure()
            draw(part, show=False)


def test_a_saved_forest_is_explained_without_scikit_learn():
    code = "import sys, oobforest.inspection.explaining.forests; sys.exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
