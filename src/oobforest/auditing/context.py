"""The model under audit, and the small refits that checks compare it with."""

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone

from oobforest.auditing.naming import identifier_reason
from oobforest.compiled.buffers import Array
from oobforest.data.frames import take_rows, with_donated
from oobforest.data.vectors import CATEGORY
from oobforest.display.text import figure
from oobforest.ensemble.bagged import table_as_given
from oobforest.estimators.base import fitted_of, with_fitted
from oobforest.estimators.forest_model import ForestModel
from oobforest.estimators.forests import RandomForestClassifier, RandomForestRegressor
from oobforest.estimators.unwrapping import require_ensemble, unwrap
from oobforest.inspection.related import dense
from oobforest.metrics.base import Metric, Observed
from oobforest.metrics.intervals import error_of_mean, number_units
from oobforest.metrics.lookup import find_metric, smooth_loss
from oobforest.sampling.design import Design
from oobforest.sampling.samplers import Blocks, Fixed
from oobforest.tasks.base import LABELS

MOST_ROWS = 20_000  # in a refit
_MOST_TREES, _MOST_MEMBERS = 60, 30


@dataclass(eq=False)
class Outcome:
    """Estimates for some rows, made without seeing them."""

    rows: Array
    observed: Observed
    estimates: Array

    @property
    def losses(self) -> Array:
        return smooth_loss(self.observed.task).losses(self.observed, self.estimates)

    @property
    def loss(self) -> float:
        return float(self.observed.mean(self.losses))

    @property
    def unexplained(self) -> float:
        return self.loss / (
            smooth_loss(self.observed.task)(self.observed, self.observed.baseline()) or np.inf
        )

    def among(self, rows: Array) -> "Outcome":
        kept = np.isin(self.rows, rows)
        return Outcome(self.rows[kept], self.observed.take(kept), self.estimates[kept])

    def loss_error(self, units: Array | None = None) -> float:
        return float(
            error_of_mean(
                self.losses,
                self.observed.weights,
                number_units(units if units is None else units[self.rows], len(self.rows)),
            ).size
        )


