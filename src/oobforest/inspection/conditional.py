"""Conditional importance: what is lost when the other columns remain."""

import dataclasses

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.inspection import donors
from oobforest.inspection.evaluation import Evaluation
from oobforest.inspection.permutation import score_drops
from oobforest.metrics.intervals import with_bounds
from oobforest.metrics.scores import METRICS, Metric, Observed

_WIDER = 1.3  # the donors depend on the sample too; `validation/importance.py` counts the false alarms


def conditional_loss(
    evaluation: Evaluation, metric: Metric, sets: list[list[int]], n_repeats: int, random: np.random.Generator
) -> Array:
    """Each set's value, low and high.

    Let d be the part of a prediction that the set adds to the other columns. A swap with a similar row raises
    the squared loss by 2 cov(d, y), which is twice what the set is worth if the model has learned it in full.
    A forest learns weak effects only in part, so the loss that d could remove is
    found as cov(d, y)² / var(d).
    """
    lines = donors.line_up(evaluation.table, evaluation.present, sets, random, evaluation.ensemble.n_jobs)
    swaps = [lambda: donors.neighbours(lines, evaluation.table.n_rows, random)]
    halves = with_bounds(score_drops(evaluation, metric, sets, swaps * n_repeats), _WIDER) / 2
    target = evaluation.observed.target
    if metric.name not in ("mse", "brier", "r2"):
        return halves
    unmoved = Observed(
        target, np.nan_to_num(evaluation.ensemble.estimates(evaluation.votes)), evaluation.observed.weights
    )
    variances = (
        score_drops(dataclasses.replace(evaluation, observed=unmoved), METRICS["mse"], sets, swaps)[0] / 2
    )
    if metric.name == "r2":
        variances /= evaluation.observed.variances.mean() or 1
    elif metric.name == "brier" and target.width > 1:
        variances *= target.channels / target.outputs
    return halves * np.abs(halves) / np.where(variances > 0, variances, np.inf)
