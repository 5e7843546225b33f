"""Growing the whole subtree of a small node of classes on bitsets, in one cache-resident copy of its rows."""

import math

from oobforest.compiled.bits import bit_count, float_to_bits, shift_right
from oobforest.compiled.bitsets import SET_SIZE, first_bit, largest_of, least_of, those_equal, without_first
from oobforest.compiled.kernels import inline, step
from oobforest.trees.growing.leaves import PENDING, pure_leaf
from oobforest.trees.growing.partition import record_split, settle_split
from oobforest.trees.nodes import FEW_LEVELS
from oobforest.trees.splitting.bitsets import find_left_rows, load_column
from oobforest.trees.splitting.node_stats import describe
from oobforest.trees.splitting.search import gains_enough
from oobforest.trees.splitting.state import ABSENT, FEW_CLASSES, UNSIGNED, Grower


@inline
def suits_bitsets(g: Grower) -> bool:
    """Of the described node, which is mixed."""
    few_classes = g.response.width == 1 or g.node.n_slots <= FEW_CLASSES
    return g.subtree.allowed and g.unit_weights and g.node.size <= SET_SIZE and few_classes


@step
def grow_subtree(g: Grower, root: int) -> None:
    subtree, first_new, top = g.subtree, g.n_drafts, 1
    describe(g, g.drafts[root].start, g.drafts[root].stop)
    subtree.stack[0], subtree.stack[1] = root, _copy_rows(g)
    while top:
        top -= 1
        index, rows = subtree.stack[2 * top], subtree.stack[2 * top + 1]
        draft, loss = g.drafts[index], _count_classes(g, index, rows)
        may_split = bit_count(rows) >= g.options.min_split_rows and draft.depth < g.options.max_depth
        left = find_left_rows(g, rows, loss) if subtree.n_classes > 1 and may_split else 0
        if left and _record(g, index, rows, left, loss):
            draft.left, middle = g.n_drafts, draft.start + bit_count(left)
            for side, start, stop in ((1, middle, draft.stop + 0), (0, draft.start + 0, middle)):
                child = g.drafts[g.n_drafts + side]
                child.start, child.stop, child.depth, child.left = start, stop, draft.depth + 1, 0
                subtree.stack[2 * top], subtree.stack[2 * top + 1] = (
                    g.n_drafts + side,
                    rows & ~left if side else left,
                )
                top += 1
            g.n_drafts += 2
        elif g.response.width > 1 and subtree.n_classes > 1:
            _put_back(g, draft.start, rows)
    for index in range(first_new - 1, g.n_drafts):
        own = index if index >= first_new else root
        if g.drafts[own].left:
            settle_split(g, own)


@inline
def _copy_rows(g: Grower) -> int:
    """Take the described node as the root, and return the set of all its rows."""
    subtree, node, is_binary = g.subtree, g.node, g.response.width == 1
    subtree.number += 1
    subtree.fewest_rows = max(1, math.ceil(g.min_leaf_weight))
    subtree.n_slots = 2 if is_binary else node.n_slots
    for slot in range(subtree.n_slots):
        subtree.slots[slot], subtree.channels[slot] = 0, slot if is_binary else node.channels[slot]
    for i in range(node.size):
        subtree.rows[i] = g.rows[node.start + i]
        subtree.slots[int(g.cases[2 * (node.start + i) + 1]) if is_binary else node.slots[i]] |= 1 << i
    return shift_right(-1, SET_SIZE - node.size)


@inline
def _count_classes(g: Grower, index: int, rows: int) -> float:
    """Draft a node as a leaf, and list its classes with the commonest first. Returns its loss."""
    subtree, draft, n = g.subtree, g.drafts[index], bit_count(rows)
    classes, n_classes, squares, most, commonest, channel = subtree.classes, 0, 0, 0, 0, 0
    for slot in range(subtree.n_slots):
        classes[n_classes] = subtree.slots[slot] & rows
        count = bit_count(classes[n_classes])
        if count > most:
            most, commonest, channel = count, n_classes, subtree.channels[slot]
        n_classes, squares = n_classes + (count > 0), squares + count * count
    classes[0], classes[commonest], subtree.n_classes = classes[commonest], classes[0], n_classes
    loss = (n * n - squares) / n
    draft.weight, draft.impurity = n, loss / n
    if g.response.width == 1:
        draft.value = float_to_bits(bit_count(subtree.slots[1] & rows) / n)
    else:
        draft.value = pure_leaf(channel) if n_classes == 1 else PENDING
    return loss


@inline
def _record(g: Grower, index: int, rows: int, left: int, loss: float) -> bool:
    """False if the split gains too little."""
    best, n, n_left, squares = g.best, bit_count(rows), bit_count(left), 0
    for k in range(g.subtree.n_classes):  # the search kept only the first bits of the gain
        squares += (
            bit_count(left & g.subtree.classes[k]) * n - bit_count(g.subtree.classes[k]) * n_left
        ) ** 2
    best.gain = squares / (n * n_left * (n - n_left))
    if not gains_enough(g, loss):
        return False
    codes = load_column(g, best.column, rows)
    missing = those_equal(codes, ABSENT) & rows
    right, seen, routes = rows & ~left & ~missing, 0, 0
    unread = rows if 0 < g.layout.levels[best.column] <= FEW_LEVELS else 0
    while unread:
        row, unread = first_bit(unread), without_first(unread)
        seen, routes = seen | 1 << codes[row] + 1, routes | (right >> row & 1) << codes[row] + 1
    below = largest_of(codes, left)
    record_split(g, index, below, least_of(codes, right) if right else UNSIGNED, missing != 0, seen, routes)
    return True


@inline
def _put_back(g: Grower, start: int, rows: int) -> None:
    """A leaf of several classes is summarised later, from its rows."""
    while rows:
        row, rows = g.subtree.rows[first_bit(rows)], without_first(rows)
        g.rows[start], g.cases[2 * start + 1] = row, g.response.values[row]
        start += 1
