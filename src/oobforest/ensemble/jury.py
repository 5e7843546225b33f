"""One row's jury."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.display import style
from oobforest.display.results import Result
from oobforest.display.text import figure
from oobforest.ensemble.base import Ensemble
from oobforest.ensemble.training import TrainingSet
from oobforest.tasks.base import PROBABILITIES
from oobforest.trees.traversal.votes import Votes
from oobforest.trees.traversal.walk import OOBMask


@dataclass(repr=False, eq=False)
class Jury(Result):
    """Who judged a row, and what each said.

    Attributes:
        row: The row's position.
        actual: Its target.
        members: The numbers of the members that judged it. In a self-tuning forest the trees of a bag give
            one vote together, before calibration, and this is the number of the first.
        predictions: Each one's number or class.
        probabilities: For a classifier, each one's probabilities.
    """

    row: int
    actual: Any
    members: Array
    predictions: Array
    probabilities: Any

    def _headline(self) -> list[str]:
        return [f"Row {self.row} has a jury of {len(self.members)}. Its target is {figure(self.actual)}."]

    def _columns(self) -> dict[str, Any]:
        return {
            "member": self.members,
            "prediction": self.predictions if self.predictions.ndim == 1 else self.predictions.tolist(),
        }

    def plot(self, ax: Any = None) -> Any:
        """Draw how the jury's predictions are spread, and return the axes."""
        ax = style.axes(ax, xlabel="prediction", ylabel="votes", title=self._headline()[0])
        if self.probabilities is None:
            ax.hist(self.predictions, bins=20, color=style.BLUE if self.predictions.ndim == 1 else None)
        else:
            labels, counts = np.unique(self.predictions.astype(str), return_counts=True)
            ax.bar(list(map(style.literal, labels)), counts, color=style.BLUE)
        return ax


def find_jury(ensemble: Ensemble, training: TrainingSet, mask: OOBMask, row: int) -> Jury:
    task, repeats = ensemble.task, training.sampling.repeats
    members = np.flatnonzero(mask.bits[:, row >> 3] >> (row & 7) & 1)[::repeats]
    said = member_estimates(ensemble, members, training.table.take(np.array([row])), 1, repeats)[:, 0]
    probabilities = task.probabilities(said) if PROBABILITIES in task.offers else None
    return Jury(row, task.decode(training.y[[row]])[0], members, task.predictions(said), probabilities)


def member_estimates(ensemble: Ensemble, members: Array, rows: Any, n_rows: int, run: int = 1) -> Array:
    """Members by rows by channels: the estimate of each member, or of the `run` that start with it."""
    said = np.empty((len(members), n_rows, ensemble.task.channels))
    for place, member in enumerate(members):
        votes = Votes.empty(n_rows, ensemble.task.width)
        ensemble.collect(range(member, member + run), rows, votes)
        said[place] = ensemble.estimates(votes, raw=True)
    return said
