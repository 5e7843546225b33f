"""Reading the contents of older model files as those of the current format."""

from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.ensemble.conformal import ConformalSets, Misses
from oobforest.ensemble.quantiles.scale import Scale
from oobforest.ensemble.quantiles.symmetric import SymmetricIntervals
from oobforest.ensemble.summary import Summary
from oobforest.persistence.records import from_json
from oobforest.sampling.bags import SamplingOptions
from oobforest.sampling.samplers import rebuild_sampler
from oobforest.tasks.classification import Classification
from oobforest.tasks.regression import Regression
from oobforest.trees.importance import positive_shares
from oobforest.trees.nodes import ROUTE_BITS


def read_version_1(content: Any, arrays: dict[str, Array], records: dict[str, Any]) -> dict[str, Any]:
    old = from_json(
        content, arrays, records | dict.fromkeys(("Target", "Recipe", "Summary", "Conformal"), dict)
    )
    schema, target, _, trees, credit, calibrator = old["forest"]
    task = Regression(target["outputs"]) if target["classes"] is None else Classification(**target)
    parameters, summary = old["parameters"], old.get("summary")
    if parameters.get("sampler"):
        parameters["sampler"] = rebuild_sampler(**parameters["sampler"])
    if summary is not None:
        recipe, conformal = summary.pop("recipe"), summary.pop("conformal")
        recipe["sampler"] = recipe["sampler"] and rebuild_sampler(**recipe["sampler"])
        used = np.isin(np.arange(1, schema.n_columns + 1), trees["columns"])
        summary = Summary(
            **summary,
            sampling=SamplingOptions(**recipe, exact=False),
            conformal=conformal and _conformal(conformal, parameters["criterion"]),
            importances=None if credit is None else positive_shares(credit, used),
        )
    return dict(zip(("why_no_oob", "seed", "n_rows", "own_score"), old.get("fit", ()), strict=False)) | {
        "parameters": parameters,
        "ensemble": {"schema": schema, "task": task, "trees": _trees(trees), "calibrator": calibrator},
        "oob": summary,
        "habits": old["notes"],
    }


def _trees(old: dict[str, Array]) -> dict[str, Array]:
    """Version 1 had a column, routes and a cut for every node, whether a split or a leaf."""
    columns, routes, cuts = (old.pop(name) for name in ("columns", "routes", "cuts"))
    is_split = columns > 0
    tests = columns[is_split].astype(np.uint32) << ROUTE_BITS | routes[is_split]
    return old | {
        "is_split": np.packbits(is_split),
        "tests": tests,
        "cuts": cuts[is_split],
        "values": cuts[~is_split],
    }


def _conformal(old: dict[str, Any], criterion: str) -> ConformalSets | SymmetricIntervals:
    misses = Misses(old["n_rows"], old["misses"], old["shares"])
    if len(old["knots"]) == 0:
        return ConformalSets(misses)
    floor = 0.0 if criterion == "poisson" else -np.inf
    return SymmetricIntervals(misses, old["centre"], Scale(old["knots"], old["coefficients"]), floor)
