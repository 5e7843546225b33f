"""What a model file holds.

Reading it needs no scikit-learn, whose import would double a prediction's time.
"""

import dataclasses
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.schema import Schema
from oobforest.ensemble.calibrator import Calibrator
from oobforest.ensemble.conformal import ConformalSets, Misses
from oobforest.ensemble.deferred import Deferred
from oobforest.ensemble.fitted import Fitted
from oobforest.ensemble.forest import Forest
from oobforest.ensemble.oob import OutOfBag
from oobforest.ensemble.quantiles.bins import Bins
from oobforest.ensemble.quantiles.correction import Correction
from oobforest.ensemble.quantiles.distribution import Distribution
from oobforest.ensemble.quantiles.neighbours import CellSamples
from oobforest.ensemble.quantiles.scale import Scale
from oobforest.ensemble.quantiles.support import Support
from oobforest.ensemble.quantiles.symmetric import SymmetricIntervals
from oobforest.ensemble.summary import Summary
from oobforest.ensemble.survival.steps import LeafSteps
from oobforest.persistence.migrations import read_version_1
from oobforest.persistence.modelfile import read_model, write_model
from oobforest.persistence.records import from_json, to_json
from oobforest.sampling.bags import SamplingOptions
from oobforest.sampling.design import Design
from oobforest.sampling.samplers import rebuild_sampler
from oobforest.tasks.classification import Classification
from oobforest.tasks.regression import Regression
from oobforest.tasks.survival import Survival

# The fields of these records, of Forest and of Fitted are the format: to change one, raise its version.
_KINDS = [
    Bins,
    Calibrator,
    CellSamples,
    Classification,
    ConformalSets,
    Correction,
    Design,
    Distribution,
    LeafSteps,
    Misses,
    Regression,
    SamplingOptions,
    Scale,
    Schema,
    Summary,
    Support,
    Survival,
    SymmetricIntervals,
]
_RECORDS = {kind.__name__: kind for kind in _KINDS} | {
    "Sampler": rebuild_sampler,
    "Deferred": lambda value: Deferred(None, value),
}


class Saved(NamedTuple):
    kind: str  # the estimator's class
    parameters: dict[str, Any]
    fitted: Fitted


def write_saved(saved: Saved, path: str | os.PathLike[str]) -> None:
    parameters, fitted = dict(saved.parameters), saved.fitted
    if not isinstance(parameters["random_state"], int | np.integer):
        parameters["random_state"] = None
    if callable(parameters.get("oob_score")):
        parameters["oob_score"] = True
    contents = {field.name: getattr(fitted, field.name) for field in dataclasses.fields(fitted)}
    contents |= {"parameters": parameters, "ensemble": fitted.ensemble.packed()}
    contents["oob"] = None if fitted.oob is None else fitted.oob.summary
    arrays: dict[str, Array] = {}
    write_model(path, {"model": saved.kind, "contents": to_json(contents, arrays)}, arrays)


@contextmanager
def read_saved(path: str | os.PathLike[str]) -> Iterator[Saved]:
    """Whatever the caller then finds wrong with the contents is reported as damage."""
    with read_model(path) as (header, arrays):
        read = read_version_1 if header["version"] == 1 else from_json
        contents = read(header["contents"], arrays, _RECORDS)
        parameters, summary = contents.pop("parameters"), contents.pop("oob")
        forest = Forest.unpack(contents.pop("ensemble") | {"n_jobs": parameters.get("n_jobs")})
        oob = None if summary is None else OutOfBag(forest, None, summary=summary)
        yield Saved(header["model"], parameters, Fitted(ensemble=forest, oob=oob, **contents))
