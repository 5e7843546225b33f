"""The table that `fit --predictions` writes."""

import numpy as np
from scipy.stats import rankdata

from oobforest.cli.writing import ROWS_FOR_USUAL_LEVEL, USUAL_LEVEL
from oobforest.compiled.buffers import Array
from oobforest.ensemble.oob import OutOfBag
from oobforest.metrics.lookup import smooth_loss
from oobforest.tasks.base import NUMBERS


def oob_table(oob: OutOfBag, lines: Array) -> dict[str, Array]:
    """Each row's place in the file, its target, what its jury said, and how surprising the target is."""
    columns = oob.task.target_columns(oob.training.y) | oob.task.columns(oob.estimates)
    if NUMBERS in oob.task.offers and oob.covered.sum() >= ROWS_FOR_USUAL_LEVEL:
        columns["low"], columns["high"] = oob.prediction_intervals(USUAL_LEVEL).T
    columns["surprise"] = _surprise(oob)
    return {"row": lines} | columns


def _surprise(oob: OutOfBag) -> Array:
    """The share of the rows that were predicted better."""
    losses = smooth_loss(oob.task).losses(oob.observed, oob.judged)
    surprise = np.full(len(oob.covered), np.nan)
    surprise[oob.covered] = (rankdata(losses, "min") - 1) / len(losses)
    return surprise
