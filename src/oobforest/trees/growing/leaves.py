"""Leaf summaries: what each leaf of a finished tree predicts."""

from oobforest.compiled.bits import first_bit, float_to_bits, pick, without_first
from oobforest.compiled.kernels import inline, step
from oobforest.trees.growing.relabel import call_task, describe_rows
from oobforest.trees.nodes import COUNT_BITS, Trees
from oobforest.trees.splitting.batch import MOST_ROWS
from oobforest.trees.splitting.state import Grower

PENDING = -1  # as a float's bits, a NaN that no sum gives


@inline
def _scalar(value: float) -> int:
    return float_to_bits(value + 0.0)  # the bits of -0.0 would let a walk leave the leaf


@inline
def draft_leaf(g: Grower, index: int) -> None:
    """Of the described node."""
    node, draft = g.node, g.drafts[index]
    if len(g.options.directions):
        node.floor, node.ceiling = g.bounds[2 * index], g.bounds[2 * index + 1]
        node.value = min(max(node.value, node.floor), node.ceiling)
    draft.weight, draft.impurity, draft.value = node.weight, node.loss / node.weight, _leaf_value(g)


@inline
def pure_value(g: Grower, target: float) -> int:
    """What a leaf holds whose rows all have this target."""
    value = pick(g.response.width == 1, _scalar(target), _pure_leaf(int(target)))
    return pick(g.response.summarize != 0, PENDING, value)


@step
def lay_out(g: Grower, index: int) -> tuple[int, int]:
    """Where a leaf's rows start and stop. Those of a small node are first copied to the spare room."""
    draft, place = g.drafts[index], g.spare
    members = draft.cut if g.plain and draft.stop - draft.start <= MOST_ROWS else 0
    if not members:
        return draft.start + 0, draft.stop + 0
    while members:
        g.rows[place] = g.rows[draft.start + first_bit(members)]
        members, place = without_first(members), place + 1
    return g.spare, place


@inline
def _pure_leaf(channel: int) -> int:
    """A tree's first entries serve its leaves of one class."""
    return channel << COUNT_BITS | 1


@inline
def _leaf_value(g: Grower) -> int:
    """What the described node would hold as a leaf, if that is known without another look at its rows."""
    response = g.response
    if response.summarize:
        return PENDING
    if response.width == 1:
        return _scalar(min(max(g.node.value, 0.0), 1.0) if response.classes else g.node.value)
    if g.node.mixed or response.outputs > 1:
        return PENDING
    return _pure_leaf(int(g.node.centre))


@step
def summarize_leaves(g: Grower, out: Trees, tree: int) -> int:
    """Fill in the pending leaves. Returns how many entries the tree has."""
    node, response = g.node, g.response
    channels, amounts = out.channels[out.entry_starts[tree] :], out.amounts[out.entry_starts[tree] :]
    nodes, used = out.nodes[out.roots[tree] : out.roots[tree + 1]], response.classes * (out.width > 1)
    for channel in range(used):
        channels[channel], amounts[channel] = channel, 1.0
    for i in range(len(nodes)):
        if (nodes[i].cut != PENDING) | (nodes[i].left != 0):
            continue
        start, stop = lay_out(g, g.sources[i])
        if response.summarize:
            call_task(g, response.summarize, start, stop, node.values[: out.width])
            node.n_slots = out.width
            for slot in range(out.width):
                node.channels[slot] = slot
        else:
            describe_rows(g, start, stop)
        if out.width == 1:
            nodes[i].cut = _scalar(node.values[0])
            continue
        nodes[i].cut = used << COUNT_BITS | node.n_slots
        for slot in range(node.n_slots):
            channels[used], amounts[used] = node.channels[slot], node.values[slot]
            used += 1
    return used
