import numpy as np
import onnx
import pytest
import shap
import treelite

from oobforest import RandomForestClassifier, RandomForestRegressor, calibrate
from tests import samples


@pytest.fixture(scope="module", params=["numbers", "outputs", "two", "three", "constant"])
def case(request):
    """A model, and rows with gaps, unseen levels and values that sit on thresholds."""
    X, y = samples.mixed()
    targets = {
        "numbers": y,
        "outputs": np.column_stack([y, -y]),
        "two": y > 2,
        "three": np.array(list("abc"))[np.digitize(y, [1, 3])],
        "constant": 0 * y,
    }
    model = (RandomForestClassifier if request.param in ("two", "three") else RandomForestRegressor)(
        6, max_depth=7, random_state=0
    )
    model.fit(X, targets[request.param])
    new = samples.mixed(seed=1)[0]
    thresholds = np.concatenate(
        [tree.tree_.exact_threshold[tree.tree_.feature == 0] for tree in model.estimators_]
    )
    thresholds = thresholds[np.isfinite(thresholds)][:200]
    new.loc[: len(thresholds) - 1, "x"] = thresholds
    new.loc[::7, "many"], new.loc[::11, "few"] = "unseen", "unseen"
    return (
        model,
        new,
        model.predict_proba(new) if hasattr(model, "classes_") else model.predict(new).reshape(len(new), -1),
    )


def test_treelite(case):
    model, X, expected = case
    np.testing.assert_allclose(
        treelite.gtil.predict(model.to_treelite(), model.encode(X)).reshape(expected.shape),
        expected,
        atol=1e-12,
    )


def test_onnx(case):
    onnxruntime = pytest.importorskip("onnxruntime")
    model, X, expected = case
    graph = model.to_onnx()
    onnx.checker.check_model(graph)
    answers = onnxruntime.InferenceSession(graph.SerializeToString()).run(None, {"X": model.encode(X)})
    np.testing.assert_allclose(answers[0], expected, atol=1e-12)
    if hasattr(model, "classes_"):
        clear = np.ptp(np.sort(expected)[:, -2:], axis=1) > 1e-9
        assert answers[1][clear].tolist() == model.predict(X)[clear].tolist()


def test_shap_values_add_up(case):
    # shap may round a threshold to float32, so one that stands for a decimal is exact for that decimal alone.
    model, X = case[0], case[1].round({"x": 12})
    expected = model.predict_proba(X) if hasattr(model, "classes_") else model.predict(X).reshape(len(X), -1)
    exported = model.to_shap()
    explainer = shap.TreeExplainer(exported)
    values = exported.collapse(explainer.shap_values(exported.encode(X)))
    assert values.shape[:2] == X.shape
    np.testing.assert_allclose(
        (values.sum(axis=1) + explainer.expected_value).reshape(expected.shape), expected, atol=1e-9
    )


def test_calibration_is_not_dropped_silently():
    with pytest.raises(ValueError, match="calibration"):
        calibrate(RandomForestClassifier(20).fit(*samples.classes()), "sigmoid").to_onnx()
