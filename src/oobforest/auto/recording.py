"""The calibration of the mixed forest, and the record of what was chosen."""

from typing import Any

import numpy as np

from oobforest.auto.additive import effect_variances
from oobforest.auto.choosing import Chooser
from oobforest.auto.parts import ADDITIVE
from oobforest.auto.pool import Pool
from oobforest.compiled.buffers import Array
from oobforest.ensemble.calibrator import Calibrator
from oobforest.metrics.intervals import number_units
from oobforest.metrics.lookup import find_metric
from oobforest.tasks.base import PROBABILITIES

# The cushion is the scale on which probabilities near 0 are told apart, so rare classes need a smaller one.
_MOST_CUSHION, _LEAST_CUSHION, _CUSHION_PER_SHARE = 0.01, 1e-5, 0.2
_PULL = 4.0  # keeps calibration from stretching noise that the mix has just shrunk


def calibrator_for(chooser: Chooser, weights: Array) -> Calibrator | None:
    """A classifier always needs one: a sum of corrections can stray below 0 or above 1."""
    task, observed = chooser.pool.training.task, chooser.pool.sample.observed
    if PROBABILITIES not in task.offers or task.channels < 2 or not chooser.covered.any():
        return None
    rarer_share = (1 - observed.baseline()[0].max()) / (task.channels - 1)
    cushion = float(np.clip(_CUSHION_PER_SHARE * rarer_share, _LEAST_CUSHION, _MOST_CUSHION))
    # Every stratified bag knows the classes' shares among all rows. Cross-fitted offsets take that
    # advantage out of the out-of-bag score.
    unfitted = Calibrator("temperature", cushion, shifted=True, pull=_PULL)
    return unfitted.fitted(observed.take(chooser.covered), chooser.estimates(weights))


def step_losses(
    chooser: Chooser, allowed: Array, weights: Array, calibrator: Calibrator | None
) -> dict[str, float]:
    """The out-of-bag loss as each step is added to the ones before."""
    pool, candidates = chooser.pool, chooser.candidates
    if not chooser.covered.any():
        return {"the mean": np.nan}
    stages = {"the mean": np.zeros_like(weights)}
    forests = ~candidates.including(ADDITIVE)
    if forests.any():
        name = candidates.owners[forests][0]
        first = candidates.owners == name
        stages["one forest"] = np.tile(candidates.shares[name][:, 0], (len(pool), 1))
        stages["shrinkage"] = chooser.weights(first)
        if (forests != first).any():
            stages["mixing forests"] = chooser.weights(forests)
    stages["mixing forests" if forests[allowed].all() else "additive model and residuals"] = weights
    estimates = {name: chooser.estimates(own) for name, own in stages.items()}
    observed = pool.sample.observed.take(chooser.covered)
    if calibrator is not None:
        units, rows = pool.training.bags.units, pool.sample.rows[chooser.covered]
        numbered = number_units(None if units is None else units[rows], len(rows))
        estimates["calibration"] = calibrator.cross_fitted(observed, [*estimates.values()][-1], numbered)
    metric = find_metric(observed.task.smooth_loss, observed.task)
    return {name: float(metric(observed, own)) for name, own in estimates.items()}


def describe_choices(chooser: Chooser, weights: Array) -> dict[str, Any]:
    """Fields of `AutoSummary`, as plain values that a model file can hold."""
    pool, candidates, means = chooser.pool, chooser.candidates, weights.mean(axis=0)
    parts: dict[str, dict[str, Any]] = {}
    if pool.binned is not None:
        parts[ADDITIVE] = {
            "weight": float(means @ candidates.shares[ADDITIVE][:, 0]),
            "shrinkage": None,
            "max_features": None,
        }
    for name, grown in pool.forests.items():
        own = means @ candidates.shares[name]
        # Strengths lie on a geometric scale that starts at 0.
        typical = np.expm1(own @ np.log1p(pool.strengths(name)) / (own.sum() or 1))
        parts[name] = {
            "weight": float(own.sum()),
            "shrinkage": float(typical),
            "max_features": grown.part.builder.max_features,
        }
    return {
        "metric": pool.training.task.smooth_loss,
        "parts": parts,
        "dropped": [name for name in pool.tried if name not in parts],
        "additive_columns": _additive_columns(pool),
        "n_bags": len(pool),
        "n_rows": len(pool.sample.rows),
        "held_out": pool.training.bags.held_out,
    }


def _additive_columns(pool: Pool) -> list[str]:
    """Those that have an effect in most bags."""
    if pool.binned is None:
        return []
    names, effects = pool.table.schema.names, sum(additive.effects for additive in pool.additives)
    n_bags = np.bincount(
        np.concatenate([additive.columns for additive in pool.additives]), minlength=len(names)
    )
    order = np.argsort(
        -effect_variances(pool.binned.bins, pool.binned.shares, np.asarray(effects)), stable=True
    )
    return [names[column] for column in order if 2 * n_bags[column] > len(pool)]
