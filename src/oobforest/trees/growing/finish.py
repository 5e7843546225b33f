"""From drafts to a finished tree: pruning, and the order of the nodes."""

from oobforest.compiled.bits import pick
from oobforest.compiled.kernels import inline, step
from oobforest.trees.growing.leaves import summarize_leaves
from oobforest.trees.nodes import Leaves, Trees
from oobforest.trees.splitting.state import Grower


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
    pending = out.width > 1 or g.response.summarize != 0
    n_entries = summarize_leaves(g, out, tree, reordered) if pending else 0
    out.entry_starts[tree + 1] = out.entry_starts[tree] + n_entries
    orders = g.levels.orders
    for i in range(len(orders)):
        out.orders[tree * len(orders) + i] = orders[i]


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
