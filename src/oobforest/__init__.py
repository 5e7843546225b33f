"""Fast random forests and bagging whose out-of-bag numbers can be believed."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from oobforest.auditing.audit import audit as audit
    from oobforest.decisions.calibration import calibrate as calibrate
    from oobforest.decisions.thresholds import choose_threshold as choose_threshold
    from oobforest.estimators.auto import AutoForestClassifier as AutoForestClassifier
    from oobforest.estimators.auto import AutoForestRegressor as AutoForestRegressor
    from oobforest.estimators.bagging import BaggingClassifier as BaggingClassifier
    from oobforest.estimators.bagging import BaggingRegressor as BaggingRegressor
    from oobforest.estimators.forests import ExtraTreesClassifier as ExtraTreesClassifier
    from oobforest.estimators.forests import ExtraTreesRegressor as ExtraTreesRegressor
    from oobforest.estimators.forests import RandomForestClassifier as RandomForestClassifier
    from oobforest.estimators.forests import RandomForestRegressor as RandomForestRegressor
    from oobforest.estimators.loading import load as load
    from oobforest.estimators.survival import RandomSurvivalForest as RandomSurvivalForest
    from oobforest.estimators.trees import DecisionTreeClassifier as DecisionTreeClassifier
    from oobforest.estimators.trees import DecisionTreeRegressor as DecisionTreeRegressor
    from oobforest.inspection.dependence import partial_dependence as partial_dependence
    from oobforest.inspection.explaining.explain import explain as explain
    from oobforest.inspection.importance import importance as importance
    from oobforest.inspection.proximity import proximity as proximity
    from oobforest.metrics.quantiles import pinball as pinball
    from oobforest.reporting.report import report as report
    from oobforest.sampling.samplers import Balanced as Balanced
    from oobforest.sampling.samplers import Blocks as Blocks
    from oobforest.sampling.samplers import Bootstrap as Bootstrap
    from oobforest.sampling.samplers import Fixed as Fixed
    from oobforest.sampling.samplers import Subsample as Subsample
    from oobforest.selection.search import OOBSearch as OOBSearch
    from oobforest.selection.selector import OOBSelector as OOBSelector

__version__ = "0.1.0"

# Names load on first use, so that `oobforest --help` need not wait for scikit-learn and Numba.
_NAMES = {
    "decisions.calibration": ["calibrate"],
    "inspection.dependence": ["partial_dependence"],
    "inspection.explaining.explain": ["explain"],
    "inspection.importance": ["importance"],
    "inspection.proximity": ["proximity"],
    "metrics.quantiles": ["pinball"],
    "selection.search": ["OOBSearch"],
    "decisions.thresholds": ["choose_threshold"],
    "auditing.audit": ["audit"],
    "estimators.auto": ["AutoForestClassifier", "AutoForestRegressor"],
    "estimators.bagging": ["BaggingClassifier", "BaggingRegressor"],
    "estimators.forests": [
        "ExtraTreesClassifier",
        "ExtraTreesRegressor",
        "RandomForestClassifier",
        "RandomForestRegressor",
    ],
    "estimators.loading": ["load"],
    "estimators.survival": ["RandomSurvivalForest"],
    "estimators.trees": ["DecisionTreeClassifier", "DecisionTreeRegressor"],
    "reporting.report": ["report"],
    "sampling.samplers": ["Balanced", "Blocks", "Bootstrap", "Fixed", "Subsample"],
    "selection.selector": ["OOBSelector"],
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'oobforest' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"oobforest.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
