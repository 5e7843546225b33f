"""Scores of estimates, by name."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.tasks.base import Task


@dataclass(frozen=True, eq=False)
class Observed:
    """Rows to be scored."""

    target: Task
    y: Array
    weights: Array

    @classmethod
    def of(cls, target: Task, y: Array, weights: Array | None = None) -> "Observed":
        return cls(target, y, np.ones(len(y)) if weights is None else weights)

    def take(self, rows: Array) -> "Observed":
        return Observed(self.target, self.y[rows], self.weights[rows])

    def mean(self, values: Array) -> Any:
        # Not a matrix product, whose sum would depend on the number of threads.
        return np.einsum("i,i...->...", self.weights, values) / self.weights.sum()

    @functools.cached_property
    def channels(self) -> Array:
        return self.y.astype(np.intp)

    @functools.cached_property
    def variances(self) -> Array:
        shifted = self.y - self.y[self.weights.argmax()]
        return self.mean((shifted - self.mean(shifted)) ** 2)

    def baseline(self) -> Array:
        """The estimates of a model that knows no features."""
        if self.target.classes is None:
            best = self.mean(self.y)
        else:
            weights = np.repeat(self.weights, self.target.outputs)
            best = np.bincount(self.channels.ravel(), weights, self.target.channels) / self.weights.sum()
        return np.broadcast_to(best, (len(self.y), len(best)))


@dataclass(frozen=True)
class Metric:
    """Either a function of the mean of the rows' losses, or a function of all rows at once."""

    name: str
    higher_is_better: bool
    for_classes: bool = True
    loss: Callable[[Observed, Array, Array], Array] | None = None  # of some rows' targets and estimates
    from_loss: Callable[[Any], Any] = np.positive
    whole: Callable[[Observed, Array], float] | None = None
    is_share: bool = False  # lies between 0 and 1

    def __call__(self, observed: Observed, estimates: Array) -> float:
        if self.whole is not None:
            return float(self.whole(observed, estimates))
        return float(self.from_loss(observed.mean(self.losses(observed, estimates))))

    def losses(self, observed: Observed, estimates: Array, rows: Array | None = None) -> Array:
        assert self.loss is not None
        y = observed.channels if self.for_classes else observed.y
        return self.loss(observed, y if rows is None else y[rows], estimates)

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1


def _miss(observed: Observed, y: Array, estimates: Array) -> Array:
    return (observed.target.likeliest(estimates) != y).any(axis=1).astype(float)


def _log_loss(observed: Observed, y: Array, estimates: Array) -> Array:
    return -np.log(np.maximum(np.take_along_axis(estimates, y, 1), np.finfo(float).eps)).mean(axis=1)


def _brier(observed: Observed, y: Array, estimates: Array) -> Array:
    """As in scikit-learn: of the second of two classes, or summed over more."""
    if observed.target.width == 1:
        return (estimates[:, 0] - (y[:, 0] == 0)) ** 2
    hits = np.take_along_axis(estimates, y, 1).sum(axis=1)
    return np.maximum(np.einsum("ij,ij->i", estimates, estimates) - 2 * hits + y.shape[1], 0) / y.shape[1]


def _squared(observed: Observed, y: Array, estimates: Array) -> Array:
    return ((estimates - y) ** 2).mean(axis=1)


def _absolute(observed: Observed, y: Array, estimates: Array) -> Array:
    return np.abs(estimates - y).mean(axis=1)


def _unexplained(observed: Observed, y: Array, estimates: Array) -> Array:
    varies = observed.variances > 0
    shares = (estimates - y) ** 2 / np.where(varies, observed.variances, 1)
    return (shares if varies.all() else np.where(varies, shares, ~np.isclose(estimates, y, atol=0))).mean(
        axis=1
    )


def _class_totals(observed: Observed, estimates: Array) -> tuple[Array, Array, Array]:
    """Per class, the weight of the hits, of the rows that have it, and of the rows that are given it."""
    y, said, size = (
        observed.channels.ravel(),
        observed.target.likeliest(estimates).ravel(),
        observed.target.channels,
    )
    weights = np.repeat(observed.weights, observed.target.outputs)
    return (
        np.bincount(y, weights * (y == said), size),
        np.bincount(y, weights, size),
        np.bincount(said, weights, size),
    )


