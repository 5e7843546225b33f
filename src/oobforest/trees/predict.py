"""Running a forest over many rows, tile by tile.

Threads share out rows, never trees, so each row's sum is made in one order whatever their number.
"""

from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.compiled.threads import PerThread, count_threads, in_order, slices
from oobforest.data.errors import refuse_infinity
from oobforest.data.ranks import Ranks
from oobforest.trees.nodes import Trees
from oobforest.trees.tiles import Tile, fill_from_ranks, row_length
from oobforest.trees.walk import EVERYONE, Juries, Votes, Walkers, add_votes, note_leaves

Result = TypeVar("Result")
Rows = Array | Ranks  # new rows, or the training table

_WALKS_PER_THREAD = 2**14  # fewer are done sooner than a thread starts
_WALKS_PER_TILE = 2**23  # keeps Ctrl-C prompt


def count_rows(rows: Rows) -> int:
    return rows.n_rows if isinstance(rows, Ranks) else len(rows)


def _tile_rows(trees: Trees) -> int:
    """Small trees want a tile that stays in cache. Large ones want many rows for each time they are read."""
    import os
    cells = max(int(os.environ.get("C0",2**16)), min(int(os.environ.get("C1",8)) * len(trees.nodes) // len(trees), 2**21))
    return max(16, min(cells // row_length(trees.layout), _WALKS_PER_TILE // len(trees)))


def over_tiles(
    trees: Trees, rows: Rows, n_jobs: int | None, work: Callable[[Tile, Walkers, range], Result]
) -> Iterator[Result]:
    n_rows = count_rows(rows)
    worthwhile = n_rows * len(trees) // _WALKS_PER_THREAD
    threads = min(count_threads(n_jobs), worthwhile) if worthwhile > 1 else 1
    n_tiles = -(-n_rows // (_tile_rows(trees) * threads)) * threads
    capacity = -(-n_rows // n_tiles)
    scratch = PerThread(lambda: (Tile.empty(trees.layout, capacity), Walkers.empty(capacity)))

    def run(stretch: range) -> Result:
        tile, walkers = scratch.get()
        if isinstance(rows, Ranks):
            fill_from_ranks(tile, rows, np.arange(stretch.start, stretch.stop, dtype=np.int32))
        elif not tile.fill(rows[stretch.start : stretch.stop]):
            refuse_infinity(rows)
        return work(tile, walkers, stretch)

    return in_order(run, slices(n_rows, capacity), threads)


def collect_votes(
    trees: Trees, members: range, rows: Rows, votes: Votes, n_jobs: int | None, juries: Juries = EVERYONE
) -> None:
    def work(tile: Tile, walkers: Walkers, stretch: range) -> None:
        add_votes(trees, members.start, members.stop, juries, tile, stretch.start, walkers, votes)

    for _ in over_tiles(trees, rows, n_jobs, work):
        pass


def leaves_reached(trees: Trees, rows: Rows, n_jobs: int | None) -> Array:
    leaves = np.empty((count_rows(rows), len(trees)), np.int64)

    def work(tile: Tile, walkers: Walkers, stretch: range) -> None:
        note_leaves(trees, tile, walkers, leaves[stretch.start : stretch.stop])

    for _ in over_tiles(trees, rows, n_jobs, work):
        pass
    return leaves
