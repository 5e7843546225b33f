"""The arithmetic of a walk, each step a pass over the rows and quadrature points of a block.

Take a split whose column has the share z on the path above it, and let g = z(1 - t) + t. A row that has met
the column's conditions so far is following it with probability t / g. It goes to a child of ratio r with
probability r + pull * t / g, where its pull is 1 - r if its own value leads there, and -r if not. A row that
has failed a condition has no pull. So nothing is divided row by row, and no product can grow.

`zero` is lanes of zeros. Each function is compiled for its precision and its number of lanes.
"""

from oobforest.compiled.buffers import Floats
from oobforest.compiled.kernels import inline
from oobforest.compiled.simd import Lanes, load_like, store
from oobforest.trees.shap.quadrature import MOST_POINTS
from oobforest.trees.shap.state import NARROW, Block


@inline
def size_of(zero: Lanes, block: Block) -> int:
    """A constant for narrow lanes, which takes the loops over rows out of their code."""
    return NARROW if len(zero) == NARROW else block.size


@inline
def row_steps(zero: Lanes, block: Block) -> range:
    return range(0, NARROW if len(zero) == NARROW else block.n_rows, len(zero))


@inline
def _follows(zero: Lanes, block: Block, edge: int) -> tuple[Floats, Floats]:
    """Which rows follow an edge, and which its sibling."""
    return block.follows[edge * size_of(zero, block) :], block.follows[(edge ^ 1) * size_of(zero, block) :]


@inline
def edge_of(level: int, side: int) -> int:
    return 2 * level + 2 + side


@inline
def _reach(zero: Lanes, block: Block, level: int) -> Floats:
    return block.reach[level * size_of(zero, block) * block.n_points :]


@inline
def _factors(block: Block, level: int) -> tuple[Floats, Floats]:
    """Level -1 serves the pass at hand."""
    start = 2 * (level + 1) * MOST_POINTS
    return block.factors[start:], block.factors[start + MOST_POINTS :]


@inline
def _add(zero: Lanes, buffer: Floats, index: int, lanes: Lanes) -> None:
    store(buffer, index, load_like(zero, buffer, index) + lanes)


@inline
def start_reach(zero: Lanes, block: Block, point: int, weight: float) -> None:
    for row in row_steps(zero, block):
        store(block.reach, row * block.n_points + point * len(zero), zero + weight)


@inline
def weigh_split(zero: Lanes, block: Block, level: int) -> None:
    """Note t / g, and its slope z / g²."""
    share = block.edges[block.path[level].earlier].share
    following, slopes = _factors(block, level)
    for point in range(0, block.n_points, len(zero)):
        t = load_like(zero, block.points, point)
        inverse = 1.0 / (share * (1.0 - t) + t)
        store(following, point, t * inverse)
        store(slopes, point, share * inverse * inverse)


@inline
def descend(zero: Lanes, block: Block, level: int, side: int) -> None:
    """Find the reach of a split's child."""
    n_points, edge, following = block.n_points, edge_of(level, side), _factors(block, level)[0]
    ratio, other_ratio = block.edges[edge].ratio, block.edges[edge ^ 1].ratio
    here, there = _follows(zero, block, edge)
    above, below, at = _reach(zero, block, level), _reach(zero, block, level + 1), 0
    for row in row_steps(zero, block):
        pull = other_ratio * load_like(zero, here, row) - ratio * load_like(zero, there, row)
        for point in range(n_points):
            store(below, at, load_like(zero, above, at) * (ratio + following[point] * pull))
            at += len(zero)


@inline
def credit_leaves(
    zero: Lanes,
    block: Block,
    level: int,
    leaves: tuple[float, float],
    credits: Floats,
    sums: Floats,
    add: bool,
) -> None:
    """Credit a split for the values of its own leaves in one channel, and put or `add` them into its sums."""
    n_points, edge = block.n_points, edge_of(level, 0)
    left_ratio, right_ratio = block.edges[edge].ratio, block.edges[edge + 1].ratio
    mean, gap = left_ratio * leaves[0] + right_ratio * leaves[1], leaves[0] - leaves[1]
    left_gain, right_loss = gap * right_ratio, gap * left_ratio
    goes_left, goes_right = _follows(zero, block, edge)
    following, slopes = _factors(block, level)
    reach, at = _reach(zero, block, level), 0
    for row in row_steps(zero, block):
        gain = left_gain * load_like(zero, goes_left, row) - right_loss * load_like(zero, goes_right, row)
        integral = zero
        for point in range(n_points):
            chance = load_like(zero, reach, at)
            integral += chance * slopes[point]
            expected = chance * (mean + following[point] * gain)
            store(sums, at, load_like(zero, sums, at) + expected if add else expected)
            at += len(zero)
        _add(zero, credits, row, gain * integral)


@inline
def weigh_edge(zero: Lanes, block: Block, level: int, side: int) -> None:
    """Prepare for `credit_edge`: what a child's sums earn for rows that go there, and cost for the others."""
    edge, share = edge_of(level, side), block.edges[block.path[level].earlier].share
    share_here, share_there = block.edges[edge].share, block.edges[edge ^ 1].share
    earnings, costs = _factors(block, -1)
    for point in range(0, block.n_points, len(zero)):
        t = load_like(zero, block.points, point)
        above, below = share * (1.0 - t) + t, share_here * (1.0 - t) + t
        inverse = 1.0 / (above * below * (1.0 - t))
        store(earnings, point, share_there * (1.0 - t) * inverse)
        store(costs, point, below * inverse)


@inline
def credit_edge(
    zero: Lanes, block: Block, edge: int, credits: Floats, sums: Floats, parent_sums: Floats, add: bool
) -> None:
    """Credit a split for a child's sums in one channel, and perhaps `add` them to its own."""
    n_points, at = block.n_points, 0
    here, there = _follows(zero, block, edge)
    earnings, costs = _factors(block, -1)
    for row in row_steps(zero, block):
        earned = lost = zero
        for point in range(n_points):
            expected = load_like(zero, sums, at)
            earned += expected * earnings[point]
            lost += expected * costs[point]
            if add:
                _add(zero, parent_sums, at, expected)
            at += len(zero)
        _add(zero, credits, row, load_like(zero, here, row) * earned - load_like(zero, there, row) * lost)
