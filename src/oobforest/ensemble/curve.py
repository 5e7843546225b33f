"""The score as members are added."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.display import style
from oobforest.display.results import Result
from oobforest.ensemble.base import Ensemble
from oobforest.ensemble.training import TrainingSet
from oobforest.metrics.base import Metric, Observed
from oobforest.trees.traversal.votes import Votes
from oobforest.trees.traversal.walk import OOBMask

_CELLS_FOR_EVERY_SIZE = 2 * 10**7
_SOME_SIZES = 40


@dataclass(repr=False, eq=False)
class Curve(Result):
    """The score as members are added.

    Attributes:
        metric: The metric's name.
        n_estimators: Every size of the ensemble or, for a large job, about 40 sizes.
        scores: Out of bag, on the rows covered at that size.
        train_scores: With every member judging every training row.
        coverage: The share of rows that have a jury.
    """

    metric: str
    n_estimators: Array
    scores: Array
    train_scores: Array
    coverage: Array
    _noun: str

    def _headline(self) -> list[str]:
        return [f"{self.metric} as {self._noun} are added"]

    def _columns(self) -> dict[str, Any]:
        return {
            "n_estimators": self.n_estimators,
            "score": self.scores,
            "train_score": self.train_scores,
            "coverage": self.coverage,
        }

    def _shown(self) -> dict[str, Any]:
        rows = np.unique(np.geomspace(1, len(self.scores), 8).round().astype(int)) - 1
        return {name: cells[rows] for name, cells in self._columns().items()}

    def plot(self, ax: Any = None) -> Any:
        """Draw the out-of-bag score beside the training score, and return the axes."""
        ax = style.axes(ax, xlabel=self._noun, ylabel=self.metric, title=f"Score as {self._noun} are added")
        ax.plot(self.n_estimators, self.scores, color=style.BLUE, label="out of bag")
        ax.plot(self.n_estimators, self.train_scores, color=style.GREY, label="training rows (optimistic)")
        ax.legend(frameon=False)
        return ax


def trace(ensemble: Ensemble, training: TrainingSet, mask: OOBMask, metric: Metric) -> Curve:
    n, total, present = training.table.n_rows, len(ensemble), training.bags.present
    repeats = training.sampling.repeats  # members that share a bag come in together
    sizes = np.arange(1, total // repeats + 1)
    if total * n * ensemble.task.channels * (1 if metric.loss else 10) > _CELLS_FOR_EVERY_SIZE:
        sizes = np.unique(np.geomspace(1, total // repeats, _SOME_SIZES).round().astype(int))
    sizes *= repeats
    observed = Observed.of(ensemble.task, training.y, training.design.weights)
    judged, everyone = Votes.empty(n, ensemble.task.width), Votes.empty(n, ensemble.task.width)

    def score(votes: Votes, rows: Array) -> float:
        return metric(observed.take(rows), ensemble.estimates(votes)[rows]) if len(rows) else np.nan

    points = []
    for first, last in zip([0, *sizes], sizes, strict=False):
        ensemble.collect(range(first, last), training.table.rows, judged, mask)
        ensemble.collect(range(first, last), training.table.rows, everyone)
        covered = np.flatnonzero(judged.sizes)
        points.append((score(judged, covered), score(everyone, present), len(covered) / len(present)))
    scores, train_scores, coverage = np.array(points).T
    return Curve(metric.name, sizes, scores, train_scores, coverage, ensemble.noun)


def small_jury_bias(
    ensemble: Ensemble, training: TrainingSet, mask: OOBMask, whole: Votes, metric: Metric
) -> float:
    """How much better the whole ensemble should score than its juries do.

    A jury's excess loss goes as one over its size, so halving the juries shows how large it is.
    """
    first = Votes.empty(len(whole.sizes), ensemble.task.width)
    middle = len(ensemble) // (2 * training.sampling.repeats) * training.sampling.repeats
    ensemble.collect(range(middle), training.table.rows, first, mask)
    second = Votes(sums=ensemble.task.tidy_sums(whole.sums - first.sums), sizes=whole.sizes - first.sizes)
    rows = np.flatnonzero((first.sizes > 0) & (second.sizes > 0))
    if len(rows) < 2:
        return 0.0
    observed = Observed.of(ensemble.task, training.y, training.design.weights).take(rows)
    scores = [metric(observed, ensemble.estimates(votes)[rows]) for votes in (whole, first, second)]
    gain = metric.sign * (scores[0] - (scores[1] + scores[2]) / 2)
    return float(np.nan_to_num(max(gain, 0.0)) * (1 - whole.sizes[rows].mean() / len(ensemble)))
