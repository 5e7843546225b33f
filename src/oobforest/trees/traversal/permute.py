"""How the out-of-bag votes change when a set of columns takes its values from other rows.

A tile holds each row and its twin, whose columns all come from donors. A row walks again for a set only
from the first node at which the twin's value would have sent it the other way.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from oobforest.compiled.bits import pick
from oobforest.compiled.buffers import Array, Bytes, Floats, Longs, prefetch
from oobforest.compiled.kernels import inline, kernel
from oobforest.compiled.structs import Struct
from oobforest.data.ranks import Ranks
from oobforest.runtime.threads import even_size, in_order, slices, with_scratch
from oobforest.trees.nodes import ROUTE_BITS, Trees
from oobforest.trees.traversal.tiles import Tile, apply_order, child, row_length, tile_key
from oobforest.trees.traversal.votes import add_leaf
from oobforest.trees.traversal.walk import OOBMask, queue_rows
from oobforest.trees.traversal.walkers import BLOCK, Walkers, descend

Result = TypeVar("Result")
_CELLS_PER_TILE, _MOST_CELLS = 2**17, 2**21
_ABREAST = 2 * BLOCK  # walk side by side


class Changes(NamedTuple):
    """For each pair of a row and a set that any tree noticed, the change in the sum of the votes."""

    rows: Array
    sets: Array
    sums: Array


class _Detours(Struct):
    n_sets: int
    walkers: Walkers
    stamps: Longs  # per row of a block and set: the last block in which the set took a detour
    stamp: int = 0
    homes: Longs  # per detour: its row's place in the block
    noticed: Bytes  # rows by sets
    sums: Floats  # rows by sets by width


@inline
def _walk_rows(trees: Trees, tile: Tile, plain: Walkers, size: int, detours: _Detours, routed: bool) -> int:
    """Walk some rows to their leaves, and then the detours that it passed. Returns their number."""
    queue, keys, n_sets, live, count = detours.walkers, tile.keys, detours.n_sets, size, 0
    walking, stamp, twin = plain.block, detours.stamp + 1, detours.walkers.twin
    detours.stamp = stamp
    for i in range(live):
        walking[i] = i
    while live:
        kept = 0
        for i in range(live):
            place = walking[i]
            row, here = plain.rows[place], plain.nodes[place]
            node = trees.nodes[here]
            cell, group = row * tile.stride + (node.test >> ROUTE_BITS), queue.set_of[node.test >> ROUTE_BITS]
            cut = tile_key(node.cut)
            own = child(here + node.left + 1, cut, node.test, keys[cell], routed)
            other = child(here + node.left + 1, cut, node.test, keys[cell + twin], routed)
            mark = place * (n_sets + 1) + group
            parts = (own != other) & (detours.stamps[mark] != stamp)
            detours.stamps[mark] = pick(parts, stamp, detours.stamps[mark])
            queue.rows[count], queue.nodes[count], queue.tags[count] = row, other, group
            detours.homes[count] = place
            count += parts
            plain.nodes[place], walking[kept] = own, place
            prefetch(trees.nodes, own)
            kept += node.left != 0
        live = kept
    descend(trees, tile, queue, count, routed, True)
    return count


@kernel
def _add_changes(trees: Trees, mask: OOBMask, tile: Tile, plain: Walkers, detours: _Detours) -> None:
    queue = detours.walkers
    plain.tree = 0
    while plain.tree < len(trees.roots) - 1:
        tree = plain.tree
        size = queue_rows(trees, mask, tile, plain, 0, _ABREAST)
        for shift in (0, queue.twin):
            apply_order(tile, trees, tree, plain.rows[:size], shift)
        if tile.routed:
            count = _walk_rows(trees, tile, plain, size, detours, True)
        else:
            count = _walk_rows(trees, tile, plain, size, detours, False)
        for i in range(count):
            own, other = trees.nodes[plain.nodes[detours.homes[i]]].cut, trees.nodes[queue.nodes[i]].cut
            if own != other:
                pair = queue.rows[i] * detours.n_sets + queue.tags[i]
                detours.noticed[pair] = 1
                add_leaf(trees, tree, other, 1.0, detours.sums[pair * trees.width :])
                add_leaf(trees, tree, own, -1.0, detours.sums[pair * trees.width :])


def vote_changes(
    trees: Trees,
    ranks: Ranks,
    mask: OOBMask,
    sets: list[list[int]],
    donors: Callable[[range], Array],
    threads: int,
    reduce: Callable[[Changes], Result],
) -> Iterator[Result]:
    """Reduce the changes of each tile. Sets must not overlap. `donors` gives sets by rows."""
    n_sets, stride = len(sets), row_length(trees.layout)
    set_of = np.full(stride, n_sets, np.int32)  # the other columns are their own donors
    for number, columns in enumerate(sets):
        set_of[np.add(columns, 1)] = number
    cells = 2 * stride + n_sets * trees.width
    # A tile should stay in cache, but have rows enough to be worth reading the trees for.
    capacity = max(16, min(max(_CELLS_PER_TILE // cells, 320), _MOST_CELLS // cells, 2**22 // len(trees)))
    capacity = even_size(ranks.n_rows, capacity, threads)

    def build() -> tuple[Tile, Walkers, _Detours]:
        queue = Walkers.empty(0, _ABREAST * n_sets)
        queue.set_of = set_of
        detours = _Detours(
            n_sets=n_sets,
            walkers=queue,
            stamps=np.zeros(_ABREAST * (n_sets + 1), np.int64),
            homes=np.empty(len(queue.rows), np.int64),
            noticed=np.zeros(capacity * n_sets, np.uint8),
            sums=np.zeros((capacity * n_sets, trees.width)),
        )
        return Tile.empty(trees.layout, 2 * capacity), Walkers.empty(0, _ABREAST), detours

    def work(stretch: range, scratch: tuple[Tile, Walkers, _Detours]) -> Result:
        tile, plain, detours = scratch
        tile.fill_with_twins(ranks, stretch, donors(stretch), set_of)
        detours.walkers.twin = len(stretch) * stride
        _add_changes(trees, mask, tile, plain, detours)
        pairs = np.flatnonzero(detours.noticed.view(bool))
        changes = Changes(stretch.start + pairs // n_sets, pairs % n_sets, detours.sums.take(pairs, axis=0))
        detours.noticed.fill(0)
        detours.sums.fill(0)
        return reduce(changes)

    return in_order(with_scratch(work, build, threads), slices(ranks.n_rows, capacity), threads)
