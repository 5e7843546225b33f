"""Giving the leaves of finished trees other values."""

import copy

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.trees.nodes import COUNT_BITS, Trees


def leaves_per_tree(trees: Trees) -> Array:
    return (np.diff(trees.roots) + 1) // 2


def with_values(trees: Trees, values: Array) -> Trees:
    """The same trees with other values in their leaves, given as leaves by width."""
    changed = copy.copy(trees)
    changed.nodes = trees.nodes.copy()
    leaves, cuts = np.flatnonzero(trees.nodes["left"] == 0), changed.nodes["cut"]
    if trees.width == 1:
        cuts[leaves] = (values[:, 0] + 0.0).view(np.int64)  # the bits of -0.0 would lead a walk astray
        return changed
    first_leaves = np.append(0, np.cumsum(leaves_per_tree(trees)))
    places = np.arange(len(leaves)) - np.repeat(first_leaves[:-1], np.diff(first_leaves))
    cuts[leaves] = places * trees.width << COUNT_BITS | trees.width
    changed.channels = np.tile(np.arange(trees.width, dtype=np.int32), len(leaves))
    changed.amounts, changed.entry_starts = values.ravel(), first_leaves * trees.width
    return changed


def scaled(trees: Trees, factors: Array) -> Trees:
    """Trees whose leaves hold vectors, each multiplied by its factor. Entries of zero stay unstored."""
    changed, width = copy.copy(trees), trees.width
    changed.nodes = trees.nodes.copy()
    # A walk takes a leaf that points among a tree's first entries for a pure one, so those are left unused.
    changed.nodes["cut"][trees.nodes["left"] == 0] += width << COUNT_BITS
    unused = np.repeat(trees.entry_starts[:-1], width)
    changed.channels = np.insert(trees.channels, unused, 0)
    changed.amounts = np.insert(trees.amounts * np.repeat(factors, np.diff(trees.entry_starts)), unused, 0)
    changed.entry_starts = trees.entry_starts + width * np.arange(len(trees) + 1)
    return changed
