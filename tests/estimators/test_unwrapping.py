import numpy as np
import pytest
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.cross_decomposition import PLSSVD
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import RFE, SelectFromModel, SelectKBest, VarianceThreshold
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.neighbors import NeighborhoodComponentsAnalysis
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler, TargetEncoder

from oobforest import RandomForestClassifier, calibrate, choose_threshold
from oobforest.estimators.unwrapping import take_apart
from tests import samples


class Logarithm(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.y_, self.name_ = X.min(), "y"
        return self


class MeanOfTarget(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.means_ = [y[column > 0].mean() for column in X.T]
        return self


BLIND = [
    StandardScaler(),
    PCA(),
    VarianceThreshold(),
    FunctionTransformer(),
    Logarithm(),
    "passthrough",
    make_column_transformer((OneHotEncoder(), [0]), ("drop", [1]), remainder=SimpleImputer()),
]
SUPERVISED = [
    SelectKBest(),
    SelectFromModel(Ridge()),
    RFE(Ridge()),
    TargetEncoder(),
    PLSSVD(),
    LinearDiscriminantAnalysis(),
    NeighborhoodComponentsAnalysis(),
    MeanOfTarget(),
    make_union(PCA(), make_pipeline(StandardScaler(), SelectKBest())),
    make_column_transformer((OneHotEncoder(), [0]), remainder=TargetEncoder()),
]


@pytest.mark.parametrize("step", BLIND + SUPERVISED, ids=lambda step: type(step).__name__)
def test_steps_that_learn_from_the_target_are_found(step):
    reason = take_apart(make_pipeline(step, RandomForestClassifier())).why_not_out_of_bag()
    assert (reason is not None) == (step in SUPERVISED)


def test_a_pipeline_is_calibrated_and_thresholded_as_its_last_step_is():
    X, y = samples.classes()
    piped = make_pipeline(StandardScaler(), make_pipeline(PCA(), RandomForestClassifier(30))).fit(X, y)
    parts = take_apart(piped)
    rows, before = parts.transform(X), piped.predict_proba(X)
    assert parts.names() == ["pca0", "pca1", "pca2", "pca3"]
    calibrated = calibrate(piped, "sigmoid")
    assert calibrated.calibration_.method == "sigmoid"
    np.testing.assert_allclose(
        calibrated.predict_proba(X), calibrate(parts.model, "sigmoid").predict_proba(rows)
    )
    np.testing.assert_array_equal(
        choose_threshold(piped, budget=0.2).predict(X),
        choose_threshold(parts.model, budget=0.2).predict(rows),
    )
    np.testing.assert_array_equal(piped.predict_proba(X), before)


@pytest.mark.parametrize("analysis", [calibrate, choose_threshold])
def test_a_supervised_step_is_named(analysis):
    piped = make_pipeline(SelectKBest(k=2), RandomForestClassifier(10)).fit(*samples.classes())
    with pytest.raises(ValueError, match=r"SelectKBest learns from y.*BaggingClassifier\(pipeline\)"):
        analysis(piped)
