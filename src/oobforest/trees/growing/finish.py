"""From drafts to a finished tree: pruning, and the order of the nodes."""

from oobforest.compiled.bits import bits_to_float, float_to_bits, pick
from oobforest.compiled.callbacks import invoke
from oobforest.compiled.kernels import inline, step
from oobforest.trees.growing.leaves import summarize_leaves
from oobforest.trees.nodes import Leaves, Trees, join_means
from oobforest.trees.splitting.state import Grower
from oobforest.trees.splitting.words import gain_unit


@step
def finish(g: Grower, out: Trees, leaves: Leaves, tree: int) -> None:
    _prune(g)
    _complete_splits(g)
    root, size, n_splits = out.roots[tree], _number_nodes(g), 0
    nodes, gains, first_leaf = out.nodes[root:], out.gains[(root - tree) // 2 :], (root + tree) // 2
    weights, rows = leaves.weight[first_leaf:], leaves.rows[first_leaf:]
    impurities = leaves.impurity[first_leaf:]
    for i in range(size):
        draft, node, leaf = g.drafts[g.sources[i]], nodes[i], i - n_splits
        split = draft.left > 0
        node.cut = pick(split, draft.cut, draft.value)
        node.left, node.test = pick(split, draft.depth - i, 0), pick(split, draft.test, 0)
        # Written for every node, and kept only for the right kind: the kind is too hard to predict.
        gains[n_splits] = draft.gain
        weights[leaf], rows[leaf], impurities[leaf] = draft.weight, draft.stop - draft.start, draft.impurity
        n_splits += split
    out.roots[tree + 1] = root + size
    if g.parts.count_repeats:
        invoke(g.parts.count_repeats, g, size, rows, impurities)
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
    for pair in range(g.n_drafts // 2 if cost else 0):
        if not g.drafts[g.parents[pair]].left:
            g.drafts[2 * pair + 1].left = g.drafts[2 * pair + 2].left = 0


@inline
def _n_below(g: Grower, index: int) -> int:
    return pick(g.drafts[index].left > 0, g.drafts[index].middle, 0)


@inline
def _complete_splits(g: Grower) -> None:
    """From the leaves up, add what follows from a split's children. `middle` now counts the nodes below."""
    response = g.response
    has_means = g.plain and response.width == 1 and not (response.relabel or response.summarize)
    for pair in range(g.n_drafts // 2 - 1, -1, -1):
        draft, left, right = g.drafts[g.parents[pair]], g.drafts[2 * pair + 1], g.drafts[2 * pair + 2]
        draft.middle = 2 + _n_below(g, 2 * pair + 1) + _n_below(g, 2 * pair + 2)
        # Values never seen go with the heavier child. A sign bit tells which, without a branch.
        draft.test |= draft.unlearned & ~float_to_bits(right.weight - left.weight) >> 63
        if has_means:  # the search knew the gain only in single precision
            weight, mean, gain = join_means(
                left.weight, bits_to_float(left.value), right.weight, bits_to_float(right.value)
            )
            draft.weight, draft.value, draft.gain = weight, float_to_bits(mean), gain * gain_unit(g, 1.0)


@inline
def _number_nodes(g: Grower) -> int:
    """Depth first, with children side by side, which lets a file leave out the links. Returns how many.

    `depth` now holds the number of a split's left child.
    """
    g.sources[0], g.drafts[0].depth = 0, 1
    for pair in range(g.n_drafts // 2):
        draft, left = g.drafts[g.parents[pair]], 2 * pair + 1
        if draft.left:
            place = draft.depth + 0
            g.sources[place], g.sources[place + 1] = left, left + 1
            g.drafts[left].depth, g.drafts[left + 1].depth = place + 2, place + 2 + _n_below(g, left)
    return 1 + _n_below(g, 0)
