"""Taking a block of rows through every node of a tree, depth first.

The way down finds each split's reach. The way up adds reach times value over the leaves below, and credits
the split's player. Sums are kept only for the channels that those leaves have, so many classes cost little.
"""

from oobforest.compiled.bits import bits_to_float, pick
from oobforest.compiled.buffers import Ints
from oobforest.compiled.kernels import inline, step
from oobforest.compiled.simd import Lanes
from oobforest.trees.nodes import ROUTE_BITS, ROUTES, Trees
from oobforest.trees.shap.accounts import credits_of
from oobforest.trees.shap.passes import (
    credit_edge,
    credit_leaves,
    descend,
    edge_of,
    size_of,
    weigh_edge,
    weigh_split,
)
from oobforest.trees.shap.state import NARROW, Block
from oobforest.trees.shap.survey import Survey
from oobforest.trees.traversal.tiles import Tile, child, tile_key
from oobforest.trees.traversal.votes import entries_of


@inline
def walk_tree(
    zero: Lanes, trees: Trees, tree: int, survey: Survey, players: Ints, tile: Tile, block: Block
) -> None:
    """Add to the block's credits, at its points. The root must be a split, and have its reach."""
    level, node = 0, trees.roots[tree]
    while True:
        _enter(trees, node, survey, players, block, level)
        _send_rows(zero, trees, node, tile, block, level)
        weigh_split(zero, block, level)
        while not _next_child(trees, block, level):
            _credit_own_leaves(zero, trees, tree, survey, block, level)
            block.latest[block.path[level].player] = block.path[level].earlier
            if level == 0:
                _drop_sums(block)
                return
            level -= 1
            _credit_child(zero, survey, block, level)
            block.path[level].side += 1
        split = block.path[level]
        block.latest[split.player] = edge_of(level, split.side)
        descend(zero, block, level, split.side)
        level, node = level + 1, split.children + split.side


@inline
def _enter(trees: Trees, node: int, survey: Survey, players: Ints, block: Block, level: int) -> None:
    """Put a split on the path."""
    split, player = block.path[level], players[(trees.nodes[node].test >> ROUTE_BITS) - 1]
    split.children, split.side, split.first_sum = node + trees.nodes[node].left, 0, block.n_sums
    split.player, split.earlier = player, block.latest[player]
    for side in range(2):
        edge = block.edges[edge_of(level, side)]
        edge.ratio = survey.ratios[split.children + side]
        edge.share = edge.ratio * block.edges[split.earlier].share


@inline
def _send_rows(zero: Lanes, trees: Trees, node: int, tile: Tile, block: Block, level: int) -> None:
    """Find which rows follow each edge of a split."""
    test, cut = trees.nodes[node].test, tile_key(trees.nodes[node].cut)
    column, edge, size = (test >> ROUTE_BITS) - 1, edge_of(level, 0), size_of(zero, block)
    keys = block.keys[column * size :]
    if not block.has_keys[column]:
        block.has_keys[column] = 1
        cells, stride = tile.keys[1 + column :], tile.stride
        for i in range(block.n_rows):
            keys[i] = cells[block.rows[i] * stride]
    routed = tile.routed and test & ROUTES != 0
    before = block.follows[block.path[level].earlier * size :]
    goes_left, goes_right = block.follows[edge * size :], block.follows[(edge + 1) * size :]
    for i in range(NARROW if len(zero) == NARROW else block.n_rows):
        following = before[i]
        right = pick(child(1, cut, test, keys[i], routed) > 0, following, type(following)(0))
        goes_left[i], goes_right[i] = following - right, right


@inline
def _next_child(trees: Trees, block: Block, level: int) -> bool:
    """Move a split's `side` on to a child that is a split too. False if there is none."""
    split = block.path[level]
    side = split.side
    side += (side == 0) & (trees.nodes[split.children].left == 0)
    side += (side == 1) & (trees.nodes[split.children + 1].left == 0)
    split.side = side
    return side < 2


@inline
def _credit_own_leaves(
    zero: Lanes, trees: Trees, tree: int, survey: Survey, block: Block, level: int
) -> None:
    """A child that is a split counts here as a leaf of zeros."""
    left, right = trees.nodes[block.path[level].children], trees.nodes[block.path[level].children + 1]
    if trees.width == 1:
        left_value = pick(left.left == 0, bits_to_float(left.cut) - survey.centres[0], 0.0)
        right_value = pick(right.left == 0, bits_to_float(right.cut) - survey.centres[0], 0.0)
        if (left_value != 0) | (right_value != 0):
            _credit_channel(zero, survey, block, level, 0, left_value, right_value)
        return
    left_entries = entries_of(trees, tree, pick(left.left == 0, left.cut, 0))
    right_entries = entries_of(trees, tree, pick(right.left == 0, right.cut, 0))
    for entry in right_entries:
        channel = trees.channels[entry]
        block.right_leaf[channel] = trees.amounts[entry] - survey.centres[channel]
    for entry in left_entries:
        channel = trees.channels[entry]
        left_value = trees.amounts[entry] - survey.centres[channel]
        _credit_channel(zero, survey, block, level, channel, left_value, block.right_leaf[channel])
        block.right_leaf[channel] = 0.0
    for entry in right_entries:
        channel = trees.channels[entry]
        if block.right_leaf[channel] != 0:
            _credit_channel(zero, survey, block, level, channel, 0.0, block.right_leaf[channel])
            block.right_leaf[channel] = 0.0


@step
def _credit_channel(
    zero: Lanes, survey: Survey, block: Block, level: int, channel: int, left: float, right: float
) -> None:
    if channel == survey.implied:
        return
    factor, last = survey.inverse_scales[channel], block.last_sum[channel]
    leaves = left * factor, right * factor
    credits = credits_of(zero, survey, block, block.path[level].player, channel)
    if last >= block.path[level].first_sum:
        credit_leaves(zero, block, level, leaves, credits, block.sheets[block.sums[last].sheet :], True)
    else:
        new = block.sums[block.n_sums]
        new.channel, new.below, block.last_sum[channel] = channel, last, block.n_sums
        block.n_sums += 1
        credit_leaves(zero, block, level, leaves, credits, block.sheets[new.sheet :], False)


@inline
def _credit_child(zero: Lanes, survey: Survey, block: Block, level: int) -> None:
    """Credit a split for the sums of the child just left, and merge them with its own."""
    split, kept = block.path[level], block.path[level + 1].first_sum
    edge = edge_of(level, split.side)
    weigh_edge(zero, block, level, split.side)
    for i in range(kept, block.n_sums):
        channel, sheet, below = block.sums[i].channel, block.sums[i].sheet, block.sums[i].below
        credits, sums = credits_of(zero, survey, block, split.player, channel), block.sheets[sheet:]
        if below >= split.first_sum:
            credit_edge(zero, block, edge, credits, sums, block.sheets[block.sums[below].sheet :], True)
            block.last_sum[channel] = below
        else:
            credit_edge(zero, block, edge, credits, sums, sums, False)
            # The split takes the sheet over. The sheets of the sums past the top of the stack are free.
            own = block.sums[kept]
            block.sums[i].sheet = own.sheet
            own.channel, own.sheet, own.below, block.last_sum[channel] = channel, sheet, below, kept
            kept += 1
    block.n_sums = kept


@inline
def _drop_sums(block: Block) -> None:
    for i in range(block.n_sums):
        block.last_sum[block.sums[i].channel] = -1
    block.n_sums = 0
