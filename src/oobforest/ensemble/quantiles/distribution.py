"""What a model keeps in order to predict quantiles."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.errors import InfiniteCell
from oobforest.data.limits import check_memory
from oobforest.data.tables import count_rows
from oobforest.ensemble.conformal import check_enough_rows
from oobforest.ensemble.forest import Forest
from oobforest.ensemble.quantiles.batches import plan_batches
from oobforest.ensemble.quantiles.bins import Bins
from oobforest.ensemble.quantiles.correction import Correction
from oobforest.ensemble.quantiles.mixture import Mixture
from oobforest.ensemble.quantiles.neighbours import NO_NEIGHBOURS, CellSamples, Neighbours, sample_forest
from oobforest.ensemble.quantiles.scale import Scale
from oobforest.ensemble.quantiles.support import Support
from oobforest.ensemble.training import TrainingSet
from oobforest.runtime.threads import in_order
from oobforest.tasks.base import NUMBERS, Task
from oobforest.trees.cells import EmptyCell
from oobforest.trees.nodes import Trees
from oobforest.trees.traversal.predict import leaves_reached

_BYTES_PER_ANSWER = 24  # three copies
_CELL_ROWS_UNCHECKED = 10  # where no out-of-bag rows can choose the size


def require_quantiles(task: Task) -> None:
    if NUMBERS not in task.offers:
        raise ValueError(f"Quantiles need a regressor, and this is a model for {task.name}.")
    if task.outputs > 1:
        raise ValueError("Quantiles need a model with one output. Fit a model for each.")


def check_room(n_rows: int, levels: Array) -> None:
    size = _BYTES_PER_ANSWER * n_rows * len(levels)
    check_memory(size, f"{len(levels):,} quantiles of {n_rows:,} rows", "Ask for fewer at a time.")


@dataclass(frozen=True, eq=False, kw_only=True)
class Distribution:
    """A forest with no out-of-bag rows has only `cells` and `support`."""

    support: Support
    weights: Array  # of the parts of the mixture
    cells: CellSamples | None = None
    targets: Bins | None = None
    residuals: Bins | None = None
    scale: Scale | None = None
    centre: float | None = None  # that the members' spread is measured from; None if it is not used
    misses: Correction | None = None

    def __post_init__(self) -> None:
        parts = (self.cells, self.targets, self.residuals)
        if any(weight and not part for weight, part in zip(self.weights, parts, strict=True)):
            raise ValueError("a part of a distribution is missing")

    @classmethod
    def in_bag(cls, forest: Forest, training: TrainingSet) -> "Distribution | None":
        """None if a warm start left trees with cells that these rows do not reach."""
        nobody = np.empty((len(forest), 0), np.intp)
        try:
            ((cells, _),) = sample_forest(forest, training, [_CELL_ROWS_UNCHECKED], nobody[0], nobody)
        except EmptyCell:
            return None
        support = Support.of(training.y[training.bags.present, 0], None)
        return cls(support=support, weights=np.array([1.0, 0, 0]), cells=cells.without_unused_values())

    def for_new_rows(self) -> "Distribution":
        """Without what only the training rows need, and without the parts of weight 0."""
        return replace(
            self,
            cells=self.cells.without_unused_values() if self.cells and self.weights[0] else None,
            targets=self.targets.for_new_rows() if self.targets and self.weights[1] else None,
            residuals=self.residuals.for_new_rows() if self.residuals and self.weights[2] else None,
        )

    def intervals(self, ensemble: Any, rows: Any, level: float) -> Array:
        return self.quantiles(ensemble, rows, self.ends(level))

    def ends(self, level: float) -> Array:
        """The levels of an interval's bounds."""
        check_enough_rows(level, self.misses.n_rows if self.misses else 0)
        return np.array([(1 - level) / 2, (1 + level) / 2])

    def quantiles(self, ensemble: Any, rows: Any, levels: Array) -> Array:
        """Rows by levels."""
        n_rows = count_rows(rows)
        check_room(n_rows, levels)
        if (cells := self.cells) is None:
            votes = ensemble.poll(rows, centre=self.centre)
            spreads = np.zeros(n_rows) if self.centre is None else ensemble.spreads(votes)
            return self.answer(self.mixture(ensemble.estimates(votes)[:, 0], spreads), levels)
        trees = ensemble.trees

        def work(part: range) -> Array:
            leaves = leaves_reached(trees, rows[part.start : part.stop], 1)
            return self.answer(
                self.mixture(*_leaf_moments(trees, leaves), cells.neighbours(trees, leaves)), levels
            )

        parts, threads = plan_batches(n_rows, len(trees), ensemble.n_jobs)
        try:
            return np.concatenate(list(in_order(work, parts, threads)))
        except InfiniteCell:
            raise ensemble.schema.infinity_error(rows) from None

    def mixture(
        self,
        predictions: Array,
        spreads: Array,
        neighbours: Neighbours = NO_NEIGHBOURS,
        folds: Any = 0,
        noises: Any = None,
    ) -> Mixture:
        bins = {"targets": self.targets, "residuals": self.residuals}
        return Mixture(
            weights=self.weights,
            predictions=np.ascontiguousarray(predictions),
            scales=np.zeros(len(predictions))
            if self.scale is None
            else self.scale(predictions, spreads, noises),
            neighbours=neighbours,
            **{name: part.place(predictions, folds) for name, part in bins.items() if part},
        )

    def answer(self, mixture: Mixture, levels: Array) -> Array:
        ascending, places = np.unique(levels, return_inverse=True)
        found = mixture.quantiles(ascending if self.misses is None else self.misses.levels(ascending))
        for column in range(1, len(ascending)):  # rounding error could cross two quantiles
            np.maximum(found[:, column - 1], found[:, column], out=found[:, column])
        return self.support.nearest(found).take(places, axis=1)


def _leaf_moments(trees: Trees, leaves: Array) -> tuple[Array, Array]:
    """The mean and the variance of the trees' predictions, without a second walk."""
    said = trees.nodes["cut"][leaves + trees.roots[:-1, None]].view(float)
    means = said.mean(axis=0)
    said -= means
    return means, np.einsum("ij,ij->j", said, said) / max(len(trees) - 1, 1)
