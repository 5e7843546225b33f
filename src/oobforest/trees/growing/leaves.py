"""Leaf summaries: what each leaf of a finished tree predicts."""

from oobforest.compiled.bits import float_to_bits
from oobforest.compiled.kernels import inline, step
from oobforest.trees.growing.relabel import call_task, relabel
from oobforest.trees.nodes import COUNT_BITS, Trees
from oobforest.trees.splitting.node_stats import describe
from oobforest.trees.splitting.state import Grower

PENDING = -1  # as a float's bits, a NaN that no sum gives


@inline
def _scalar(value: float) -> int:
    return float_to_bits(value + 0.0)  # the bits of -0.0 would let a walk leave the leaf


@inline
def pure_leaf(channel: int) -> int:
    """A tree's first entries serve its leaves of one class."""
    return channel << COUNT_BITS | 1


@inline
def leaf_value(g: Grower) -> int:
    """What the described node would hold as a leaf, if that is known without another look at its rows."""
    response = g.response
    if response.summarize:
        return PENDING
    if response.width == 1:
        return _scalar(min(max(g.node.value, 0.0), 1.0) if response.classes else g.node.value)
    if g.node.mixed or response.outputs > 1:
        return PENDING
    return pure_leaf(int(g.node.centre))


@step
def summarize_leaves(g: Grower, out: Trees, tree: int, reordered: bool) -> int:
    """Fill in the pending leaves. Returns how many entries the tree has."""
    node, response = g.node, g.response
    channels, amounts = out.channels[out.entry_starts[tree] :], out.amounts[out.entry_starts[tree] :]
    nodes, used = out.nodes[out.roots[tree] : out.roots[tree + 1]], response.classes * (out.width > 1)
    for channel in range(used):
        channels[channel], amounts[channel] = channel, 1.0
    for i in range(len(nodes)):
        if (nodes[i].cut != PENDING) | (nodes[i].left != 0):
            continue
        draft = g.drafts[g.sources[i] if reordered else i]
        if response.summarize:
            call_task(g, response.summarize, draft.start, draft.stop, node.values[: out.width])
            node.n_slots = out.width
            for slot in range(out.width):
                node.channels[slot] = slot
        else:
            relabel(g, draft.start, draft.stop)
            describe(g, draft.start, draft.stop)
        if out.width == 1:
            nodes[i].cut = _scalar(node.values[0])
            continue
        nodes[i].cut = used << COUNT_BITS | node.n_slots
        for slot in range(node.n_slots):
            channels[used], amounts[used] = node.channels[slot], node.values[slot]
            used += 1
    return used
