"""Metrics by name."""

from typing import Any

from oobforest.metrics import classes, numbers, survival
from oobforest.metrics.base import Metric
from oobforest.metrics.quantiles import as_pinball
from oobforest.tasks.base import Task

METRICS = {metric.name: metric for metric in (*classes.METRICS, *numbers.METRICS, *survival.METRICS)}


def metrics_of(task: Task | type[Task]) -> list[Metric]:
    return [metric for metric in METRICS.values() if metric.needs in task.offers]


def smooth_loss(task: Task) -> Metric:
    return find_metric(task.smooth_loss, task)


def find_metric(metric: Any, task: Task | type[Task]) -> Metric:
    """From a name, a scikit-learn scorer, or None for the task's default."""
    metric = task.default_metric if metric is None else metric
    if as_pinball(metric):
        raise ValueError(
            "The pinball loss scores quantiles, so it serves only oob_.score, oob_.interval and OOBSearch, "
            "with the table in memory. Choose another metric, such as 'mae'."
        )
    if isinstance(metric, Metric):
        return metric
    if not isinstance(metric, str) or metric not in METRICS:
        from oobforest.metrics.scorers import from_scorer

        return from_scorer(metric, METRICS, find_metric(None, task))
    if METRICS[metric].needs not in task.offers:
        others = ", ".join(known.name for known in metrics_of(task))
        raise ValueError(f"The metric {metric!r} does not apply to {task.name}. Choose from {others}.")
    return METRICS[metric]
