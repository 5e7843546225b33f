"""Other libraries' estimators and Pipelines, as ensembles that importance can ask."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, softmax
from sklearn.base import is_classifier

from oobforest.compiled.buffers import Array
from oobforest.ensemble.bagged import BaggedEnsemble, Member, schema_of
from oobforest.ensemble.base import Ensemble
from oobforest.estimators.base import Model, fitted_of
from oobforest.estimators.unwrapping import Parts, take_apart
from oobforest.metrics.lookup import find_metric
from oobforest.tasks.base import LABELS, RANKS
from oobforest.tasks.classification import Classification
from oobforest.tasks.regression import Regression
from oobforest.trees.traversal.votes import Votes
from oobforest.trees.traversal.walk import ALL_ROWS, OOBMask


def as_piped(parts: Parts, X: Any) -> "Piped":
    inner = fitted_of(parts.model).ensemble
    return Piped(schema=schema_of(X), task=inner.task, members=[], parts=parts)


def as_ensemble(model: Any, X: Any, y: Any, metric: Any) -> Ensemble:
    parts = take_apart(model)
    if isinstance(parts.model, Model):
        return as_piped(parts, X) if parts.steps else fitted_of(parts.model).ensemble
    schema, members = schema_of(X), [Member(model, None)]
    if not is_classifier(model):
        task = Regression(1 if len(np.shape(y)) == 1 else np.shape(y)[1])
        return BaggedEnsemble(schema=schema, task=task, members=members)
    if isinstance(model.classes_, list):
        raise ValueError("Importance for another library's classifier needs one column of classes.")
    classes = Classification(1, [np.asarray(model.classes_)])
    return _ForeignClassifier(
        schema=schema, task=classes, members=members, needs=find_metric(metric or "brier", classes).needs
    )


@dataclass(frozen=True, eq=False, kw_only=True)
class _ForeignClassifier(BaggedEnsemble):
    """An ensemble of one, which is asked for what the metric needs."""

    needs: str | None

    def _votes(self, member: Member, rows: Any, hard: bool) -> Array:
        model = member.estimator
        if hasattr(model, "predict_proba") and self.needs != LABELS:
            return self.task.votes(model.predict_proba(rows))
        if hasattr(model, "decision_function") and self.needs == RANKS:
            margins = model.decision_function(rows)
            return expit(margins)[:, None] if margins.ndim == 1 else softmax(margins, axis=1)
        return self.task.votes(np.asarray(model.predict(rows))[:, None] == self.task.classes[0])


@dataclass(frozen=True, eq=False, kw_only=True)
class Piped(BaggedEnsemble):
    """A Pipeline that ends in one of our models. It takes the rows of the Pipeline's first step."""

    parts: Parts

    @property
    def inner(self) -> Ensemble:
        return fitted_of(self.parts.model).ensemble

    def __len__(self) -> int:
        return len(self.inner)

    def estimates(self, votes: Votes, raw: bool = False) -> Array:
        return self.inner.estimates(votes, raw)

    def transform(self, rows: Any) -> Any:
        return self.inner.read(self.parts.transform(rows))

    def collect(self, members: range, rows: Any, votes: Votes, mask: OOBMask = ALL_ROWS) -> None:
        self.inner.collect(members, self.transform(rows), votes, mask)
