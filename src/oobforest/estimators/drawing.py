"""One tree, for people to read."""

import itertools
from typing import Any

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.errors import listing
from oobforest.display import style
from oobforest.display.text import figure, plain
from oobforest.ensemble.forest import Forest
from oobforest.tasks.base import PROBABILITIES
from oobforest.trees.structure import TreeStructure


def _levels_reaching(tree: TreeStructure, node: int) -> Array:
    """For a split on a category, which of its levels the splits above let through."""
    reaching, path = np.ones_like(tree.levels_left(node)), tree.paths_to(np.array([node])).indices
    for above, below in itertools.pairwise(path):
        if tree.feature[above] == tree.feature[node]:
            reaching &= tree.levels_left(above) == (below == tree.children_left[above])
    return reaching


def _conditions(forest: Forest, node: int) -> tuple[str, str]:
    """What sends a row left, and what right."""
    tree, schema = forest.first_structure, forest.schema
    column, threshold = tree.feature[node], tree.exact_threshold[node]
    name = plain(schema.names[column])
    if tree.is_categorical[node]:
        levels, reaching = np.array(schema.levels[column], object), _levels_reaching(tree, node)
        sides = (levels[reaching & (tree.levels_left(node) == is_left)].tolist() for is_left in (True, False))
        left, right = (f"{name} in {listing(own)}" if own else f"{name} is missing" for own in sides)
        return left, right
    if threshold == np.inf:
        return f"{name} is known", f"{name} is missing"
    if column in schema.orders:
        shown: Any = repr(schema.orders[column][int(np.ceil(threshold))])
    else:
        shown = np.datetime64(int(threshold), "s") if column in schema.dates else f"{threshold:.10g}"
    return f"{name} < {shown}", f"{name} >= {shown}"


def _verdict(forest: Forest, node: int) -> str:
    tree = forest.first_structure
    said = ", ".join(map(figure, forest.task.predictions(tree.estimates[[node]]).ravel()))
    share = (
        f"{tree.estimates[node].max():.0%} of "
        if PROBABILITIES in forest.task.offers and forest.task.outputs == 1
        else ""
    )
    return f"{said} ({share}{tree.n_node_samples[node]:,} row{'s' * (tree.n_node_samples[node] > 1).item()})"


def write_tree(forest: Forest, max_depth: int) -> str:
    tree, lines, waiting = forest.first_structure, [], [(0, 0, "all rows")]
    while waiting:
        node, depth, condition = waiting.pop()
        left = tree.children_left[node]
        lines.append(
            f"{'|   ' * depth}{condition}: "
            f"{_verdict(forest, node)}{' ...' if left > 0 and depth == max_depth else ''}"
        )
        if left > 0 and depth < max_depth:
            waiting += [(left + side, depth + 1, _conditions(forest, node)[side]) for side in (1, 0)]
    return "\n".join(lines)


def draw_tree(forest: Forest, ax: Any, max_depth: int) -> Any:
    """The root is on the left, so that text has room however many leaves there are."""
    tree, depths = forest.first_structure, forest.first_structure.compute_node_depths() - 1
    last = min(max_depth, tree.max_depth)
    ends = np.count_nonzero((depths == last) | ((depths < last) & (tree.children_left < 0)))
    ax, heights = style.axes(ax, max(2.0, 0.55 * ends), width=2.3 * (last + 1)), iter(range(ends))
    box = {"boxstyle": "round", "facecolor": "#eaf2fa", "edgecolor": style.BLUE}

    def place(node: int, condition: str) -> float:
        left, depth = tree.children_left[node], depths[node]
        below = (
            [place(left + side, _conditions(forest, node)[side]) for side in (0, 1)]
            if left > 0 and depth < last
            else []
        )
        height = float(np.mean(below)) if below else next(heights)
        for child in below:
            ax.plot(
                [depth, depth + 0.5, depth + 0.5, depth + 1],
                [height, height, child, child],
                color=style.GREY,
                linewidth=1,
            )
        text = f"{style.literal(condition, 36)}\n{style.literal(_verdict(forest, node), 36)}"
        ax.text(depth, height, text, ha="center", va="center", fontsize=8, bbox=box)
        return height

    place(0, "all rows")
    ax.set(xlim=(-0.5, last + 0.5), ylim=(ends - 0.5, -0.5))
    ax.set_axis_off()
    return ax
