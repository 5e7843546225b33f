"""The votes of each training row's jury, counted when first needed, and the estimates that they give."""

import copy
from functools import cached_property
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.tables import count_rows
from oobforest.ensemble.base import Ensemble
from oobforest.ensemble.summary import RowsNotKept
from oobforest.ensemble.training import TrainingSet, hash_cases
from oobforest.metrics.base import Observed
from oobforest.metrics.intervals import number_units
from oobforest.trees.traversal.votes import Votes
from oobforest.trees.traversal.walk import OOBMask


def other_rows(n_rows: int) -> ValueError:
    return ValueError(
        f"These are not the {n_rows:,} rows that the model was fitted on, in the same order: "
        "their fingerprint differs."
    )


class OutOfBagVotes:
    """The part of `oob_` that the rest of the package reads."""

    def __init__(self, ensemble: Ensemble, training: TrainingSet | None, bits: Array | None) -> None:
        self._ensemble, self._training = ensemble, training
        self._bits = bits  # of the mask; None until the bags are drawn again
        self._counted: tuple[int, Votes | None] = 0, None  # how many members have voted, and their votes

    @property
    def ensemble(self) -> Any:
        return self._ensemble

    @property
    def task(self) -> Any:
        return self._ensemble.task

    @property
    def has_rows(self) -> bool:
        return self._training is not None

    @property
    def training(self) -> TrainingSet:
        if self._training is None:
            raise RowsNotKept(
                "This needs the training rows, which a saved or pickled model does not hold. "
                "Call model.oob_.attach(X, y) with the rows that it was fitted on."
            )
        return self._training

    def check_rows(self, X: Any, y: Any) -> None:
        training, rows = self.training, self.ensemble.read(X)
        if count_rows(rows) != len(training.y):
            raise other_rows(len(training.y))
        values = training.task.encode(y, len(training.y))
        hashes = hash_cases(training.table.hash_like(rows), values, training.design)
        if not np.array_equal(hashes, training.hashes):
            raise other_rows(len(training.y))

    @property
    def mask(self) -> OOBMask:
        if self._bits is None:
            self._bits = self.training.bags.out_of_bag(range(len(self.ensemble)))
        return OOBMask.of(self._bits)

    @property
    def votes(self) -> Votes:
        counted, votes = self._counted
        if votes is None or counted < len(self.ensemble):
            training = self.training
            # A copy, so that neither an interruption nor another thread can count a vote twice.
            votes = copy.deepcopy(votes) or Votes.empty(len(training.y), self.task.width, training.centre)
            self.ensemble.collect(range(counted, len(self.ensemble)), training.table.rows, votes, self.mask)
            self._counted = len(self.ensemble), votes
        return votes

    @property
    def observed(self) -> Observed:
        """The covered rows, which `judged`, `spreads` and `units` follow too."""
        if not self.votes.sizes.any():
            raise ValueError("No row has a jury. Raise n_estimators, or draw smaller bags.")
        return Observed.of(self.task, self.training.y, self.training.design.weights).take(self._covered_rows)

    @property
    def estimates(self) -> Array:
        """Of every row. A calibrated model's are cross-fitted, so that they stay out of sample."""
        estimates = self.ensemble.estimates(self.votes, raw=True)
        if self.ensemble.calibrator is not None:
            estimates[self._covered_rows] = self._calibrated
        return estimates

    @cached_property
    def _calibrated(self) -> Array:
        raw = self.ensemble.estimates(self.votes, raw=True)[self._covered_rows]
        return self.ensemble.calibrator.cross_fitted(self.observed, raw, self.units)

    @property
    def judged(self) -> Array:
        return self.estimates[self._covered_rows]

    @property
    def _covered_rows(self) -> Any:
        """As an index, which copies nothing if it is all of them."""
        return slice(None) if self.votes.sizes.all() else self.votes.sizes > 0

    @property
    def spreads(self) -> Array:
        return self.ensemble.spreads(self.votes)[self._covered_rows]

    @property
    def units(self) -> Array:
        units, covered = self.training.bags.units, self.votes.sizes > 0
        return number_units(None if units is None else units[covered], int(covered.sum()))

    def samples(self) -> list[Array]:
        return [self.training.bags.positions(member) for member in range(len(self.ensemble))]

    def require_one_output(self, what: str) -> None:
        if self.task.outputs > 1:
            raise ValueError(f"{what} needs a model with one output. Fit a model for each.")
