"""Running a forest over many rows, tile by tile.

Threads share out rows, never trees, so each row's sum is made in one order whatever their number.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.compiled.row_sets import SET_ROWS
from oobforest.data.errors import InfiniteCell
from oobforest.data.patterns import Patterns, find_repeats
from oobforest.data.ranks import Ranks
from oobforest.data.tables import count_rows
from oobforest.runtime.threads import count_threads, even_size, share_out, slices
from oobforest.trees.nodes import Trees
from oobforest.trees.traversal.row_sets.choosing import choose_plan
from oobforest.trees.traversal.tiles import Tile, row_length
from oobforest.trees.traversal.votes import Votes, add_votes
from oobforest.trees.traversal.walk import ALL_ROWS, OOBMask, note_leaves
from oobforest.trees.traversal.walkers import Walkers
from oobforest.trees.traversal.workspace import keep_workspaces, take_workspaces

Rows: TypeAlias = Any  # a matrix of numbers and level positions, a CSR matrix, or the training table's ranks

_WALKS_PER_THREAD = 2**14  # fewer are done sooner than a thread wakes
_WALKS_PER_TILE = 2**23  # keeps Ctrl-C prompt
_EXITS_PER_TILE = 2**20  # trees by rows, of two bytes each
_FEW_ROWS, _MANY_ROWS = 16, 4096
_TREES_PER_COLUMN = 6  # at least, for a search for repeated rows to cost next to nothing
_LARGE_FIT = 2**22  # trees by rows; a smaller one gains too little to wait for sets to be compiled
_LARGE_TREE = 2**15  # nodes; it outgrows the processor's own cache


def _tile_rows(trees: Trees) -> int:
    """Small trees want a tile that stays in cache. Large ones want many rows for each time they are read."""
    cells = max(2**16, min(32 * len(trees.nodes) // len(trees), 2**20))
    return max(_FEW_ROWS, min(cells // row_length(trees.layout), _WALKS_PER_TILE // len(trees)))


def _count_threads(trees: Trees, rows: Rows, n_jobs: int | None) -> int:
    reading = len(trees.layout.levels) // 8 if isinstance(rows, Ranks) else 0  # in walks
    worthwhile = count_rows(rows) * (len(trees) + reading) // _WALKS_PER_THREAD
    return min(count_threads(n_jobs), worthwhile) if worthwhile > 1 else 1


def _even_tiles(trees: Trees, n_rows: int, threads: int, in_sets: bool) -> int:
    """The rows in each tile, if every thread is to have as many tiles."""
    most = _tile_rows(trees)
    if in_sets:
        most = max(min(most, _EXITS_PER_TILE // len(trees)) // SET_ROWS, 1) * SET_ROWS
    capacity = even_size(n_rows, most, threads)
    return capacity + -capacity % SET_ROWS if in_sets and capacity > SET_ROWS else capacity


def _share_of_walks(trees: Trees, rows: Rows, mask: OOBMask) -> float:
    """About what share of the rows each tree takes; or 0, if sets are not to be thought of."""
    if mask is ALL_ROWS:
        return 1.0
    if count_rows(rows) * len(trees) < _LARGE_FIT:
        return 0.0
    return float(np.unpackbits(mask.bits[:: len(trees) // 4 + 1]).mean())


def _over_tiles(
    trees: Trees,
    rows: Rows,
    n_jobs: int | None,
    work: Callable[[Tile, Walkers], None],
    share: float,
    sums: Array | None = None,
    order: Array | None = None,
) -> None:
    """`share` is that of `_share_of_walks`, or 0 if only some of the trees are walked."""
    n_rows = count_rows(rows)
    threads = _count_threads(trees, rows, n_jobs) if n_rows > _FEW_ROWS else 1
    plan = choose_plan(trees, -(-n_rows // threads), share, sums is not None) if share else None
    capacity = _even_tiles(trees, n_rows, threads, plan is not None) if n_rows > _FEW_ROWS else max(n_rows, 1)
    spaces = take_workspaces(trees, plan, capacity, threads)

    def run(stretch: range) -> None:
        space = spaces.pop()
        try:
            if not space.tile.fill(rows, stretch, order):
                raise InfiniteCell
            space.run(trees, work, sums)
        finally:
            spaces.append(space)

    share_out(run, slices(n_rows, capacity), threads)
    keep_workspaces(trees, spaces)


def collect_votes(
    trees: Trees, members: range, rows: Rows, votes: Votes, n_jobs: int | None, mask: OOBMask = ALL_ROWS
) -> None:
    if mask is ALL_ROWS and (repeats := _repeats(members, rows, votes)):
        once = votes.take(repeats.firsts)
        _collect(trees, members, rows[repeats.firsts], once, n_jobs, mask)
        votes.put(slice(None), once.take(repeats.numbers))
    else:
        _collect(trees, members, rows, votes, n_jobs, mask)


def _repeats(members: range, rows: Rows, votes: Votes) -> Patterns | None:
    """Looked for only where that is quick beside the walks, and where no row has votes yet."""
    is_narrow = isinstance(rows, np.ndarray) and _TREES_PER_COLUMN * rows.shape[1] <= len(members)
    return find_repeats(rows) if is_narrow and len(rows) >= _MANY_ROWS and not votes.sizes.any() else None


def _collect(
    trees: Trees, members: range, rows: Rows, votes: Votes, n_jobs: int | None, mask: OOBMask
) -> None:
    order = _like_with_like(trees, members, rows, n_jobs) if mask is ALL_ROWS else None
    own = votes if order is None else votes.take(order)

    def work(tile: Tile, walkers: Walkers) -> None:
        add_votes(trees, members.start, members.stop, mask, tile, walkers, own)

    share = _share_of_walks(trees, rows, mask) if len(members) == len(trees) else 0.0
    sums = None if mask is not ALL_ROWS or votes.hard or len(votes.squares) else own.sums
    _over_tiles(trees, rows, n_jobs, work, share, sums, order)
    if order is not None:
        votes.put(order, own)


def _like_with_like(trees: Trees, members: range, rows: Rows, n_jobs: int | None) -> Array | None:
    """An order in which neighbours take much the same paths through large trees, if it is worth finding."""
    many = isinstance(rows, np.ndarray) and len(rows) >= _MANY_ROWS and len(members) >= 32
    if not many or len(trees.nodes) < _LARGE_TREE * len(trees) or trees.width + rows.shape[1] > len(members):
        return None
    return np.argsort(leaves_reached(trees.part(members[:1]), rows, n_jobs)[0])


def leaves_reached(trees: Trees, rows: Rows, n_jobs: int | None, mask: OOBMask = ALL_ROWS) -> Array:
    """Trees by rows; -1 where the row is left out by the mask."""
    leaves = np.full((len(trees), count_rows(rows)), -1, np.int32)

    def work(tile: Tile, walkers: Walkers) -> None:
        note_leaves(trees, mask, tile, walkers, leaves)

    _over_tiles(trees, rows, n_jobs, work, _share_of_walks(trees, rows, mask))
    return leaves
