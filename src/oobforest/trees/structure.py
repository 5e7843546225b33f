"""One tree as plain arrays, under scikit-learn's names."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from oobforest.compiled.buffers import Array
from oobforest.data.keys import key_numbers
from oobforest.tasks.base import Task
from oobforest.trees.node_sums import node_sums, note_depths, roll_up
from oobforest.trees.nodes import FEW_LEVELS, ROUTE_BITS, Trees

_NO_CHILD, _UNDEFINED = -1, -2
_WALKS_AT_ONCE = 2**22


def frozen(array: Array) -> Array:
    array.flags.writeable = False
    return array


class TreeStructure:
    """A row goes left if `x[feature] < exact_threshold`.

    A split on a category has a NaN threshold: see `levels_left`.
    """

    def __init__(self, tree: Trees, task: Task) -> None:
        self._tree, self._task, self._splits = tree, task, tree.nodes["left"] > 0
        self.node_count, self.n_leaves = len(tree.nodes), len(tree.gains) + 1
        self.n_features, self.n_outputs = len(tree.layout.levels), task.outputs
        self.n_classes = frozen(np.diff(task.starts))
        self.max_n_classes = int(self.n_classes.max())

    @cached_property
    def children_left(self) -> Array:
        return frozen(
            np.where(self._splits, np.arange(self.node_count) + self._tree.nodes["left"], _NO_CHILD)
        )

    @cached_property
    def children_right(self) -> Array:
        return frozen(self.children_left + self._splits)

    @cached_property
    def feature(self) -> Array:
        return frozen(
            np.where(self._splits, (self._tree.nodes["test"] >> ROUTE_BITS).astype(np.intp) - 1, _UNDEFINED)
        )

    @cached_property
    def is_categorical(self) -> Array:
        return frozen(self._splits & (self._tree.layout.levels[np.maximum(self.feature, 0)] > 0))

    @cached_property
    def exact_threshold(self) -> Array:
        numbers = np.where(self._splits, key_numbers(self._tree.nodes["cut"]), _UNDEFINED)
        return frozen(np.where(self.is_categorical, np.nan, numbers))

    @cached_property
    def missing_go_to_left(self) -> Array:
        return frozen((self._splits & (self._tree.nodes["test"] & 1 == 0)).astype(np.uint8))

    def level_places(self, column: int) -> Array:
        """For a category of many levels, each one's place in this tree's order, or 0 if the bag lacked it."""
        starts = self._tree.layout.order_starts
        return self._tree.orders[starts[column] + 1 : starts[column + 1]]

    def first_place_right(self, node: int) -> int:
        """For a split on such a category, the lowest place that goes right."""
        return min(int(self._tree.nodes["cut"][node]), int(self._tree.layout.levels[self.feature[node]]) + 1)

    def levels_left(self, node: int) -> Array:
        """For a split on a category, whether each of its levels goes left."""
        n_levels = self._tree.layout.levels[self.feature[node]]
        if n_levels <= FEW_LEVELS:
            return int(self._tree.nodes["test"][node]) >> np.arange(1, n_levels + 1) & 1 == 0
        places = self.level_places(self.feature[node])
        return np.where(places > 0, places < self.first_place_right(node), self.missing_go_to_left[node] > 0)

    def goes_left(self, nodes: Array, values: Array) -> Array:
        """Whether each encoded value goes left at its split."""
        layout, splits = self._tree.layout, self._tree.nodes[nodes]
        n_levels, known = layout.levels[self.feature[nodes]], ~np.isnan(values)
        left = values < self.exact_threshold[nodes]
        few, many = known & (n_levels > 0) & (n_levels <= FEW_LEVELS), known & (n_levels > FEW_LEVELS)
        left[few] = splits["test"][few] >> (values[few].astype(np.intp) + 1) & 1 == 0
        places = self._tree.orders[
            layout.order_starts[self.feature[nodes[many]]] + values[many].astype(np.intp) + 1
        ]
        left[many], known[many] = places < splits["cut"][many], places > 0
        return np.where(known, left, self.missing_go_to_left[nodes] > 0)

    def mean_given(self, points: Array, columns: Array) -> Array:
        """Each encoded row's mean estimate, when other columns send it both ways as they did the bag."""
        sums, given = np.zeros((len(points), self._task.channels)), np.isin(self.feature, columns)
        covers, step = self.weighted_n_node_samples, 1 + _WALKS_AT_ONCE // self.n_leaves
        for first in range(0, len(points), step):
            rows = np.arange(first, min(first + step, len(points)))
            nodes, shares = np.zeros(len(rows), np.intp), np.ones(len(rows))
            while len(rows):
                ended = ~self._splits[nodes]
                np.add.at(sums, rows[ended], shares[ended, None] * self.estimates[nodes[ended]])
                rows, nodes, shares = rows[~ended], nodes[~ended], shares[~ended]
                lefts, asked = self.children_left[nodes], given[nodes]
                to_left = covers[lefts] / covers[nodes]
                to_left[asked] = self.goes_left(nodes[asked], points[rows[asked], self.feature[nodes[asked]]])
                shares = np.append(shares * to_left, shares * (1 - to_left))
                taken = shares > 0
                rows, nodes = np.tile(rows, 2)[taken], np.append(lefts, lefts + 1)[taken]
                shares = shares[taken]
        return sums

    def _totals(self, at_leaves: Any, at_splits: Any = 0) -> Array:
        totals = np.empty(self.node_count)
        totals[~self._splits], totals[self._splits] = at_leaves, at_splits
        roll_up(self._tree.nodes, totals)
        return totals

    @cached_property
    def n_node_samples(self) -> Array:
        return frozen(self._totals(self._tree.leaves["rows"]).astype(np.intp))

    @cached_property
    def weighted_n_node_samples(self) -> Array:
        return frozen(self._totals(self._tree.leaves["weight"]))

    @cached_property
    def impurity(self) -> Array:
        leaves = self._tree.leaves
        return frozen(
            self._totals(leaves["weight"].astype(float) * leaves["impurity"], self._tree.gains)
            / self.weighted_n_node_samples
        )

    @cached_property
    def estimates(self) -> Array:
        """Nodes by channels. A split holds the weighted mean of its leaves."""
        sums = node_sums(self._tree)
        means = sums[:, 1:-1] / sums[:, :1]
        if self._tree.width == 1:  # to the last bit
            means[~self._splits, 0] = self._tree.nodes["cut"][~self._splits].view(np.float64)
        return frozen(self._task.estimates(means))

    @cached_property
    def value(self) -> Array:
        value = np.zeros((self.node_count, self.n_outputs, self.max_n_classes))
        for output, part in enumerate(self._task.split(self.estimates)):
            value[:, output, : part.shape[1]] = part
        return frozen(value)

    def compute_node_depths(self) -> Array:
        """The root's is 1."""
        depths = np.empty(self.node_count, np.int32)
        note_depths(self._tree.nodes, depths)
        return depths + 1

    @cached_property
    def max_depth(self) -> int:
        return int(self.compute_node_depths().max()) - 1

    def paths_to(self, leaves: Array) -> Any:
        """Rows by nodes: 1 where a row that ends in this leaf passes."""
        parents, splits = np.zeros(self.node_count, np.intp), np.flatnonzero(self._splits)
        parents[self.children_left[splits]] = parents[self.children_right[splits]] = splits
        ends = np.cumsum(self.compute_node_depths()[leaves])
        indices, places, nodes = np.empty(ends[-1], np.intp), ends - 1, leaves
        while len(nodes):
            indices[places] = nodes
            places, nodes = places[nodes > 0] - 1, parents[nodes[nodes > 0]]
        return sparse.csr_matrix(
            (np.ones_like(indices), indices, np.append(0, ends)), (len(leaves), self.node_count)
        )
