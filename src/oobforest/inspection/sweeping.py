"""Predicting some rows while a column or two are set to each point of a grid."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.errors import InfiniteCell
from oobforest.data.frames import take_columns
from oobforest.data.schema import Schema
from oobforest.inspection.masks import mask_of
from oobforest.inspection.related import dense
from oobforest.inspection.setting import cell_of, with_cell
from oobforest.runtime.threads import count_threads, slices
from oobforest.trees.traversal.sweep import sweep_votes
from oobforest.trees.traversal.votes import Votes
from oobforest.trees.traversal.walk import ALL_ROWS, OOBMask

_CELLS_AT_ONCE = 2**22


@dataclass(frozen=True, eq=False)
class Sweeper(ABC):
    """A model and its rows, each of which is predicted by the members that the mask gives it."""

    ensemble: Any
    take: Callable[[Array], Any]  # the rows at some positions
    n_rows: int
    mask: OOBMask = ALL_ROWS

    most_levels: ClassVar[int]  # that it is worth sweeping in order to find those that matter

    @abstractmethod
    def read_column(self, column: int, positions: Array) -> tuple[Schema, Array]:
        """A schema of this one column, and some rows' numbers under it."""

    @abstractmethod
    def cell_at(self, column: int, position: int) -> Any:
        """A row's cell, in the form that `curves` takes."""

    @abstractmethod
    def curves(self, columns: list[int], cells: list[list[Any]], positions: Array) -> Iterator[Array]:
        """Stretch by stretch of these rows: rows by points by channels. The points combine the cells."""

    def _shown(self, votes: Votes) -> Array:
        return self.ensemble.estimates(votes)[:, self.ensemble.task.explained]


class TreeSweeper(Sweeper):
    """For our trees. A cell is the number that the model's schema gives it."""

    most_levels = 1000

    def read_column(self, column: int, positions: Array) -> tuple[Schema, Array]:
        schema = self.ensemble.schema
        parts = slices(len(positions), 1 + _CELLS_AT_ONCE // schema.n_columns)
        numbers = [dense(self.take(positions[part.start : part.stop])[:, [column]]) for part in parts]
        return schema.select([column]), np.concatenate(numbers)[:, 0]

    def cell_at(self, column: int, position: int) -> Any:
        return float(self.take(np.array([position]))[0, column])

    def curves(self, columns: list[int], cells: list[list[Any]], positions: Array) -> Iterator[Array]:
        forest, points = self.ensemble, np.array(list(itertools.product(*cells)), float)

        def finish(stretch: range, votes: Votes) -> Array:
            return self._shown(votes).reshape(len(stretch), len(points), -1)

        threads = count_threads(forest.n_jobs)
        try:
            yield from sweep_votes(
                forest.trees, self.take, positions, self.mask, columns, points, threads, finish
            )
        except InfiniteCell:
            raise forest.schema.infinity_error(self.take(np.arange(self.n_rows))) from None


class TableSweeper(Sweeper):
    """For bagging and Pipelines, which are asked about each point in turn. A cell is as the user wrote it."""

    most_levels = 100

    def read_column(self, column: int, positions: Array) -> tuple[Schema, Array]:
        schema, matrix = Schema.learn(take_columns(self.take(positions), np.array([column])))
        return schema, dense(matrix)[:, 0]

    def cell_at(self, column: int, position: int) -> Any:
        return cell_of(self.take(np.array([position])), 0, column)

    def curves(self, columns: list[int], cells: list[list[Any]], positions: Array) -> Iterator[Array]:
        points = list(itertools.product(*cells))
        for part in slices(len(positions), 1 + _CELLS_AT_ONCE // (len(points) * self.ensemble.task.channels)):
            own = positions[part.start : part.stop]
            given, mask, said = self.take(own), mask_of(self.mask, own), []
            for point in points:
                rows = given
                for column, cell in zip(columns, point, strict=True):
                    rows = with_cell(rows, column, cell)
                said.append(self._shown(self.ensemble.poll(rows, mask)))
            yield np.stack(said, axis=1)
