"""Conditional importance: what is lost when the other columns remain."""

import dataclasses

import numpy as np

from oobforest.analysis import donors
from oobforest.analysis.permutation import score_drops
from oobforest.analysis.trials import Trial
from oobforest.compiled.buffers import Array
from oobforest.oob.metrics import METRICS, Metric, Truth
from oobforest.oob.uncertainty import with_bounds

_WIDER = 1.3  # the donors depend on the sample too; `validation/importance.py` counts the false alarms


def conditional_loss(
    trial: Trial, metric: Metric, sets: list[list[int]], n_repeats: int, random: np.random.Generator
) -> Array:
    """Each set's value, low and high.

    Let d be the part of a prediction that the set adds to the other columns. A swap with a similar row raises
    the squared loss by 2 cov(d, y), which is twice what the set is worth if the model has learned it in full.
    A forest learns weak effects only in part, so the loss that d could remove is
    found as cov(d, y)² / var(d).
    """
    lines = donors.line_up(trial.table, trial.present, sets, random, trial.committee.n_jobs)
    swaps = [lambda: donors.neighbours(lines, trial.table.n_rows, random)]
    halves = with_bounds(score_drops(trial, metric, sets, swaps * n_repeats), _WIDER) / 2
    target = trial.truth.target
    if metric.name not in ("mse", "brier", "r2"):
        return halves
    unmoved = Truth(target, np.nan_to_num(trial.committee.estimates(trial.votes)), trial.truth.weights)
    variances = score_drops(dataclasses.replace(trial, truth=unmoved), METRICS["mse"], sets, swaps)[0] / 2
    if metric.name == "r2":
        variances /= trial.truth.variances.mean() or 1
    elif metric.name == "brier" and target.width > 1:
        variances *= target.channels / target.outputs
    return halves * np.abs(halves) / np.where(variances > 0, variances, np.inf)
