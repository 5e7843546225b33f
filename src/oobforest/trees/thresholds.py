"""Thresholds: midway between the in-bag values on each side of a cut.

A split on a thinned column holds those two ranks in place of a threshold, until its forest is grown.
"""

from collections import ChainMap
from collections.abc import Callable

import numpy as np

from oobforest.compiled.bits import pick
from oobforest.compiled.buffers import Array, Bytes, Longs
from oobforest.compiled.kernels import inline, kernel
from oobforest.compiled.scratch import scratch
from oobforest.compiled.threads import in_order, slices, with_scratch
from oobforest.data.keys import INFINITY, key_number, number_key
from oobforest.data.ranks import Ranks
from oobforest.data.thinning import Kept, marked, recall_keys, replace_keys, thinned, thinned_columns
from oobforest.trees.nodes import ROUTE_BITS, Nodes

_NODES_AT_ONCE = 1024
_RANK = 2**32 - 1


@inline
def pending(below: int, above: int) -> int:
    """A cut between two ranks."""
    return below << 32 | above


@inline
def threshold(keys: Longs, cut: int) -> int:
    """Of a pending cut, given its column's keys. Neighbouring floats give the upper one."""
    below, above = keys[cut >> 32], keys[cut & _RANK]
    return min(max(number_key(key_number(below) / 2 + key_number(above) / 2), below + 1), above)


@kernel
def _place(nodes: Nodes, starts: Longs, keys: Longs, wanted: Bytes, lists: Longs) -> None:
    """`starts` says where a column's keys are, counting columns from 1, or is -1 if they are not here."""
    found, lows, spans = lists, lists[_NODES_AT_ONCE:], lists[2 * _NODES_AT_ONCE :]
    for first in range(0, len(nodes), _NODES_AT_ONCE):
        count = 0
        for index in range(first, min(first + _NODES_AT_ONCE, len(nodes))):
            found[count] = index
            count += (starts[nodes[index].test >> ROUTE_BITS] >= 0) & (nodes[index].cut != INFINITY)
        for i in range(count):
            node = nodes[found[i]]
            start, below, above = starts[node.test >> ROUTE_BITS], node.cut >> 32, node.cut & _RANK
            node.cut, lows[i], spans[i] = threshold(keys[start:], node.cut), start + below, above - below
        # Bisect for the first key at or above each threshold, all in step so that cache misses overlap.
        while count and len(wanted):
            left = 0
            for i in range(count):
                index, low, half = found[i], lows[i], spans[i] >> 1
                low = pick(keys[low + half] < nodes[index].cut, low + half, low)
                wanted[pick(half == 0, low + 1, 0)] = 1
                found[left], lows[left], spans[left] = index, low, spans[i] - half
                left += half > 0
            count = left


def place_thresholds(nodes: Array, ranks: Ranks, read_column: Callable[[int], Array], threads: int) -> None:
    """Give new nodes their thresholds on thinned columns, and keep the keys that those need."""
    columns, room = thinned_columns(ranks), ranks.n_rows + 64
    keep_all = len(nodes) > len(columns) * ranks.n_rows  # beside such a forest, the keys weigh little

    def work(batch: range, keys: Array) -> dict[int, Kept]:
        wanted = np.zeros((len(batch), room), bool)
        starts, sizes = np.full(len(ranks.levels) + 1, -1), {}
        for place, column in enumerate(columns[batch].tolist()):
            values, before = np.ascontiguousarray(read_column(column), float), marked(ranks, column)
            starts[column + 1], wanted[place, : len(before)] = place * room, before
            sizes[column] = recall_keys(ranks, column, values, keys[place])
        _place(
            nodes,
            starts,
            keys,
            wanted[: 0 if keep_all else None].view(np.uint8),
            np.empty(3 * _NODES_AT_ONCE, np.int64),
        )
        return {
            column: (own[:size].copy(), np.empty(0, np.int64))
            if keep_all
            else thinned(own[:size], chosen[:size])
            for (column, size), own, chosen in zip(sizes.items(), keys, wanted, strict=False)
        }

    # Each batch of columns costs a pass over the nodes, so batches grow with the forest.
    batches = slices(len(columns), max(1, min(len(nodes) // 4 // room, -(-len(columns) // threads))))
    run = with_scratch(work, lambda: scratch(len(batches[0]), room, dtype=np.int64), threads)
    replace_keys(ranks, dict(ChainMap(*in_order(run, batches, threads))))
