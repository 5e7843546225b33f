"""A forest in few bytes, for pickles and model files. Nothing is lost, and nothing unsafe gets back in."""

from typing import Any

import numpy as np

from oobforest.compiled.bits import bits_to_float, float_to_bits, pick, wrapping_add
from oobforest.compiled.buffers import Array, Bytes, Floats, Ints, Longs
from oobforest.compiled.kernels import kernel
from oobforest.data.keys import MISSING
from oobforest.trees import palette
from oobforest.trees.node_sums import link
from oobforest.trees.nodes import (
    COUNT,
    COUNT_BITS,
    LEAF,
    NODE,
    ROUTE_BITS,
    Layout,
    Nodes,
    Trees,
    join_means,
    narrowed,
)

_PLAIN = {
    "roots": np.int64,
    "channels": np.int32,
    "amounts": float,
    "entry_starts": np.int64,
    "orders": np.int32,
}


def pack_trees(trees: Trees) -> dict[str, Any]:
    """The links are left out, since they follow from the order of splits and leaves."""
    n_splits = len(trees.gains)
    # Each has a spare place, which the kernel writes to and does not keep.
    tests, (cuts, values) = (
        np.empty(n_splits + 1, np.uint32),
        np.empty((2, n_splits + len(trees) + 1), np.int64),
    )
    _take_apart(trees.nodes, tests.view(np.int32), cuts, values)
    arrays = {name: narrowed(getattr(trees, name)) for name in _PLAIN}
    arrays |= {f"leaf_{name}": field for name, field in trees.leaves.items()}
    arrays |= {"tests": tests[:n_splits], "cuts": cuts[:n_splits], "values": values[:-1]}
    packed = {name: palette.encode(array) for name, array in arrays.items()}
    packed["is_split"] = np.packbits(trees.nodes["left"] > 0)
    if trees.width > 1:
        return packed | {"gains": palette.encode(trees.gains)}
    return packed | {
        "gain_errors": palette.encode(_shift_gains(trees, trees.gains.view(np.int64).copy(), -1))
    }


def unpack_trees(packed: dict[str, Any], levels: Array, width: int) -> Trees:
    """Raises ValueError unless every index that a kernel will follow is in range."""
    is_split = np.unpackbits(packed["is_split"])
    longest = len(is_split) * (width + int(levels.sum()) + len(levels))
    arrays = {name: palette.decode(own, longest) for name, own in packed.items()}
    tests, cuts, values = arrays["tests"].astype(np.uint32, copy=False), arrays["cuts"], arrays["values"]
    is_split = is_split[: len(cuts) + len(values)]
    _require(
        len(is_split) - len(values) == np.count_nonzero(is_split) == len(tests) == len(cuts), "too few nodes"
    )
    _require(cuts.dtype == values.dtype == np.int64, "cuts of the wrong type")
    columns = tests >> ROUTE_BITS
    _require(columns.min(initial=1) >= 1 and columns.max(initial=0) <= len(levels), "a split on no column")
    _require(
        cuts.min(initial=0) >= MISSING + ROUTE_BITS and values.min() > MISSING,
        "a cut that would lead a walk astray",
    )
    nodes = np.empty(len(is_split), NODE)
    _put_together(
        nodes,
        is_split,
        np.append(tests, np.uint32(0)).view(np.int32),
        np.append(cuts, 0),
        np.append(values, 0),
    )
    gains = arrays["gains" if "gains" in arrays else "gain_errors"]
    trees = Trees(
        layout=Layout.of(levels),
        width=width,
        nodes=nodes,
        leaves={name: arrays[f"leaf_{name}"] for name in LEAF.names or ()},
        gains=gains.astype(float, copy=False)
        if "gains" in arrays
        else gains.astype(np.int64, copy=False).view(float),
        **{name: arrays[name].astype(kind, copy=False) for name, kind in _PLAIN.items()},
    )
    _check(trees, values)
    if "gains" not in arrays:
        _shift_gains(trees, trees.gains.view(np.int64), 1)
    return trees


@kernel
def _take_apart(nodes: Nodes, tests: Ints, cuts: Longs, values: Longs) -> None:
    n_splits = 0
    for i in range(len(nodes)):
        tests[n_splits], cuts[n_splits], values[i - n_splits] = nodes[i].test, nodes[i].cut, nodes[i].cut
        n_splits += nodes[i].left > 0


@kernel
def _put_together(nodes: Nodes, is_split: Bytes, tests: Ints, cuts: Longs, values: Longs) -> None:
    n_splits = 0
    for i in range(len(nodes)):
        nodes[i].cut = pick(is_split[i] > 0, cuts[n_splits], values[i - n_splits])
        nodes[i].test = pick(is_split[i] > 0, tests[n_splits], 0)
        n_splits += is_split[i]


def _shift_gains(trees: Trees, bits: Array, sign: int) -> Array:
    """Add to the bits of each gain, or take from them, those of the gain that its leaves imply.

    Under squared error the two differ only by rounding, so the differences are few and small.
    """
    room = np.empty(2 * np.diff(trees.roots).max() + 4)
    _add_implied_gains(trees.nodes, trees.roots, trees.leaves["weight"].astype(float), room, sign, bits)
    return bits


@kernel
def _add_implied_gains(
    nodes: Nodes, roots: Longs, weights: Floats, room: Floats, sign: int, bits: Longs
) -> None:
    """`room` holds each node's weight and mean."""
    split, leaf = len(bits), len(weights)
    for tree in range(len(roots) - 2, -1, -1):
        own = nodes[roots[tree] : roots[tree + 1]]
        for i in range(len(own) - 1, -1, -1):
            if own[i].left == 0:
                leaf -= 1
                room[2 * i], room[2 * i + 1] = weights[leaf], bits_to_float(own[i].cut)
                continue
            split, left = split - 1, 2 * (i + own[i].left)
            room[2 * i], room[2 * i + 1], gain = join_means(
                room[left], room[left + 1], room[left + 2], room[left + 3]
            )
            bits[split] = wrapping_add(bits[split], sign * float_to_bits(gain) if gain > 0 else 0)


def _check(trees: Trees, values: Array) -> None:
    sizes, entries = np.diff(trees.roots), np.diff(trees.entry_starts)
    _require(
        len(sizes) > 0 and trees.roots[0] == 0 and trees.roots.min() == 0 and sizes.min() > 0, "an empty tree"
    )
    _require(trees.roots[-1] == len(trees.nodes), "too few nodes")
    _require(link(trees.nodes, trees.roots, np.empty(sizes.max() + 1, np.int32)), "nodes that form no tree")
    n_leaves = (len(trees.nodes) + len(trees)) // 2
    _require(
        set(map(len, trees.leaves.values())) == {n_leaves} and len(trees.gains) == n_leaves - len(trees),
        "the wrong number of leaves",
    )
    _require(len(trees.orders) == len(trees) * trees.layout.order_starts[-1], "the wrong number of levels")
    _require(
        len(entries) == len(trees) and trees.entry_starts.min() == 0 and entries.min() >= 0,
        "misplaced values",
    )
    _require(
        trees.entry_starts[-1] == len(trees.channels) == len(trees.amounts), "the wrong number of values"
    )
    _require(np.all((trees.channels >= 0) & (trees.channels < trees.width)), "a value for no class")
    if trees.width > 1:
        ends = (values >> COUNT_BITS) + (values & COUNT)
        _require(
            values.min() >= 0 and np.all(ends <= np.repeat(entries, (sizes + 1) // 2)),
            "a leaf without its values",
        )


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(f"the trees hold {fault}")
