"""What forests and bagging have in common: members that vote, and the rows that they were trained on."""

import copy
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.fingerprints import digest, hash_rows, scramble
from oobforest.data.schema import Schema
from oobforest.data.tables import Table, count_rows
from oobforest.ensemble.calibrator import Calibrator
from oobforest.metrics.scores import Observed
from oobforest.sampling.bags import Bags, SamplingOptions
from oobforest.sampling.design import Design
from oobforest.tasks.base import Task
from oobforest.trees.traversal.votes import Votes
from oobforest.trees.traversal.walk import ALL_ROWS, OOBMask


class Ensemble(ABC):
    schema: Schema | None
    target: Task
    n_jobs: int | None
    calibrator: Calibrator | None = None

    @abstractmethod
    def __len__(self) -> int: ...

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """Of the columns."""

    @abstractmethod
    def read(self, X: Any, model: str = "the model") -> Any:
        """A user's table as rows that members can judge."""

    @abstractmethod
    def keep(self, X: Any, absent: Array | None) -> Table:
        """A user's table as training rows."""

    @abstractmethod
    def collect(self, members: range, rows: Any, votes: Votes, juries: OOBMask = ALL_ROWS) -> None:
        """Add the votes of some members on the rows that they may judge."""

    def poll(
        self, rows: Any, juries: OOBMask = ALL_ROWS, centre: float | None = None, hard: bool = False
    ) -> Votes:
        votes = Votes.empty(count_rows(rows), self.target.width, centre, hard)
        self.collect(range(len(self)), rows, votes, juries)
        return votes

    def estimates(self, votes: Votes, raw: bool = False) -> Array:
        """NaN where nobody voted."""
        sizes = votes.sizes[:, None]
        estimates = self.target.estimates(
            votes.sums / (sizes if sizes.all() else np.where(sizes > 0, sizes, np.nan))
        )
        return estimates if self.calibrator is None or raw or votes.hard else self.calibrator(estimates)

    def on_one_thread(self) -> Self:
        alone = copy.copy(self)
        alone.n_jobs = 1
        return alone

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def spreads(self, votes: Votes) -> Array:
        """The variance between the members that judged each row, in units of `squared_loss`."""
        sizes = np.maximum(votes.sizes, 1)
        means = votes.sums / sizes[:, None]
        if self.target.classes is None:
            means = means - votes.centre
        variances = np.maximum(votes.squares / sizes - np.einsum("ij,ij->i", means, means), 0)
        return variances * (votes.sizes > 1) * sizes / np.maximum(sizes - 1, 1) / self.target.outputs


@dataclass(eq=False)
class TrainingSet:
    table: Table
    target: Task
    y: Array  # rows by outputs
    design: Design
    sampling: SamplingOptions

    @cached_property
    def bags(self) -> Bags:
        return Bags(self.sampling, self.design, self.target, self.y, lambda: self.hashes)

    @property
    def observed(self) -> Observed:
        return Observed.of(self.target, self.y, self.design.weights)

    @cached_property
    def centre(self) -> float:
        """Squares of votes are taken about this, which keeps their precision."""
        return float(self.y[self.bags.present].mean()) if self.target.classes is None else 0.0

    @cached_property
    def hashes(self) -> Array:
        return hash_cases(self.table.hashes, self.y, self.design)

    @property
    def fingerprint(self) -> str:
        return digest(self.hashes)


def hash_cases(row_hashes: Array, y: Array, design: Design | None = None) -> Array:
    hashes = scramble(row_hashes) + hash_rows(y)
    return hashes if design is None or design.absent is None else hashes * ~design.absent
