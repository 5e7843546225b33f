"""A model, the rows that it is scored on, and which of its members may judge each."""

from dataclasses import dataclass

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.tables import Table
from oobforest.ensemble.base import Ensemble
from oobforest.ensemble.oob import OutOfBag
from oobforest.metrics.base import Observed
from oobforest.trees.traversal.votes import Votes
from oobforest.trees.traversal.walk import OOBMask


@dataclass(eq=False)
class Evaluation:
    ensemble: Ensemble
    table: Table
    mask: OOBMask
    votes: Votes
    observed: Observed  # of every row; those that are not scored have no weight
    units: Array | None
    present: Array  # the rows that may give their values to others
    words: str

    @classmethod
    def of(
        cls,
        ensemble: Ensemble,
        table: Table,
        mask: OOBMask,
        y: Array,
        weights: Array | None,
        units: Array | None,
        words: str,
        votes: Votes | None = None,
    ) -> "Evaluation":
        votes, observed = votes or ensemble.poll(table.rows, mask), Observed.of(ensemble.task, y, weights)
        if not (observed.weights * votes.sizes).any():
            raise ValueError("No row has a jury. Fit more members, or draw smaller bags.")
        scored = Observed(ensemble.task, y, observed.weights * (votes.sizes > 0))
        return cls(ensemble, table, mask, votes, scored, units, np.flatnonzero(observed.weights), words)


def out_of_bag_evaluation(oob: OutOfBag) -> Evaluation:
    training = oob.training
    words = "out-of-bag rows" + ("" if oob.held_out == "rows" else f", holding out {oob.held_out}")
    return Evaluation.of(
        oob.ensemble,
        training.table,
        oob.mask,
        training.y,
        training.design.weights,
        training.bags.units,
        words,
        oob.votes,
    )
