"""Large nodes of a plain tree: one pass over the rows adds their words to the codes of several columns."""

from oobforest.compiled.buffers import Bytes, Ints, Longs
from oobforest.compiled.kernels import inline, step
from oobforest.data.bins import COPIES
from oobforest.trees.splitting.state import (
    CLASS_PLANES,
    CODE_STRIDE,
    CODED_CLASSES,
    CODED_ROWS,
    PLANE,
    ROW_PLANE,
    Grower,
)
from oobforest.trees.splitting.words import LOW_HALF

_WORDS, _ROWS, _CLASSES = 0, 1, 2  # what is added up
_FUSED = 4  # columns in one loop
UNROLLED = 4  # rows in one turn of a loop


@step
def fill_codes(g: Grower, n_columns: int) -> None:
    """For the first columns of `g.coded`. Block by block, so that a row is in cache for its next columns."""
    for first in range(0, g.node.size, CODED_ROWS):
        start = g.node.start + first
        rows = g.rows[start : g.node.start + min(first + CODED_ROWS, g.node.size)]
        for lane in range(0, n_columns, _FUSED):
            # Each call, here and below, is a copy of the loop that does only what its case needs.
            if g.response.width == 1:
                _add_columns(g, rows, g.words[start:], lane, n_columns - lane, _WORDS)
            else:
                _add_columns(g, rows, g.words[start:], lane, n_columns - lane, _CLASSES)
            if g.counting:
                _add_columns(g, rows, g.words[start:], lane, n_columns - lane, _ROWS)


@inline
def _add_columns(g: Grower, rows: Ints, words: Longs, lane: int, n_columns: int, what: int) -> None:
    if n_columns == 1:
        _add_rows(g, rows, words, lane, 1, what)
    elif n_columns == 2:
        _add_rows(g, rows, words, lane, 2, what)
    elif n_columns == 3:
        _add_rows(g, rows, words, lane, 3, what)
    else:
        _add_rows(g, rows, words, lane, _FUSED, what)


@inline
def _add_rows(g: Grower, rows: Ints, words: Longs, lane: int, n_columns: int, what: int) -> None:
    codes, columns, sums = g.ranks.codes, g.coded.columns[lane:], g.coded.sums[lane * CODE_STRIDE :]
    apart = g.ranks.n_rows
    own = (
        codes[columns[0] * apart :],
        codes[columns[1] * apart :],
        codes[columns[2] * apart :],
        codes[columns[3] * apart :],
    )
    done = len(rows) & -UNROLLED if what == _WORDS else 0
    for i in range(0, done, UNROLLED):
        for j in range(UNROLLED):
            _add_row(rows[i + j], words[i + j], own, sums, n_columns, what)
    for i in range(done, len(rows)):
        _add_row(rows[i], words[i], own, sums, n_columns, what)


@inline
def _add_row(row: int, word: int, codes: tuple[Bytes, ...], sums: Longs, n_columns: int, what: int) -> None:
    if what == _ROWS:
        word, sums = 1, sums[ROW_PLANE:]
    elif what == _CLASSES:
        word, sums = word & LOW_HALF, sums[CLASS_PLANES + (word >> 32) * PLANE :]
    sums[codes[0][row]] += word
    if n_columns > 1:
        sums[CODE_STRIDE + codes[1][row]] += word
    if n_columns > 2:
        sums[2 * CODE_STRIDE + codes[2][row]] += word
    if n_columns > 3:
        sums[3 * CODE_STRIDE + codes[3][row]] += word


@step
def list_classes(g: Grower) -> None:
    """With more than two classes: those that the node holds, and their weights."""
    coded, weights, words = g.coded, g.coded.class_weights, g.words[g.node.start : g.node.start + g.node.size]
    for i in range(len(words)):  # in copies, so that no addition waits for the one before
        weights[CODED_CLASSES + (words[i] >> 32) * COPIES + (i & COPIES - 1)] += words[i] & LOW_HALF
    coded.n_classes = coded.whole = 0
    for label in range(g.response.classes):
        copies, weights[label] = weights[CODED_CLASSES + label * COPIES :], 0
        for copy in range(COPIES):
            weights[label], copies[copy] = weights[label] + copies[copy], 0
        coded.classes[coded.n_classes] = label
        coded.n_classes += weights[label] > 0
        coded.whole += weights[label]
