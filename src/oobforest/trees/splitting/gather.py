"""Reading a node's keys: its ranks in a batch of columns, counted from 0."""

from numba import int32, uint32

from oobforest.compiled.buffers import Ints, prefetch
from oobforest.compiled.kernels import inline, step
from oobforest.data.ranks import column_ranks, rank_at
from oobforest.primitives.sorting import bisect
from oobforest.trees.nodes import FEW_LEVELS
from oobforest.trees.splitting.state import ABSENT, UNSIGNED, Grower

_BLOCK = 32
_NEAR, _CACHED = 2**15, 2**19  # bytes: rows are fetched ahead only if the node and the table are larger


@inline
def shelf(g: Grower, place: int) -> Ints:
    return g.cuts.keys[place * g.node.size : (place + 1) * g.node.size]


@inline
def shelf_of(lane: int, taken: int) -> int:
    """A batch uses every shelf but the one that holds the best column so far."""
    return lane + (lane >= taken)


@step
def gather(g: Grower, columns: Ints, taken: int) -> None:
    rows = g.rows[g.node.start : g.node.start + g.node.size]
    # Block by block, so that a row is still in cache when its next column is read.
    for first in range(0, len(rows), _BLOCK):
        _gather_block(g, columns, taken, rows, first)
    for lane in range(len(columns) if len(g.layout.ordered) else 0):
        if g.layout.levels[columns[lane]] > FEW_LEVELS:
            keys, order = shelf(g, shelf_of(lane, taken)), level_order(g, columns[lane])
            for i in range(len(keys)):
                keys[i] = order[keys[i] + 1] - 1


@inline
def level_order(g: Grower, column: int) -> Ints:
    return g.levels.orders[g.layout.order_starts[column] :]


@inline
def _gather_block(g: Grower, columns: Ints, taken: int, rows: Ints, first: int) -> None:
    ahead = (
        len(rows) - first > 2 * _BLOCK
        and len(rows) * g.ranks.stride > _NEAR
        and len(g.ranks.packed) > _CACHED
    )
    for lane in range(len(columns)):
        ranks, keys = column_ranks(g.ranks, columns[lane]), shelf(g, shelf_of(lane, taken))
        if ahead and (lane == 0 or g.ranks.stride > 64):
            for i in range(first, first + _BLOCK):
                prefetch(ranks[0], rows[i + _BLOCK] * ranks[1])
                keys[i] = rank_at(ranks, rows[i]) - 1
        else:
            for i in range(first, min(first + _BLOCK, len(rows))):
                keys[i] = rank_at(ranks, rows[i]) - 1


@step
def gather_stored(g: Grower, column: int, rows: Ints) -> Ints:
    """The keys of a sparse column's stored cells in the node, and last that of zero, if any row holds it.

    The cells' places in the node are left in `cuts.places`.
    """
    ranks, cuts = g.ranks, g.cuts
    first, count = ranks.cell_starts[column], 0
    cells = ranks.cell_rows[first : ranks.cell_starts[column + 1]]
    # Both ascend, and either may be far the longer.
    few_cells = len(cells) < len(rows)
    short, long = (cells, rows) if few_cells else (rows, cells)
    for i in range(len(short)):
        found = bisect(long, short[i])
        if long[found] == short[i]:
            cuts.places[count] = found if few_cells else i
            g.stored[count] = ranks.cell_ranks[first + (i if few_cells else found)] - 1
            count += 1
    g.stored[count], cuts.stored = ranks.zero_ranks[column] - 1, count
    return g.stored[: min(count + 1, len(rows))]


@inline
def expand(g: Grower, stored: Ints, keys: Ints) -> None:
    """From the result of `gather_stored`, a key for every row."""
    for i in range(len(keys)):
        keys[i] = stored[len(stored) - 1]
    for i in range(g.cuts.stored):
        keys[g.cuts.places[i]] = stored[i]


@inline
def measure(g: Grower, keys: Ints) -> bool:
    """Note the range of some keys, and say whether they vary."""
    low, high, lowest = uint32(UNSIGNED), int32(ABSENT), int32(0)
    for i in range(len(keys)):
        key = int32(keys[i])
        low, high, lowest = min(low, uint32(key)), max(high, key), min(lowest, key)
    g.cuts.low, g.cuts.high, g.cuts.missing = low, high, lowest < 0
    return g.cuts.low < g.cuts.high + g.cuts.missing


@inline
def note_stretch(g: Grower, stretches: Ints, column: int) -> None:
    stretches[2 * column], stretches[2 * column + 1] = g.node.start, g.node.start + g.node.size


@inline
def is_within(g: Grower, stretches: Ints, column: int) -> bool:
    """Whether the node's rows lie in the stretch that was noted for a column."""
    return (stretches[2 * column] <= g.node.start) & (g.node.start + g.node.size <= stretches[2 * column + 1])
