"""The votes on each row as some columns are set to each point of a grid in turn.

A node holds a list of rows and a list of points. A split on a swept column divides the points and hands both
children all the rows, and any other split does the opposite. So a row passes a node once for the whole grid.
"""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

from oobforest.compiled.bits import bits_to_float
from oobforest.compiled.buffers import Array, Floats, Ints, Longs, prefetch
from oobforest.compiled.kernels import inline, kernel
from oobforest.compiled.structs import Struct
from oobforest.data.errors import InfiniteCell
from oobforest.runtime.threads import in_order, slices, with_scratch
from oobforest.trees.nodes import ROUTE_BITS, Layout, Trees
from oobforest.trees.traversal.tiles import Tile, apply_order, child, row_length, tile_key
from oobforest.trees.traversal.votes import Votes, entries_of
from oobforest.trees.traversal.walk import OOBMask

Result = TypeVar("Result")
_CELLS_PER_TILE = 2**19  # of keys and sums: many rows share a node's cost, but they should stay in cache
_FRAME = 5  # a waiting node, and the ends of its rows and of its points


class _Sweep(Struct):
    grid: Tile  # a row for each point, with the swept columns alone
    cell_of: Ints  # per cell of a row: its cell in `grid`, or 0 if the column is not swept
    rows: Longs
    points: Longs
    stack: Longs
    sums: Floats  # rows by width by points
    sizes: Ints


@inline
def _divide(items: Longs, keys: Longs, stride: int, cut: int, test: int, routed: bool) -> int:
    """Move those that go left to the front, without a branch. Returns their number."""
    n_left = 0
    for i in range(len(items)):
        item = items[i]
        items[i] = items[n_left]
        items[n_left] = item
        n_left += 1 - child(1, cut, test, keys[item * stride], routed)
    return n_left


@inline
def _add_amount(sums: Floats, stride: int, rows: Longs, points: Longs, amount: float) -> None:
    low = high = points[0]
    for i in range(len(points)):
        low, high = min(low, points[i]), max(high, points[i])
    if high - low < len(points):  # an unbroken run, which is added in vectors
        for i in range(len(rows)):
            run = sums[rows[i] * stride + low :]
            for j in range(len(points)):
                run[j] += amount
        return
    for i in range(len(rows)):
        own = sums[rows[i] * stride :]
        for j in range(len(points)):
            own[points[j]] += amount


@inline
def _add_leaf(trees: Trees, tree: int, leaf_value: int, rows: Longs, points: Longs, sweep: _Sweep) -> None:
    n_points = len(sweep.points)
    if trees.width == 1:
        if bits_to_float(leaf_value) != 0:
            _add_amount(sweep.sums, n_points, rows, points, bits_to_float(leaf_value))
        return
    for entry in entries_of(trees, tree, leaf_value):
        sums = sweep.sums[trees.channels[entry] * n_points :]
        _add_amount(sums, trees.width * n_points, rows, points, trees.amounts[entry])


@inline
def _sweep_tree(trees: Trees, tree: int, tile: Tile, n_rows: int, sweep: _Sweep) -> None:
    stack, grid, waiting = sweep.stack, sweep.grid, 0
    here, first_row, last_row, first_point, last_point = trees.roots[tree], 0, n_rows, 0, len(sweep.points)
    while True:
        node = trees.nodes[here]
        rows, points = sweep.rows[first_row:last_row], sweep.points[first_point:last_point]
        if node.left == 0:
            _add_leaf(trees, tree, node.cut, rows, points, sweep)
            if waiting == 0:
                return
            waiting -= _FRAME
            here, first_row, last_row = stack[waiting], stack[waiting + 1], stack[waiting + 2]
            first_point, last_point = stack[waiting + 3], stack[waiting + 4]
            continue
        here += node.left
        prefetch(trees.nodes, here)
        cell, cut = node.test >> ROUTE_BITS, tile_key(node.cut)
        rows_left, points_left, right_row, right_point = len(rows), len(points), first_row, first_point
        if sweep.cell_of[cell]:
            points_left = _divide(points, grid.keys[sweep.cell_of[cell] :], grid.stride, cut, node.test, True)
            right_point += points_left
        else:
            if tile.routed:  # two copies of the loop, so that plain numbers do not pay for routes
                rows_left = _divide(rows, tile.keys[cell:], tile.stride, cut, node.test, True)
            else:
                rows_left = _divide(rows, tile.keys[cell:], tile.stride, cut, node.test, False)
            right_row += rows_left
        if rows_left == 0 or points_left == 0:
            here += 1
            continue
        stack[waiting], stack[waiting + 1], stack[waiting + 2] = here + 1, right_row, last_row
        stack[waiting + 3], stack[waiting + 4] = right_point, last_point
        waiting += _FRAME * ((right_row < last_row) & (right_point < last_point))
        last_row, last_point = first_row + rows_left, first_point + points_left


