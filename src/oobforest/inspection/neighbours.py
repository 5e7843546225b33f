"""The result of `proximity`."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from oobforest.compiled.buffers import Array
from oobforest.data.limits import check_memory
from oobforest.display.results import Result, make_frame
from oobforest.ensemble.forest import Forest
from oobforest.ensemble.training import TrainingSet
from oobforest.estimators.parameters import is_whole
from oobforest.inspection.masks import mask_of
from oobforest.primitives.random import generator
from oobforest.runtime.threads import count_threads, in_order, slices, with_scratch
from oobforest.trees.forest_weights import Weigher
from oobforest.trees.leaf_index import LeafIndex
from oobforest.trees.traversal.predict import leaves_reached
from oobforest.trees.traversal.walk import ALL_ROWS, OOBMask

_CELLS_AT_ONCE = 2**20  # of rows by trees and columns
_ENTRIES_AT_ONCE = 2**27  # of leaves, which keeps Ctrl-C prompt where they are large
_ROWS_TO_SIZE_UP = 200
_SHOWN = 3


@dataclass(repr=False, eq=False)
class Proximity(Result):
    """How much each training row counts in each row's prediction. Nothing is found until it is asked for."""

    _forest: Forest
    _training: TrainingSet
    _take: Callable[[Array], Any]  # the rows at some positions
    _n_rows: int
    _mask: OOBMask
    _row_index: Any
    _caveat: str | None

    _most_rows = 10

    @cached_property
    def weights(self) -> Any:
        """A sparse matrix of rows by training rows, such that `weights @ y` is the prediction.

        For a classifier, y is a class's indicator and the result its probability. Each row sums to 1, or is
        empty if it has no jury.
        """
        for note in self._caveats():
            warnings.warn(note, stacklevel=3)
        sample = generator().permutation(self._n_rows)[:_ROWS_TO_SIZE_UP]
        size = 12 * self._n_rows * float(self._count(sample).mean())
        check_memory(size, "The weights", "Use nearest(k), pass fewer rows as X, or fit smaller leaves.")
        starts = np.append(0, np.cumsum(self._count(np.arange(self._n_rows))))
        columns, values = np.empty(starts[-1], np.int32), np.empty(starts[-1])

        def fill(weigher: Weigher, leaves: Array, part: slice) -> None:
            own = slice(starts[part.start], starts[part.stop])
            weigher.fill(leaves, columns[own], values[own])

        self._weigh(np.arange(self._n_rows), fill)
        matrix = sparse.csr_matrix((values, columns, starts), (self._n_rows, len(self._training.y)))
        matrix.sort_indices()
        return matrix

    def nearest(self, k: int = 10, *, return_weights: bool = False) -> Any:
        """Rows by `k`: the positions of the training rows of most weight, the heaviest first.

        Where fewer than `k` share a leaf with a row, the rest are -1. The whole matrix is never made.

        Args:
            k: How many neighbours.
            return_weights: Return a pair: the positions, and their weights.
        """
        found = self._nearest(np.arange(self._n_rows), k)
        return found if return_weights else found[0]

    def to_frame(self, k: int = _SHOWN) -> Any:
        """Each row's `k` nearest training rows, by the training table's index, with their weights."""
        return make_frame(self._columns(k), self._row_index)

    @cached_property
    def _leaf_index(self) -> LeafIndex:
        return self._forest.leaf_index(self._training)

    def _count(self, positions: Array) -> Array:
        counts = np.empty(len(positions), np.int64)

        def count(weigher: Weigher, leaves: Array, part: slice) -> None:
            counts[part] = weigher.count(leaves)

        self._weigh(positions, count)
        return counts

    def _nearest(self, positions: Array, k: int) -> tuple[Array, Array]:
        if not is_whole(k) or not 1 <= k <= len(self._training.y):
            raise ValueError(
                f"k must be a whole number from 1 to the {len(self._training.y):,} training rows, not {k!r}."
            )
        check_memory(16 * len(positions) * k, f"{k:,} neighbours for each row", "Lower k.")
        rows, weights = np.full((len(positions), k), -1, np.int64), np.zeros((len(positions), k))
        self._weigh(
            positions, lambda weigher, leaves, part: weigher.heaviest(leaves, rows[part], weights[part])
        )
        return rows, weights

    def _weigh(self, positions: Array, work: Callable[[Weigher, Array, slice], None]) -> None:
        """Give `work` the leaves of each part of some rows."""
        forest, index, threads = self._forest, self._leaf_index, count_threads(self._forest.n_jobs)

        def run(part: range, weigher: Weigher) -> None:
            own = positions[part.start : part.stop]
            rows, mask = self._take(own), mask_of(self._mask, own)
            leaves = leaves_reached(forest.trees, rows, 1, mask)
            work(weigher, np.ascontiguousarray(leaves.T), slice(part.start, part.stop))

        entries_per_row = len(forest) * int(forest.trees.leaves["rows"].max())
        most = min(
            _CELLS_AT_ONCE // (len(forest) + forest.schema.n_columns), _ENTRIES_AT_ONCE // entries_per_row
        )
        parts = slices(len(positions), max(16, min(most, -(-len(positions) // threads))))
        worker = with_scratch(run, lambda: Weigher.of(forest.trees, index, len(self._training.y)), threads)
        for _ in in_order(worker, parts, threads):
            pass

    def _caveats(self) -> list[str]:
        return [f"weights @ y is not this forest's prediction: {self._caveat}."] if self._caveat else []

    def _headline(self) -> list[str]:
        training = f"{len(self._training.y):,} training rows"
        if self._mask is ALL_ROWS:
            return [f"Proximity of {self._n_rows:,} rows to the {training}"]
        return [f"Proximity among the {training}, each by its jury"]

    def _columns(self, k: int = _SHOWN, n_rows: int | None = None) -> dict[str, Any]:
        rows, weights = self._nearest(np.arange(n_rows or self._n_rows), min(k, len(self._training.y)))
        labels, columns = self._training.index, {}
        for rank, own in enumerate(rows.T):
            named = own if labels is None else np.asarray(labels)[own]
            columns[f"neighbour_{rank + 1}"] = named if own.min() >= 0 else np.where(own < 0, None, named)
            columns[f"weight_{rank + 1}"] = weights[:, rank]
        return columns

    def _shown(self) -> dict[str, Any]:
        n_rows = min(self._n_rows, self._most_rows)
        rows = range(n_rows) if self._row_index is None else self._row_index[:n_rows]
        return {"row": list(rows)} | self._columns(_SHOWN, n_rows)

    def _notes(self) -> list[str]:
        return self._note_hidden(self._n_rows) + self._caveats()
