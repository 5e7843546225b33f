"""Estimates made without seeing their rows, and whether one set of them is worse than another."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from oobforest.auditing.comparison import Score
from oobforest.compiled.buffers import Array
from oobforest.metrics.base import Metric, Observed
from oobforest.metrics.intervals import length
from oobforest.metrics.lookup import METRICS, smooth_loss
from oobforest.tasks.base import NUMBERS

# Shares of the way from a perfect score to the baseline's. For R² they are plain differences.
MATTERS, SHOWS = 0.05, 0.015
# Where one class is common, that way is short. A fall in accuracy must still be two points, or half of it.
_LEAST_SPAN = 0.4


@dataclass(eq=False)
class Outcome:
    """
    Attributes:
        baseline: For each row, the estimate of a model that knows no features.
        folds: For each row, the refit that gave its estimate, if there were several.
    """

    rows: Array
    observed: Observed
    estimates: Array
    baseline: Array
    folds: Array | None = None

    @classmethod
    def of(cls, everything: Observed, rows: Array, estimates: Array) -> "Outcome":
        observed = everything.take(rows)
        return cls(rows, observed, estimates, observed.baseline())

    @classmethod
    def pooled(cls, everything: Observed, parts: list["Outcome"]) -> "Outcome":
        rows = np.concatenate([part.rows for part in parts])
        return cls(
            rows,
            everything.take(rows),
            np.concatenate([part.estimates for part in parts]),
            np.concatenate([part.baseline for part in parts]),
            np.repeat(np.arange(len(parts)), [len(part.rows) for part in parts]),
        )

    def saying(self, estimates: Array) -> "Outcome":
        """The same rows, with other estimates."""
        return replace(self, estimates=np.broadcast_to(estimates, self.estimates.shape))

    @cached_property
    def losses(self) -> Array:
        return smooth_loss(self.observed.task).losses(self.observed, self.estimates)

    @cached_property
    def loss(self) -> float:
        return float(self.observed.mean(self.losses))

    @cached_property
    def trivial(self) -> "Outcome":
        return self.saying(self.baseline)

    @property
    def unexplained(self) -> float:
        """The loss as a share of the baseline's."""
        return self.loss / self.trivial.loss if self.trivial.loss else float(self.loss > 0)

    @property
    def residuals(self) -> Array:
        task = self.observed.task
        return (task.ideal(self.observed.y) - self.estimates)[:, -task.width :]

    def score(self, metric: Metric) -> float:
        if metric.is_relative:
            return 1 - self.unexplained
        if self.folds is None or metric.whole is None:
            return metric(self.observed, self.estimates)
        # Ranking all folds at once would earn credit for the differences between them.
        parts = [self.folds == fold for fold in np.unique(self.folds)]
        scores = np.ma.masked_invalid([metric(self.observed.take(own), self.estimates[own]) for own in parts])
        weights = [self.observed.weights[own].sum() for own in parts]
        return float(np.ma.average(scores, weights=weights)) if scores.count() else np.nan

    def best_guess(self, metric: Metric) -> "Outcome":
        """By some metrics, the best class to say is not the commonest."""
        others = self.observed.task.guesses(self.observed.y, self.observed.weights)[1:]
        return max(
            [self.trivial, *map(self.saying, others)],
            key=lambda guess: np.nan_to_num(metric.sign * guess.score(metric), nan=-np.inf),
        )

    def side(self, key: str, label: str, metric: Metric) -> Score:
        baseline = round(self.best_guess(metric).score(metric), 12) + 0.0  # no minus before a zero
        error = self.score(METRICS["mae"]) if NUMBERS in self.observed.task.offers else None
        return Score(key, label, self.score(metric), baseline, error)

    def influence(self, relative: bool, n_rows: int) -> tuple[float, Array]:
        """The mean loss, perhaps as a share of the baseline's, and each row's part in its error."""
        shares = self.observed.weights / self.observed.weights.sum()
        if relative and self.trivial.loss:
            mean = self.unexplained
            parts = shares * (self.losses - mean * self.trivial.losses) / self.trivial.loss
        else:
            mean, parts = self.loss, shares * (self.losses - self.loss)
        return mean, np.bincount(self.rows, parts, n_rows)


@dataclass
class Drop:
    """How much worse one outcome is than another.

    The null is that the rows are independent, and that the two differ by chance alone. It is tested on the
    smooth loss, in which small differences show. Whether the drop matters is judged in the metric shown.

    Attributes:
        errors: The rise in the smooth loss, in standard errors.
        share: The fall in the metric, as a share of the way from a perfect score to the baseline's.
    """

    errors: float
    share: float

    @classmethod
    def between(cls, before: Outcome, after: Outcome, metric: Metric) -> "Drop":
        n_rows = max(before.rows.max(), after.rows.max()) + 1
        (low, parts), (high, other_parts) = (
            outcome.influence(metric.is_relative, n_rows) for outcome in (before, after)
        )
        error = float(length(other_parts - parts))
        perfect = before.saying(before.observed.task.ideal(before.observed.y)).score(metric)
        span = abs(perfect - before.best_guess(metric).score(metric))
        fall = metric.sign * (before.score(metric) - after.score(metric))
        if metric.is_share and fall < span / 2:
            span = max(span, _LEAST_SPAN)
        errors = (high - low) / max(error, np.finfo(float).tiny) if error or high > low else 0.0
        return cls(float(errors), float(np.nan_to_num(fall / span)) if span else 0.0)

    def shows(self, errors: float = 2) -> bool:
        return self.errors > errors and self.share > SHOWS

    def matters(self, errors: float = 2) -> bool:
        return self.errors > errors and self.share > MATTERS
