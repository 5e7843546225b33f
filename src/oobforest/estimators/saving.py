"""Saving and loading forests and trees."""

import os
from typing import Any

import numpy as np

from oobforest.ensemble.oob import OutOfBag
from oobforest.estimators import forests, trees
from oobforest.persistence.saved import Saved, read_saved, write_saved

_MODELS = (
    forests.ExtraTreesClassifier,
    forests.ExtraTreesRegressor,
    forests.RandomForestClassifier,
    forests.RandomForestRegressor,
    trees.DecisionTreeClassifier,
    trees.DecisionTreeRegressor,
)


def save(model: Any, path: str | os.PathLike[str], notes: dict[str, Any] | None = None) -> None:
    kind: Any = next(kind for kind in _MODELS if isinstance(model, kind))
    parameters = {name: getattr(model, name) for name in kind._get_param_names()}
    if isinstance(parameters["random_state"], np.random.RandomState):
        parameters["random_state"] = None
    saved = Saved(kind.__name__, parameters, model._fitted, notes or getattr(model, "_notes", None))
    if isinstance(model, forests.ForestModel):
        model._prepare_to_save()
        parameters["oob_score"] = bool(model.oob_score)
        fit = [model._why_no_oob, model._seed, model._n_rows, model._own_score]
        saved = saved._replace(summary=None if model._oob is None else model._oob.summary, fit=fit)
    write_saved(saved, path)


def load(path: str | os.PathLike[str]) -> Any:
    """The model that `save` wrote. Loading runs no code from the file, and refuses a damaged one."""
    with read_saved(path) as (kind, parameters, forest, notes, summary, fit):
        model: Any = {known.__name__: known for known in _MODELS}[kind](**parameters)
        if isinstance(model, forests.ForestModel):
            model._settle(forest, None if summary is None else OutOfBag(forest, None, summary), *fit or ())
        else:
            model._take(forest)
        model._notes = notes
    return model
