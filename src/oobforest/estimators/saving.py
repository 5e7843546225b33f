"""Saving and loading forests and trees."""

import dataclasses
import os
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.schema import Schema
from oobforest.data.targets import Target
from oobforest.estimators import forests, trees
from oobforest.estimators.forest_committee import unpack_forest
from oobforest.oob.calibrators import Calibrator
from oobforest.oob.conformal import Conformal
from oobforest.oob.outofbag import OutOfBag, Summary
from oobforest.sampling.bags import Recipe
from oobforest.sampling.design import Design
from oobforest.sampling.samplers import rebuild_sampler
from oobforest.storage.modelfile import read_model, write_model
from oobforest.storage.records import from_json, to_json

_MODELS = (
    forests.ExtraTreesClassifier,
    forests.ExtraTreesRegressor,
    forests.RandomForestClassifier,
    forests.RandomForestRegressor,
    trees.DecisionTreeClassifier,
    trees.DecisionTreeRegressor,
)
# The fields of these records are part of the format: to change one, raise its version and migrate.
_RECORDS = {kind.__name__: kind for kind in (Schema, Target, Summary, Design, Recipe, Conformal, Calibrator)}


def _with_sampler(summary: Summary, sampler: Any) -> Summary:
    return dataclasses.replace(summary, recipe=dataclasses.replace(summary.recipe, sampler=sampler))


def save(model: Any, path: str | os.PathLike[str], notes: dict[str, Any] | None = None) -> None:
    """`notes` are the command line's: how it read the training file."""
    kind: Any = next(kind for kind in _MODELS if isinstance(model, kind))
    parameters = {name: getattr(model, name) for name in kind._get_param_names()}
    contents: dict[str, Any] = {"parameters": parameters, "notes": notes or getattr(model, "_notes", None)}
    if isinstance(parameters["random_state"], np.random.RandomState):
        parameters["random_state"] = None
    if isinstance(model, forests.ForestModel) and model._fitted:
        model._prepare_to_save()
        parameters |= {
            "oob_score": bool(model.oob_score),
            "sampler": model.sampler and model.sampler.describe(),
        }
        summary = model._oob and model._oob.summary
        contents["summary"] = summary and _with_sampler(summary, summary.recipe.describe()["sampler"])
        contents["fit"] = [model._why_no_oob, model._seed, model._n_rows, model._own_score]
    contents["forest"] = model._fitted.packed()
    arrays: dict[str, Array] = {}
    write_model(path, {"model": kind.__name__, "contents": to_json(contents, arrays)}, arrays)


def load(path: str | os.PathLike[str]) -> Any:
    """The model that `save` wrote. Loading runs no code from the file, and refuses a damaged one."""
    with read_model(path) as (header, arrays):
        contents = from_json(header["contents"], arrays, _RECORDS)
        parameters, forest = contents["parameters"], unpack_forest(*contents["forest"])
        if parameters.get("sampler"):
            parameters["sampler"] = rebuild_sampler(parameters["sampler"])
        model: Any = {kind.__name__: kind for kind in _MODELS}[header["model"]](**parameters)
        if isinstance(model, forests.ForestModel):
            summary = contents["summary"]
            if summary and summary.recipe.sampler:
                summary = _with_sampler(summary, rebuild_sampler(summary.recipe.sampler))
            model._settle(forest, summary and OutOfBag(forest, None, summary), *contents["fit"])
        else:
            model._take(forest)
        model._notes = contents["notes"]
    return model
