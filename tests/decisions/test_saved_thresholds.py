import numpy as np
import pytest

from oobforest import RandomForestClassifier, calibrate, choose_threshold, load
from tests import samples

X, CLASSES = samples.classes()
Y = np.array(["no", "yes"])[CLASSES]


@pytest.mark.parametrize("positive", ["no", "yes"])
def test_a_threshold_is_saved_with_its_model(positive, tmp_path):
    model = calibrate(RandomForestClassifier(30, random_state=0).fit(X, Y), "sigmoid")
    before, rule = model.predict(X), choose_threshold(model, budget=0.3, positive=positive)
    rule.model.save(tmp_path / "model.oob")
    loaded = load(tmp_path / "model.oob")
    chances = model.predict_proba(X)[:, ["no", "yes"].index(positive)]
    np.testing.assert_array_equal(loaded.predict(X) == positive, chances >= rule.threshold)
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    np.testing.assert_array_equal(model.predict(X), before)
    assert loaded.oob_score_ == rule.model.oob_score_ < model.oob_score_


def test_out_of_bag_scores_follow_the_threshold():
    rule = choose_threshold(RandomForestClassifier(30, random_state=0).fit(X, Y), costs=(1, 9))
    assert rule.model.oob_.score("recall") == pytest.approx(rule.recall)
    assert rule.model.oob_.score("precision") == pytest.approx(rule.precision)


def test_new_probabilities_drop_the_threshold():
    model = RandomForestClassifier(30, warm_start=True, random_state=0).fit(X, Y)
    decided = choose_threshold(model, budget=0.3).model
    with pytest.raises(ValueError, match="drop the threshold"):
        decided.to_shap()
    for changed in (calibrate(decided, "sigmoid"), decided.set_params(n_estimators=41).fit(X, Y)):
        np.testing.assert_array_equal(changed.predict(X) == "yes", changed.predict_proba(X)[:, 1] > 0.5)
