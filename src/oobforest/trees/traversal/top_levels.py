"""The top of a tree, copied into a form that is quicker to walk: complete, and with no links to follow."""

from typing import TypeAlias

import numpy as np

from oobforest.compiled.bits import bit_length
from oobforest.compiled.buffers import Ints, Longs, prefetch
from oobforest.compiled.kernels import inline, step
from oobforest.compiled.structs import Struct
from oobforest.trees.nodes import ROUTE_BITS, Trees
from oobforest.trees.traversal.tiles import Tile, child, tile_key

ABREAST = 8  # rows that go down together, so that none waits for its own last step
_MOST_LEVELS = 11
_FEWEST_ROWS = 128
_CACHED_CELLS = 2**18  # the rows of a larger tile are fetched ahead
Four: TypeAlias = tuple[int, int, int, int]


class TopLevels(Struct):
    """The root is at place 2, and the children of place i are at 2i - 1 and 2i."""

    depth: int = 0
    whole: bool = False  # whether it reaches every leaf
    cuts: Longs
    columns: Ints
    tests: Ints
    nodes: Longs  # the node at each place

    @classmethod
    def empty(cls, n_rows: int) -> "TopLevels":
        places = (1 << min(n_rows.bit_length(), _MOST_LEVELS)) + 1
        longs, ints = np.empty(3 * places, np.int64), np.empty((2, places), np.int32)
        return cls(cuts=longs[:places], columns=ints[0], tests=ints[1], nodes=longs[places:])


@step
def copy_top_levels(top: TopLevels, trees: Trees, tree: int, n_rows: int) -> None:
    """Copy as many levels as this many rows repay. A leaf stands for both of its children."""
    root, nodes = trees.roots[tree], top.nodes
    depth = min(bit_length(n_rows) - 2, bit_length(trees.roots[tree + 1] - root) - 1, _MOST_LEVELS)
    top.depth = depth = depth if n_rows >= _FEWEST_ROWS else 0
    nodes[2] = root
    for place in range(2, (1 << depth) + 1):
        here = nodes[place]
        node = trees.nodes[here]
        top.cuts[place], top.tests[place] = tile_key(node.cut), node.test
        top.columns[place] = node.test >> ROUTE_BITS
        nodes[2 * place - 1] = here + node.left
        nodes[2 * place] = here + node.left + (node.left != 0)
    place = 2 << depth
    while place > 1 << depth and trees.nodes[nodes[place]].left == 0:
        place -= 1
    top.whole = depth > 0 and place == 1 << depth


@inline
def _down(top: TopLevels, place: int, row: Longs, routed: bool) -> int:
    return child(2 * place, top.cuts[place], top.tests[place], row[top.columns[place]], routed)


@inline
def _four_down(top: TopLevels, places: Four, rows: tuple[Longs, ...], routed: bool) -> Four:
    return (
        _down(top, places[0], rows[0], routed),
        _down(top, places[1], rows[1], routed),
        _down(top, places[2], rows[2], routed),
        _down(top, places[3], rows[3], routed),
    )


@inline
def _four_rows(tile: Tile, rows: Longs) -> tuple[Longs, ...]:
    keys, stride = tile.keys, tile.stride
    return (
        keys[rows[0] * stride :],
        keys[rows[1] * stride :],
        keys[rows[2] * stride :],
        keys[rows[3] * stride :],
    )


@inline
def _fetch_rows(tile: Tile, rows: Longs) -> None:
    for i in range(len(rows)):
        prefetch(tile.keys, rows[i] * tile.stride + 1)
        prefetch(tile.keys, rows[i] * tile.stride + tile.stride - 1)


@inline
def _cross(top: TopLevels, tile: Tile, rows: Longs, count: int, out: Longs, routed: bool) -> None:
    nodes, depth = top.nodes, top.depth
    for i in range(0, count, ABREAST):
        some, others = _four_rows(tile, rows[i:]), _four_rows(tile, rows[i + 4 :])
        if tile.n_rows * tile.stride > _CACHED_CELLS:
            _fetch_rows(tile, rows[i + 2 * ABREAST : i + 3 * ABREAST])
        a = b = (2, 2, 2, 2)
        for _ in range(depth):
            a, b = _four_down(top, a, some, routed), _four_down(top, b, others, routed)
        out[i], out[i + 1], out[i + 2], out[i + 3] = nodes[a[0]], nodes[a[1]], nodes[a[2]], nodes[a[3]]
        out[i + 4], out[i + 5], out[i + 6], out[i + 7] = nodes[b[0]], nodes[b[1]], nodes[b[2]], nodes[b[3]]


@step
def cross_top_levels(top: TopLevels, tile: Tile, rows: Longs, count: int, out: Longs) -> None:
    """The node at which each row comes out. Both buffers must be padded to a multiple of ABREAST."""
    if tile.routed:
        _cross(top, tile, rows, count, out, True)
    else:
        _cross(top, tile, rows, count, out, False)
