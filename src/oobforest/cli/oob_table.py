"""The table that `fit --predictions` writes."""

import numpy as np
import polars as pl
from scipy.stats import rankdata

from oobforest.compiled.buffers import Array
from oobforest.display.text import plain
from oobforest.ensemble.oob import OutOfBag
from oobforest.metrics.lookup import smooth_loss
from oobforest.tasks.base import NUMBERS

_ROWS_FOR_INTERVALS = 9  # fewer cannot give one of 90%


def oob_table(oob: OutOfBag, lines: pl.Series) -> pl.DataFrame:
    """Each row's place in the file, its target, what its jury said, and how surprising the target is."""
    columns = oob.task.target_columns(oob.training.y) | oob.task.columns(oob.estimates)
    if NUMBERS in oob.task.offers and oob.covered.sum() >= _ROWS_FOR_INTERVALS:
        columns["low"], columns["high"] = oob.prediction_intervals().T
    columns["surprise"] = _surprise(oob)
    cells = {plain(name): own if own.dtype.kind == "f" else own.tolist() for name, own in columns.items()}
    return pl.DataFrame({"row": lines} | cells, nan_to_null=True)


def _surprise(oob: OutOfBag) -> Array:
    """The share of the rows that were predicted better."""
    losses = smooth_loss(oob.task).losses(oob.observed, oob.judged)
    surprise = np.full(len(oob.covered), np.nan)
    surprise[oob.covered] = (rankdata(losses, "min") - 1) / len(losses)
    return surprise
