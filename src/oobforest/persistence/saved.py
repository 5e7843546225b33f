"""What a model file holds.

Reading it needs no scikit-learn, whose import would double a prediction's time.
"""

import dataclasses
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from oobforest.compiled.buffers import Array
from oobforest.data.schema import Schema
from oobforest.ensemble.calibrator import Calibrator
from oobforest.ensemble.conformal import Conformal
from oobforest.ensemble.forest import Forest, unpack_forest
from oobforest.ensemble.oob import Summary
from oobforest.persistence.modelfile import read_model, write_model
from oobforest.persistence.records import from_json, to_json
from oobforest.sampling.bags import SamplingOptions
from oobforest.sampling.design import Design
from oobforest.sampling.samplers import rebuild_sampler
from oobforest.tasks.base import Task

# The fields of these records are part of the format: to change one, raise its version and migrate.
_RECORDS = {"Target": Task, "Recipe": SamplingOptions} | {
    kind.__name__: kind for kind in (Schema, Task, Summary, Design, SamplingOptions, Conformal, Calibrator)
}


class Saved(NamedTuple):
    kind: str  # the estimator's class
    parameters: dict[str, Any]
    forest: Forest
    notes: dict[str, Any] | None  # the command line's: how it read the training file
    summary: Summary | None = None
    fit: list[Any] | None = None  # of an ensemble: the rest of what `_settle` takes


def _with_sampler(summary: Summary, sampler: Any) -> Summary:
    return dataclasses.replace(summary, sampling=dataclasses.replace(summary.sampling, sampler=sampler))


def write_saved(saved: Saved, path: str | os.PathLike[str]) -> None:
    parameters, summary = dict(saved.parameters), saved.summary
    if parameters.get("sampler"):
        parameters["sampler"] = parameters["sampler"].describe()
    contents: dict[str, Any] = {"parameters": parameters, "notes": saved.notes}
    if saved.fit is not None:
        contents["summary"] = summary and _with_sampler(summary, summary.sampling.describe()["sampler"])
        contents["fit"] = saved.fit
    contents["forest"] = saved.forest.packed()
    arrays: dict[str, Array] = {}
    write_model(path, {"model": saved.kind, "contents": to_json(contents, arrays)}, arrays)


@contextmanager
def read_saved(path: str | os.PathLike[str]) -> Iterator[Saved]:
    """Whatever the caller then finds wrong with the contents is reported as damage."""
    with read_model(path) as (header, arrays):
        contents = from_json(header["contents"], arrays, _RECORDS)
        parameters, summary = contents["parameters"], contents.get("summary")
        if parameters.get("sampler"):
            parameters["sampler"] = rebuild_sampler(parameters["sampler"])
        if summary and summary.sampling.sampler:
            summary = _with_sampler(summary, rebuild_sampler(summary.sampling.sampler))
        forest = unpack_forest(*contents["forest"])
        yield Saved(header["model"], parameters, forest, contents["notes"], summary, contents.get("fit"))