@kernel
def _add_sweeps(trees: Trees, mask: OOBMask, positions: Longs, tile: Tile, sweep: _Sweep) -> None:
    """`positions` are those of the tile's rows in the mask."""
    for tree in range(len(trees.roots) - 1):
        n_rows = 0
        for row in range(tile.n_rows):
            place, judges = positions[row], 1
            if len(mask.bits):
                judges = (mask.bits[tree * mask.bytes_per_member + (place >> 3)] >> (place & 7)) & 1
            sweep.rows[n_rows] = row
            sweep.sizes[row] += judges
            n_rows += judges
        for point in range(len(sweep.points)):
            sweep.points[point] = point
        apply_order(tile, trees, tree, sweep.rows[:n_rows], 0)
        apply_order(sweep.grid, trees, tree, sweep.points, 0)
        if n_rows:
            _sweep_tree(trees, tree, tile, n_rows, sweep)


def _grid_tile(layout: Layout, columns: list[int], points: Array) -> Tile:
    own = Layout.of(layout.levels[columns])
    own.order_starts = layout.order_starts[[*columns, -1]]  # the trees' orders are those of the whole table
    tile = Tile.empty(own, len(points))
    tile.fill(points, range(len(points)))
    return tile


def sweep_votes(
    trees: Trees,
    take: Callable[[Array], Any],
    positions: Array,
    mask: OOBMask,
    columns: list[int],
    points: Array,
    threads: int,
    reduce: Callable[[range, Votes], Result],
) -> Iterator[Result]:
    """Reduce, stretch by stretch of `positions`, the votes on each row at each point, row after row.

    `take` gives the rows at some positions. `points` has a row for each point, with a value for each column.
    """
    stride, n_points = row_length(trees.layout), len(points)
    capacity = min(
        max(16, _CELLS_PER_TILE // (stride + n_points * trees.width)), -(-len(positions) // threads)
    )
    cell_of = np.zeros(stride, np.int32)
    cell_of[np.add(columns, 1)] = np.arange(len(columns)) + 1
    deepest = int(np.diff(trees.roots).max()) // 2 + 1

    def build() -> tuple[Tile, _Sweep]:
        return Tile.empty(trees.layout, capacity), _Sweep(
            grid=_grid_tile(trees.layout, columns, points),
            cell_of=cell_of,
            rows=np.empty(capacity, np.int64),
            points=np.empty(n_points, np.int64),
            stack=np.empty(_FRAME * deepest, np.int64),
            sums=np.empty((capacity, trees.width, n_points)),
            sizes=np.empty(capacity, np.int32),
        )

    def work(stretch: range, scratch: tuple[Tile, _Sweep]) -> Result:
        tile, sweep = scratch
        own = positions[stretch.start : stretch.stop].astype(np.int64)
        if not tile.fill(take(own), range(len(own))):
            raise InfiniteCell
        sweep.sums.fill(0)
        sweep.sizes.fill(0)
        _add_sweeps(trees, mask, own, tile, sweep)
        sums = np.ascontiguousarray(sweep.sums[: len(own)].transpose(0, 2, 1)).reshape(-1, trees.width)
        return reduce(stretch, Votes(sums=sums, sizes=np.repeat(sweep.sizes[: len(own)], n_points)))

    return in_order(with_scratch(work, build, threads), slices(len(positions), capacity), threads)
