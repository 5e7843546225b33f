"""One thread's scratch space, for a block of rows that go through a tree together.

A *vector* has a number for each row of the block. A *sheet* has one for each row and quadrature point: as
many rows as there are lanes at every point, then the next rows. A *player* is what gets a SHAP value: a
column, or several columns that were made from one.
"""

import math
from typing import Annotated, Any, TypeAlias

import numpy as np

from oobforest.compiled.buffers import Array, Floats, Ints, Longs, Singles
from oobforest.compiled.structs import Struct
from oobforest.trees.nodes import Trees
from oobforest.trees.shap.quadrature import MOST_POINTS
from oobforest.trees.shap.survey import Survey

# Lanes. Narrow ones serve blocks of that many rows at most. They waste less, and give the same bits.
NARROW, WIDE = 4, 16
_CACHE_LINE = 64

# A split on the path from the root. Its edges have the numbers 2 * level + 2 and 2 * level + 3.
SPLIT = np.dtype(
    [
        ("children", np.int64),  # the node of the left one
        ("player", np.int64),
        ("side", np.int64),  # the next child to visit
        ("earlier", np.int64),  # the last edge above it of the same player, or 0
        ("first_sum", np.int64),  # where its sums start on their stack
    ],
    align=True,
)
EDGE = np.dtype(
    [
        ("ratio", np.float64),  # the child's share of the parent's training weight
        ("share", np.float64),  # the product of this player's ratios, down to this edge
    ],
    align=True,
)
# What the leaves seen so far below a split add to one channel.
SUM = np.dtype(
    [
        ("channel", np.int64),
        ("sheet", np.int64),  # where it starts in `sheets`
        ("below", np.int64),  # the channel's last sum before it on the stack, or -1
    ],
    align=True,
)
# A player and channel that has been credited since the block took its rows.
ACCOUNT = np.dtype([("cell", np.int64), ("terms", np.int64)], align=True)

Splits: TypeAlias = Annotated[Array, SPLIT]
Edges: TypeAlias = Annotated[Array, EDGE]
Sums: TypeAlias = Annotated[Array, SUM]
Accounts: TypeAlias = Annotated[Array, ACCOUNT]


class Block(Struct):
    size: int  # the most rows, a multiple of the number of lanes
    rows: Longs  # of the tile
    leaves: Longs  # per row, in the tree at hand
    n_rows: int
    n_points: int
    stopped: bool  # set from outside, to end the work early

    path: Splits
    edges: Edges
    latest: Ints  # per player: its last edge in the path, or 0
    keys: Longs  # a vector per column, copied from the tile when first needed
    has_keys: Ints
    right_leaf: Floats  # per channel; zero between uses

    sums: Sums
    n_sums: int
    last_sum: Ints  # per channel, or -1

    # Per row of the tile, sums over its trees.
    values: Floats  # players by width
    base: Floats  # of the mean leaves
    totals: Floats  # of the leaves that it reaches
    counts: Floats  # of the trees

    accounts: Accounts
    n_accounts: int
    account_of: Longs  # per player and channel, or -1

    points: Floats
    factors: Floats  # per level, and once more for the pass at hand: two numbers per point
    follows: Floats  # a vector per edge: 1 if the row meets all of its player's conditions so far, else 0
    reach: Floats  # a sheet per level: the chance of reaching its split, times the point's weight
    sheets: Floats
    credits: Floats  # a vector per account

    @classmethod
    def empty(cls, trees: Trees, survey: Survey, n_players: int, tile_rows: int, size: int) -> "Block":
        """Room for the worst case. Pages that no walk touches cost nothing."""
        n_columns, width, levels = len(trees.layout.levels), trees.width, survey.depth + 1
        sheet = size * min(MOST_POINTS, survey.n_points)
        sums = np.zeros(min(levels * width, len(trees.amounts) + len(trees.nodes)), SUM)
        sums["sheet"] = np.arange(len(sums)) * sheet
        n_accounts = min(n_players, len(trees.nodes)) * width
        floats = _carve(
            cls.fields["reach"].annotation.__metadata__[0],
            points=MOST_POINTS,
            factors=2 * (levels + 1) * MOST_POINTS,
            follows=2 * levels * size,
            reach=levels * sheet,
            sheets=len(sums) * sheet,
            credits=n_accounts * size,
        )
        floats["points"][:] = 0.5
        floats["follows"][:size], floats["follows"][size:] = 1.0, 0.0
        return cls(
            size=size,
            n_rows=0,
            n_points=0,
            n_sums=0,
            n_accounts=0,
            stopped=False,
            rows=np.zeros(size, np.int64),
            leaves=np.zeros(size, np.int64),
            path=np.zeros(levels, SPLIT),
            edges=np.ones(2 * levels, EDGE),
            latest=np.zeros(n_players, np.int32),
            keys=np.empty(n_columns * size, np.int64),
            has_keys=np.zeros(n_columns, np.int32),
            right_leaf=np.zeros(width),
            sums=sums,
            last_sum=np.full(width, -1, np.int32),
            values=np.empty((tile_rows, n_players, width)),
            base=np.empty((tile_rows, width)),
            totals=np.empty((tile_rows, width)),
            counts=np.empty(tile_rows),
            accounts=np.empty(n_accounts, ACCOUNT),
            account_of=np.full(n_players * width, -1, np.int64),
            **floats,
        )


class SingleBlock(Block):
    """In single precision, where each instruction serves twice the rows."""

    points: Singles
    factors: Singles
    follows: Singles
    reach: Singles
    sheets: Singles
    credits: Singles


def _carve(dtype: np.dtype, **lengths: int) -> dict[str, Any]:
    """Arrays that each start on a cache line, so that no load of lanes spans two."""
    line = _CACHE_LINE // dtype.itemsize
    space = np.empty(sum(lengths.values()) + line * (len(lengths) + 1), dtype)
    start, arrays = -space.ctypes.data % _CACHE_LINE // dtype.itemsize, {}
    for name, length in lengths.items():
        arrays[name] = space[start : start + length]
        start += math.ceil(length / line) * line
    return arrays
