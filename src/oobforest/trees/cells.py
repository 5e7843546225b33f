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
_ROWS_IN_CACHE = 256  # whose samples are gathered together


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
def _sample(
    drawn: Drawn, cells: Ints, first_tree: int, places: Longs, before: Floats, totals: Floats, out: Codes
) -> None:
    """`out` has a spare column, and starts at zero, as `totals` does. `places` and `before` are scratch.

    Each pass is apart, since a store whose address comes late holds up the loads that follow it.
    """
    width = len(out) // len(totals)
    for tree in range(len(drawn.starts) - 1):
        first, stop = drawn.starts[tree], drawn.starts[tree + 1]
        nodes, weights, codes = drawn.nodes[first:stop], drawn.weights[first:stop], drawn.codes[first:stop]
        offset = (0.5 + (first_tree + tree) * _GOLDEN_RATIO) % 1
        for i in range(len(nodes)):
            places[i] = cells[nodes[i]]
        for i in range(len(nodes)):
            before[i] = totals[places[i]]
            totals[places[i]] = before[i] + weights[i]
        for i in range(len(nodes)):
            slot = math.ceil(before[i] / totals[places[i]] * (width - 1) - offset)
            places[i] = places[i] * width + max(0, min(slot, width - 1))
        # A row claims the next sample. If its weight ends short of it, the next row takes it over.
        for i in range(len(nodes)):
            out[places[i]] = codes[i]
    for column in range(1, width - 1):  # a heavy row holds several samples
        for at in range(column, len(out), width):
            out[at] = max(out[at], out[at - 1])


def sample_cells(drawn: Drawn, cells: Array, n_cells: int, per_cell: int, first_tree: int) -> Array:
    """Cells by samples: evenly spaced weighted quantiles of the codes, at other levels in each tree."""
    out, totals = np.zeros((n_cells, per_cell + 1), np.uint16), np.zeros(n_cells)
    largest_bag = np.diff(drawn.starts).max()
    _sample(drawn, cells, first_tree, np.empty(largest_bag, np.int64), np.empty(largest_bag), totals, out)
    if not totals.all():
        raise EmptyCell("These trees were grown on other rows.")
    return np.ascontiguousarray(out[:, :-1])


def gather_samples(
    trees: Trees, leaves: Array, cells: Array, samples: Array, counts: Array, out: Array
) -> None:
    """Append to each row of `out` its cells' samples. `leaves` is trees by rows, with -1 for none."""
    sources, targets = np.empty((2, _ROWS_IN_CACHE), np.int64)
    _gather(trees.roots, leaves, cells, samples, samples.shape[1], sources, targets, counts, out)


@kernel
def _gather(
    roots: Longs,
    leaves: Ints,
    cells: Ints,
    samples: Codes,
    per_cell: int,
    sources: Longs,
    targets: Longs,
    counts: Ints,
    out: Ints,
) -> None:
    n_rows, width = len(counts), len(out) // max(len(counts), 1)
    for first in range(0, n_rows, _ROWS_IN_CACHE):
        for tree in range(len(roots) - 1):
            own_leaves, own_cells, n_found = leaves[tree * n_rows :], cells[roots[tree] :], 0
            for row in range(first, min(first + _ROWS_IN_CACHE, n_rows)):  # no branch, as juries are random
                leaf, count = own_leaves[row], counts[row]
                sources[n_found], targets[n_found] = own_cells[max(leaf, 0)] * per_cell, row * width + count
                counts[row] = count + per_cell * (leaf >= 0)
                n_found += leaf >= 0
            for column in range(per_cell):
                for i in range(n_found):
                    out[targets[i] + column] = samples[sources[i] + column]
