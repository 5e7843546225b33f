"""What fitted forests and bagging have in common: members that vote."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.schema import Schema
from oobforest.data.tables import Table, count_rows
from oobforest.ensemble.calibrator import Calibrator
from oobforest.ensemble.training import TrainingSet
from oobforest.trees.traversal.votes import Votes
from oobforest.trees.traversal.walk import ALL_ROWS, OOBMask


@dataclass(frozen=True, eq=False, kw_only=True)
class Ensemble(ABC):
    """It never changes. `dataclasses.replace` gives one with a calibrator, or on other threads."""

    schema: Schema | None
    task: Any  # a Task; parts that need more than the base class check what it offers
    n_jobs: int | None = None
    calibrator: Calibrator | None = None

    noun: ClassVar[str] = "members"

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    def names(self) -> list[str]:
        """Of the columns."""
        if self.schema is None:
            raise ValueError("This model was fitted on documents, which have no columns.")
        return self.schema.names

    @abstractmethod
    def read(self, X: Any, model: str = "the model") -> Any:
        """A user's table as rows that the members take. `model` is a name for errors."""

    @abstractmethod
    def keep(self, X: Any, absent: Array | None) -> Table:
        """A user's table as training rows."""

    @abstractmethod
    def collect(self, members: range, rows: Any, votes: Votes, mask: OOBMask = ALL_ROWS) -> None:
        """Add the votes of some members on the rows that the mask gives them."""

    def poll(
        self, rows: Any, mask: OOBMask = ALL_ROWS, centre: float | None = None, hard: bool = False
    ) -> Votes:
        """The votes of all members. With a `centre`, their squared distances from it are added up too."""
        votes = Votes.empty(count_rows(rows), self.task.width, centre, hard)
        self.collect(range(len(self)), rows, votes, mask)
        return votes

    def estimates(self, votes: Votes, raw: bool = False) -> Array:
        """NaN where nobody voted. `raw` leaves out the calibration."""
        sizes = votes.sizes[:, None]
        means = votes.sums / (sizes if sizes.all() else np.where(sizes > 0, sizes, np.nan))
        estimates = self.task.estimates(means)
        return estimates if self.calibrator is None or raw or votes.hard else self.calibrator(estimates)

    def estimate(self, rows: Any) -> Array:
        return self.estimates(self.poll(rows))

    def spreads(self, votes: Votes) -> Array:
        """The variance between the members that voted on each row, in the units of the smooth loss."""
        sizes = np.maximum(votes.sizes, 1)
        means = votes.sums / sizes[:, None] - votes.centre
        variances = np.maximum(votes.squares / sizes - np.einsum("ij,ij->i", means, means), 0)
        return variances * (votes.sizes > 1) * sizes / np.maximum(sizes - 1, 1) / self.task.outputs

    def importances(self, training: TrainingSet, mask: OOBMask) -> Array | None:
        """Each column's debiased share of the splits' gains, if the members are our trees."""
        return None
