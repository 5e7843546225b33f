"""Reading a block of rows column by column, to answer every condition."""

from oobforest.compiled.bits import pick
from oobforest.compiled.buffers import Ints, Longs
from oobforest.compiled.kernels import inline, step
from oobforest.compiled.row_sets import (
    SET_ROWS,
    every_word,
    get_set,
    put_set,
)
from oobforest.trees.nodes import FEW_LEVELS, Trees
from oobforest.trees.traversal.row_sets.answers import Answers, add_row, give_answer
from oobforest.trees.traversal.row_sets.conditions import Conditions
from oobforest.trees.traversal.row_sets.cuts import FEW_CUTS, answer_cuts, answer_few_cuts
from oobforest.trees.traversal.tiles import Tile, tile_key


@inline
def _sort_into_levels(cells: Longs, stride: int, n_rows: int, answers: Answers) -> int:
    n_levels = 0
    for row in range(n_rows):
        level = cells[row * stride]
        if answers.level_places[level] == 0:
            put_set(answers.level_sets, n_levels, every_word(0))
            answers.levels[n_levels], answers.level_places[level] = level, n_levels + 1
            n_levels += 1
        add_row(answers.level_sets, answers.level_places[level] - 1, row)
    for i in range(n_levels):
        answers.level_places[answers.levels[i]] = 0
    return n_levels


@inline
def _answer_routes(routes: Ints, first: int, last: int, n_levels: int, answers: Answers) -> None:
    for condition in range(first + 1, last):
        rows = every_word(0)
        for i in range(n_levels):
            goes_right = (routes[condition] >> answers.levels[i]) & 1
            rows = rows | (get_set(answers.level_sets, i) & every_word(-goes_right))
        give_answer(answers, condition, rows)


@step
def answer(conditions: Conditions, trees: Trees, tile: Tile, first_row: int, answers: Answers) -> None:
    """For the block that starts at a row of the tile."""
    layout, stride, n_rows = trees.layout, tile.stride, min(SET_ROWS, tile.n_rows - first_row)
    column, n_keys, answers.n_sets = -1, 0, 0
    for group in range(len(conditions.columns)):
        first, last = conditions.starts[group], conditions.starts[group + 1]
        is_new, column = column != conditions.columns[group], conditions.columns[group]
        cells, n_levels = tile.keys[first_row * stride + 1 + column :], layout.levels[column]
        if n_levels == 0:
            n_keys = n_rows
            for row in range(n_rows):
                answers.keys[row] = cells[row * stride]
        elif is_new:
            n_keys = _sort_into_levels(cells, stride, n_rows, answers)
        if n_levels > FEW_LEVELS:
            start = conditions.trees[group] * layout.order_starts[len(layout.levels)]
            order = trees.orders[start + layout.order_starts[column] :]
            for i in range(n_keys):
                place = order[answers.levels[i]]
                answers.keys[i] = pick(place > 0, tile_key(place), 0)
        if 0 < n_levels <= FEW_LEVELS:
            _answer_routes(conditions.routes, first, last, n_keys, answers)
        elif n_levels == 0 and last - first <= FEW_CUTS + 1:
            answer_few_cuts(conditions, first, last, tile.routed, answers)
        else:
            answer_cuts(conditions, first, last, n_keys, n_levels > 0, answers)
