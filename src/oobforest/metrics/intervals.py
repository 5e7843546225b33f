"""How far a score may lie from the score on new data."""

import math
import numbers
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from oobforest.compiled.buffers import Array
from oobforest.data.fingerprints import scramble
from oobforest.metrics.base import Metric, Observed

# Each row also trains the juries of the others, so losses are correlated and a plain standard error
# is too small. `validation/intervals.py` measures the coverage that this factor gives.
INFLATION = 1.28


class Error(NamedTuple):
    """A standard error, and the number of independent parts that it was found from."""

    size: Array | float
    parts: int

    def margin(self, level: float) -> Array:
        return self.size * t_quantile(self.parts, level)


def t_quantile(parts: int, level: float) -> Array:
    return stdtrit(max(parts - 1, 1), (1 + level) / 2)


def check_level(level: float) -> None:
    if not (isinstance(level, numbers.Real) and 0 < level < 1):
        raise ValueError(f"level must lie between 0 and 1, such as 0.9, not {level!r}.")


def number_units(units: Array | None, n_rows: int) -> Array:
    return np.arange(n_rows) if units is None else np.unique(units, return_inverse=True)[1]


def deal(units: Array, most: int) -> Array:
    """Each row's fold. Units are dealt out evenly, in a fixed order that looks random."""
    return np.argsort(scramble(np.arange(1, units.max() + 2, dtype=np.uint64)))[units] % most


def length(values: Array) -> Array:
    """The root of the sum of squares along the first axis. The square of a squared error could overflow."""
    scale = np.maximum(np.abs(values).max(axis=0), np.finfo(float).tiny)
    return scale * np.sqrt(np.sum((values / scale) ** 2, axis=0))


def error_of_mean(values: Array, weights: Array, units: Array) -> Error:
    shares = weights / weights.sum()
    totals = np.bincount(units, shares * (values - np.sum(shares * values)))
    return Error(float(length(totals)) * math.sqrt(len(totals) / max(len(totals) - 1, 1)), len(totals))


def jackknife_error(replicates: Array) -> Error:
    """From a statistic's value with each fold left out in turn, along the first axis."""
    usable = replicates[np.isfinite(replicates).reshape(len(replicates), -1).all(axis=1)]
    if len(usable) < 2:
        return Error(math.inf, 2)
    return Error(length(usable - usable.mean(axis=0)) * math.sqrt(1 - 1 / len(usable)), len(usable))


def with_bounds(estimates: Array, wider: float = 1) -> Array:
    """From estimates on all rows and then without each fold: the first, with its low and high 95% bounds."""
    margin = wider * INFLATION * jackknife_error(estimates[1:]).margin(0.95)
    return np.array([estimates[0], estimates[0] - margin, estimates[0] + margin])


def jackknife(statistic: Callable[[Array], float], units: Array, n_folds: int) -> Error:
    """`statistic` is given the positions of the rows to use."""
    folds = deal(units, n_folds)
    if folds.max() == 0:
        return Error(math.inf, 2)
    return jackknife_error(
        np.array([statistic(np.flatnonzero(folds != fold)) for fold in range(folds.max() + 1)])
    )


def score_error(metric: Metric, observed: Observed, estimates: Array, units: Array) -> Error:
    """The plain standard error of a score; for RMSE, of its square."""
    if metric.loss is not None and not metric.is_relative:  # the variance that R² divides by is uncertain too
        return error_of_mean(metric.losses(observed, estimates), observed.weights, units)
    n_folds = 100 if estimates.size < 10_000 else 30
    return jackknife(lambda rows: metric(observed.take(rows), estimates[rows]), units, n_folds)


def score_interval(
    metric: Metric, observed: Observed, estimates: Array, units: Array, bias: float, level: float
) -> tuple[float, float]:
    """`bias` is how much better the whole ensemble is expected to score than its juries do."""
    score = metric(observed, estimates)
    error = score_error(metric, observed, estimates, units)
    n_units = int(units.max()) + 1
    size, reach = float(error.size), float(INFLATION * t_quantile(error.parts, level))
    if metric.is_share:
        trials = score * (1 - score) / size**2 if size > 1e-12 and 0 < score < 1 else None
        if metric.loss is None:  # a handful of rows in a rare class can agree with each other by luck
            scarce = _scarce_rows(observed)
            trials = min(n_units, scarce) if trials is None else min(trials, 3 * scarce * (1 + scarce / 20))
        low, high = _wilson(score, n_units if trials is None else trials, reach)
    elif metric.loss is not None:
        low, high = sorted(
            map(metric.from_loss, _loss_bounds(metric, observed, estimates, size * reach, reach**2 / n_units))
        )
    else:
        margin = size * reach or reach**2 / n_units * (abs(score) or 1)
        low, high = score - margin, score + margin
    # The bias moves both ends, but never takes the interval off the score.
    if metric.higher_is_better:
        return min(low + bias, (low + 9 * score) / 10), _better(metric, high, score, bias)
    return _better(metric, low, score, bias), max(high - bias, (high + 9 * score) / 10)


def _better(metric: Metric, bound: float, score: float, bias: float) -> float:
    """The better bound, moved by the bias in proportion, so that it never reaches a perfect score."""
    if metric.whole is not None and not metric.is_share:  # nothing is known of its range
        return bound + metric.sign * bias
    perfect = 1.0 if metric.higher_is_better else 0.0
    return perfect + (bound - perfect) * (math.exp(-bias / abs(score - perfect)) if score != perfect else 0)


def _scarce_rows(observed: Observed) -> float:
    """About the size of the rarer of two classes, and its like for a mean over more."""
    strata = observed.task.strata(observed.y)
    counts = np.bincount(observed.channels.ravel() if strata is None else strata)
    return float(np.count_nonzero(counts) ** 2 / 4 / np.sum(1 / counts[counts > 0]))


def _wilson(share: float, trials: float, reach: float) -> tuple[float, float]:
    if trials == 0:
        return 0.0, 1.0
    pull = reach**2 / trials
    middle, margin = share + pull / 2, math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return max(0.0, (middle - margin) / (1 + pull)), min(1.0, (middle + margin) / (1 + pull))


def _loss_bounds(
    metric: Metric, observed: Observed, estimates: Array, margin: float, unseen: float
) -> tuple[float, float]:
    """Losses are skewed. The upper bound is made on the scale of their cube root.

    The lower one is made on that of their logarithm, so that however wide it is, it stays above zero.
    """
    loss = float(observed.mean(metric.losses(observed, estimates)))
    if margin == 0 or loss == 0:  # no row went wrong, but a share of `unseen` new ones could
        return loss, loss + unseen * (
            float(observed.mean(metric.losses(observed, observed.baseline()))) or 1.0
        )
    margin = max(margin, unseen * loss)  # equal losses hide the error of a fitted constant, which goes as 1/n
    return loss * math.exp(-margin / loss), loss * (1 + margin / loss / 3) ** 3
