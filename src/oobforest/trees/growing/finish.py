"""From drafts to a finished tree: pruning, and the order of the nodes."""

from oobforest.compiled.bits import float_to_bits, pick
from oobforest.compiled.kernels import inline, step
from oobforest.trees.growing.leaves import summarize_leaves
from oobforest.trees.nodes import Leaves, Trees
from oobforest.trees.splitting.state import Grower


@step
def finish(g: Grower, out: Trees, leaves: Leaves, tree: int) -> None:
    """Number the nodes depth first, with children side by side, which lets a file leave out the links."""
    _prune(g)
    root, drafts, sources = out.roots[tree], g.drafts, g.sources
    nodes, gains, first_leaf = out.nodes[root:], out.gains[(root - tree) // 2 :], (root + tree) // 2
    # A draft's `middle` now becomes the number of nodes below it, and its `depth` the place of its children.
    for index in range(g.n_drafts - 1, -1, -1):
        draft = drafts[index]
        draft.middle = pick(draft.left > 0, 2 + drafts[draft.left].middle + drafts[draft.left + 1].middle, 0)
    size, n_splits, sources[0], drafts[0].depth = drafts[0].middle + 1, 0, 0, 1
    for i in range(size):
        draft, node, leaf = drafts[sources[i]], nodes[i], first_leaf + i - n_splits
        split, place = draft.left > 0, draft.depth
        # A leaf writes to two spare drafts and places, since the kind of node is too hard to predict.
        first, at = pick(split, draft.left, g.n_drafts), pick(split, place, size)
        left, right = drafts[first], drafts[first + 1]
        sources[at], sources[at + 1], left.depth, right.depth = (
            first,
            first + 1,
            place + 2,
            place + 2 + left.middle,
        )
        # Values never seen go with the heavier child. A sign bit tells which, without a branch.
        heavier = ~float_to_bits(right.weight - left.weight) >> 63
        test = draft.test | draft.unlearned & heavier
        node.cut = pick(split, draft.cut, draft.value)
        node.left, node.test = pick(split, place - i, 0), pick(split, test, 0)
        gains[n_splits] = draft.gain
        leaves.weight[leaf], leaves.rows[leaf], leaves.impurity[leaf] = (
            draft.weight,
            draft.stop - draft.start,
            draft.impurity,
        )
        n_splits += split
    out.roots[tree + 1] = root + size
    pending = out.width > 1 or g.response.summarize != 0
    n_entries = summarize_leaves(g, out, tree) if pending else 0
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
