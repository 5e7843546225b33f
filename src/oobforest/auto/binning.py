"""The bins of the additive model. They follow from the columns alone, and never from the target."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.frames import as_dense
from oobforest.data.tables import RankedTable
from oobforest.runtime.threads import slices
from oobforest.trees.assembling import Lookup
from oobforest.trees.backfitting import LINE, SHAPES, Bins
from oobforest.trees.nodes import FEW_LEVELS, Layout

_MOST_VALUES = 255  # a column with more is rounded to a grid
_REPEATS = 3  # and so is one whose values seldom repeat, since a new row would not match any of them
_QUANTILES, _EVEN_STEPS = 64, 64  # the grid: fine where rows are many, and never coarse in the tails
_MOST_LEVELS = 1023  # rarer levels count as missing
_CELLS_AT_ONCE = 2**22


@dataclass(eq=False)
class BinnedTable:
    """The training rows, with each cell put into a bin.

    Attributes:
        layout: The table's categories.
        bins: The rows' bins, and each column's shapes.
        shares: Per bin, its share of the rows.
        rules: Per column, the edges of its bins or, for a category, each level's bin.
    """

    layout: Layout
    bins: Bins
    shares: Array
    rules: list[Array]
    _lookups: dict[int, Lookup] = field(default_factory=dict)

    @classmethod
    def of(cls, table: RankedTable, present: Array, sample: Array) -> "BinnedTable":
        """Bins are placed by the rows of `sample`."""
        layout, seen = Layout.of(table.ranks.levels), _dense(table, sample).T
        points = [
            None if n_levels else _grid(cells) for cells, n_levels in zip(seen, layout.levels, strict=True)
        ]
        rules = [
            _bins_of_levels(cells, n_levels) if grid is None else grid[:-1] / 2 + grid[1:] / 2
            for cells, n_levels, grid in zip(seen, layout.levels, points, strict=True)
        ]
        codes = np.hstack(list(_encode(table, rules)))
        counts, shapes = [], []
        for own, rule, grid in zip(codes, rules, points, strict=True):
            n_bins = 1 + (int(rule.max()) if grid is None else len(grid))
            counts.append(np.bincount(own[present], minlength=n_bins) / len(present))
            # Two levels are a line, which lets them into the joint fit of the lines.
            shapes.append(_shapes(np.arange(2.0) if grid is None and n_bins == 3 else grid, counts[-1]))
        bins = Bins(
            n_rows=table.n_rows,
            codes=codes,
            starts=np.cumsum([0, *map(len, counts)]),
            shapes=np.vstack(shapes),
            n_shapes=np.array(
                [np.flatnonzero(own.any(axis=0)).max(initial=-1) + 1 for own in shapes], np.int32
            ),
        )
        return cls(layout, bins, np.concatenate(counts), rules)

    def lookup(self, column: int) -> Lookup:
        """The tree that puts a row into this column's bins."""
        if column not in self._lookups:
            build = Lookup.of_levels if self.layout.levels[column] else Lookup.of_numbers
            self._lookups[column] = build(self.layout, column, self.rules[column])
        return self._lookups[column]


def _dense(table: RankedTable, rows: Array) -> Array:
    matrix = table.take(rows)
    return as_dense(matrix)


def _grid(cells: Array) -> Array:
    """The values to which a column's numbers are rounded."""
    cells = np.sort(cells[~np.isnan(cells)])
    if len(cells) == 0:
        return np.zeros(1)
    values = cells[np.append(True, cells[1:] != cells[:-1])]
    if len(values) <= max(min(_MOST_VALUES, len(cells) / _REPEATS), SHAPES):
        return values
    quantiles = cells[np.linspace(0, len(cells) - 1, _QUANTILES).astype(np.intp)]
    steps = np.linspace(0, 1, _EVEN_STEPS)[1:-1]
    return np.union1d(quantiles, (1 - steps) * cells[0] + steps * cells[-1])


def _bins_of_levels(cells: Array, n_levels: int) -> Array:
    if n_levels <= FEW_LEVELS:
        return np.arange(1, n_levels + 1)
    counts = np.bincount(cells[~np.isnan(cells)].astype(np.intp), minlength=n_levels)
    # A level seen once can give no out-of-bag row anything.
    n_kept = np.clip(np.count_nonzero(counts > 1), 1, _MOST_LEVELS)
    kept, bins = np.sort(np.argsort(-counts, stable=True)[:n_kept]), np.zeros(n_levels, np.intp)
    bins[kept] = np.arange(1, n_kept + 1)
    return bins


def _encode(table: RankedTable, rules: list[Array]) -> Iterator[Array]:
    """Columns by some rows, in turn: each cell's bin."""
    for rows in slices(table.n_rows, 1 + _CELLS_AT_ONCE // len(rules)):
        matrix = _dense(table, np.arange(rows.start, rows.stop)).T
        codes = np.zeros(matrix.shape, np.uint16)
        for column, (cells, rule) in enumerate(zip(matrix, rules, strict=True)):
            known = ~np.isnan(cells)
            if table.ranks.levels[column]:
                codes[column, known] = rule[cells[known].astype(np.intp)]
            else:
                codes[column, known] = 1 + np.searchsorted(rule, cells[known], side="right")
        yield codes


def _shapes(grid: Array | None, shares: Array) -> Array:
    """Bins by SHAPES: a mark of missing values, a line and waves, made orthonormal over the rows."""
    shapes = np.zeros((len(shares), 1 + SHAPES))
    if grid is None or not shares[1:].any():
        return shapes[:, 1:]
    known = shares[1:] / shares[1:].sum()
    n_waves = min(SHAPES, int(np.count_nonzero(known))) - 2
    scaled = grid / (np.abs(grid).max() or 1)
    # Halfway between the rows' ranks and the bins', so that a common value does not take up every wave.
    places = (np.cumsum(known) - known / 2 + np.linspace(0, 1, len(grid))) / 2
    shapes[:, 0], shapes[0, 1] = 1, 1
    shapes[1:, 1 + LINE] = (scaled - np.average(scaled, weights=known)) / (np.ptp(scaled) or 1)
    shapes[1:, 3 : 3 + n_waves] = np.cos(np.pi * np.outer(places, np.arange(2, 2 + n_waves)))
    for shape in range(1, 3 + n_waves):
        new, earlier = shapes[:, shape], shapes[:, :shape]
        new -= earlier @ (shares * new @ earlier)
        norm = np.sqrt(shares @ new**2)
        new *= 1 / norm if norm > 1e-6 else 0
    shapes[:, 3 + n_waves :] = 0
    return shapes[:, 1:]
