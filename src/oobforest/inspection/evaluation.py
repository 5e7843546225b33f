"""A trial: a model, the rows that it is scored on, and who may judge each."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, softmax
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from oobforest.compiled.buffers import Array
from oobforest.data.fingerprints import digest, hash_rows, match_rows
from oobforest.data.frames import as_table, is_frame, labels_of
from oobforest.data.schema import Schema
from oobforest.data.tables import RankedTable, Table, count_rows
from oobforest.ensemble.bagged import BaggedEnsemble, Member
from oobforest.ensemble.base import Ensemble, TrainingSet, hash_cases
from oobforest.ensemble.oob import OutOfBag
from oobforest.estimators.base import Model
from oobforest.metrics.scores import Observed
from oobforest.sampling.design import Design
from oobforest.tasks.base import Task
from oobforest.trees.traversal.votes import Votes
from oobforest.trees.traversal.walk import ALL_ROWS, OOBMask

_OF_LABELS = ("accuracy", "error", "balanced_accuracy", "precision", "recall", "f1")
_OF_RANKS = ("roc_auc", "average_precision")


@dataclass(eq=False)
class Evaluation:
    ensemble: Ensemble
    table: Table
    juries: OOBMask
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
        juries: OOBMask,
        y: Array,
        weights: Array | None,
        units: Array | None,
        words: str,
        votes: Votes | None = None,
    ) -> "Evaluation":
        votes, observed = votes or ensemble.poll(table.rows, juries), Observed.of(ensemble.target, y, weights)
        if not (observed.weights * votes.sizes).any():
            raise ValueError("No row has a jury. Fit more members, or draw smaller bags.")
        scored = Observed(ensemble.target, y, observed.weights * (votes.sizes > 0))
        return cls(ensemble, table, juries, votes, scored, units, np.flatnonzero(observed.weights), words)


def out_of_bag_evaluation(oob: OutOfBag) -> Evaluation:
    training = oob.training
    words = "out-of-bag rows" + ("" if oob.held_out == "rows" else f", holding out {oob.held_out}")
    return Evaluation.of(
        oob.ensemble,
        training.table,
        oob.juries,
        training.y,
        training.design.weights,
        training.bags.units,
        words,
        oob.votes,
    )


def held_out_evaluation(
    model: Any, X: Any, y: Any, sample_weight: Any, groups: Any, metric: Any
) -> Evaluation:
    """Rows that the model was fitted on are judged by their juries alone."""
    check_is_fitted(model)
    design = Design.read(count_rows(as_table(X)), sample_weight, groups)
    ensemble = model._fitted if isinstance(model, Model) else _stand_in(model, as_table(X), y, metric)
    table, values = ensemble.keep(X, None), ensemble.target.encode(y, design.n_rows)
    inner = ensemble.model if isinstance(ensemble, _Piped) else model
    juries, weights, units, words = ALL_ROWS, design.weights, design.groups, "held-out rows"
    if isinstance(inner, Model) and (oob := getattr(inner, "_oob", None)) is not None:
        seen = ensemble.transform(X) if isinstance(ensemble, _Piped) else ensemble.read(X)
        oob = _with_rows(oob, seen, table, values)
        own = np.full(1, -1) if oob is None else _find_rows(oob.training, seen, values)
        if oob is not None and (own >= 0).any():
            training = oob.training
            judges = (np.unpackbits(bits, bitorder="little")[own] | (own < 0) for bits in oob.juries.bits)
            juries = OOBMask.of(np.array([np.packbits(row, bitorder="little") for row in judges]))
            words = f"held-out rows, but {np.sum(own >= 0):,} that match training rows were judged out of bag"
            if (own >= 0).all():
                words = "out-of-bag rows (these are training rows)"
                units = (
                    units if units is not None or training.bags.units is None else training.bags.units[own]
                )
                weights = (
                    weights
                    if weights is not None or training.design.weights is None
                    else training.design.weights[own]
                )
    return Evaluation.of(ensemble, table, juries, values, weights, units, words)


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
    hashes, summary = hash_cases(table.hash_like(seen), values), oob.summary
    if (
        len(hashes) == summary.design.n_rows
        and digest(hash_cases(table.hash_like(seen), values, summary.design)) == summary.fingerprint
    ):
        return OutOfBag(
            oob.ensemble,
            TrainingSet(table, oob.ensemble.target, values, summary.design, summary.sampling),
            summary,
        )
    if digest(np.sort(hashes)) == summary.unordered_fingerprint:
        raise ValueError(
            "These are the model's training rows in another order, and a loaded model cannot "
            "tell which is which. Call model.oob_.attach(X, y) with the rows in their first order."
        )
    return None


def _stand_in(model: Any, table: Any, y: Any, metric: Any) -> Ensemble:
    schema = Schema(table.shape[1], labels_of(table) if is_frame(table) else None, {}, [])
    if len(getattr(model, "steps", ())) > 1 and isinstance(model[-1], Model):
        return _Piped(schema, model)
    if not is_classifier(model):
        return _Outsider(
            schema, Task(1 if len(np.shape(y)) == 1 else np.shape(y)[1]), 1, [Member(model, None)]
        )
    if isinstance(model.classes_, list):
        raise ValueError("Importance for another library's classifier needs one column of classes.")
    outsider = _Outsider(schema, Task(1, [np.asarray(model.classes_)]), 1, [Member(model, None)])
    outsider.metric = metric if isinstance(metric, str) else ""
    return outsider


class _Outsider(BaggedEnsemble):
    """Another library's estimator, as a committee of one."""

    metric = ""

    def _say(self, member: Member, rows: Any, hard: bool) -> Array:
        model, target = member.estimator, self.target
        if target.classes is None:
            return super()._say(member, rows, hard)
        if hasattr(model, "predict_proba") and self.metric not in _OF_LABELS:
            said = model.predict_proba(rows)
        elif hasattr(model, "decision_function") and self.metric in _OF_RANKS:
            margins = model.decision_function(rows)
            said = expit(margins)[:, None] if margins.ndim == 1 else softmax(margins, axis=1)
        else:
            said = np.asarray(model.predict(rows))[:, None] == target.classes[0]
        return np.asarray(said, float)[:, -target.width :]


class _Piped(BaggedEnsemble):
    """A Pipeline that ends in one of our models."""

    def __init__(self, schema: Schema, pipeline: Any) -> None:
        self.model, self.steps = pipeline[-1], pipeline[:-1]
        super().__init__(schema, self.model._fitted.target, 1, [])
        self.calibrator = self.model._fitted.calibrator

    def __len__(self) -> int:
        return len(self.model._fitted)

    def transform(self, rows: Any) -> Any:
        return self.model._fitted.read(self.steps.transform(rows))

    def collect(self, members: range, rows: Any, votes: Votes, juries: OOBMask = ALL_ROWS) -> None:
        self.model._fitted.collect(members, self.transform(rows), votes, juries)
