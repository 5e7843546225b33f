"""Loading a model file."""

import os
from typing import Any

from oobforest.estimators import auto, forests, survival, trees
from oobforest.persistence.saved import read_saved

_KINDS: list[Any] = [
    auto.AutoForestClassifier,
    auto.AutoForestRegressor,
    forests.ExtraTreesClassifier,
    forests.ExtraTreesRegressor,
    forests.RandomForestClassifier,
    forests.RandomForestRegressor,
    survival.RandomSurvivalForest,
    survival.SurvivalTree,
    trees.DecisionTreeClassifier,
    trees.DecisionTreeRegressor,
]


def load(path: str | os.PathLike[str]) -> Any:
    """The model that `save` wrote. Loading runs no code from the file, and refuses a damaged one."""
    with read_saved(path) as saved:
        kind = {known.__name__: known for known in _KINDS}[saved.kind]
        return kind(**saved.parameters)._take(saved.fitted)
