"""Maps from an ensemble's probabilities to calibrated ones, learned out of bag."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from oobforest.compiled.buffers import Array
from oobforest.metrics.base import Observed
from oobforest.metrics.intervals import deal
from oobforest.tasks.base import weighted_mean

METHODS = ("temperature", "sigmoid", "isotonic")
_FOLDS = 4
_PULLS = 0.5, 0.1  # ridge penalties on a sigmoid's slope and offset, in rows
_LEAST_SLOPE = 1e-3


@dataclass(frozen=True, eq=False)
class Calibrator:
    method: str
    cushion: float  # added to a probability before its logarithm: a class with no votes may still occur
    shifted: bool  # whether each class gets an offset, as it must if the bags changed the classes' shares
    tables: tuple[Array, ...] = ()
    pull: float = 0.0  # a ridge penalty, in rows, that draws a calibration by temperature towards no change

    def __call__(self, estimates: Array) -> Array:
        if self.method == "temperature":
            return softmax(self._log(estimates) * self.tables[0] + self.tables[1], axis=1)
        chances = estimates[:, 1:] if estimates.shape[1] == 2 else estimates
        if self.method == "sigmoid":
            mapped = expit(self._logits(chances) * self.tables[0] + self.tables[1])
        else:
            steps = np.column_stack(
                [np.interp(chance, *table) for chance, table in zip(chances.T, self.tables, strict=True)]
            )
            mapped = steps + 1e-6 * (chances - steps)  # a slight slope keeps the ranking within a step
        if estimates.shape[1] == 2:
            return np.hstack([1 - mapped, mapped])
        return mapped / mapped.sum(axis=1, keepdims=True)

    def fitted(self, observed: Observed, estimates: Array) -> "Calibrator":
        weights, n_classes = observed.weights / observed.weights.mean(), estimates.shape[1]
        hits = (observed.channels == np.arange(n_classes)).astype(float)
        # One imagined miss in all keeps a perfect record from giving certainty.
        hits = (hits * len(hits) + 1 / max(n_classes - 1, 1) * (1 - hits)) / (len(hits) + 1)
        first = int(n_classes == 2)
        if self.method == "temperature":
            tables = _fit_temperature(self._log(estimates), hits, weights, self)
        elif self.method == "sigmoid":
            tables = _fit_sigmoids(self._logits(estimates[:, first:]), hits[:, first:], weights)
        else:
            tables = tuple(_fit_steps(estimates[:, k], hits[:, k], weights) for k in range(first, n_classes))
        return replace(self, tables=tables)

    def cross_fitted(self, observed: Observed, estimates: Array, units: Array) -> Array:
        """Each row's calibrated estimate, from a map that saw neither it nor its group."""
        folds, result = deal(units, _FOLDS), estimates.copy()
        for fold in range(folds.max() + 1 if folds.max() else 0):
            others = folds != fold
            result[~others] = self.fitted(observed.take(others), estimates[others])(estimates[~others])
        return result

    def _log(self, chances: Array) -> Array:
        """It continues smoothly below 0, where the sum of a self-tuning forest can stray."""
        below = np.maximum(-chances, 0)
        return np.log(chances + below + self.cushion) - np.log1p(below / self.cushion)

    def _logits(self, chances: Array) -> Array:
        chances = np.clip(chances, 0, 1)
        return np.log((chances + self.cushion) / (1 - chances + self.cushion))


def _minimize(loss_and_gradient: Callable[[Array], tuple[float, Array]], start: Array, bounds: Any) -> Array:
    from scipy.optimize import minimize

    return minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-8).x


def _fit_temperature(logs: Array, hits: Array, weights: Array, calibrator: Calibrator) -> tuple[Array, ...]:
    """One inverse temperature and, if the calibrator is shifted, an offset for each class."""
    # Classes by rows, since NumPy is slow to reduce along a short last axis.
    logs, shares = np.ascontiguousarray(logs.T), weights / weights.sum()
    unchanged = np.append(1.0, np.zeros(len(logs)))
    pulls = calibrator.pull / len(weights) * np.where(unchanged, 1, _PULLS[1] / _PULLS[0])
    wanted = np.append(np.einsum("ki,ik,i->", logs, hits, shares), weighted_mean(hits, shares))

    def log_loss(point: Array) -> tuple[float, Array]:
        logits = logs * point[0] + point[1:, None]
        top = logits.max(axis=0)
        powers = np.exp(logits - top)
        totals = powers.sum(axis=0)
        chances = powers * (shares / totals)
        expected = np.append(np.einsum("ki,ki->", chances, logs), chances.sum(axis=1))
        change = point - unchanged
        loss = weighted_mean(top + np.log(totals), shares) - point @ wanted + pulls @ change**2 / 2
        return loss, expected - wanted + pulls * change

    bounds = [(_LEAST_SLOPE, None)] + [(None, None) if calibrator.shifted else (0, 0)] * len(logs)
    start = np.concatenate(calibrator.tables or [unchanged])  # folds start from the whole fit
    best = _minimize(log_loss, start, bounds)
    return best[:1], best[1:]


def _fit_sigmoids(logits: Array, hits: Array, weights: Array) -> tuple[Array, ...]:
    """A logistic regression for each column, with a slight pull towards no change."""
    unchanged, pull = np.repeat([1.0, 0.0], logits.shape[1]), np.repeat(_PULLS, logits.shape[1])

    def log_loss(point: Array) -> tuple[float, Array]:
        slopes, offsets = point.reshape(2, -1)
        margins, change = logits * slopes + offsets, point - unchanged
        errors = weights[:, None] * (expit(margins) - hits)
        loss = np.sum(weights[:, None] * (np.logaddexp(0, margins) - hits * margins)) + pull @ change**2 / 2
        gradient = np.append((errors * logits).sum(axis=0), errors.sum(axis=0)) + pull * change
        return loss / len(weights), gradient / len(weights)

    return tuple(_minimize(log_loss, unchanged, None).reshape(2, -1))


def _fit_steps(chances: Array, hits: Array, weights: Array) -> Array:
    """The corners of the isotonic regression."""
    from scipy.optimize import isotonic_regression

    distinct, places = np.unique(chances, return_inverse=True)
    totals = np.bincount(places, weights)
    steps = isotonic_regression(np.bincount(places, weights * hits) / totals, weights=totals)
    corners = np.union1d(steps.blocks[:-1], steps.blocks[1:] - 1)
    return np.array([distinct[corners], steps.x[corners]])
