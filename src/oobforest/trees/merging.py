"""Adding up the trees that differ only in their leaves' values, so that a row walks one of them.

Each bag of a self-tuning forest has a tree for each column's effect, and all bags share those trees' splits.
"""

import numpy as np

from oobforest.compiled.bits import bits_to_float, float_to_bits
from oobforest.compiled.buffers import Longs
from oobforest.compiled.kernels import inline, kernel
from oobforest.data.keys import INFINITY
from oobforest.trees.assembling import interleave
from oobforest.trees.nodes import COUNT, Trees

_WORTHWHILE = 0.75  # the largest share of the trees that may remain, since the forest is copied


@inline
def _alike(trees: Trees, one: int, other: int) -> bool:
    """They have as many nodes. Leaves that hold vectors must hold the same channels in the same places."""
    ours, theirs, same = trees.nodes[trees.roots[one] :], trees.nodes[trees.roots[other] :], True
    for i in range(trees.roots[one + 1] - trees.roots[one]):
        same &= ours[i].test == theirs[i].test
        if ours[i].left > 0:
            same &= ours[i].cut == theirs[i].cut
        elif trees.width > 1:  # only full vectors will do: a pure leaf's value is not read from its entry
            same &= (ours[i].cut == theirs[i].cut) & (ours[i].cut & COUNT == trees.width)
    size = trees.layout.order_starts[len(trees.layout.levels)]
    for i in range(size):
        same &= trees.orders[one * size + i] == trees.orders[other * size + i]
    first, second = trees.entry_starts[one], trees.entry_starts[other]
    n_entries = trees.entry_starts[one + 1] - first
    if n_entries != trees.entry_starts[other + 1] - second:
        return False
    for i in range(n_entries):
        same &= trees.channels[first + i] == trees.channels[second + i]
    return same


@kernel
def _check_twins(trees: Trees, twins: Longs) -> None:
    for tree in range(len(twins)):
        if twins[tree] != tree and not _alike(trees, tree, twins[tree]):
            twins[tree] = tree


@kernel
def _add_twins(trees: Trees, sources: Longs, merged: Trees, targets: Longs) -> None:
    for i in range(len(sources)):
        tree, target = sources[i], targets[i]
        ours, theirs = trees.nodes[trees.roots[tree] :], merged.nodes[merged.roots[target] :]
        for node in range(trees.roots[tree + 1] - trees.roots[tree] if trees.width == 1 else 0):
            if ours[node].left == 0:
                total = bits_to_float(theirs[node].cut) + bits_to_float(ours[node].cut)
                theirs[node].cut = float_to_bits(total)
        first, amounts = trees.entry_starts[tree], merged.amounts[merged.entry_starts[target] :]
        for entry in range(trees.entry_starts[tree + 1] - first):
            amounts[entry] += trees.amounts[first + entry]


def merged(trees: Trees) -> Trees:
    """Fewer trees with the same sum, or the very same trees if little can be gained. Only for walking."""
    numbers, roots, sizes = np.arange(len(trees)), trees.nodes[trees.roots[:-1]], np.diff(trees.roots)
    is_lookup = (roots["cut"] == INFINITY) & (roots["test"] & 1 == 1)
    if not is_lookup.any():
        return trees
    kinds = np.where(is_lookup | (sizes == 1), sizes << 32 | roots["test"], -1 - numbers)
    _, firsts, places = np.unique(kinds, return_index=True, return_inverse=True)
    twins = firsts[places]
    _check_twins(trees, twins)
    kept = twins == numbers
    if kept.mean() > _WORTHWHILE:
        return trees
    runs = np.flatnonzero(np.diff(kept, prepend=False, append=False)).reshape(-1, 2)
    fewer = interleave([trees.part(range(*run)) for run in runs.tolist()], 1)
    if len(runs) == 1:  # it shares the forest's memory
        fewer.nodes, fewer.amounts = fewer.nodes.copy(), fewer.amounts.copy()
    _add_twins(trees, numbers[~kept], fewer, (np.cumsum(kept) - 1)[twins[~kept]])
    return fewer
