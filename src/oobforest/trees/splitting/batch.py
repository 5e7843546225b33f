"""The scratch space in which small nodes are split, many at a time."""

from typing import Annotated, TypeAlias

import numpy as np

from oobforest.compiled.buffers import Array, Bytes, Ints, Longs, Singles
from oobforest.compiled.simd import LANES
from oobforest.compiled.structs import Struct
from oobforest.primitives.networks import BLOCK, sorting_networks
from oobforest.runtime.scratch import scratch
from oobforest.trees.nodes import FEW_LEVELS

PLACE_BITS = 6  # a cell is a key, and below it the row's place in its subtree
PLACE = (1 << PLACE_BITS) - 1
MOST_ROWS = PLACE  # in a small node; one more place is for padding
MOST_WAITING = 2048  # rows; their ranks should still be in cache when their turn comes
IDLE = MOST_WAITING + 2 * (PLACE + 1)  # from here on `words` is zero, for the lanes that have no trial
MOST_NODES = 64
MOST_CELLS = 2048  # a batch takes no further node once it has so many
VECTOR_BYTES = 4 * LANES

# A node of the batch, and its best trial.
ENTRY = np.dtype(
    [(name, np.int32) for name in ("draft", "size", "first", "trial")]
    + [(name, np.float64) for name in ("score", "resolution")],
    align=True,
)
Entries: TypeAlias = Annotated[Array, ENTRY]
WAITING = np.dtype([("offset", np.int64), ("weight", np.float64), ("target", np.float64)])
Waiting: TypeAlias = Annotated[Array, WAITING]


class Batch(Struct):
    """Small nodes of much the same size. A trial is one column in one of them, and takes one lane."""

    # The nodes that wait: a list for each size, linked through the drafts' `middle`.
    heads: Ints
    sizes: int = 0  # bit i is set if some have i + 1 rows
    # The rows of their subtrees, each followed by a place that weighs nothing.
    n_waiting: int = 0
    waiting: Waiting
    words: Longs
    # The rows of the batch's largest node. The others are padded with copies of a row that weigh nothing.
    size: int = 0
    n_nodes: int = 0
    nodes: Entries
    # Nodes by rows.
    offsets: Longs  # of each row's ranks
    members: Ints  # each row's place in its subtree
    word: int = 0  # random, for drawing columns
    n_trials: int = 0
    owners: Ints
    firsts: Ints  # where the owner's subtree starts in `words`
    columns: Ints
    missing: Ints  # 0 if the column has no gaps here; otherwise the side that they are tried on
    thresholds: Longs  # where they are drawn at random
    scores: Singles
    places: Ints  # of the last cell that goes left
    cells: Ints  # groups of trials by rows by lanes
    networks: Ints = sorting_networks()
    # Working space.
    differences: Bytes  # the bits in which any of a node's rows differs from the first
    in_row: Bytes  # all bits of a row's bytes, and none of those after it
    lefts: Ints
    keys: Ints
    rows: Ints
    level_sums: Longs
    level_keys: Ints  # per level; then the levels' own numbers
    squares: Singles

    @classmethod
    def empty(cls, max_features: int, stride: int) -> "Batch":
        # A trial with gaps becomes two.
        trials = 2 * (MOST_CELLS // 2 + max_features + LANES)
        cells = 2 * BLOCK * MOST_CELLS + (2 * max_features + LANES) * (MOST_ROWS + BLOCK)
        rows = MOST_NODES * MOST_ROWS + LANES
        owners, firsts, columns, missing, places = np.zeros((5, trials), np.int32)
        room = scratch(cells + 2 * LANES, dtype=np.int32)
        return cls(
            heads=np.zeros(MOST_ROWS + 1, np.int32),
            nodes=np.zeros(MOST_NODES, ENTRY),
            offsets=np.empty(rows, np.int64),
            members=np.empty(rows, np.int32),
            waiting=np.empty(IDLE, WAITING),
            words=np.zeros(IDLE + PLACE + 1, np.int64),
            owners=owners,
            firsts=firsts,
            columns=columns,
            missing=missing,
            thresholds=np.empty(trials, np.int64),
            scores=np.empty(trials, np.float32),
            places=places,
            cells=room[-room.ctypes.data // 4 % LANES :],
            differences=np.zeros(stride + 2 * VECTOR_BYTES, np.uint8),
            in_row=np.repeat(np.array([255, 0], np.uint8), [stride, VECTOR_BYTES]),
            lefts=np.empty(4 * LANES * MOST_ROWS, np.int32),
            keys=np.empty(MOST_ROWS, np.int32),
            rows=np.empty(MOST_ROWS, np.int32),
            level_sums=np.zeros(2 * FEW_LEVELS, np.int64),
            level_keys=np.append(np.zeros(FEW_LEVELS + 1), np.arange(FEW_LEVELS)).astype(np.int32),
            squares=np.empty(LANES * MOST_ROWS, np.float32),
        )
