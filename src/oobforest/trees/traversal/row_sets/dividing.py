"""Dividing a block of rows among the sets of each tree, and noting the set in which each row ends."""

import numpy as np

from oobforest.compiled.buffers import Floats
from oobforest.compiled.kernels import inline, kernel
from oobforest.compiled.row_sets import (
    SET_ROWS,
    Words,
    empty_sets,
    every_word,
    get_set,
    put_set,
)
from oobforest.compiled.structs import Struct
from oobforest.trees.nodes import Trees
from oobforest.trees.traversal.row_sets.answers import Answers
from oobforest.trees.traversal.row_sets.columns import answer
from oobforest.trees.traversal.row_sets.conditions import Conditions
from oobforest.trees.traversal.row_sets.plan import MOST_SETS, SOURCE_BITS, Plan, Sets
from oobforest.trees.traversal.tiles import Tile

NO_SUMS = np.empty(0)
_BITS = 16  # of a set's number


class Division(Struct):
    plan: Sets
    conditions: Conditions
    answers: Answers
    sets: Words  # of the tree at hand
    numbers: Words  # trees by rows of a tile: the set in which the row ends
    stride: int
    values: Floats  # the plan's
    sums: Floats = NO_SUMS  # of all rows, while those values may be added to them

    @classmethod
    def empty(cls, plan: Plan, trees: Trees, capacity: int) -> "Division":
        stride = -(-capacity // SET_ROWS) * SET_ROWS
        return cls(
            plan=plan.sets,
            conditions=plan.conditions,
            answers=Answers.empty(plan.conditions, trees.layout),
            sets=empty_sets(MOST_SETS + 8),
            numbers=empty_sets(len(trees) * stride // _BITS),
            stride=stride,
            values=plan.values,
        )


@inline
def _divide(plan: Sets, tree: int, answers: Answers, sets: Words) -> int:
    first = plan.starts[tree]
    splits, n_sets = plan.splits[first:], plan.starts[tree + 1] - first
    put_set(sets, 0, every_word(-1))
    for number in range(1, n_sets):
        source, condition = splits[number] & (2**SOURCE_BITS - 1), splits[number] >> SOURCE_BITS
        rows = get_set(sets, source)
        right = rows & get_set(answers.sets, answers.set_of[condition])
        put_set(sets, number, right)
        put_set(sets, source, rows ^ right)
    return n_sets


@inline
def _spell_numbers(sets: Words, n_sets: int, planes: Words) -> None:
    """Plane b gets the rows whose set's number has bit b. Each pass gives three, and joins sets by eights."""
    for bit in range(_BITS):
        put_set(planes, bit, every_word(0))
    bit = 0
    while n_sets > 1:
        for spare in range(7):
            put_set(sets, n_sets + spare, every_word(0))
        n_sets = (n_sets + 7) >> 3
        ones = twos = fours = every_word(0)
        for i in range(n_sets):
            s1, s3 = get_set(sets, 8 * i + 1), get_set(sets, 8 * i + 3)
            s5, s7 = get_set(sets, 8 * i + 5), get_set(sets, 8 * i + 7)
            s23, s67 = get_set(sets, 8 * i + 2) | s3, get_set(sets, 8 * i + 6) | s7
            upper = get_set(sets, 8 * i + 4) | s5 | s67
            ones, twos, fours = ones | s1 | s3 | s5 | s7, twos | s23 | s67, fours | upper
            put_set(sets, i, get_set(sets, 8 * i) | s1 | s23 | upper)
        put_set(planes, bit, ones)
        put_set(planes, bit + 1, twos)
        put_set(planes, bit + 2, fours)
        bit += 3


@inline
def _transpose(planes: Words) -> None:
    """Bit j of plane b changes places with bit b of plane j, in each word: in ever smaller squares."""
    for level in range(4):
        width = 8 >> level
        shift, low_halves = every_word(width), every_word(0xFFFF // ((1 << width) + 1))
        for i in range(_BITS // 2):
            first = i + (i & -width)
            a, b = get_set(planes, first), get_set(planes, first + width)
            unlike = ((a >> shift) ^ b) & low_halves
            put_set(planes, first, a ^ (unlike << shift))
            put_set(planes, first + width, b ^ unlike)


@kernel
def divide_rows(trees: Trees, tile: Tile, division: Division) -> None:
    plan, sets = division.plan, division.sets
    for first_row in range(0, tile.n_rows, SET_ROWS):
        answer(division.conditions, trees, tile, first_row, division.answers)
        for tree in range(len(trees.roots) - 1):
            numbers = division.numbers[tree * division.stride + first_row :]
            _spell_numbers(sets, _divide(plan, tree, division.answers, sets), numbers)
            _transpose(numbers)
