"""`partial_dependence`: how predictions move as a column is set to each of its values."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.choosing import find_column
from oobforest.data.frames import take_rows
from oobforest.data.index import index_of
from oobforest.data.limits import check_count
from oobforest.data.tables import count_rows
from oobforest.ensemble.forest import Forest
from oobforest.estimators.base import Model, fitted_of
from oobforest.estimators.parameters import is_whole
from oobforest.estimators.unwrapping import Parts, take_apart
from oobforest.inspection.curves import Curves, PartialDependence
from oobforest.inspection.foreign import as_piped
from oobforest.inspection.grids import Axis, choose_rows, read_grid
from oobforest.inspection.sweeping import Sweeper, TableSweeper, TreeSweeper
from oobforest.trees.traversal.walk import ALL_ROWS

_NUMBERS, _LEVELS, _IN_A_PAIR = 40, 30, 20  # points of a default grid
_MOST_POINTS = 100_000
_ROWS_TO_RANK_LEVELS = 200
_ROWS_FOR_A_GRID = 100  # with fewer in X, the training rows give the grid


def partial_dependence(
    model: Any, feature: Any, X: Any = None, *, grid: Any = None, max_rows: int | None = None
) -> PartialDependence:
    """The mean prediction as a column, or a pair, is set to each point of a grid in every row.

    Args:
        model: A fitted tree, forest or bagging model or, with `X`, a Pipeline that ends in one.
        feature: A column's name or position, or a pair of them.
        X: The rows. By default the training rows, each predicted by its jury.
        grid: The values to try, with None for missing, or how many to choose. For a pair, one for each.
        max_rows: Average over a random sample of at most this many rows.
    """
    parts = take_apart(model)
    if not isinstance(parts.model, Model):
        raise ValueError(
            f"partial_dependence needs an oobforest model, not a {type(parts.model).__name__}. "
            "For other estimators, use sklearn.inspection.partial_dependence."
        )
    if max_rows is not None and not (is_whole(max_rows) and max_rows > 0):
        raise ValueError(f"max_rows must be a whole number from 1, not {max_rows!r}.")
    curves = _training_curves(parts) if X is None else _curves_of(parts, X)
    columns = _read_feature(feature, curves.sweeper.ensemble.names)
    pool = _grid_rows(parts, curves)
    axes, cells = [], []
    for column, wish in zip(columns, _one_for_each(grid, len(columns)), strict=True):
        axis, own = _make_axis(curves, pool, column, wish, len(columns))
        axes.append(axis)
        cells.append(own)
    check_count(math.prod(map(len, cells)), _MOST_POINTS, "points in the grid", "Give a coarser one.")
    return PartialDependence.of(curves.sample(max_rows), axes, columns, cells)


def _training_curves(parts: Parts) -> Curves:
    if parts.steps:
        raise ValueError(
            "A Pipeline keeps its training rows only as its steps left them. Pass X, to sweep a column as "
            "you gave it, or pass the Pipeline's last step, to sweep one of the steps' output."
        )
    fitted = fitted_of(parts.model)
    if fitted.oob is None or not fitted.oob.has_rows:
        reason = "is saved or pickled without them" if fitted.oob else "has none"
        raise ValueError(f"Without X, the mean is over out-of-bag rows, and this model {reason}. Pass X.")
    oob, training = fitted.oob, fitted.oob.training
    kind = TreeSweeper if isinstance(oob.ensemble, Forest) else TableSweeper
    sweeper = kind(oob.ensemble, training.table.take, len(training.y), oob.mask)
    judged = np.unpackbits(np.bitwise_or.reduce(oob.mask.bits), count=len(training.y), bitorder="little")
    if not (weights := training.observed.weights * judged).any():
        raise ValueError("No row has a jury. Raise n_estimators, or pass X.")
    return Curves(sweeper, np.arange(len(weights)), weights, training.index)


def _curves_of(parts: Parts, X: Any) -> Curves:
    ensemble = as_piped(parts, X) if parts.steps else fitted_of(parts.model).ensemble
    rows = ensemble.read(X, type(parts.model).__name__)
    kind, n_rows = TreeSweeper if isinstance(ensemble, Forest) else TableSweeper, count_rows(rows)
    sweeper = kind(ensemble, partial(take_rows, rows), n_rows)
    return Curves(sweeper, np.arange(n_rows), np.ones(n_rows), index_of(X))


def _grid_rows(parts: Parts, curves: Curves) -> tuple[Sweeper, Array]:
    """The rows whose values make a grid, and their positions."""
    sweeper, oob = curves.sweeper, fitted_of(parts.model).oob
    is_enough = sweeper.mask is ALL_ROWS and sweeper.n_rows >= _ROWS_FOR_A_GRID
    if is_enough or parts.steps or oob is None or not oob.has_rows:
        return sweeper, curves.positions
    return replace(sweeper, take=oob.training.table.take), oob.training.bags.present


def _read_feature(feature: Any, names: list[str]) -> list[int]:
    items = list(feature) if isinstance(feature, list | tuple | np.ndarray) else [feature]
    columns = [find_column(item, names, len(names), "partial_dependence") for item in items]
    if len(columns) not in (1, 2) or len(set(columns)) < len(columns):
        raise ValueError(
            f"feature must be one column or a pair of different ones, not {feature!r}. "
            "For several columns, call partial_dependence for each."
        )
    return columns


def _one_for_each(grid: Any, n_columns: int) -> list[Any]:
    if n_columns == 1 or grid is None or is_whole(grid):
        return [grid] * n_columns
    if not np.iterable(grid) or len(list(grid)) != 2:
        raise ValueError("For a pair of columns, grid must be a pair too, such as ([1, 2, 3], None).")
    return list(grid)


def _make_axis(
    curves: Curves, pool: tuple[Sweeper, Array], column: int, wish: Any, n_columns: int
) -> tuple[Axis, list[Any]]:
    """A column's grid, and the cells that the sweeper sets."""
    sweeper, present = pool
    name = sweeper.ensemble.names[column]
    schema, numbers = sweeper.read_column(column, present)
    if np.ndim(wish) == 1 and len(wish):
        is_coded = isinstance(sweeper, TreeSweeper)
        axis, numbers = read_grid(name, schema, list(wish), strict=is_coded)
        return axis, list(numbers if is_coded else wish)
    if wish is None:
        wish = _IN_A_PAIR if n_columns == 2 else _LEVELS if schema.levels else _NUMBERS
    if not is_whole(wish) or wish < 2:
        raise ValueError(f"grid must be a list of values, or a number of points from 2, not {wish!r}.")

    def cells_of(rows: Array) -> list[Any]:
        return [sweeper.cell_at(column, position) for position in present[rows]]

    def effects(rows: Array) -> Array:
        return curves.sample(_ROWS_TO_RANK_LEVELS).sweep([column], [cells_of(rows)])[0]

    chosen = choose_rows(schema, numbers, wish, sweeper.most_levels, effects)
    return Axis.of(name, schema, numbers[chosen]), cells_of(chosen)
