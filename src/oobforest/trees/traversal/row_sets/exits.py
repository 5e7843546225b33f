"""Handing rows from their sets to the walk, or adding their leaves' values straight from a table."""

from oobforest.compiled.buffers import Floats, Ints, Longs, prefetch
from oobforest.compiled.callbacks import callback
from oobforest.compiled.kernels import inline
from oobforest.compiled.row_sets import Words
from oobforest.trees.nodes import Trees
from oobforest.trees.traversal.row_sets.dividing import Division
from oobforest.trees.traversal.tiles import Tile
from oobforest.trees.traversal.walk import OOBMask, move_on, queue_rows
from oobforest.trees.traversal.walkers import BATCH, Walkers


@inline
def _add_values(division: Division, tree: int, width: int, n_rows: int, sums: Floats) -> None:
    """A row that is not at a leaf gets a zero, which changes no bit of its sum."""
    numbers, plan = division.numbers[tree * division.stride :], division.plan
    for channel in range(width):
        values, own = division.values[channel * len(plan.exits) + plan.starts[tree] :], sums[channel:]
        for row in range(n_rows):
            own[row * width] += values[numbers[row]]


@inline
def _unfinished_first(rows: Longs, numbers: Words, exits: Ints) -> int:
    """Move to the front the rows whose exit is a split, without a branch. Returns their number."""
    count = 0
    for i in range(len(rows)):
        row = rows[i]
        rows[i] = rows[count]
        rows[count] = row
        count += exits[numbers[row]] & 1
    return count


@callback
def queue_exits(trees: Trees, mask: OOBMask, tile: Tile, walkers: Walkers, division: Division) -> None:
    """Queue the next rows at their exits from the next tree, but for those whose votes a table gives.

    It is a callback so that a forest that only walks need not wait for it to be compiled.
    """
    tree, first, plan, rows = walkers.tree, walkers.row, division.plan, walkers.rows
    numbers, exits = division.numbers[tree * division.stride :], plan.exits[plan.starts[tree] :]
    root, stop, count = trees.roots[tree], min(tile.n_rows, first + BATCH), 0
    is_whole = trees.roots[tree + 1] - root < 2 * (plan.starts[tree + 1] - plan.starts[tree])
    if len(division.sums) and len(division.values):
        if first == 0:
            _add_values(
                division, tree, trees.width, tile.n_rows, division.sums[tile.first_row * trees.width :]
            )
        for row in range(first, first if is_whole else stop):
            rows[count] = row
            count += exits[numbers[row]] & 1
        walkers.n_unfinished = count
        move_on(trees, tile, walkers, stop, not is_whole)
    else:
        count = queue_rows(trees, mask, tile, walkers, 0, BATCH)
        walkers.n_unfinished = 0 if is_whole else _unfinished_first(rows[:count], numbers, exits)
    walkers.n_queued = count
    for i in range(count):
        walkers.nodes[i], walkers.tags[i] = root + (exits[numbers[rows[i]]] >> 1), tree
        prefetch(trees.nodes, walkers.nodes[i])
