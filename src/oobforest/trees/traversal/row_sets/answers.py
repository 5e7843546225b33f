"""For each condition of a plan, the set of a block's rows that it sends right.

A column may have thousands of cuts, but they can part 256 rows in only 257 ways. So conditions share sets,
which then stay in cache.
"""

import numpy as np

from oobforest.compiled.buffers import Ints, Longs
from oobforest.compiled.kernels import inline
from oobforest.compiled.row_sets import (
    SET_ROWS,
    WORD_BITS,
    WORDS,
    RowSet,
    Words,
    empty_sets,
    put_set,
)
from oobforest.compiled.structs import Struct
from oobforest.trees.nodes import Layout
from oobforest.trees.traversal.row_sets.conditions import Conditions


def _room(conditions: Conditions) -> int:
    """In sets. A group may need each of its sets twice: with the missing values and without."""
    return 2 * int(np.minimum(np.diff(conditions.starts) + 2, SET_ROWS + 2).sum())


class Answers(Struct):
    sets: Words
    set_of: Ints  # per condition
    n_sets: int = 0
    keys: Longs  # of the rows, or of the levels in a tree's order
    places: Longs  # per key: the last condition of its group whose cut it reaches
    # The levels that the block has in the column at hand, and the rows of each.
    levels: Longs
    level_sets: Words
    level_places: Ints  # per level: its place in `levels`, from 1, or 0

    @classmethod
    def empty(cls, conditions: Conditions, layout: Layout) -> "Answers":
        keys, places, levels = np.zeros((3, SET_ROWS), np.int64)
        return cls(
            sets=empty_sets(_room(conditions)),
            set_of=np.empty(len(conditions.cuts), np.int32),
            keys=keys,
            places=places,
            levels=levels,
            level_sets=empty_sets(SET_ROWS),
            level_places=np.zeros(layout.levels.max() + 1, np.int32),
        )


@inline
def add_row(sets: Words, index: int, row: int) -> None:
    sets[index * WORDS + (row & (WORDS - 1))] |= 1 << (row >> WORD_BITS)


@inline
def give_answer(answers: Answers, condition: int, rows: RowSet) -> None:
    put_set(answers.sets, answers.n_sets, rows)
    answers.set_of[condition] = answers.n_sets
    answers.n_sets += 1
