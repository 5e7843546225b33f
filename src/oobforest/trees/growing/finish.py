"""From drafts to a finished tree: pruning, the order of the nodes, and the values of the leaves."""

from oobforest.compiled.bits import float_to_bits, pick
from oobforest.compiled.kernels import inline, step
from oobforest.trees.nodes import COUNT_BITS, Leaves, Trees
from oobforest.trees.splitting.node_stats import describe
from oobforest.trees.splitting.state import Grower

_NEEDS_ENTRIES = -1


@inline
def leaf_value(g: Grower) -> int:
    """What the described node would hold as a leaf."""
    if g.response.width == 1:
        return float_to_bits(g.node.value + 0.0)  # the bits of -0.0 would let a walk leave the leaf
    if g.node.mixed or g.response.outputs > 1:
        return _NEEDS_ENTRIES
    return int(g.node.centre) << COUNT_BITS | 1


@step
def finish(g: Grower, out: Trees, all_leaves: Leaves, tree: int) -> None:
    size, root = g.n_drafts, out.roots[tree]
    reordered = g.options.cost_per_leaf > 0 or g.options.max_leaves > 0
    if reordered:
        _prune(g)
        size = _order_depth_first(g)
    nodes, gains, leaves = out.nodes[root:], out.gains[(root - tree) // 2 :], all_leaves[(root + tree) // 2 :]
    n_splits = 0
    for i in range(size):
        draft, node, leaf = g.drafts[g.sources[i] if reordered else i], nodes[i], leaves[i - n_splits]
        split = draft.left > 0
        node.cut = pick(split, draft.cut, draft.value)
        node.left, node.test = pick(split, draft.left - i, 0), pick(split, draft.test, 0)
        # Written for every node, and kept only for the right kind: the kind is too hard to predict.
        gains[n_splits] = draft.gain
        leaf.weight, leaf.rows, leaf.impurity = draft.weight, draft.stop - draft.start, draft.impurity
        n_splits += split
    out.roots[tree + 1] = root + size
    out.entry_starts[tree + 1] = out.entry_starts[tree] + (
        _add_entries(g, out, tree, reordered) if out.width > 1 else 0
    )
    orders = g.levels.orders
    for i in range(len(orders)):
        out.orders[tree * len(orders) + i] = orders[i]


@inline
def _add_entries(g: Grower, out: Trees, tree: int, reordered: bool) -> int:
    channels, amounts = out.channels[out.entry_starts[tree] :], out.amounts[out.entry_starts[tree] :]
    nodes, used = out.nodes[out.roots[tree] : out.roots[tree + 1]], g.response.classes
    for channel in range(used):
        channels[channel], amounts[channel] = channel, 1.0
    for i in range(len(nodes)):
        if (nodes[i].cut == _NEEDS_ENTRIES) & (nodes[i].left == 0):
            draft = g.drafts[g.sources[i] if reordered else i]
            describe(g, draft.start, draft.stop)
            nodes[i].cut = used << COUNT_BITS | g.node.n_slots
            for slot in range(g.node.n_slots):
                channels[used], amounts[used] = g.node.channels[slot], g.node.values[slot]
                used += 1
    return used


@inline
def _prune(g: Grower) -> None:
    """Minimal cost-complexity pruning: from the leaves up, drop each subtree that does not pay its way."""
    cost, profits = g.options.cost_per_leaf * g.bag_weight * (1 + 1e-12), g.node.pairs  # free by now
    for index in range(g.n_drafts - 1 if cost else -1, -1, -1):
        draft, profit = g.drafts[index], 0.0
        if draft.left:
            profit = max(0.0, draft.gain - cost + profits[draft.left] + profits[draft.left + 1])
            draft.left *= profit > 0
        profits[index] = profit


@inline
def _order_depth_first(g: Grower) -> int:
    """Renumber the nodes as plain growth numbers them, which lets a file leave out the links."""
    stack, top, size = g.frontier, 1, 1
    stack[0] = g.sources[0] = 0
    while top:
        top -= 1
        draft = g.drafts[g.sources[stack[top]]]
        if draft.left:
            g.sources[size], g.sources[size + 1], draft.left = draft.left, draft.left + 1, size
            stack[top], stack[top + 1] = size + 1, size
            top += 2
            size += 2
    return size