class AuditContext:
    def __init__(self, model: Any, X: Any, y: Any, groups: Any, time: Any, metric: Any) -> None:
        model = unwrap(model)
        self.steps = model[:-1] if len(getattr(model, "steps", ())) > 1 else None
        self.model = require_ensemble(model[-1] if hasattr(model, "steps") else model, "audit")
        self.model = with_fitted(self.model, copy.deepcopy(fitted_of(self.model)))
        self.oob = self.model.oob_
        self.oob.require_one_output("An audit")
        self.task = self.oob.ensemble.task
        self.table = table_as_given(X)
        if not self.oob.has_rows:
            self.oob.attach(X if self.steps is None else self.steps.transform(X), y)
        elif self.steps is None:
            self.oob.check_rows(X, y)
        self.training, self.metric = self.oob.training, find_metric(metric, self.task)
        if not np.array_equal(self.task.encode(y, self.table.n_rows), self.training.y):
            raise ValueError("These are not the rows that the model was fitted on, in the same order.")
        self.design, self.told = self.training.design, Design.read(self.table.n_rows, None, groups, time)
        self.observed = self.training.observed
        self.present = self.training.bags.present
        self.in_runs_of_groups = False  # once found, that is all there is to the order of the rows
        self.own = Outcome(np.flatnonzero(self.oob.covered), self.oob.observed, self.oob.judged)

    @cached_property
    def names(self) -> list[str]:
        """Of the columns of X, which may be more than the model uses."""
        return [] if self.table.schema is None else self.table.schema.names

    @cached_property
    def features(self) -> list[int]:
        used = set(self.names if self.steps is not None else self.oob.ensemble.names if self.names else [])
        return [column for column, name in enumerate(self.names) if name in used] or list(
            range(len(self.names))
        )

    @cached_property
    def matrix(self) -> Any:
        return self.table.matrix(np.arange(self.table.n_rows))

    @property
    def searchable(self) -> list[int]:
        """The columns to look through one by one. A sparse table has no identifiers or entities."""
        return list(range(len(self.names))) if self.names and isinstance(self.matrix, np.ndarray) else []

    @cached_property
    def identifiers(self) -> dict[int, str]:
        """The features that look like identifiers, and why."""
        columns = self.features if self.searchable and len(self.names) < 5000 else []
        reasons = {
            c: identifier_reason(self.names[c], self.kind(c), self.column(c)[self.present]) for c in columns
        }
        return {column: reason for column, reason in reasons.items() if reason}

    def column(self, column: int) -> Array:
        return dense(self.matrix[:, [column]])[:, 0]

    def kind(self, column: int) -> str:
        assert self.table.schema is not None
        return self.table.schema.kind(column)

    def score(self, outcome: Outcome, metric: Metric | None = None) -> float:
        return (metric or self.metric)(outcome.observed, outcome.estimates)

    def shown(self, outcome: Outcome) -> str:
        return figure(self.score(outcome))

    def sample(self, units: Array | None = None) -> Array:
        """Rows for a refit. Units stay whole, unless they are so large that few would fit."""
        rows, random = self.present, np.random.default_rng(0)
        if len(rows) > MOST_ROWS and units is not None:
            share = max(MOST_ROWS / len(rows), 50 / (units.max() + 1))
            rows = rows[(random.permutation(units.max() + 1) < share * (units.max() + 1))[units[rows]]]
        return rows if len(rows) <= MOST_ROWS else np.sort(random.choice(rows, MOST_ROWS, replace=False))

    def refit(
        self,
        rows: Array,
        groups: Array | None = None,
        times: Array | None = None,
        blank: Any = (),
        test: Array | None = None,
    ) -> tuple[Outcome, Outcome]:
        """A smaller model like this one on some rows: its out-of-bag outcome, and that on `test` rows.

        The columns in `blank` are made constant, which hides them from any kind of model.
        """
        X, y = self.table.take(rows), self.training.y[rows, 0]
        X = with_donated(X, list(blank), np.zeros(len(rows), np.intp)) if len(blank) else X
        y = y if LABELS not in self.task.offers else self.task.decode(y[:, None])
        size = min(
            len(self.oob.ensemble), _MOST_TREES if isinstance(self.model, ForestModel) else _MOST_MEMBERS
        )
        model = self.model._for_refits().set_params(
            n_estimators=max(size, 20), oob_score=False, verbose=0, random_state=0
        )
        if isinstance(model.sampler, Fixed | Blocks):
            model.sampler = None
        steps = None if self.steps is None else clone(self.steps)
        extras = {
            "sample_weight": self.observed.weights[rows],
            "groups": _part(groups, rows),
            "time": _part(times, rows),
        }
        model.fit(X if steps is None else steps.fit_transform(X, y), y, **extras)
        inside = self._outcome(model, rows[model.oob_.covered], model.oob_.judged)
        if test is None:
            return inside, inside
        new = self.table.take(test)
        return inside, self._outcome(
            model, test, model._estimates(new if steps is None else steps.transform(new))
        )

    def plain_forest(self, rows: Array, columns: list[int]) -> tuple[Outcome, Any]:
        """A default forest on some columns, whatever the model is."""
        kind = RandomForestRegressor if LABELS not in self.task.offers else RandomForestClassifier
        forest = kind(
            30,
            min_samples_leaf=2,
            max_features=max(len(columns) ** -0.5, min(0.4, 30 / len(columns))),
            categorical_features=[self.kind(column) == CATEGORY for column in columns],
            n_jobs=self.model.n_jobs,
            random_state=0,
        )
        y = self.task.decode(self.training.y[rows])
        forest.fit(take_rows(self.matrix, rows)[:, columns], y)
        return self._outcome(forest, rows[forest.oob_.covered], forest.oob_.judged), forest

    def _outcome(self, model: Any, rows: Array, estimates: Array) -> Outcome:
        if LABELS in self.task.offers:  # a refit may lack some classes
            aligned = np.zeros((len(rows), self.task.channels))
            aligned[:, np.isin(self.task.classes[0], model.classes_)] = estimates
            estimates = aligned
        return Outcome(rows, self.observed.take(rows), estimates)


def _part(values: Array | None, rows: Array) -> Array | None:
    return None if values is None else values[rows]


def pooled(outcomes: list[Outcome], observed: Observed) -> Outcome:
    rows = np.concatenate([outcome.rows for outcome in outcomes])
    return Outcome(rows, observed.take(rows), np.concatenate([outcome.estimates for outcome in outcomes]))


def clearly_worse(outcome: Outcome, than: Outcome, error: float, errors: float = 2) -> bool:
    """By more than chance, and by enough to matter."""
    rise = outcome.loss - than.loss
    return (
        rise > errors * error and rise > 0.1 * than.loss and outcome.unexplained * rise / outcome.loss > 0.02
    )
