import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import oobforest
from oobforest import (
    Blocks,
    DecisionTreeClassifier,
    Fixed,
    RandomForestClassifier,
    RandomForestRegressor,
    load,
)
from oobforest.persistence import modelfile
from tests import samples

RELEASED = Path(__file__).parent / "version-1"


def labelled():
    X, y = samples.mixed(200)
    return X, np.array(["low", "mid", "é"])[np.digitize(y, [1.5, 3])]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "model"
    RandomForestClassifier(3, min_samples_leaf=8, random_state=0).fit(*labelled()).save(path)
    return path


@pytest.fixture(params=["file", "pickle"])
def reload(request, tmp_path):
    def through_a_file(model):
        model.save(tmp_path / "model")
        return load(tmp_path / "model")

    return through_a_file if request.param == "file" else lambda model: pickle.loads(pickle.dumps(model))


def test_a_regressor_comes_back_whole(reload):
    X, y = samples.mixed()
    model = RandomForestRegressor(30, sampler=Blocks(pd.Timedelta("30D")), random_state=0).fit(
        X, y, np.arange(400) % 3, time=X["day"]
    )
    again = reload(model)
    for ask in (
        lambda m: m.predict(X),
        lambda m: m.predict_interval(X, 0.8),
        lambda m: m.predict_quantiles(X, [0.01, 0.5]),
        lambda m: m.feature_importances_,
        lambda m: m.oob_score_,
    ):
        np.testing.assert_array_equal(ask(again), ask(model))
    assert "attach" in repr(again.oob_)
    with pytest.raises(ValueError, match=r"attach\(X, y\)"):
        again.oob_.curve()
    for wrong in ((X[::-1], y[::-1]), (X, y + 1), (X[:9], y[:9])):
        with pytest.raises(ValueError, match="fingerprint"):
            again.oob_.attach(*wrong)
    np.testing.assert_array_equal(again.oob_.attach(X, y).predictions, model.oob_.predictions)


@pytest.mark.parametrize(
    "fit",
    [
        lambda X, y: oobforest.calibrate(
            RandomForestClassifier(30, class_weight={"low": 2}).fit(X, y), "isotonic"
        ),
        lambda X, y: RandomForestClassifier(
            sampler=Fixed([np.arange(90), [5, 99]]), random_state=np.random.RandomState(0)
        ).fit(X, y == "é"),
        lambda X, y: oobforest.ExtraTreesClassifier(4, max_leaf_nodes=9).fit(
            X, np.column_stack([y, y[::-1]])
        ),
        lambda X, y: DecisionTreeClassifier(ccp_alpha=0.01, categorical_features=["x"]).fit(
            X, pd.Series(y, dtype=object)
        ),
    ],
)
def test_classifiers_come_back_whole(reload, fit):
    X, y = labelled()
    model = fit(X, y)
    again = reload(model)
    np.testing.assert_equal(
        (again.predict_proba(X), again.predict(X)), (model.predict_proba(X), model.predict(X))
    )
    assert (type(again), again.predict(X).dtype) == (type(model), model.predict(X).dtype)


def test_no_training_row_is_kept(tmp_path):
    X, y = samples.linear(20_000)
    model = RandomForestRegressor(10, max_depth=2, random_state=0).fit(X, y)
    model.save(tmp_path / "model")
    for content in (pickle.dumps(model), (tmp_path / "model").read_bytes()):
        assert len(content) < 50_000
        assert not any(value.tobytes() in content for value in X[:50, 0])
        # Quantiles need a sample of the targets, but not in the order of their rows.
        assert not any(y[row : row + 2].tobytes() in content for row in range(50))
        assert sum(value.tobytes() in content for value in y[:500]) < 50


@given(st.data())
def test_a_cut_or_altered_file_is_refused(saved, data):
    content = saved.read_bytes()
    place = data.draw(st.integers(0, len(content) - 1))
    other = bytes([content[place] ^ data.draw(st.integers(1, 255))])
    damaged = data.draw(
        st.sampled_from([content[:place], content[:place] + other + content[place + 1 :], content + other])
    )
    saved.with_name("damaged").write_bytes(damaged)
    with pytest.raises(ValueError, match="damaged"):
        load(saved.with_name("damaged"))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(st.data())
def test_wrong_arrays_under_a_right_checksum_never_reach_a_kernel(saved, data):
    with modelfile.read_model(saved) as (header, arrays):
        arrays = {name: array.copy() for name, array in arrays.items()}
    array = arrays[
        data.draw(
            st.sampled_from(
                [name for name, array in arrays.items() if array.dtype.kind in "iu" and array.size]
            )
        )
    ]
    array[data.draw(st.integers(0, array.size - 1))] = data.draw(
        st.integers(np.iinfo(array.dtype).min, np.iinfo(array.dtype).max)
    )
    modelfile.write_model(saved.with_name("forged"), header, arrays)
    try:
        outcome = load(saved.with_name("forged")).predict(labelled()[0]).shape
    except ValueError as error:
        outcome = "damaged" in str(error)
    assert outcome in (True, (200,))


@pytest.mark.parametrize("change", [lambda a: a[:-1], lambda a: a.ravel()[:1], lambda a: a + 60_000])
def test_wrong_tables_of_quantiles_never_reach_a_kernel(tmp_path, change):
    X, y = samples.growing_noise(0, 400)
    oobforest.ExtraTreesRegressor(5).fit(X, y).save(tmp_path / "cells")
    RandomForestRegressor(20, max_depth=1, random_state=0).fit(X, y).save(tmp_path / "bins")
    refused = 0
    for path in (tmp_path / "cells", tmp_path / "bins"):
        with modelfile.read_model(path) as (header, arrays):
            tables = [name for name, array in arrays.items() if array.ndim > 1]
        for name in tables:
            modelfile.write_model(tmp_path / "forged", header, arrays | {name: change(arrays[name])})
            try:
                assert load(tmp_path / "forged").predict_quantiles(X, [0, 1]).shape == (400, 2)
            except ValueError as error:
                refused += "damaged" in str(error)
    assert refused


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    modelfile.write_model(tmp_path / "model", {"version": 99}, {})
    with pytest.raises(ValueError, match=r"version 99.*Upgrade"):
        load(tmp_path / "model")


def test_a_failed_save_keeps_the_old_file(saved, tmp_path, monkeypatch):
    model, path = load(saved), tmp_path / "model"
    path.write_text("old")
    monkeypatch.setattr("os.fsync", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        model.save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_version_1_files_still_open():
    """These files never change."""
    X, species = samples.real("penguins")
    expected = json.loads((RELEASED / "expected.json").read_text())
    classifier, regressor = load(RELEASED / "classifier.oob"), load(RELEASED / "regressor.oob")
    np.testing.assert_allclose(classifier.predict_proba(X[::40]), expected["probabilities"])
    np.testing.assert_array_equal(classifier.predict_set(X[::40]), expected["sets"])
    np.testing.assert_allclose(classifier.feature_importances_, expected["importances"])
    np.testing.assert_allclose(regressor.predict_interval(X[::40]), expected["intervals"])
    assert classifier.oob_.attach(X, species).score("brier") == pytest.approx(expected["brier"])
    assert regressor.oob_.attach(X, X["body_mass_g"].fillna(4000)).score("mae") == pytest.approx(
        expected["mae"]
    )
