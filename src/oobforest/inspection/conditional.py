"""Conditional importance: what is lost when the other columns remain."""

import dataclasses

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.inspection import donors
from oobforest.inspection.evaluation import Evaluation
from oobforest.inspection.permutation import score_drops
from oobforest.metrics.base import Metric, Observed, complement
from oobforest.metrics.intervals import with_bounds

_WIDER = 1.3  # the donors depend on the sample too; `validation/importance.py` counts the false alarms


def _squared_distance(observed: Observed, own: Array, estimates: Array) -> Array:
    return ((estimates[:, -own.shape[1] :] - own) ** 2).sum(axis=1)


_DISTANCE = Metric("squared distance", None, False, _squared_distance)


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
    is_linear_in_squared_error = (
        metric.is_squared and metric.loss and metric.from_loss in (np.positive, complement)
    )
    if not is_linear_in_squared_error:
        return halves
    # Against the model's own estimates, the rise in squared error is twice var(d).
    observed, task = evaluation.observed, evaluation.observed.task
    own = np.nan_to_num(evaluation.ensemble.estimates(evaluation.votes))[:, -task.width :]
    unmoved = dataclasses.replace(evaluation, observed=Observed(task, own, observed.weights))
    variances = score_drops(unmoved, _DISTANCE, sets, swaps)[0] / 2 / task.outputs
    if metric.is_relative:
        variances /= observed.variances.mean() or 1
    return halves * np.abs(halves) / np.where(variances > 0, variances, np.inf)
