"""The forests that are mixed, and the strengths of shrinkage that are tried on each."""

import math
from dataclasses import dataclass
from typing import Any

from oobforest.ensemble.tree_builder import TreeBuilder
from oobforest.tasks.base import LABELS

ADDITIVE = "additive model"
STRENGTHS = (0, 3, 12, 50, 200, 1000)  # in rows; a mix of these gives whatever lies between

# Shrunk and corrected leaves hold a number for every class, where plain ones hold only the classes that
# they saw. With many classes and rows that costs too much, and a forest of large leaves stands in.
_FEW_CLASSES, _FEW_VALUES = 10, 50_000
_LARGE_LEAF = 10
# The additive model holds two bytes for every cell, even of a sparse table, and visits each in every bag.
_MOST_COLUMNS, _MOST_SPARSE_CELLS = 5_000, 2**24


@dataclass(frozen=True)
class Part:
    """A forest with one tree in each bag, grown on the target or on what the additive model leaves of it."""

    name: str
    builder: TreeBuilder
    on_residuals: bool = False


def can_shrink(task: Any, n_rows: int) -> bool:
    return task.width <= _FEW_CLASSES or task.width * n_rows <= _FEW_VALUES


def plan_parts(task: Any, n_rows: int, n_columns: int, is_sparse: bool, n_jobs: int | None) -> list[Part]:
    # The most columns to try in a node. On a wide table it follows the plain forest's, and so does the time.
    plenty = max(12, 3 * math.sqrt(n_columns)) if LABELS in task.offers else max(40, n_columns / 2)

    def part(name: str, share: float, on_residuals: bool = False, **options: Any) -> Part:
        columns = max(1, round(share * min(plenty, n_columns)))
        builder = TreeBuilder(
            criterion=next(iter(task.criteria)), max_features=columns, n_jobs=n_jobs, **options
        )
        return Part(name, builder, on_residuals)

    parts = [part("forest, many columns", 1.0), part("forest, few columns", 1 / 3)]
    # Extra trees cost the most. For classes, those on few columns do as well beside the other parts.
    if LABELS in task.offers:
        parts.append(part("extra trees, few columns", 0.3, splitter="random"))
    if LABELS not in task.offers or not can_shrink(task, n_rows):
        parts.append(part("extra trees, many columns", 0.8, splitter="random"))
    if not can_shrink(task, n_rows):
        return [*parts, part("forest, large leaves", 0.5, min_samples_leaf=_LARGE_LEAF)]
    if n_columns > _MOST_COLUMNS or (is_sparse and n_rows * n_columns > _MOST_SPARSE_CELLS):
        return parts
    # Residuals are never pure, so their trees would split down to single rows, which shrinkage then undoes.
    if LABELS in task.offers:
        return [*parts, part("forest on residuals", 0.5, True, min_samples_split=10)]
    return [
        *parts,
        part("forest on residuals", 0.5, True, min_samples_split=4),
        part("extra trees on residuals", 0.8, True, min_samples_split=4, splitter="random"),
    ]
