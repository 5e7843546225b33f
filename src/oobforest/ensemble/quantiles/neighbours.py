"""The targets of the training rows that the trees put beside a row."""

import math
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array, Floats, Ints
from oobforest.compiled.structs import Struct
from oobforest.ensemble.forest import Forest
from oobforest.ensemble.quantiles.batches import plan_batches
from oobforest.ensemble.training import TrainingSet
from oobforest.runtime.threads import in_order
from oobforest.trees.cells import Drawn, find_cells, gather_samples, node_sizes, sample_cells
from oobforest.trees.nodes import Trees
from oobforest.trees.traversal.predict import leaves_reached

_MOST_VALUES = 4096  # other targets are rounded to these, which moves a level by 1 in 8,192
_SAMPLES_PER_ROW = 200  # from all trees together
_SAMPLED_SHARE = 0.4  # of a cell's most rows. It holds about that many, so more samples would repeat them
_FEWEST_TREES = 4  # at once, since the table is read again for each batch
_UNUSED = 2**31 - 1  # sorts after every code


class Neighbours(Struct):
    """Some rows' samples of targets."""

    values: Floats
    codes: Ints  # rows by `width`: positions in `values`, ascending once sorted
    counts: Ints  # how many of each row's codes are used
    width: int

    @classmethod
    def empty(cls, values: Array, n_rows: int, width: int) -> "Neighbours":
        codes = np.full((n_rows, width), _UNUSED, np.int32)
        return cls(values=values, codes=codes, counts=np.zeros(n_rows, np.int32), width=width)

    def sorted(self, rows: Any = slice(None)) -> "Neighbours":
        counts = np.ascontiguousarray(self.counts[rows])
        codes = np.sort(self.codes[rows, : counts.max(initial=0)])
        return Neighbours(values=self.values, codes=codes, counts=counts, width=codes.shape[1])


NO_NEIGHBOURS = Neighbours.empty(np.empty(0), 0, 0)


@dataclass(frozen=True, eq=False)
class CellSamples:
    """All that a model keeps of its training targets. It does not say which row a target came from."""

    most_rows: int  # in a cell
    values: Array  # ascending
    samples: Array  # cells by samples: positions in `values`

    def neighbours(self, trees: Trees, leaves: Array) -> Neighbours:
        """`leaves` is trees by rows, with -1 where a tree has no say."""
        cells = self._cells(trees)
        found = Neighbours.empty(self.values, leaves.shape[1], len(trees) * self.samples.shape[1])
        gather_samples(trees, leaves, cells, self.samples, found.counts, found.codes)
        return found.sorted()

    def _cells(self, trees: Trees) -> Array:
        if "cells" not in vars(self):
            cells, n_cells = find_cells(trees, node_sizes(trees), self.most_rows)
            samples, values = self.samples, self.values
            is_typed = samples.dtype == np.uint16 and samples.ndim == 2 and values.dtype == float
            if not (is_typed and samples.size and len(samples) == n_cells and samples.max() < values.size):
                raise ValueError("The model is damaged: its samples of targets do not fit its trees.")
            vars(self)["cells"] = cells
        return vars(self)["cells"]

    def without_unused_values(self) -> "CellSamples":
        used = np.zeros(len(self.values), bool)
        used[self.samples] = True
        if used.all():
            return self
        return CellSamples(
            self.most_rows, self.values[used], (used.cumsum() - 1).astype(np.uint16)[self.samples]
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return CellSamples, (self.most_rows, self.values, self.samples)


def sample_forest(
    forest: Forest, training: TrainingSet, cell_sizes: list[int], judged: Array, juries: Array
) -> list[tuple[CellSamples, Neighbours]]:
    """For each size of cell: the samples, and the unsorted neighbours that their juries give some rows.

    `judged` is those rows' positions, and `juries` is trees by those rows: 1 where the tree judges the row.
    """
    bags, order = training.bags, np.argsort(training.y[:, 0])
    values, codes = _code(training.y[order, 0], training.y[bags.present, 0])
    weights = np.ones(len(order)) if bags.split_weights is None else bags.split_weights[order]
    weights = np.maximum(weights / weights.max(), np.finfo(float).tiny)
    wanted = math.ceil(_SAMPLES_PER_ROW / len(forest))
    per_cell = [min(wanted, math.ceil(_SAMPLED_SHARE * size)) for size in cell_sizes]

    jury_sizes = juries.sum(axis=0, dtype=np.int32)
    neighbours = [
        Neighbours.empty(values, len(judged), int(jury_sizes.max(initial=0)) * count) for count in per_cell
    ]

    def sample(batch: tuple[range, Array]) -> list[Array]:
        members, earlier_jurors = batch
        trees, bag = forest.trees.part(members), bags.draw(members)
        leaves = leaves_reached(trees, training.table.rows, 1)
        drawn, sizes, found = Drawn.of(trees, leaves, bag, order, weights, codes), node_sizes(trees), []
        leaves = leaves.take(judged, axis=1)
        leaves |= juries[members.start : members.stop].astype(np.int8) - 1  # -1 off the jury
        for most_rows, count, own in zip(cell_sizes, per_cell, neighbours, strict=True):
            cells, n_cells = find_cells(trees, sizes, most_rows)
            found.append(sample_cells(drawn, cells, n_cells, count, members.start))
            gather_samples(trees, leaves, cells, found[-1], earlier_jurors * count, own.codes)
        return found

    # A batch writes each row's samples after those of the earlier batches, so no two threads meet.
    batches, threads = plan_batches(len(forest), len(order), forest.n_jobs, _FEWEST_TREES)
    jurors = (juries[members.start : members.stop].sum(axis=0, dtype=np.int32) for members in batches)
    earlier = accumulate(jurors, initial=np.zeros_like(jury_sizes))
    parts = zip(*in_order(sample, zip(batches, earlier, strict=False), threads), strict=True)
    for own, count in zip(neighbours, per_cell, strict=True):
        own.counts[:] = jury_sizes * count
    return [
        (CellSamples(size, values, np.concatenate(part)), own)
        for size, part, own in zip(cell_sizes, parts, neighbours, strict=True)
    ]


def _code(ascending: Array, present: Array) -> tuple[Array, Array]:
    """Values of the targets that are present, and the position of the nearest to each target."""
    values = np.unique(present)
    if len(values) > _MOST_VALUES:
        evenly = np.linspace(0, len(present) - 1, _MOST_VALUES).round().astype(np.intp)
        values = np.unique(np.sort(present)[evenly])
    return values, np.searchsorted((values[:-1] + values[1:]) / 2, ascending).astype(np.uint16)
