"""The steps of each leaf's Nelson–Aalen curve. A tree has no more of them than its bag has events."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array, Floats, Ints, Longs
from oobforest.compiled.kernels import kernel
from oobforest.ensemble.deferred import Deferred
from oobforest.ensemble.forest import Forest
from oobforest.ensemble.training import TrainingSet
from oobforest.runtime.growing_array import GrowingArray
from oobforest.runtime.threads import slices
from oobforest.tasks.base import SURVIVAL
from oobforest.tasks.survival_target import EVENT, TIME
from oobforest.trees.leaf_index import LeafIndex, entries_in, index_leaves
from oobforest.trees.nodes import Trees, narrowed

_CELLS_AT_ONCE = 2**23  # of trees by rows


@dataclass(frozen=True, eq=False)
class LeafSteps:
    times: Array  # distinct, ascending
    counts: Array  # per node of the forest: how many steps it has
    places: Array  # per step, leaf after leaf and latest first: its position in `times`
    hazards: Array  # per step: the share of the weight at risk that had the event

    def __post_init__(self) -> None:
        """A kernel follows these numbers, and they may come from a file."""
        whole = self.counts.dtype.kind == self.places.dtype.kind == "u" and self.hazards.dtype == float
        if not (
            whole
            and self.times.ndim == self.counts.ndim == self.places.ndim == self.hazards.ndim == 1
            and self.counts.max() <= self.counts.sum() == len(self.places) == len(self.hazards)
            and self.places.max(initial=0) < len(self.times)
        ):
            raise ValueError("the survival curves hold steps that belong to no leaf or time")

    @cached_property
    def starts(self) -> Array:
        return np.append(0, np.cumsum(self.counts, dtype=np.int64))

    @cached_property
    def wide_places(self) -> Array:
        return self.places.view(np.int32) if self.places.itemsize == 4 else self.places.astype(np.int32)


@kernel
def _note_steps(
    index: LeafIndex, trees: Trees, events: Floats, row_places: Ints, counts: Ints, places: Ints, out: Floats
) -> int:
    """Each leaf's rows come latest first. Returns the number of steps."""
    size = 0
    for tree in range(len(trees.roots) - 1):
        for node in range(trees.roots[tree], trees.roots[tree + 1]):
            entries, first, at_risk, seen = entries_in(index, trees, tree, node), size, 0.0, 0.0
            for entry in entries:
                row = index.rows[entry]
                weight = index.counts[entry] * (index.row_weights[row] if len(index.row_weights) else 1.0)
                at_risk += weight
                seen += weight * events[row]
                more_tied = entry + 1 < entries.stop and row_places[index.rows[entry + 1]] == row_places[row]
                if seen > 0 and not more_tied:
                    places[size], out[size], seen = row_places[row], seen / at_risk, 0.0
                    size += 1
            counts[node] = size - first
    return size


def _find_steps(forest: Forest, training: TrainingSet, first: int, earlier: Deferred | None) -> LeafSteps:
    """Those of the trees from `first` on, after the `earlier` trees' own."""
    y, bags, old = training.y, training.bags, None if earlier is None else earlier.value
    times = np.union1d(y[bags.present, TIME], [] if old is None else old.times)
    row_places = np.searchsorted(times, y[:, TIME]).astype(np.int32)
    order, events = np.argsort(-row_places, stable=True), np.ascontiguousarray(y[:, EVENT])
    weights = None if bags.split_weights is None else bags.split_weights / bags.split_weights.max()
    parts = counts, places, hazards = GrowingArray(), GrowingArray(), GrowingArray()

    def add(n_trees: int, *pieces: Array) -> None:
        for part, piece in zip(parts, pieces, strict=True):
            part.add(piece, n_trees / len(forest))

    if old is not None:
        moved = np.searchsorted(times, old.times).astype(np.int32)
        add(first, old.counts.astype(np.int32), moved[old.places], old.hazards)
    for members in slices(len(forest), 1 + _CELLS_AT_ONCE // len(y), first):
        trees, drawn = forest.trees.part(members), bags.draw(members)
        index = index_leaves(trees, training.table.rows, drawn.__getitem__, weights, order, forest.n_jobs)
        own_counts, own_places = np.empty(len(trees.nodes), np.int32), np.empty_like(index.rows)
        own_hazards = np.empty(len(index.rows))
        size = _note_steps(index, trees, events, row_places, own_counts, own_places, own_hazards)
        add(members.stop, own_counts, own_places[:size], own_hazards[:size])
    narrow_places = places.array.astype(np.min_scalar_type(len(times)))
    return LeafSteps(times, narrowed(counts.array), narrow_places, hazards.array.astype(float, copy=False))


def defer_steps(forest: Any, training: TrainingSet, earlier: Any) -> Deferred | None:
    """None unless the task has curves. `earlier` is the Fitted that a warm start added to, if any."""
    if SURVIVAL not in training.task.offers or (earlier is not None and earlier.leaf_targets is None):
        return None
    first, old = (0, None) if earlier is None else (len(earlier.ensemble), earlier.leaf_targets)
    return Deferred(partial(_find_steps, forest, training, first, old))


@kernel
def add_curves(
    starts: Longs,
    places: Ints,
    hazards: Floats,
    slots: Ints,
    leaves: Longs,
    n_rows: int,
    is_survival: bool,
    out: Floats,
) -> None:
    """Add each step to the first wanted time that it does not come after, which `slots` gives.

    `leaves` is trees by rows, and `out` rows by the wanted times and one more. A step of survival is a drop.
    """
    width = len(out) // n_rows
    for row in range(n_rows):
        own = out[row * width :]
        for cell in range(row, len(leaves), n_rows):
            left = 1.0
            for entry in range(starts[leaves[cell] + 1] - 1, starts[leaves[cell]] - 1, -1):
                amount = left * hazards[entry]
                own[slots[places[entry]]] += amount
                left -= amount * is_survival
