"""Handing rows from their sets to the walk, or adding their leaves' values straight from a table."""

from oobforest.compiled.buffers import Floats, prefetch
from oobforest.compiled.callbacks import callback
from oobforest.compiled.kernels import inline
from oobforest.trees.nodes import Trees
from oobforest.trees.traversal.row_sets.dividing import Division
from oobforest.trees.traversal.tiles import Tile
from oobforest.trees.traversal.walk import move_on
from oobforest.trees.traversal.walkers import BATCH, Walkers


@inline
def _add_values(division: Division, tree: int, width: int, n_rows: int, sums: Floats) -> None:
    """A row that is not at a leaf gets a zero, which changes no bit of its sum."""
    numbers, plan = division.numbers[tree * division.stride :], division.plan
    for channel in range(width):
        values, own = division.values[channel * len(plan.exits) + plan.starts[tree] :], sums[channel:]
        for row in range(n_rows):
            own[row * width] += values[numbers[row]]


@callback
def queue_exits(trees: Trees, tile: Tile, walkers: Walkers, division: Division) -> None:
    """Queue the next rows whose exit from the next tree is a split, and then those still to be given a vote.

    It is a callback so that a forest that only walks need not wait for it to be compiled.
    """
    tree, first, plan, rows = walkers.tree, walkers.row, division.plan, walkers.rows
    numbers, exits = division.numbers[tree * division.stride :], plan.exits[plan.starts[tree] :]
    root, stop, count = trees.roots[tree], min(tile.n_rows, first + BATCH), 0
    by_table = len(division.sums) > 0 and len(division.values) > 0
    if by_table and first == 0:
        _add_values(division, tree, trees.width, tile.n_rows, division.sums[tile.first_row * trees.width :])
    is_whole = trees.roots[tree + 1] - root < 2 * (plan.starts[tree + 1] - plan.starts[tree])
    for row in range(first, first if is_whole else stop):
        rows[count] = row
        count += exits[numbers[row]] & 1
    walkers.n_unfinished = count
    for row in range(first, first if by_table else stop):
        rows[count] = row
        count += ~exits[numbers[row]] & 1
    walkers.n_queued = count
    for i in range(count):
        walkers.nodes[i], walkers.tags[i] = root + (exits[numbers[rows[i]]] >> 1), tree
        prefetch(trees.nodes, walkers.nodes[i])
    move_on(trees, tile, walkers, stop, count > 0)
