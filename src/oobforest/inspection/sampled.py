"""Summaries of a large fit, from a sample of its rows. They pass every row through every tree many times."""

from dataclasses import replace
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.tables import RankedTable
from oobforest.ensemble.oob import OutOfBag
from oobforest.ensemble.training import TrainingSet
from oobforest.estimators.base import fitted_of, with_fitted
from oobforest.inspection.importance import importance
from oobforest.inspection.masks import mask_of
from oobforest.inspection.ranking import Importance
from oobforest.primitives.random import generator
from oobforest.sampling.bags import SamplingOptions
from oobforest.sampling.design import Design

_ENOUGH_ROWS = 30_000
_ENOUGH_RARE_ROWS = 3000  # outside the commonest class
_MOST_REPEATS = 3


def on_sample(model: Any) -> Any:
    """The model, or a copy that holds only some of its training rows. Each keeps its jury, but no bag."""
    oob = model.oob_
    training, rows = oob.training, _choose_rows(oob.training)
    if len(rows) == len(training.bags.present) or not isinstance(training.table, RankedTable):
        return model
    weights, units = (
        None if own is None else own[rows] for own in (training.design.weights, training.bags.units)
    )
    sample = TrainingSet(
        RankedTable(training.table.schema, training.table.take(rows), None, 1),
        training.task,
        training.y[rows],
        Design(len(rows), weights, units),
        SamplingOptions(0, replace=False, repeats=training.sampling.repeats),
    )
    view = OutOfBag(oob.ensemble, sample, mask_of(oob.mask, rows).bits)
    return with_fitted(model, replace(fitted_of(model), oob=view))


def _choose_rows(training: TrainingSet) -> Array:
    """All are equally likely, since they also give their values to others when a column is shuffled."""
    present = training.bags.present
    weights = training.observed.weights[present] / training.observed.weights.max()
    # Rows of unequal weight count as fewer.
    share = _ENOUGH_ROWS * np.sum(weights**2) / weights.sum() ** 2
    if training.task.stratum_names:
        rare = len(present) - np.bincount(training.task.strata(training.y[present])).max()
        share = max(share, _ENOUGH_RARE_ROWS / max(rare, 1))
    return np.sort(generator().permutation(present)[: round(share * len(present))])


def rank_columns(model: Any, seed: int) -> Importance:
    """Permutation importance out of bag. With more rows, fewer shuffles measure it as well."""
    sample = on_sample(model)
    n_rows = len(sample.oob_.training.y)
    repeats = min(max(_ENOUGH_ROWS // n_rows, 1), _MOST_REPEATS)
    ranking = importance(sample, n_repeats=repeats, random_state=seed)
    return ranking if sample is model else replace(ranking, rows=f"a sample of {n_rows:,} out-of-bag rows")
