"""A forest in few bytes, for pickles and model files. Nothing is lost, and nothing unsafe gets back in."""

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.keys import MISSING
from oobforest.trees.node_sums import link
from oobforest.trees.nodes import COUNT, COUNT_BITS, LEAF, NODE, ROUTE_BITS, ROUTES, Layout, Trees, narrowed


def pack_trees(trees: Trees) -> dict[str, Array]:
    tests, cuts = trees.nodes["test"], trees.nodes["cut"]
    arrays = {
        name: getattr(trees, name)
        for name in ("roots", "channels", "amounts", "entry_starts", "orders", "gains")
    }
    arrays |= {f"leaf_{name}": field for name, field in trees.leaves.items()}
    arrays |= {"columns": tests >> ROUTE_BITS, "routes": tests & ROUTES}
    return {name: narrowed(array) for name, array in arrays.items()} | {"cuts": np.ascontiguousarray(cuts)}


def unpack_trees(arrays: dict[str, Array], levels: Array, width: int) -> Trees:
    """Raises ValueError unless every index that a kernel will follow is in range."""
    columns, routes = arrays["columns"], arrays["routes"]
    _require(
        columns.dtype.kind == routes.dtype.kind == "u" and columns.max() <= len(levels),
        "a split on no column",
    )
    nodes = np.empty(len(columns), NODE)
    nodes["cut"], nodes["test"] = arrays["cuts"], columns.astype(np.uint32) << ROUTE_BITS | routes
    _require(routes.max() <= ROUTES and not np.any((columns == 0) & (routes > 0)), "a route from a leaf")
    kinds = {
        "roots": np.int64,
        "channels": np.int32,
        "amounts": float,
        "entry_starts": np.int64,
        "orders": np.int32,
        "gains": float,
    }
    trees = Trees(
        layout=Layout.of(levels),
        width=width,
        nodes=nodes,
        leaves={name: np.array(arrays[f"leaf_{name}"]).ravel() for name in LEAF.names or ()},
        **{name: np.array(arrays[name], kind).ravel() for name, kind in kinds.items()},
    )
    _check(trees)
    return trees


def _check(trees: Trees) -> None:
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
    lowest = np.flatnonzero(trees.nodes["cut"] < MISSING + ROUTE_BITS)
    _require(
        not np.any((trees.nodes["cut"][lowest] == MISSING) | (trees.nodes["left"][lowest] > 0)),
        "a cut that would lead a walk astray",
    )
    if trees.width > 1:
        values = trees.nodes["cut"][trees.nodes["left"] == 0]
        ends = (values >> COUNT_BITS) + (values & COUNT)
        _require(
            values.min() >= 0 and np.all(ends <= np.repeat(entries, (sizes + 1) // 2)),
            "a leaf without its values",
        )


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise ValueError(f"the trees hold {fault}")
