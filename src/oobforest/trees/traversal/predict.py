"""Running a forest over many rows, tile by tile.

Threads share out rows, never trees, so each row's sum is made in one order whatever their number.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.errors import InfiniteCell
from oobforest.data.ranks import Ranks
from oobforest.data.tables import count_rows
from oobforest.runtime.threads import count_threads, share_out, slices, with_scratch
from oobforest.trees.nodes import Trees
from oobforest.trees.traversal.tiles import Tile, row_length
from oobforest.trees.traversal.votes import Votes, add_votes
from oobforest.trees.traversal.walk import ALL_ROWS, OOBMask, Walkers, note_leaves

Rows: TypeAlias = Any  # a matrix of numbers and level positions, a CSR matrix, or the training table's ranks

_WALKS_PER_THREAD = 2**14  # fewer are done sooner than a thread starts
_WALKS_PER_TILE = 2**23  # keeps Ctrl-C prompt
_LARGE_TREE = 2**15  # nodes; it outgrows the processor's own cache


def _tile_rows(trees: Trees) -> int:
    """Small trees want a tile that stays in cache. Large ones want many rows for each time they are read."""
    cells = max(2**16, min(32 * len(trees.nodes) // len(trees), 2**20))
    return max(16, min(cells // row_length(trees.layout), _WALKS_PER_TILE // len(trees)))


def _over_tiles(
    trees: Trees,
    rows: Rows,
    n_jobs: int | None,
    work: Callable[[Tile, Walkers], None],
    order: Array | None = None,
) -> None:
    def build(capacity: int) -> tuple[Tile, Walkers]:
        return Tile.empty(trees.layout, capacity), Walkers.empty(capacity)

    def run(stretch: range, scratch: tuple[Tile, Walkers]) -> None:
        tile, walkers = scratch
        if not tile.fill(rows, stretch, order):
            raise InfiniteCell
        work(tile, walkers)

    n_rows = count_rows(rows)
    if n_rows <= 16:
        run(range(n_rows), build(n_rows))
        return
    reading = len(trees.layout.levels) // 8 if isinstance(rows, Ranks) else 0  # in walks
    worthwhile = n_rows * (len(trees) + reading) // _WALKS_PER_THREAD
    threads = min(count_threads(n_jobs), worthwhile) if worthwhile > 1 else 1
    n_tiles = -(-n_rows // (_tile_rows(trees) * threads)) * threads
    capacity = -(-n_rows // n_tiles)
    share_out(with_scratch(run, lambda: build(capacity), threads), slices(n_rows, capacity), threads)


def collect_votes(
    trees: Trees, members: range, rows: Rows, votes: Votes, n_jobs: int | None, mask: OOBMask = ALL_ROWS
) -> None:
    order = _like_with_like(trees, members, rows, n_jobs) if mask is ALL_ROWS else None
    own = votes if order is None else votes.take(order)

    def work(tile: Tile, walkers: Walkers) -> None:
        add_votes(trees, members.start, members.stop, mask, tile, walkers, own)

    _over_tiles(trees, rows, n_jobs, work, order)
    if order is not None:
        votes.put(order, own)


def _like_with_like(trees: Trees, members: range, rows: Rows, n_jobs: int | None) -> Array | None:
    """An order in which neighbours take much the same paths through large trees, if it is worth finding."""
    many = isinstance(rows, np.ndarray) and len(rows) >= 4096 and len(members) >= 32
    if not many or len(trees.nodes) < _LARGE_TREE * len(trees) or trees.width + rows.shape[1] > len(members):
        return None
    return np.argsort(leaves_reached(trees.part(members[:1]), rows, n_jobs)[0])


def leaves_reached(trees: Trees, rows: Rows, n_jobs: int | None, mask: OOBMask = ALL_ROWS) -> Array:
    """Trees by rows; -1 where the row is left out by the mask."""
    leaves = np.full((len(trees), count_rows(rows)), -1, np.int32)
    _over_tiles(trees, rows, n_jobs, lambda tile, walkers: note_leaves(trees, mask, tile, walkers, leaves))
    return leaves
