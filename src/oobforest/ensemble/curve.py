"""The score as members are added."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.display import style
from oobforest.display.results import Result
from oobforest.ensemble.base import Ensemble, TrainingSet
from oobforest.metrics.scores import Metric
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

    def _headline(self) -> list[str]:
        return [f"{self.metric} as members are added"]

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
        ax = style.axes(ax, xlabel="members", ylabel=self.metric, title="Score as members are added")
        ax.plot(self.n_estimators, self.scores, color=style.BLUE, label="out of bag")
        ax.plot(self.n_estimators, self.train_scores, color=style.GREY, label="training rows (optimistic)")
        ax.legend(frameon=False)
        return ax


def trace(ensemble: Ensemble, training: TrainingSet, juries: OOBMask, metric: Metric) -> Curve:
    n, total, present = training.table.n_rows, len(ensemble), training.bags.present
    sizes = np.arange(1, total + 1)
    if total * n * ensemble.target.channels * (1 if metric.loss else 10) > _CELLS_FOR_EVERY_SIZE:
        sizes = np.unique(np.geomspace(1, total, _SOME_SIZES).round().astype(int))
    observed = training.observed
    judged, everyone = Votes.empty(n, ensemble.target.width), Votes.empty(n, ensemble.target.width)

    def score(votes: Votes, rows: Array) -> float:
        return metric(observed.take(rows), ensemble.estimates(votes)[rows]) if len(rows) else np.nan

    points = []
    for first, last in zip([0, *sizes], sizes, strict=False):
        ensemble.collect(range(first, last), training.table.rows, judged, juries)
        ensemble.collect(range(first, last), training.table.rows, everyone)
        covered = np.flatnonzero(judged.sizes)
        points.append((score(judged, covered), score(everyone, present), len(covered) / len(present)))
    return Curve(metric.name, sizes, *np.array(points).T)
