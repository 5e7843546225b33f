import inspect

import numpy as np
import pytest
from sklearn import ensemble, tree
from sklearn.calibration import CalibratedClassifierCV
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.feature_selection import RFE, RFECV, SelectFromModel
from sklearn.impute import IterativeImputer
from sklearn.inspection import PartialDependenceDisplay
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import oobforest
from oobforest import RandomForestClassifier, RandomForestRegressor
from tests import samples

NAMES = [
    name for name in oobforest.__all__ if name.endswith(("Classifier", "Regressor")) and "Auto" not in name
]


def expected_failures(model):
    """Those of scikit-learn's own ensembles."""
    reason = "a weight of 2 and a repeated row give different random bags"
    names = [f"check_sample_weight_equivalence_on_{form}_data" for form in ("dense", "sparse")]
    return dict.fromkeys(names, reason) if getattr(model, "bootstrap", False) else {}


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [getattr(oobforest, name)(**{} if "Decision" in name else {"n_estimators": 10}) for name in NAMES],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", NAMES)
def test_parameters_and_defaults_are_scikit_learns(name):
    ours = inspect.signature(getattr(oobforest, name)).parameters
    theirs = inspect.signature(getattr(tree if "Decision" in name else ensemble, name)).parameters
    theirs = {key: p for key, p in theirs.items() if key != "categorical_features"}  # see docs/differences.md
    assert {key: (ours[key].default, ours[key].kind) for key in theirs} == {
        key: (p.default, p.kind) for key, p in theirs.items()
    }
    positional = [
        [key for key, p in both.items() if p.kind == p.POSITIONAL_OR_KEYWORD] for both in (ours, theirs)
    ]
    assert positional[0] == positional[1]


def test_selectors_keep_the_useful_columns():
    X, y = samples.linear(p=8)
    model = RandomForestRegressor(20, random_state=0)
    for selector in (SelectFromModel(model, threshold=0.05), RFE(model, n_features_to_select=2)):
        assert selector.fit(X, y).get_support(indices=True).tolist() == [0, 1]
    assert RFECV(model, cv=3).fit(X, y).support_[:2].all()


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: GridSearchCV(
            make_pipeline(StandardScaler(), model),
            {"randomforestclassifier__max_depth": [1, 5]},
            cv=3,
            n_jobs=2,
        ),
        lambda model: ensemble.StackingClassifier(
            [("forest", model), ("linear", LogisticRegression())], cv=3
        ),
        lambda model: CalibratedClassifierCV(model, cv=3),
        lambda model: ensemble.AdaBoostClassifier(oobforest.DecisionTreeClassifier(max_depth=1)),
    ],
)
def test_meta_estimators(wrap):
    X, y = samples.classes(600)
    assert (
        wrap(RandomForestClassifier(20, random_state=0)).fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.78
    )


@pytest.mark.filterwarnings("ignore:.*Early stopping")
def test_imputer_and_partial_dependence():
    X, y = samples.linear()
    table = np.column_stack([X, np.where(np.arange(300) < 30, np.nan, y)])
    filled = IterativeImputer(RandomForestRegressor(20, random_state=0), max_iter=2).fit_transform(table)
    assert np.corrcoef(filled[:30, -1], y[:30])[0, 1] > 0.85
    means = (
        PartialDependenceDisplay.from_estimator(
            RandomForestRegressor(20).fit(X, y), X, [0], grid_resolution=5
        )
        .pd_results[0]
        .average[0]
    )
    assert (np.diff(means) > 0).all()
