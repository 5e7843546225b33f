"""The small refits that checks compare with each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from oobforest.auditing.outcomes import Outcome
from oobforest.auto.parts import can_shrink
from oobforest.compiled.buffers import Array
from oobforest.data.frames import with_donated
from oobforest.data.tables import Table
from oobforest.estimators.auto import AutoForest
from oobforest.estimators.forest_model import ForestModel
from oobforest.metrics.base import Observed
from oobforest.primitives.random import generator
from oobforest.sampling.samplers import Blocks, Fixed

MOST_ROWS = 20_000
_TREES, _FEWEST_MEMBERS, _MOST_MEMBERS = 60, 20, 30  # the members of bagging cost far more than trees
_TREES_IN_A_SAMPLE = 30  # of a table too large to refit whole, where so many rows steady a score
_FEWEST_UNITS = 50  # in a sample


class Refits:
    def __init__(self, model: Any, steps: list[Any], table: Table, observed: Observed) -> None:
        self.steps, self.table, self.training, self.observed = steps, table, model.oob_.training, observed
        self.template = model._for_refits()
        trees = _TREES if table.n_rows <= MOST_ROWS else _TREES_IN_A_SAMPLE
        most = trees if isinstance(self.template, ForestModel) else _MOST_MEMBERS
        size = max(min(len(model.oob_.ensemble), most), _FEWEST_MEMBERS)
        self.template.set_params(n_estimators=size, oob_score=False, verbose=0, random_state=0)
        if isinstance(model, AutoForest) and can_shrink(observed.task, min(table.n_rows, MOST_ROWS)):
            self.template.shrinkage = "auto"  # or on a noisy table, refits would score far below the model
        if isinstance(self.template.sampler, Fixed | Blocks):
            self.template.sampler = None

    def sample(self, units: Array | None = None) -> Array:
        """Rows for a refit. Units stay whole, unless they are so large that few would fit."""
        rows, random = self.training.bags.present, generator()
        if len(rows) > MOST_ROWS and units is not None:
            count = units.max() + 1
            kept = max(MOST_ROWS / len(rows) * count, _FEWEST_UNITS)
            rows = rows[(random.permutation(count) < kept)[units[rows]]]
        return rows if len(rows) <= MOST_ROWS else np.sort(random.choice(rows, MOST_ROWS, replace=False))

    def fit(
        self, rows: Array, groups: Array | None = None, times: Array | None = None, hidden: Sequence[int] = ()
    ) -> "Refit":
        """The `hidden` columns are made constant, which hides them from any kind of model."""
        X, y = self.table.take(rows), self.training.task.decode(self.training.y[rows])
        if len(hidden):
            X = with_donated(X, list(hidden), np.zeros(len(rows), np.intp))
        design = {"groups": _if_varied(groups, rows), "time": _if_varied(times, rows)}
        steps = [clone(step) for step in self.steps]
        for step in steps:
            taken = {
                name: own for name, own in design.items() if own is not None and has_fit_parameter(step, name)
            }
            X = (
                step.fit_transform(X, y, **taken)
                if hasattr(step, "fit_transform")
                else step.fit(X, y).transform(X)
            )
        model = clone(self.template).fit(X, y, sample_weight=self.observed.weights[rows], **design)
        return Refit(self, rows, model, steps)

    def as_fitted(self, rows: Array | None = None, hidden: Sequence[int] = ()) -> Outcome:
        """Out of bag, with the model's own groups and times. By default, on `sample()`."""
        if not len(hidden) and (rows is None or np.array_equal(rows, self.sample())):
            return self._reference
        design = self.training.design
        return self.fit(
            self.sample() if rows is None else rows, design.groups, design.times, hidden
        ).out_of_bag

    @cached_property
    def _reference(self) -> Outcome:
        return self.fit(self.sample(), self.training.design.groups, self.training.design.times).out_of_bag


@dataclass
class Refit:
    source: Refits
    rows: Array
    model: Any
    steps: list[Any]

    @property
    def out_of_bag(self) -> Outcome:
        return self._outcome(self.rows[self.model.oob_.covered], self.model.oob_.judged)

    def on(self, rows: Array) -> Outcome:
        return self._outcome(rows, self.model._estimates(self.features(rows)))

    def features(self, rows: Array) -> Any:
        X = self.source.table.take(rows)
        for step in self.steps:
            X = step.transform(X)
        return X

    def _outcome(self, rows: Array, estimates: Array) -> Outcome:
        observed = self.source.observed
        aligned = np.zeros((len(rows), observed.task.channels))  # a refit may lack some classes
        aligned[:, self.model.oob_.task.channels_in(observed.task)] = estimates
        return Outcome.of(observed, rows, aligned)


def _if_varied(values: Array | None, rows: Array) -> Array | None:
    return values[rows] if values is not None and np.ptp(values[rows]) else None
