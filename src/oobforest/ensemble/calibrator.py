"""Maps from an ensemble's probabilities to honest ones, learned from the juries."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from oobforest.compiled.buffers import Array
from oobforest.metrics.intervals import deal
from oobforest.metrics.scores import Observed

METHODS = ("temperature", "sigmoid", "isotonic")
_FOLDS = 4
_NEWTON_STEPS = 30


@dataclass(frozen=True, eq=False)
class Calibrator:
    method: str
    cushion: float  # added to a probability before its logarithm: no votes is not no chance
    shifted: bool  # whether the bags changed the classes' shares
    tables: tuple[Array, ...] = ()

    def __call__(self, estimates: Array) -> Array:
        if self.method == "temperature":
            return softmax(np.log(estimates + self.cushion) * self.tables[0] + self.tables[1], axis=1)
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
            tables = _fit_temperature(np.log(estimates + self.cushion), hits, weights, self.shifted)
        elif self.method == "sigmoid":
            tables = _fit_sigmoids(self._logits(estimates[:, first:]), hits[:, first:], weights)
        else:
            tables = tuple(_fit_steps(estimates[:, k], hits[:, k], weights) for k in range(first, n_classes))
        return Calibrator(self.method, self.cushion, self.shifted, tables)

    def cross_fitted(self, observed: Observed, estimates: Array, units: Array) -> Array:
        """Each row's calibrated estimate, from a map that saw neither it nor its group."""
        folds, result = deal(units, _FOLDS), estimates.copy()
        for fold in range(folds.max() + 1 if folds.max() else 0):
            others = folds != fold
            result[~others] = self.fitted(observed.take(others), estimates[others])(estimates[~others])
        return result

    def _logits(self, chances: Array) -> Array:
        return np.log((chances + self.cushion) / (1 - chances + self.cushion))


def _fit_temperature(logs: Array, hits: Array, weights: Array, shifted: bool) -> tuple[Array, ...]:
    """Newton's method on the sharpness; each class's offset follows its share, if the bags changed that."""
    sharpness, offsets = 1.0, np.zeros(logs.shape[1])
    wanted, shares = weights @ np.einsum("ij,ij->i", hits, logs), weights @ hits
    for _ in range(4 * _NEWTON_STEPS):
        chances = softmax(logs * sharpness + offsets, axis=1)
        weighted = chances * logs
        means = weighted.sum(axis=1)
        curvature = weights @ (np.einsum("ij,ij->i", weighted, logs) - means**2)
        step = np.clip((wanted - weights @ means) / (curvature + 1e-9), -sharpness / 2, sharpness / 2)
        moves = np.log(shares / (weights @ chances)) * shifted
        sharpness, offsets = sharpness + step, offsets + moves
        if max(abs(step), np.abs(moves).max()) < 2e-3:
            break
    return np.array([sharpness]), offsets


def _fit_sigmoids(logits: Array, hits: Array, weights: Array) -> tuple[Array, ...]:
    """A logistic regression for each column, by Newton's method, with a slight pull towards no change."""
    slopes, offsets = np.ones(logits.shape[1]), np.zeros(logits.shape[1])
    for _ in range(_NEWTON_STEPS):
        chances = expit(logits * slopes + offsets)
        errors, bends = chances - hits, chances * (1 - chances)
        leverage = bends * logits
        g, h = weights @ (errors * logits) + 0.5 * (slopes - 1), weights @ errors + 0.1 * offsets
        a, b, c = weights @ (leverage * logits) + 0.5, weights @ leverage, weights @ bends + 0.1
        steps = np.array([c * g - b * h, a * h - b * g]) / (a * c - b * b)
        steps /= np.maximum(1, np.abs(steps * [[2], [1]]).max(axis=0))
        slopes, offsets = slopes - steps[0], offsets - steps[1]
        if np.abs(steps).max() < 2e-3:
            break
    return slopes, offsets


def _fit_steps(chances: Array, hits: Array, weights: Array) -> Array:
    from sklearn.isotonic import IsotonicRegression

    steps = IsotonicRegression().fit(chances, hits, sample_weight=weights)
    return np.array([steps.X_thresholds_, steps.y_thresholds_])
