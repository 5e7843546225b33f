"""The model under audit, its table, and what the checks have found so far."""

import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from oobforest.auditing.comparison import Score
from oobforest.auditing.naming import identifier_reason
from oobforest.auditing.outcomes import Drop, Outcome
from oobforest.auditing.refits import Refits
from oobforest.compiled.buffers import Array
from oobforest.display.metric_names import metric_name
from oobforest.display.text import figure
from oobforest.ensemble.bagged import table_as_given
from oobforest.estimators.base import fitted_of, with_fitted
from oobforest.estimators.forest_model import ForestModel
from oobforest.estimators.unwrapping import require_ensemble, take_apart
from oobforest.inspection.related import dense, ranked
from oobforest.metrics.lookup import find_metric
from oobforest.sampling.design import Design

MOST_SEARCHED = 2000  # columns that are looked through one by one
_MOST_PROFILED = 16  # features by which rows are judged alike


class AuditContext:
    """
    Attributes:
        design: The weights, groups and times that the model was fitted with.
        groups, times: Those, or else the ones that the audit was given.
        entities: Each row's entity: `groups`, or else a column that the audit took for one.
        entity_column: That column.
        time_column: The column that the audit took for the time.
    """

    def __init__(self, model: Any, X: Any, y: Any, groups: Any, time: Any, metric: Any) -> None:
        parts = take_apart(model)
        self.steps, self.model = parts.steps, require_ensemble(parts.model, "audit")
        if not self.model.oob_.has_rows:  # they are attached below, which must not change the user's model
            self.model = with_fitted(self.model, copy.deepcopy(fitted_of(self.model)))
        self.oob = self.model.oob_
        self.oob.require_one_output("An audit")
        self.task = self.oob.ensemble.task
        self.table = table_as_given(X)
        if not self.oob.has_rows:
            self.oob.attach(parts.transform(X), y)
        elif not self.steps:
            self.oob.check_rows(X, y)
        self.training, self.metric = self.oob.training, find_metric(metric, self.task)
        self.metric_name = metric_name(self.metric.name)
        if not np.array_equal(self.task.encode(y, self.table.n_rows), self.training.y):
            raise ValueError("These are not the rows that the model was fitted on, in the same order.")
        self.design, told = self.training.design, Design.read(self.table.n_rows, None, groups, time)
        self.groups = told.groups if self.design.groups is None else self.design.groups
        self.times = told.times if self.design.times is None else self.design.times
        self.entities: Array | None = self.groups
        self.entity_column: int | None = None
        self.time_column: int | None = None
        self.observed = replace(self.training.observed, task=self.task)  # which knows the positive class
        self.present = self.training.bags.present
        self.own = Outcome.of(self.observed, np.flatnonzero(self.oob.covered), self.oob.judged)
        self.refits = Refits(self.model, self.steps, self.table, self.observed)
        self.member = "tree" if isinstance(self.refits.template, ForestModel) else "member"

    @cached_property
    def names(self) -> list[str]:
        """Of the columns of X, which may be more than the model uses."""
        return [] if self.table.schema is None else self.table.schema.names

    @cached_property
    def features(self) -> list[int]:
        used = set(self.names if self.steps else self.oob.ensemble.names if self.names else [])
        columns = [column for column, name in enumerate(self.names) if name in used]
        return columns or list(range(len(self.names)))

    @cached_property
    def matrix(self) -> Any:
        return self.table.matrix(np.arange(self.table.n_rows))

    @cached_property
    def searchable(self) -> list[int]:
        """The columns to look through one by one. A sparse table has no identifiers or entities."""
        is_dense = bool(self.names) and isinstance(self.matrix, np.ndarray)
        return list(range(min(len(self.names), MOST_SEARCHED))) if is_dense else []

    @cached_property
    def identifiers(self) -> dict[int, str]:
        """The features that look like identifiers, and why."""
        reasons = {
            column: identifier_reason(
                self.names[column], self.kind(column), self.column(column)[self.present]
            )
            for column in sorted(set(self.features) & set(self.searchable))
        }
        return {column: reason for column, reason in reasons.items() if reason}

    @cached_property
    def profiled(self) -> list[int]:
        return [column for column in self.features if self.searchable][:_MOST_PROFILED]

    def profile(self, rows: Array) -> tuple[Array, Array]:
        """Standardised ranks of the target and of the `profiled` columns, in which no outlier can rule."""
        target = ranked(self.task.series(self.training.y[rows]))
        return target, ranked(self.matrix[rows[:, None], self.profiled]) if self.profiled else target[:, :0]

    def column(self, column: int) -> Array:
        if isinstance(self.matrix, np.ndarray):
            return self.matrix[:, column]
        return dense(self.matrix[:, [column]])[:, 0]

    def kind(self, column: int) -> str:
        assert self.table.schema is not None
        return self.table.schema.kind(column)

    def score(self, outcome: Outcome) -> float:
        return outcome.score(self.metric)

    def shown(self, outcome: Outcome) -> str:
        return figure(self.score(outcome))

    def side(self, key: str, label: str, outcome: Outcome) -> Score:
        return outcome.side(key, label, self.metric)

    def drop(self, before: Outcome, after: Outcome) -> Drop:
        return Drop.between(before, after, self.metric)
