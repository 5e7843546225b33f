"""Scores of class probabilities."""

import math
from collections.abc import Callable

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.metrics.base import Metric, Observed, complement
from oobforest.tasks.base import LABELS, PROBABILITIES, RANKS


def _miss(observed: Observed, y: Array, estimates: Array) -> Array:
    return (observed.task.likeliest(estimates) != y).any(axis=1).astype(float)


def _log_loss(observed: Observed, y: Array, estimates: Array) -> Array:
    return -np.log(np.maximum(np.take_along_axis(estimates, y, 1), np.finfo(float).eps)).mean(axis=1)


def _brier(observed: Observed, y: Array, estimates: Array) -> Array:
    """As in scikit-learn: of the second of two classes, or summed over more."""
    if observed.task.width == 1:
        return (estimates[:, 0] - (y[:, 0] == 0)) ** 2
    hits = np.take_along_axis(estimates, y, 1).sum(axis=1)
    return np.maximum(np.einsum("ij,ij->i", estimates, estimates) - 2 * hits + y.shape[1], 0) / y.shape[1]


def _class_totals(observed: Observed, estimates: Array) -> tuple[Array, Array, Array]:
    """Per class, the weight of the hits, of the rows that have it, and of the rows that are given it."""
    y, said, size = (
        observed.channels.ravel(),
        observed.task.likeliest(estimates).ravel(),
        observed.task.channels,
    )
    weights = np.repeat(observed.weights, observed.task.outputs)
    return (
        np.bincount(y, weights * (y == said), size),
        np.bincount(y, weights, size),
        np.bincount(said, weights, size),
    )


def _balanced_accuracy(observed: Observed, estimates: Array) -> float:
    hits, actual, _ = _class_totals(observed, estimates)
    return float(np.mean(hits[actual > 0] / actual[actual > 0]))


def _hit_rate(share_of_actual: float) -> Callable[[Observed, Array], float]:
    """Precision at 0, F1 at ½ and recall at 1: of the positive one of two classes, or averaged over more."""

    def score(observed: Observed, estimates: Array) -> float:
        hits, actual, said = _class_totals(observed, estimates)
        base = share_of_actual * actual + (1 - share_of_actual) * said
        rates = hits / np.where(base > 0, base, 1)
        return rates[observed.task.positive] if observed.task.width == 1 else rates[actual + said > 0].mean()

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
    """Of the positive one of two classes, or the mean of each class against the rest."""

    def score(observed: Observed, estimates: Array) -> float:
        areas = []
        for channel in observed.task.scored_channels:
            _, true, false = hits_above(
                (observed.channels == channel).any(axis=1), estimates[:, channel], observed.weights
            )
            if true[-1] and false[-1]:
                areas.append(area(true, false))
        return float(np.mean(areas)) if areas else math.nan

    return score


METRICS = [
    Metric("accuracy", LABELS, True, _miss, complement, is_share=True),
    Metric("error", LABELS, False, _miss, is_share=True),
    Metric("balanced_accuracy", LABELS, True, whole=_balanced_accuracy, is_share=True),
    Metric("log_loss", PROBABILITIES, False, _log_loss, scorer="neg_log_loss"),
    Metric("brier", PROBABILITIES, False, _brier, is_squared=True, scorer="neg_brier_score"),
    Metric("roc_auc", RANKS, True, whole=_ranking(_area_under_roc), is_share=True, is_ranking=True),
    Metric(
        "average_precision",
        RANKS,
        True,
        whole=_ranking(_mean_precision),
        is_share=True,
        is_ranking=True,
        of_one_class=True,
    ),
    Metric("precision", LABELS, True, whole=_hit_rate(0), is_share=True, of_one_class=True),
    Metric("recall", LABELS, True, whole=_hit_rate(1), is_share=True, of_one_class=True),
    Metric("f1", LABELS, True, whole=_hit_rate(0.5), is_share=True, of_one_class=True),
]