def _balanced_accuracy(observed: Observed, estimates: Array) -> float:
    hits, actual, _ = _class_totals(observed, estimates)
    return float(np.mean(hits[actual > 0] / actual[actual > 0]))


def _hit_rate(share_of_actual: float) -> Callable[[Observed, Array], float]:
    """Precision at 0, F1 at ½ and recall at 1: of the second of two classes, or averaged over more."""

    def score(observed: Observed, estimates: Array) -> float:
        hits, actual, said = _class_totals(observed, estimates)
        base = share_of_actual * actual + (1 - share_of_actual) * said
        rates = hits / np.where(base > 0, base, 1)
        return rates[-1] if observed.target.width == 1 else rates[actual + said > 0].mean()

    return score


def hits_above(positive: Array, scores: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Each distinct score from the top, and the weight of positive and of negative rows at or above it."""
    distinct, places = np.unique(-scores, return_inverse=True)
    return (
        -distinct,
        np.bincount(places, weights * positive).cumsum(),
        np.bincount(places, weights * ~positive).cumsum(),
    )


def _area_under_roc(true: Array, false: Array) -> float:
    return np.trapezoid(np.append(0, true / true[-1]), np.append(0, false / false[-1])).item()


def _mean_precision(true: Array, false: Array) -> float:
    return np.sum(np.diff(true, prepend=0) * true / np.maximum(true + false, 1e-300)) / true[-1]


def _ranking(area: Callable[[Array, Array], float]) -> Callable[[Observed, Array], float]:
    """Of the second of two classes, or the mean of each class against the rest."""

    def score(observed: Observed, estimates: Array) -> float:
        areas = []
        for channel in range(observed.target.channels - observed.target.width, observed.target.channels):
            _, true, false = hits_above(
                (observed.channels == channel).any(axis=1), estimates[:, channel], observed.weights
            )
            if true[-1] and false[-1]:
                areas.append(area(true, false))
        return float(np.mean(areas)) if areas else math.nan

    return score


def _complement(loss: float) -> float:
    return 1 - loss


METRICS = {
    metric.name: metric
    for metric in (
        Metric("accuracy", True, loss=_miss, from_loss=_complement, is_share=True),
        Metric("error", False, loss=_miss, is_share=True),
        Metric("balanced_accuracy", True, whole=_balanced_accuracy, is_share=True),
        Metric("log_loss", False, loss=_log_loss),
        Metric("brier", False, loss=_brier),
        Metric("roc_auc", True, whole=_ranking(_area_under_roc), is_share=True),
        Metric("average_precision", True, whole=_ranking(_mean_precision), is_share=True),
        Metric("precision", True, whole=_hit_rate(0), is_share=True),
        Metric("recall", True, whole=_hit_rate(1), is_share=True),
        Metric("f1", True, whole=_hit_rate(0.5), is_share=True),
        Metric("mse", False, False, _squared),
        Metric("rmse", False, False, _squared, np.sqrt),
        Metric("mae", False, False, _absolute),
        Metric("r2", True, False, _unexplained, _complement),
    )
}


def squared_loss(target: Task) -> Metric:
    """The smooth default, by which small differences show."""
    return METRICS["mse" if target.classes is None else "brier"]


def find_metric(metric: Any, target: Task) -> Metric:
    """None is accuracy or R²."""
    if isinstance(metric, Metric):
        return metric
    if metric is None:
        metric = "r2" if target.classes is None else "accuracy"
    if isinstance(metric, str) and metric in METRICS:
        if METRICS[metric].for_classes != (target.classes is not None):
            others = [
                name for name, known in METRICS.items() if known.for_classes != METRICS[metric].for_classes
            ]
            task = "regression" if target.classes is None else "classification"
            raise ValueError(
                f"The metric {metric!r} does not apply to {task}. Choose from {', '.join(others)}."
            )
        return METRICS[metric]
    from oobforest.metrics.scorers import from_scorer

    return from_scorer(metric)
