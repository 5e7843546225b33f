"""A few training targets from each cell of each tree.

A cell is a largest node with at most so many rows, or a leaf with more. A tree's cells part its rows.
"""

import math
from typing import Annotated, TypeAlias

import numpy as np

from oobforest.compiled.bits import pick
from oobforest.compiled.buffers import Array, Floats, Ints, Longs
from oobforest.compiled.kernels import kernel
from oobforest.compiled.structs import Struct
from oobforest.trees.nodes import Nodes, Trees

Codes: TypeAlias = Annotated[Array, np.dtype(np.uint16)]  # positions in an ascending list of targets

_GOLDEN_RATIO = 0.6180339887498949  # its multiples spread most evenly between 0 and 1


class EmptyCell(ValueError):
    pass


class Drawn(Struct):
    """Some trees' training rows, in ascending order of the target."""

    starts: Longs  # where each tree's entries start, and where the last end
    nodes: Ints  # each entry's leaf, counted from the first tree's root
    weights: Floats
    codes: Codes

    @classmethod
    def of(
        cls, trees: Trees, leaves: Array, bags: Array, order: Array, weights: Array, codes: Array
    ) -> "Drawn":
        """`leaves` and `bags` are trees by rows. `weights` and `codes` are in `order`."""
        room = np.count_nonzero(bags > 0) + 1
        drawn = cls(
            starts=np.zeros(len(trees) + 1, np.int64),
            nodes=np.empty(room, np.int32),
            weights=np.empty(room),
            codes=np.empty(room, np.uint16),
        )
        _list_drawn(trees.roots, leaves, bags, order, weights, codes, drawn)
        return drawn


@kernel
def _list_drawn(
    roots: Longs, leaves: Ints, bags: Ints, order: Longs, weights: Floats, codes: Codes, drawn: Drawn
) -> None:
    entry = 0
    for tree in range(len(roots) - 1):
        for i in range(len(order)):
            at = tree * len(order) + order[i]
            drawn.nodes[entry], drawn.codes[entry] = roots[tree] + leaves[at], codes[i]
            drawn.weights[entry] = bags[at] * weights[i]
            entry += bags[at] > 0
        drawn.starts[tree + 1] = entry


@kernel
def _count_rows(nodes: Nodes, leaf_rows: Ints, sizes: Ints) -> None:
    leaf = len(leaf_rows) - 1
    for node in range(len(nodes) - 1, -1, -1):
        is_split, left = nodes[node].left > 0, node + nodes[node].left
        sizes[node] = pick(is_split, sizes[left] + sizes[left + is_split], leaf_rows[max(leaf, 0)])
        leaf -= not is_split


def node_sizes(trees: Trees) -> Array:
    """The number of training rows in each node."""
    sizes = np.zeros(len(trees.nodes), np.int32)
    _count_rows(trees.nodes, trees.leaves["rows"].astype(np.int32), sizes)
    return sizes


@kernel
def _number_cells(nodes: Nodes, sizes: Ints, most_rows: int, cells: Ints) -> int:
    count = 0
    for node in range(len(nodes)):
        is_split, left = nodes[node].left > 0, node + nodes[node].left
        is_new = (cells[node] < 0) & ((sizes[node] <= most_rows) | (left == node))
        cells[left] = cells[left + is_split] = pick(is_new, count, cells[node])
        count += is_new
    return count


def find_cells(trees: Trees, sizes: Array, most_rows: int) -> tuple[Array, int]:
    """For each node that is a leaf, the number of its cell. And the number of cells."""
    cells = np.full(len(trees.nodes), -1, np.int32)
    return cells, _number_cells(trees.nodes, sizes, most_rows, cells)


@kernel
def _sample(drawn: Drawn, cells: Ints, first_tree: int, totals: Floats, seen: Floats, out: Codes) -> None:
    """`out` has a spare column. All three arrays start at zero."""
    width = len(out) // len(totals)
    for entry in range(drawn.starts[len(drawn.starts) - 1]):
        totals[cells[drawn.nodes[entry]]] += drawn.weights[entry]
    for tree in range(len(drawn.starts) - 1):
        offset = (0.5 + (first_tree + tree) * _GOLDEN_RATIO) % 1
        for entry in range(drawn.starts[tree], drawn.starts[tree + 1]):
            # A row claims the next sample. If its weight ends short of it, the next row takes it over.
            cell = cells[drawn.nodes[entry]]
            slot = math.ceil(seen[cell] / totals[cell] * (width - 1) - offset)
            out[cell * width + max(0, min(slot, width - 1))] = drawn.codes[entry]
            seen[cell] += drawn.weights[entry]
    for cell in range(len(totals)):
        for at in range(cell * width + 1, (cell + 1) * width):  # a heavy row holds several samples
            out[at] = max(out[at], out[at - 1])


def sample_cells(drawn: Drawn, cells: Array, n_cells: int, per_cell: int, first_tree: int) -> Array:
    """Cells by samples: evenly spaced weighted quantiles of the codes, at other levels in each tree."""
    out, totals = np.zeros((n_cells, per_cell + 1), np.uint16), np.zeros(n_cells)
    _sample(drawn, cells, first_tree, totals, np.zeros(n_cells), out)
    if not totals.all():
        raise EmptyCell("These trees were grown on other rows.")
    return np.ascontiguousarray(out[:, :-1])


@kernel
def gather_samples(
    roots: Longs, leaves: Ints, cells: Ints, samples: Codes, per_cell: int, counts: Ints, out: Ints
) -> None:
    """Append to each row of `out` its cells' samples. `leaves` is trees by rows, with -1 for none."""
    n_rows, width = len(counts), len(out) // max(len(counts), 1)
    for first in range(0, n_rows, 256):  # rows whose output stays in cache
        for tree in range(len(roots) - 1):
            for row in range(first, min(first + 256, n_rows)):
                leaf = leaves[tree * n_rows + row]
                if leaf >= 0:
                    source, target = cells[roots[tree] + leaf] * per_cell, row * width + counts[row]
                    for i in range(per_cell):
                        out[target + i] = samples[source + i]
                    counts[row] += per_cell
