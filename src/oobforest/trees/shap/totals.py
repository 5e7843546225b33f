"""Each row's base and prediction, in double precision. Its SHAP values add up to their difference."""

from oobforest.compiled.buffers import Floats
from oobforest.compiled.kernels import inline, step
from oobforest.trees.nodes import ROUTE_BITS, Trees
from oobforest.trees.shap.state import Block
from oobforest.trees.shap.survey import Survey
from oobforest.trees.traversal.tiles import Tile, child, tile_key
from oobforest.trees.traversal.votes import add_leaf


@inline
def _clear(buffer: Floats) -> None:
    for i in range(len(buffer)):
        buffer[i] = 0.0


@step
def clear_totals(block: Block) -> None:
    _clear(block.values)
    _clear(block.base)
    _clear(block.totals)
    _clear(block.counts)


@step
def add_totals(trees: Trees, tree: int, survey: Survey, tile: Tile, block: Block) -> None:
    """Add a tree's mean leaf, and the leaf that each of the block's rows reaches."""
    n_rows, width, stride, routed, moving = block.n_rows, trees.width, tile.stride, tile.routed, 1
    for i in range(n_rows):
        block.leaves[i] = trees.roots[tree]
    while moving:
        moving = 0
        for i in range(n_rows):
            node = trees.nodes[block.leaves[i]]
            key = tile.keys[block.rows[i] * stride + (node.test >> ROUTE_BITS)]
            moving |= node.left
            block.leaves[i] += child(node.left + 1, tile_key(node.cut), node.test, key, routed)
    for i in range(n_rows):
        row = block.rows[i]
        block.counts[row] += 1
        add_leaf(trees, tree, trees.nodes[block.leaves[i]].cut, 1.0, block.totals[row * width :])
        for channel in range(width):
            block.base[row * width + channel] += survey.means[tree * width + channel]


@step
def settle(survey: Survey, block: Block, row: int) -> None:
    """Turn a row's sums into means, which are NaN if it had no trees."""
    width, n_cells, count = len(survey.scales), len(block.account_of), block.counts[row]
    values = block.values[row * n_cells : (row + 1) * n_cells]
    for channel in range(width):
        if channel != survey.implied:
            at = row * width + channel
            _spread_error(values[channel:], width, block.totals[at] - block.base[at], count)
        block.base[row * width + channel] /= count
    if survey.implied >= 0:
        for start in range(0, n_cells, width):
            others = 0.0
            for channel in range(width):
                others += values[start + channel]
            values[start + survey.implied] = 0.0 - others


@inline
def _spread_error(values: Floats, stride: int, wanted: float, count: float) -> None:
    """Share the rounding error of a sum among its terms, by their size, and divide them by `count`."""
    total = size = 0.0
    for i in range(0, len(values), stride):
        total += values[i]
        size += abs(values[i])
    error = (wanted - total) / size if size > 0 else 0.0
    for i in range(0, len(values), stride):
        values[i] = (values[i] + error * abs(values[i])) / count
