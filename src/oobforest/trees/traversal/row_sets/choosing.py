"""Whether sets will be quicker than walking, and when a forest has had rows enough to repay a plan.

Either way a row reaches the same leaves. Costs are in processor cycles, as measured with 128-bit vectors.
"""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from oobforest.compiled.row_sets import SET_ROWS
from oobforest.trees.nodes import Trees
from oobforest.trees.traversal.row_sets.cuts import FEW_CUTS
from oobforest.trees.traversal.row_sets.plan import MOST_CONDITIONS, MOST_SETS, Plan, make_plan

_FEWEST_ROWS, _FEWEST_TREES = 32, 8
_MOST_COLUMNS = 2**12  # a tile must hold a whole block of rows
# Making a plan, and what it is expected to save on a walk through a tree taken whole, or in part.
# The savings are those of recent processors, which walk faster, so that a plan never slows a first call much.
_PER_PLAN, _PER_NODE, _PER_PLANNED_SET = 10**6, 6, 130
_WHOLE_SAVING, _PART_SAVING = 16, 8
# For each block of rows. Past so many sets, a tree's no longer fit the first-level cache.
_PER_SET, _PER_CONDITION, _PER_GROUP, _PER_TREE = 6.5, 2, 200, 200
_CACHED_SETS, _MORE_PER_SET = 1000, 2.5
# For each row: reading a column, and what a walk takes. Its first steps are the cheapest.
_PER_COLUMN, _PER_FEW_CUTS = 20, 6
_PER_STEP, _PER_FIRST_STEP, _PER_QUEUED, _PER_EXIT = 5, 3.2, 22, 7
_WIDE_ROW = 1024  # columns; a step then takes twice as long, since its cell is seldom in cache


@dataclass
class _Record:
    walks_left: float  # before a plan is made
    plan: Plan | None = None
    block_cost: float = 0.0
    row_cost: float = 0.0
    row_saving: float = 0.0  # if every tree takes the row
    table_saving: float = 0.0  # more for each row, if the plan's values spare it the queue

    def weigh(self, plan: Plan, n_columns: int) -> None:
        conditions, sizes = plan.conditions, np.diff(plan.sets.starts)
        dividing = _PER_SET * sizes + _MORE_PER_SET * np.maximum(sizes - _CACHED_SETS, 0)
        answering = _PER_CONDITION * len(conditions.cuts) + _PER_GROUP * len(conditions.columns)
        self.block_cost = (dividing + _PER_TREE).sum() + answering
        few = np.diff(conditions.starts) <= FEW_CUTS + 1
        searched, compared = np.unique(conditions.columns[~few]), np.unique(conditions.columns[few])
        self.row_cost = _PER_COLUMN * len(searched) + _PER_FEW_CUTS * len(compared)
        walking = np.where(plan.whole, _PER_STEP, _PER_FIRST_STEP) * plan.steps
        walking *= 1 + min(n_columns / _WIDE_ROW, 1)
        self.row_saving = (walking - _PER_EXIT).sum()
        self.table_saving = _PER_QUEUED * plan.whole.sum() if plan.values.size else 0.0
        if len(conditions.cuts) <= MOST_CONDITIONS and self.repays(SET_ROWS, 1.0, True):
            self.plan = plan

    def repays(self, n_rows: int, share: float, sums_only: bool) -> bool:
        saving = n_rows * (share * self.row_saving + self.table_saving * sums_only - self.row_cost)
        return saving > -(-n_rows // SET_ROWS) * self.block_cost


_records: WeakKeyDictionary[Trees, _Record] = WeakKeyDictionary()


def _walks_to_repay(trees: Trees) -> float:
    leaves = len(trees.nodes) / len(trees) / 2
    sets, saving = (leaves, _WHOLE_SAVING) if leaves <= MOST_SETS else (2 * SET_ROWS, _PART_SAVING)
    return (_PER_PLAN + _PER_NODE * len(trees.nodes) + _PER_PLANNED_SET * sets * len(trees)) / saving


def choose_plan(trees: Trees, n_rows: int, share: float, sums_only: bool) -> Plan | None:
    """The forest's plan, if it should be used when each thread has this many rows. One thread makes it.

    Sets take every row through every tree, so they save less where a tree wants only a `share` of the rows.
    """
    if n_rows < _FEWEST_ROWS or len(trees) < _FEWEST_TREES or len(trees.layout.levels) > _MOST_COLUMNS:
        return None
    record = _records.get(trees) or _records.setdefault(trees, _Record(_walks_to_repay(trees)))
    record.walks_left -= n_rows * len(trees) * share**2
    if record.walks_left <= 0:
        record.walks_left = np.inf
        record.weigh(make_plan(trees), len(trees.layout.levels))
    return record.plan if record.repays(n_rows, share, sums_only) else None
