"""The best split of a few unweighted rows of a few classes, found by counting bits.

A node is a set of its subtree's rows, and so is each class and each side of a cut. So a cut is rated with an
AND and a count of bits for each class, and no row is moved.
"""

from oobforest.compiled.bits import bit_count, bits_to_float, float_to_bits, pick
from oobforest.compiled.bitsets import SET_SIZE, first_bit, those_above, those_equal, without_first
from oobforest.compiled.buffers import Ints, Longs
from oobforest.compiled.kernels import inline, step
from oobforest.data.ranks import column_ranks, rank_at
from oobforest.primitives.random import draw_next
from oobforest.trees.nodes import FEW_LEVELS
from oobforest.trees.splitting.gather import expand, gather_stored, level_order
from oobforest.trees.splitting.search import is_known_constant
from oobforest.trees.splitting.state import ABSENT, Grower

# A cut's score is the bits of its gain, with two fields in place of the last: the rows that go right, so
# that ties go to the lower threshold, and the row that names the cut. Unequal gains differ far higher up.
_ROW_BITS, _FIELD_BITS = 6, 13
_NO_CUT = -1
_SCORE_ERROR = 2.0 ** (_FIELD_BITS - 50)


@inline
def _slot(g: Grower, column: int) -> int:
    return column & (len(g.subtree.columns) - 1)


@inline
def _codes(g: Grower, column: int) -> Ints:
    return g.subtree.codes[_slot(g, column) * SET_SIZE :]


@inline
def _sets(g: Grower, column: int) -> Longs:
    return g.subtree.sets[_slot(g, column) * SET_SIZE :]


@step
def _read_column(g: Grower, column: int, rows: int) -> None:
    """Keep, for the node and all below it, each value's set: its own rows, or for a number those up to it."""
    codes, sets, known = _codes(g, column), _sets(g, column), g.subtree.columns[_slot(g, column)]
    n_levels = g.layout.levels[column]
    if g.ranks.stride:
        ranks, unread = column_ranks(g.ranks, column), rows
        while unread:
            row, unread = first_bit(unread), without_first(unread)
            rank = rank_at(ranks, g.subtree.rows[row])
            codes[row] = (level_order(g, column)[rank] if n_levels > FEW_LEVELS else rank) - 1
    else:
        expand(g, gather_stored(g, column, g.subtree.rows[: g.node.size]), codes[: g.node.size])
    missing = those_equal(codes, ABSENT) & rows
    present, is_few, examples = rows & ~missing, 0 < n_levels <= FEW_LEVELS, 0
    unread = present
    while unread:  # one row stands for each common value
        row = first_bit(unread)
        same = those_equal(codes, codes[row]) & rows
        if not is_few and (without_first(same) == 0 or bit_count(examples) == FEW_LEVELS):
            break
        sets[row] = same if is_few else present & ~those_above(codes, codes[row])
        examples, unread = examples | 1 << row, unread & ~same
    known.column, known.subtree, known.rows = column, g.subtree.number, rows
    known.missing, known.examples, known.others = missing, examples, unread
    while unread:
        row, unread = first_bit(unread), without_first(unread)
        sets[row] = present & ~those_above(codes, codes[row])


@inline
def load_column(g: Grower, column: int, rows: int) -> Ints:
    """The codes of a node's rows. They last until a column that shares the slot is loaded."""
    known = g.subtree.columns[_slot(g, column)]
    if (known.column != column) | (known.subtree != g.subtree.number) | (rows & ~known.rows != 0):
        _read_column(g, column, rows)
    return _codes(g, column)


@inline
def _order_levels(g: Grower, levels: Longs, examples: int, rows: int) -> None:
    """Each level's set with those before it, in order of their shares of the node's commonest class."""
    commonest, outer = g.subtree.classes[0], examples
    while outer:
        row, outer = first_bit(outer), without_first(outer)
        size, hits, before = bit_count(levels[row] & rows), bit_count(levels[row] & commonest), 0
        inner = examples
        while inner:
            other, inner = first_bit(inner), without_first(inner)
            excess = bit_count(levels[other] & commonest) * size - hits * bit_count(levels[other] & rows)
            before |= pick(excess < (other <= row), levels[other], 0)
        g.subtree.ordered[row] = pick(size > 0, before, 0)


@inline
def _best_cut(g: Grower, sets: Longs, cuts: int, rows: int, also_left: int) -> int:
    subtree, n, best = g.subtree, bit_count(rows), _NO_CUT
    classes, fewest = subtree.classes, subtree.fewest_rows
    n_terms = subtree.n_classes if subtree.n_classes > 2 else 1  # two classes give the same term
    while cuts:
        row, cuts = first_bit(cuts), without_first(cuts)
        left = sets[row] & rows | also_left
        n_left = bit_count(left)
        squares = (bit_count(left & classes[0]) * n - bit_count(classes[0]) * n_left) ** 2
        for k in range(1, n_terms):
            squares += (bit_count(left & classes[k]) * n - bit_count(classes[k]) * n_left) ** 2
        gain = float_to_bits(squares / float(n_left * (n - n_left))) >> _FIELD_BITS << _FIELD_BITS
        score = gain | (n - n_left) << _ROW_BITS | row
        best = max(best, pick(min(n_left, n - n_left) >= fewest, score, _NO_CUT))
    return best


@inline
def find_left_rows(g: Grower, rows: int, loss: float) -> int:
    """The rows that the best split sends left, or 0 if there is none. The split is left in `g.best`."""
    subtree, best, drawn, any_varies = g.subtree, g.best, 0, False
    best_score, best_left = _NO_CUT, 0
    scale = (1.0 if subtree.n_classes > 2 else 2.0) / bit_count(rows)
    while drawn < g.options.max_features or (not any_varies and drawn < len(g.columns)):
        column = draw_next(g.random, g.columns, drawn)
        drawn += 1
        if is_known_constant(g, column):
            continue
        codes, known = load_column(g, column, rows), subtree.columns[_slot(g, column)]
        sets, missing, cuts = _sets(g, column), known.missing & rows, known.examples | known.others & rows
        if rows & ~those_equal(codes, codes[first_bit(rows)]) == 0:
            continue
        any_varies = True
        if 0 < g.layout.levels[column] <= FEW_LEVELS:
            _order_levels(g, sets, cuts, rows)
            sets = subtree.ordered
        for missing_left in range(2 if missing else 1):
            score = _best_cut(g, sets, cuts, rows, missing * missing_left)
            if score >> _FIELD_BITS > best_score >> _FIELD_BITS:
                best_score, best_left = score, sets[score & (SET_SIZE - 1)] & rows | missing * missing_left
                best.column, best.missing_left = column, missing_left > 0
        best.gain = bits_to_float(best_score) * scale
        if best.gain >= loss * (1 - _SCORE_ERROR):  # nothing beats a perfect split
            break
    return best_left
