"""The SHAP values of a forest.

Threads share out rows, and no row's arithmetic depends on its neighbours. So the bits of a row's values
depend neither on the threads nor on which other rows were explained.
"""

import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.errors import InfiniteCell
from oobforest.data.tables import count_rows
from oobforest.runtime.threads import count_threads, even_size, in_order, slices, with_scratch
from oobforest.trees.nodes import Trees
from oobforest.trees.shap import tiles
from oobforest.trees.shap.state import NARROW, WIDE, Block, SingleBlock
from oobforest.trees.shap.survey import Survey, survey_of
from oobforest.trees.traversal.predict import Rows
from oobforest.trees.traversal.tiles import Tile, row_length
from oobforest.trees.traversal.walk import ALL_ROWS, OOBMask

# The rows of a block share the cost of finding the way through a tree. With few points, more fit the cache.
_BLOCK, _LARGE_BLOCK, _FEW_POINTS = 256, 512, 5
_BLOCKS_PER_MASKED_TILE = 8  # a tree judges a third of the rows, and its last block is part empty
_CELLS_PER_TILE = 2**21
# In visits of a row to a node.
_WORTH_A_THREAD = 2**20
_WORTH_STOPPING = 2**24

# Single precision is twice as fast, but a small forest has no need of that. One tree's rounding errors reach
# 4e-7 of its range, and those of several partly cancel. A path of very many columns would underflow.
_FEWEST_NODES_FOR_SINGLES = 2**12
_FEWEST_TREES_FOR_SINGLES = 4
_MOST_POINTS_FOR_SINGLES = 32

# Making a block takes as long as explaining one row with a small forest, so a forest keeps a narrow one.
_narrow_blocks: weakref.WeakKeyDictionary[Trees, Block] = weakref.WeakKeyDictionary()
_MOST_CELLS_KEPT = 2**12


def find_shap_values(
    trees: Trees,
    rows: Rows,
    receive: Callable[[slice, Array, Array], None],
    n_jobs: int | None = None,
    mask: OOBMask = ALL_ROWS,
    *,
    players: tuple[Array, int] | None = None,
    advance: Callable[[int], None] = lambda n_rows: None,
) -> None:
    """Explain the mean of each row's leaves.

    Args:
        receive: Called, on any thread, with some rows, their values (rows by players by width) and their base
            (rows by width). It must copy them. A row that the mask gives no tree has NaN.
        players: Each column's player, and how many there are. By default each column is one.
        advance: Told how many more rows are done.
    """
    n_rows, survey = count_rows(rows), survey_of(trees)
    player_of, n_players = players or (np.arange(len(trees.layout.levels)), len(trees.layout.levels))
    job = tiles.Job(trees=trees, survey=survey, mask=mask, players=player_of.astype(np.int32))
    visits, narrow = n_rows * len(trees.nodes), n_rows <= NARROW
    most_threads = min(visits // _WORTH_A_THREAD, -(-n_rows // WIDE))
    threads = min(count_threads(n_jobs), most_threads) if most_threads > 1 else 1
    size = _LARGE_BLOCK if survey.n_points <= _FEW_POINTS else _BLOCK
    most_rows = size * _BLOCKS_PER_MASKED_TILE if len(mask.bits) else size
    capacity = NARROW if narrow else _tile_rows(trees, n_players, n_rows, threads, most_rows)
    kind, explain_tile = _arithmetic(trees, survey, narrow)

    kept = _narrow_blocks.pop(trees, None) if narrow else None
    if kept is not None and len(kept.latest) == n_players:
        blocks = [kept]
    else:
        blocks = [kind.empty(trees, survey, n_players, capacity, min(capacity, size)) for _ in range(threads)]
    unused = iter(blocks)

    def run(stretch: range, scratch: tuple[Tile, Block]) -> int:
        tile, block = scratch
        if not tile.fill(rows, stretch):
            raise InfiniteCell
        explain_tile(job, tile, block)
        if not block.stopped:
            receive(
                slice(stretch.start, stretch.stop), block.values[: len(stretch)], block.base[: len(stretch)]
            )
        return len(stretch)

    def stop() -> None:
        for block in blocks:
            block.stopped = True

    work = with_scratch(run, lambda: (Tile.empty(trees.layout, capacity), next(unused)), threads)
    counts = in_order(work, slices(n_rows, capacity), threads, stop if visits > _WORTH_STOPPING else None)
    try:
        for count in counts:
            advance(count)
    except BaseException:
        stop()
        raise
    if narrow and row_length(trees.layout) * trees.width <= _MOST_CELLS_KEPT:
        _narrow_blocks[trees] = blocks[0]


def _arithmetic(trees: Trees, survey: Survey, narrow: bool) -> tuple[type[Block], Any]:
    """The kind of block, and its kernel. The precision depends on the forest alone."""
    large = len(trees.nodes) >= _FEWEST_NODES_FOR_SINGLES and len(trees) >= _FEWEST_TREES_FOR_SINGLES
    if large and survey.n_points <= _MOST_POINTS_FOR_SINGLES:
        return SingleBlock, tiles.narrow_singles if narrow else tiles.wide_singles
    return Block, tiles.narrow_doubles if narrow else tiles.wide_doubles


def _tile_rows(trees: Trees, n_players: int, n_rows: int, threads: int, most: int) -> int:
    """Tiles of equal size, and as many for each thread."""
    cells = row_length(trees.layout) + n_players * trees.width
    most = min(most, max(_CELLS_PER_TILE // cells, WIDE))
    return -(-even_size(n_rows, most, threads) // WIDE) * WIDE
