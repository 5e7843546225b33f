"""For each condition of a plan, the set of a block's rows that it sends right."""

import numpy as np

from oobforest.compiled.bits import is_below, pick
from oobforest.compiled.buffers import Ints, Longs
from oobforest.compiled.kernels import inline, step
from oobforest.compiled.row_sets import (
    SET_ROWS,
    WORD_BITS,
    WORDS,
    Words,
    empty_sets,
    every_word,
    get_set,
    put_set,
)
from oobforest.compiled.structs import Struct
from oobforest.trees.nodes import FEW_LEVELS, Layout, Trees
from oobforest.trees.traversal.row_sets.conditions import Conditions
from oobforest.trees.traversal.tiles import Tile, tile_key

_ABREAST = 4


class Answers(Struct):
    sets: Words  # per condition, and one more for the missing values of the column at hand
    keys: Longs  # of the rows, or of the levels in a tree's order
    places: Longs  # per key: the last condition of its group whose cut it reaches
    # The levels that the block has in the column at hand, and the rows of each.
    levels: Longs
    level_sets: Words
    level_places: Ints  # per level: its place in `levels`, from 1, or 0

    @classmethod
    def empty(cls, conditions: Conditions, layout: Layout) -> "Answers":
        keys, places, levels = np.zeros((3, SET_ROWS + _ABREAST), np.int64)
        return cls(
            sets=empty_sets(len(conditions.cuts) + 1),
            keys=keys,
            places=places,
            levels=levels,
            level_sets=empty_sets(SET_ROWS),
            level_places=np.zeros(layout.levels.max() + 1, np.int32),
        )


@inline
def _add_row(sets: Words, index: int, row: int) -> None:
    sets[index * WORDS + (row & (WORDS - 1))] |= 1 << (row >> WORD_BITS)


@inline
def _halve(cuts: Longs, place: int, half: int, key: int) -> int:
    return pick(is_below(key, cuts[place + half]), place, place + half)


@step
def _find_places(cuts: Longs, first: int, last: int, n_keys: int, answers: Answers) -> None:
    """Binary searches with no branch, several at a time."""
    keys, places = answers.keys, answers.places
    for i in range(0, n_keys, _ABREAST):
        a = b = c = d = first
        size = last - first
        while size > 1:
            half = size >> 1
            a, b = _halve(cuts, a, half, keys[i]), _halve(cuts, b, half, keys[i + 1])
            c, d = _halve(cuts, c, half, keys[i + 2]), _halve(cuts, d, half, keys[i + 3])
            size -= half
        places[i], places[i + 1], places[i + 2], places[i + 3] = a, b, c, d


@inline
def _sort_into_levels(cells: Longs, stride: int, n_rows: int, answers: Answers) -> int:
    n_levels = 0
    for row in range(n_rows):
        level = cells[row * stride]
        if answers.level_places[level] == 0:
            put_set(answers.level_sets, n_levels, every_word(0))
            answers.levels[n_levels], answers.level_places[level] = level, n_levels + 1
            n_levels += 1
        _add_row(answers.level_sets, answers.level_places[level] - 1, row)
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
        put_set(answers.sets, condition, rows)


@inline
def _answer_cuts(
    conditions: Conditions, first: int, last: int, n_keys: int, by_level: bool, routed: bool, answers: Answers
) -> None:
    """Each row joins the last condition that it meets, and is then handed down to those before."""
    sets, places, gaps = answers.sets, answers.places, len(conditions.cuts)
    _find_places(conditions.cuts, first, last, n_keys, answers)
    for i in range(n_keys if routed else 0):
        places[i] = pick(answers.keys[i] == 0, gaps, places[i])
    for condition in range(first, last):
        put_set(sets, condition, every_word(0))
    put_set(sets, gaps, every_word(0))
    if by_level:
        for i in range(n_keys):
            put_set(sets, places[i], get_set(sets, places[i]) | get_set(answers.level_sets, i))
    else:
        for row in range(n_keys):
            _add_row(sets, places[row], row)
    rows, missing = every_word(0), get_set(sets, gaps)
    for condition in range(last - 1, first, -1):
        rows = rows | get_set(sets, condition)
        put_set(sets, condition, rows | (missing & every_word(-(conditions.routes[condition] & 1))))


@step
def answer(conditions: Conditions, trees: Trees, tile: Tile, first_row: int, answers: Answers) -> None:
    """For the block that starts at a row of the tile."""
    layout, stride, n_rows = trees.layout, tile.stride, min(SET_ROWS, tile.n_rows - first_row)
    column, n_keys = -1, 0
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
        else:
            _answer_cuts(conditions, first, last, n_keys, n_levels > 0, tile.routed, answers)
