"""Explaining one tile of rows with every tree."""

from oobforest.compiled.buffers import Ints
from oobforest.compiled.kernels import inline, kernel, step
from oobforest.compiled.simd import Lanes, zeros_like
from oobforest.compiled.structs import Struct
from oobforest.trees.nodes import Trees
from oobforest.trees.shap.accounts import HEADROOM, close_accounts
from oobforest.trees.shap.passes import start_reach
from oobforest.trees.shap.quadrature import MOST_POINTS
from oobforest.trees.shap.state import NARROW, WIDE, Block, SingleBlock
from oobforest.trees.shap.survey import Survey
from oobforest.trees.shap.totals import add_totals, clear_totals, settle
from oobforest.trees.shap.walk import walk_tree
from oobforest.trees.traversal.tiles import Tile, apply_order
from oobforest.trees.traversal.walk import OOBMask


class Job(Struct):
    trees: Trees
    survey: Survey
    mask: OOBMask
    players: Ints  # per column


@kernel
def narrow_doubles(job: Job, tile: Tile, block: Block) -> None:
    _explain_tile(zeros_like(block.reach, NARROW), job, tile, block)


@kernel
def wide_doubles(job: Job, tile: Tile, block: Block) -> None:
    _explain_tile(zeros_like(block.reach, WIDE), job, tile, block)


@kernel
def narrow_singles(job: Job, tile: Tile, block: SingleBlock) -> None:
    _explain_tile(zeros_like(block.reach, NARROW), job, tile, block)


@kernel
def wide_singles(job: Job, tile: Tile, block: SingleBlock) -> None:
    _explain_tile(zeros_like(block.reach, WIDE), job, tile, block)


@inline
def _explain_tile(zero: Lanes, job: Job, tile: Tile, block: Block) -> None:
    """Without a mask a tile is one block, which keeps its rows from the first tree to the last."""
    n_trees, masked = len(job.trees.roots) - 1, len(job.mask.bits) > 0
    clear_totals(block)
    for tree in range(n_trees):
        row = 0
        while row < tile.n_rows and not block.stopped:
            row = _take_rows(job.mask, tree, tile, row, block) if masked or tree == 0 else tile.n_rows
            if block.n_rows:
                _explain_block(zero, job, tree, tile, block)
            if masked or tree == n_trees - 1:
                close_accounts(job.survey, block)
    for row in range(tile.n_rows):
        settle(job.survey, block, row)


@step
def _take_rows(mask: OOBMask, tree: int, tile: Tile, row: int, block: Block) -> int:
    """Fill the block with the rows from `row` on that a tree may judge. Returns where to go on."""
    bits, count = mask.bits[tree * mask.bytes_per_member :], 0
    while row < tile.n_rows and count < block.size:
        block.rows[count], place = row, tile.first_row + row
        count += (bits[place >> 3] >> (place & 7)) & 1 if len(mask.bits) else 1
        row += 1
    block.n_rows = count
    for column in range(len(block.has_keys)):
        block.has_keys[column] = 0
    return row


@inline
def _explain_block(zero: Lanes, job: Job, tree: int, tile: Tile, block: Block) -> None:
    trees, survey = job.trees, job.survey
    apply_order(tile, trees, tree, block.rows[: block.n_rows], 0)
    for i in range(len(trees.layout.ordered)):
        block.has_keys[trees.layout.ordered[i]] = 0
    add_totals(trees, tree, survey, tile, block)
    if survey.path_columns[tree] == 0:
        return
    first, end = survey.rule_starts[tree], survey.rule_starts[tree] + survey.rule_sizes[tree]
    for start in range(first, end, MOST_POINTS):
        block.n_points = min(MOST_POINTS, end - start)
        for point in range(block.n_points):
            block.points[point] = survey.points[start + point]
            start_reach(zero, block, point, HEADROOM * survey.point_weights[start + point])
        walk_tree(zero, trees, tree, survey, job.players, tile, block)
