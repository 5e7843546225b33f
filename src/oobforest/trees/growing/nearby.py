"""Growing a subtree on a copy of its rows. In a large table they lie so far apart that each read is slow.

A second grower shares all of the first's working space, but has a table of its own that stays in cache.
"""

import copy

import numpy as np

from oobforest.compiled.buffers import as_longs, prefetch
from oobforest.compiled.callbacks import callback
from oobforest.data.bins import write_codes
from oobforest.data.ranks import column_ranks, rank_at, top_rank
from oobforest.trees.splitting.state import Grower

# A bag must be so many times the largest copy, and a node so many times smaller is soon in cache anyway.
LARGE_BAG, SMALLEST_COPY = 4, 64
_CODES_IN_CACHE = 2**19
_COLUMNS_PER_TRIAL = 8  # with more, most of a copy would never be read
_AHEAD, _BLOCK, _LINE, _SLACK = 16, 256, 64, 64


def rows_to_copy(g: Grower) -> int:
    """At most, at one time; or 0 if this grower would not gain by it."""
    n_columns, most = len(g.columns), _CODES_IN_CACHE // max(len(g.columns), 16)
    suits = g.plain and g.ranks.stride and not g.response.relabel
    gains = g.ranks.n_rows > LARGE_BAG * most and n_columns <= _COLUMNS_PER_TRIAL * g.options.max_features
    return most if suits and gains else 0


def nearby_grower(g: Grower) -> Grower:
    """`g` itself, if it makes no copies."""
    n_rows = rows_to_copy(g)
    if not n_rows:
        return g
    g.parts.copy_rows, g.most_copied = copy_rows.address, n_rows
    near = copy.copy(g)
    near.ranks, near.response = copy.copy(g.ranks), copy.copy(g.response)
    near.ranks.n_rows, near.response.values, near.weights = n_rows, np.empty(n_rows), np.empty(n_rows)
    near.ranks.packed = np.empty(n_rows * g.ranks.stride + _SLACK, np.uint8)
    near.ranks.codes = np.empty(n_rows * len(g.columns), np.uint8)
    near.frontier, near.stored = np.empty((2, n_rows), np.int32)
    return near


@callback
def copy_rows(g: Grower, near: Grower, start: int, stop: int) -> None:
    """Number a node's rows from 0 in the nearby table. `near.stored` keeps their own numbers."""
    rows, ranks, stride = g.rows[start:stop], g.batch.offsets, g.ranks.stride
    for first in range(0, len(rows), _BLOCK):
        last = min(first + _BLOCK, len(rows))
        for i in range(first, last):
            row, ahead = rows[i], rows[min(i + _AHEAD, len(rows) - 1)]
            for byte in range(0, stride + _LINE - 1, _LINE):
                prefetch(g.ranks.packed, ahead * stride + min(byte, stride - 1))
            prefetch(g.weights, ahead)
            prefetch(g.response.values, ahead)
            source, target = (
                as_longs(g.ranks.packed[row * stride :]),
                as_longs(near.ranks.packed[i * stride :]),
            )
            for word in range((stride + 7) >> 3):
                target[word] = source[word]
            near.weights[i], near.response.values[i] = g.weights[row], g.response.values[row]
            near.stored[i], rows[i] = row, i
        for column in range(len(g.columns)):
            own, codes = column_ranks(near.ranks, column), near.ranks.codes[column * near.ranks.n_rows :]
            for i in range(first, last):
                ranks[i - first] = rank_at(own, i)
            write_codes(ranks[: last - first], top_rank(g.ranks, column), codes[first:])
    near.bag_weight, near.min_leaf_weight = g.bag_weight, g.min_leaf_weight
    near.whole_weights, near.counting = g.whole_weights, g.counting
