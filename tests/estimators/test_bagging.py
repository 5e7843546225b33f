import pickle

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import TargetEncoder

from oobforest import (
    BaggingClassifier,
    BaggingRegressor,
    Bootstrap,
    Fixed,
    RandomForestClassifier,
    RandomForestRegressor,
    importance,
)
from tests import samples


class Spy(RegressorMixin, BaseEstimator):
    def fit(self, X, y, tag=None):
        self.seen_, self.tag_ = X[:, 0].tolist(), tag
        return self

    def predict(self, X):
        return np.isin(X[:, 0], self.seen_) * 1.0


def test_members_get_the_forests_bags_and_never_judge_them():
    X, groups = np.arange(60.0)[:, None], np.arange(60) // 3
    model = BaggingRegressor(Spy(), 30, random_state=0).fit(X, np.zeros(60), groups=groups, tag=np.arange(60))
    forest = RandomForestRegressor(30, random_state=0).fit(X, np.zeros(60), groups=groups)
    for member, drawn in zip(model.estimators_, forest.estimators_samples_, strict=True):
        assert member.seen_ == member.tag_.tolist() == drawn.tolist()
    assert not model.oob_prediction_.any()


def test_selection_inside_the_bag_does_not_leak():
    inside, outside = [], []
    for seed in range(4):
        X, y = np.random.default_rng(seed).normal(size=(100, 2000)), np.arange(100) % 2
        inside.append(
            BaggingClassifier(make_pipeline(SelectKBest(k=20), LogisticRegression()), 30, random_state=0)
            .fit(X, y)
            .oob_score_
        )
        outside.append(
            RandomForestClassifier(random_state=0).fit(SelectKBest(k=20).fit_transform(X, y), y).oob_score_
        )
    assert np.mean(inside) == pytest.approx(0.5, abs=0.08)
    assert np.mean(outside) > 0.72


def test_a_pipeline_picks_columns_by_name():
    X, y = samples.mixed()
    columns = ColumnTransformer([("levels", TargetEncoder(target_type="continuous"), ["few", "many"])])
    model = BaggingRegressor(make_pipeline(columns, Ridge()), 15, random_state=0).fit(X, y)
    ranking = importance(model, n_repeats=1, random_state=0)
    assert [name for name, value in zip(ranking.names, ranking.values, strict=True) if value > 1e-9] == [
        "few",
        "many",
    ]
    again = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(again.predict(X[X.columns[::-1]]), model.predict(X))
    assert again.oob_.attach(X, y).score("mae") == model.oob_.score("mae")


def test_documents_go_to_a_vectoriser():
    texts, y = ["good fine", "bad poor", "good nice", "bad awful"] * 10, [1, 0] * 20
    assert (
        BaggingClassifier(make_pipeline(CountVectorizer(), MultinomialNB()), 20, random_state=0)
        .fit(texts, y)
        .oob_score_
        == 1
    )


@pytest.mark.parametrize("member", [LogisticRegression(), RidgeClassifier()])
def test_classes_missing_from_a_bag_are_aligned(member):
    X, y = np.array([[0.0], [0], [50], [50], [100], [100]]), list("aabbcc")
    model = BaggingClassifier(member, sampler=Fixed([[0, 4], [2, 4], [2]])).fit(X, y)
    np.testing.assert_allclose(
        model.predict_proba([[0], [100]]), [[1 / 3, 2 / 3, 0], [0, 1 / 3, 2 / 3]], atol=0.01
    )


def test_feature_subsets_and_processes():
    X, y = samples.classes()
    serial, parallel = (
        BaggingClassifier(
            LogisticRegression(), 8, max_features=2, sampler=Bootstrap(), n_jobs=n, random_state=0
        ).fit(X, y)
        for n in (1, 2)
    )
    assert {len(columns) for columns in serial.estimators_features_} == {2}
    np.testing.assert_array_equal(serial.decision_function(X), parallel.decision_function(X))
    with pytest.raises(ValueError, match="Use pickle"):
        serial.save("unused")
