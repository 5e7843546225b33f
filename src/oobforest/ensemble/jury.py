"""One row's jury."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.display import style
from oobforest.display.results import Result
from oobforest.display.text import figure
from oobforest.ensemble.base import Ensemble
from oobforest.trees.traversal.votes import Votes


@dataclass(repr=False, eq=False)
class Jury(Result):
    """Who judged a row, and what each said.

    Attributes:
        row: The row's position.
        actual: Its target.
        members: The numbers of the members that judged it.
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
        ax = style.axes(ax, xlabel="prediction", ylabel="members", title=self._headline()[0])
        if self.probabilities is None:
            ax.hist(self.predictions, bins=20, color=style.BLUE if self.predictions.ndim == 1 else None)
        else:
            labels, counts = np.unique(self.predictions.astype(str), return_counts=True)
            ax.bar(list(map(style.literal, labels)), counts, color=style.BLUE)
        return ax


def hear_each(ensemble: Ensemble, members: Array, rows: Any, n_rows: int) -> Array:
    """Members by rows by channels: the estimates of single members."""
    said = np.empty((len(members), n_rows, ensemble.target.channels))
    for place, member in enumerate(members):
        votes = Votes.empty(n_rows, ensemble.target.width)
        ensemble.collect(range(member, member + 1), rows, votes)
        said[place] = ensemble.estimates(votes, raw=True)
    return said
