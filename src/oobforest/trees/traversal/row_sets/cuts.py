"""Answering the conditions that compare a key with a cut."""

from oobforest.compiled.bits import is_below, pick
from oobforest.compiled.buffers import Longs
from oobforest.compiled.kernels import inline, step
from oobforest.compiled.row_sets import (
    WORDS,
    Words,
    every_word,
    get_set,
    put_set,
)
from oobforest.trees.traversal.row_sets.answers import Answers, add_row, give_answer
from oobforest.trees.traversal.row_sets.conditions import Conditions

FEW_CUTS = 4  # to compare every row with each is then quicker than to search
_MOST_UNSHARED = 64  # conditions of a group that each get a set of their own
_ABREAST = 4


@step
def _note_rows_below(keys: Longs, cut: int, words: Words) -> None:
    for word in range(WORDS):
        below = 0
        for bit in range(15, -1, -1):
            below += below + is_below(keys[bit * WORDS + word], cut)
        words[word] = below


@inline
def answer_few_cuts(conditions: Conditions, first: int, last: int, routed: bool, answers: Answers) -> None:
    missing = every_word(0)
    if routed:
        _note_rows_below(answers.keys, 1, answers.sets[answers.n_sets * WORDS :])
        missing = get_set(answers.sets, answers.n_sets)
    for condition in range(first + 1, last):
        _note_rows_below(answers.keys, conditions.cuts[condition], answers.sets[answers.n_sets * WORDS :])
        right = get_set(answers.sets, answers.n_sets) ^ every_word(-1)
        give_answer(answers, condition, right | (missing & every_word(-(conditions.routes[condition] & 1))))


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
def answer_cuts(
    conditions: Conditions, first: int, last: int, n_keys: int, by_level: bool, answers: Answers
) -> None:
    """Each key joins the set of the last condition that it meets, and is handed down to those before."""
    sets, places, set_of, lowest = answers.sets, answers.places, answers.set_of, answers.n_sets + 1
    shared = last - first > _MOST_UNSHARED
    _find_places(conditions.cuts, first, last, n_keys, answers)
    for condition in range(first, last):
        set_of[condition] = not shared
    for i in range(n_keys if shared else 0):
        set_of[places[i]] = 1
    highest = lowest
    for condition in range(first, last):  # a new set starts after each place that some key has
        set_of[condition], highest = highest, highest + set_of[condition]
    for index in range(lowest - 1, highest + 1):
        put_set(sets, index, every_word(0))
    any_missing = False
    for i in range(n_keys):
        index, is_missing = set_of[places[i]], answers.keys[i] == 0
        index, any_missing = index - is_missing, any_missing | is_missing
        if by_level:
            put_set(sets, index, get_set(sets, index) | get_set(answers.level_sets, i))
        else:
            add_row(sets, index, i)
    rows, missing, count = every_word(0), get_set(sets, lowest - 1), highest + 1 - lowest
    for index in range(highest, lowest - 1, -1):
        rows = rows | get_set(sets, index)
        put_set(sets, index, rows)
    answers.n_sets = highest + 1
    if any_missing:
        for index in range(lowest, highest + 1):
            put_set(sets, index + count, get_set(sets, index) | missing)
        for condition in range(first, last):
            set_of[condition] += count & -(conditions.routes[condition] & 1)
        answers.n_sets += count
