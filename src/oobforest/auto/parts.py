"""The forests that are mixed, and the strengths of shrinkage that are tried on each."""

import math
from dataclasses import dataclass, field
from typing import Any

from oobforest.ensemble.tree_builder import TreeBuilder
from oobforest.tasks.base import LABELS

ADDITIVE, BOOSTED = "additive model", "boosted trees"
STRENGTHS = (0, 3, 12, 50, 200, 1000)  # in rows; a mix of these gives whatever lies between

# Shrunk and corrected leaves hold a number for every class, where plain ones hold only the classes that
# they saw. With many classes and rows that costs too much, and a forest of large leaves stands in.
_FEW_CLASSES, _FEW_VALUES = 10, 50_000
_LARGE_LEAF = 10
# The additive model holds two bytes for every cell, even of a sparse table, and visits each in every bag.
_MOST_COLUMNS, _MOST_SPARSE_CELLS = 5_000, 2**24
# Boosting starts from this share of the additive model. Its trees then still split on the main effects,
# and so find the interactions below them.
_HEAD_START = 0.5
_BOOSTING_STRENGTH, _BOOSTING_LEAF = 60, 8
_STAGES, _ROWS_FOR_ALL_STAGES = 8, 1000  # a smaller table gains nearly as much from half of them
_LEAST_DEPTH, _ROWS_PER_LEAF = 7, 200


@dataclass(frozen=True)
class Part:
    """Trees of one kind in each bag.

    Attributes:
        strengths: Of shrinkage, in rows. Each gives a candidate.
        starts_from: The share of each earlier part that is taken from the target before these trees grow.
        stages: Trees in a bag. Each is grown on what the ones before it leave, at the first strength.
    """

    name: str
    builder: TreeBuilder
    strengths: tuple[float, ...]
    starts_from: dict[str, float] = field(default_factory=dict)
    stages: int = 1


def can_shrink(task: Any, n_rows: int) -> bool:
    return task.width <= _FEW_CLASSES or task.width * n_rows <= _FEW_VALUES


def plan_parts(
    task: Any, n_rows: int, n_columns: int, is_sparse: bool, one_forest: bool, n_jobs: int | None
) -> list[Part]:
    has_classes, shrinks = LABELS in task.offers, can_shrink(task, n_rows)
    # The most columns to try in a node. On a wide table it follows the plain forest's, and so does the time.
    plenty = max(12, 3 * math.sqrt(n_columns)) if has_classes else max(40, n_columns / 2)

    def builder(share: float, **options: Any) -> TreeBuilder:
        columns = max(1, round(share * min(plenty, n_columns)))
        criterion = next(iter(task.criteria))
        return TreeBuilder(criterion=criterion, max_features=columns, n_jobs=n_jobs, **options)

    def forest(name: str, share: float, **options: Any) -> Part:
        return Part(name, builder(share, **options), STRENGTHS if shrinks else (0,))

    many, few = forest("forest, many columns", 1.0), forest("forest, few columns", 1 / 3)
    extra_few = forest("extra trees, few columns", 0.3, splitter="random")
    extra_many = forest("extra trees, many columns", 0.8, splitter="random")
    if not shrinks:
        large_leaves = forest("forest, large leaves", 0.5, min_samples_leaf=_LARGE_LEAF)
        return [many, few, extra_few, extra_many, large_leaves]
    # Extra trees cost the most. For classes, those on few columns do as well beside the other parts.
    forests = [many, few, extra_few if has_classes else extra_many]
    if n_columns > _MOST_COLUMNS or (is_sparse and n_rows * n_columns > _MOST_SPARSE_CELLS):
        return forests

    stages, depth = _boosting_size(n_rows, task.width)
    shallow = builder(1 / 3, max_depth=depth, min_samples_leaf=_BOOSTING_LEAF)
    boosted = Part(BOOSTED, shallow, (_BOOSTING_STRENGTH,), {ADDITIVE: _HEAD_START}, stages)
    # Residuals are never pure, so their trees would split down to single rows, which shrinkage then undoes.
    deep = builder(0.5, min_samples_split=10 if has_classes or one_forest else 6)
    last = Part("forest on residuals", deep, STRENGTHS, boosted.starts_from | {BOOSTED: 1.0})
    if one_forest:
        return [many, boosted, last]
    if has_classes:
        return [*forests, boosted, last]
    extra = builder(0.8, min_samples_split=4, splitter="random")
    return [*forests, boosted, last, Part("extra trees on residuals", extra, STRENGTHS, {ADDITIVE: 1.0})]


def _boosting_size(n_rows: int, width: int) -> tuple[int, int]:
    """The number of stages, and the depth of their trees. A stage takes time by the number of classes."""
    stages = _STAGES if n_rows >= _ROWS_FOR_ALL_STAGES else _STAGES // 2
    return max(2, stages // width), max(_LEAST_DEPTH, round(math.log2(n_rows / _ROWS_PER_LEAF)))
