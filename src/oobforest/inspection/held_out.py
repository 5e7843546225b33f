"""Scoring a model on rows that the user gives, some of which may be its training rows."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.utils.validation import check_is_fitted

from oobforest.compiled.buffers import Array
from oobforest.data.fingerprints import digest, hash_rows, match_rows
from oobforest.data.frames import as_table
from oobforest.data.index import warn_of_order
from oobforest.data.tables import RankedTable, Table, count_rows
from oobforest.ensemble.bagged import table_as_given
from oobforest.ensemble.oob import OutOfBag
from oobforest.ensemble.training import TrainingSet, hash_cases
from oobforest.estimators.base import Model, fitted_of
from oobforest.estimators.unwrapping import Parts, take_apart
from oobforest.inspection.evaluation import Evaluation
from oobforest.inspection.foreign import Piped, as_ensemble
from oobforest.inspection.masks import mask_of
from oobforest.sampling.design import Design
from oobforest.trees.traversal.walk import ALL_ROWS


def held_out_evaluation(
    model: Any, X: Any, y: Any, sample_weight: Any, groups: Any, metric: Any
) -> Evaluation:
    """Rows that the model was fitted on are judged by their juries alone."""
    check_is_fitted(model)
    warn_of_order(X, y=y, sample_weight=sample_weight, groups=groups)
    design = Design.read(count_rows(as_table(X)), sample_weight, groups)
    parts = take_apart(model)
    ensemble = as_ensemble(model, X, y, metric)
    table, values = ensemble.keep(X, None), ensemble.task.encode(y, design.n_rows)
    mask, weights, units, words = ALL_ROWS, design.weights, design.groups, "held-out rows"
    if isinstance(parts.model, Model) and (oob := fitted_of(parts.model).oob) is not None:
        seen = ensemble.transform(X) if isinstance(ensemble, Piped) else ensemble.read(X)
        oob = _with_rows(oob, seen, table, values)
        own = np.full(1, -1) if oob is None else _find_rows(oob.training, seen, values)
        if (own >= 0).all() or _were_cross_fitted(parts, X, y, table.n_rows):
            parts.require_blind_steps("importance", "Or pass rows that it was not fitted on.")
        if oob is not None and (own >= 0).any():
            training, mask = oob.training, mask_of(oob.mask, own)
            words = f"held-out rows, but {np.sum(own >= 0):,} that match training rows were judged out of bag"
            if (own >= 0).all():
                words = "out-of-bag rows (these are training rows)"
                if units is None and training.bags.units is not None:
                    units = training.bags.units[own]
                if weights is None and training.design.weights is not None:
                    weights = training.design.weights[own]
    return Evaluation.of(ensemble, table, mask, values, weights, units, words)


def _were_cross_fitted(parts: Parts, X: Any, y: Any, n_rows: int) -> bool:
    """Whether these are the training rows, which a step such as TargetEncoder coded otherwise in the fit.

    They are if steps that are fitted on them code them just as the model's own do.
    """
    if n_rows != fitted_of(parts.model).n_rows or parts.why_not_out_of_bag() is None:
        return False
    steps = make_pipeline(*map(clone, parts.steps))
    in_fit, afterwards, given = (
        table_as_given(rows).hashes
        for rows in (steps.fit_transform(X, y), steps.transform(X), parts.transform(X))
    )
    return np.array_equal(afterwards, given) and not np.array_equal(in_fit, given)


def _find_rows(training: TrainingSet, seen: Any, values: Array) -> Array:
    """Each row's place in the training table, or -1. A trip through float32 does not hide a row."""
    table = training.table
    exact = match_rows(hash_cases(table.hash_like(seen), values), training.hashes)
    if exact.min() >= 0 or not isinstance(table, RankedTable):
        return exact
    with np.errstate(over="ignore"):
        rounded = match_rows(
            hash_cases(hash_rows(seen, np.float32), values.astype(np.float32)),
            hash_cases(table.rounded_hashes, training.y.astype(np.float32)),
        )
    return np.where(exact >= 0, exact, rounded)


def _with_rows(oob: OutOfBag, seen: Any, table: Table, values: Array) -> OutOfBag | None:
    """The model's record with its training rows; None if it has lost them, and these are others."""
    if oob.has_rows:
        return oob
    row_hashes, summary = table.hash_like(seen), oob.summary
    if len(row_hashes) == summary.design.n_rows:
        training = TrainingSet(table, oob.ensemble.task, values, summary.design, summary.sampling)
        if digest(hash_cases(row_hashes, values, summary.design)) == summary.fingerprint:
            return OutOfBag(oob.ensemble, training, summary=summary)
    if digest(np.sort(hash_cases(row_hashes, values))) == summary.unordered_fingerprint:
        raise ValueError(
            "These are the model's training rows in another order, and a loaded model cannot "
            "tell which is which. Call model.oob_.attach(X, y) with the rows in their first order."
        )
    return None
