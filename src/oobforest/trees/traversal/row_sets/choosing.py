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
# Making a plan, and what a plan is expected to save.
_PER_PLAN, _PER_NODE, _PER_PLANNED_SET, _USUAL_SAVING = 10**6, 6, 100, 30
# For each block of rows.
_PER_SET, _PER_CONDITION, _PER_GROUP, _PER_TREE = 6.5, 2, 200, 200
# For each row. A walk's first steps are its cheapest, and a row that ends in sets is never queued.
_PER_COLUMN, _PER_FEW_CUTS = 20, 6
_PER_STEP, _PER_FIRST_STEP, _PER_QUEUED = 5, 3.2, 15


@dataclass
class _Record:
    walks_left: float  # before a plan is made
    plan: Plan | None = None
    block_cost: float = 0.0
    row_saving: float = 0.0

    def weigh(self, plan: Plan) -> None:
        conditions, n_trees = plan.conditions, len(plan.steps)
        self.block_cost = _PER_SET * len(plan.sets.exits) + _PER_CONDITION * len(conditions.cuts)
        self.block_cost += _PER_GROUP * len(conditions.columns) + _PER_TREE * n_trees
        whole, part = _PER_STEP * plan.steps + _PER_QUEUED, _PER_FIRST_STEP * plan.steps - _PER_QUEUED / 2
        few = np.diff(conditions.starts) <= FEW_CUTS + 1
        searched, compared = np.unique(conditions.columns[~few]), np.unique(conditions.columns[few])
        reading = _PER_COLUMN * len(searched) + _PER_FEW_CUTS * len(compared)
        self.row_saving = np.where(plan.whole, whole, part).sum() - reading
        if self.row_saving * SET_ROWS > self.block_cost and len(conditions.cuts) <= MOST_CONDITIONS:
            self.plan = plan


_records: WeakKeyDictionary[Trees, _Record] = WeakKeyDictionary()


def _walks_to_repay(trees: Trees) -> float:
    leaves = len(trees.nodes) / len(trees) / 2
    sets = len(trees) * (leaves if leaves <= MOST_SETS else 2 * SET_ROWS)
    return (_PER_PLAN + _PER_NODE * len(trees.nodes) + _PER_PLANNED_SET * sets) / _USUAL_SAVING


def choose_plan(trees: Trees, n_rows: int) -> Plan | None:
    """The forest's plan, if it should be used for this many rows."""
    if n_rows < _FEWEST_ROWS or len(trees) < _FEWEST_TREES or len(trees.layout.levels) > _MOST_COLUMNS:
        return None
    record = _records.get(trees) or _records.setdefault(trees, _Record(_walks_to_repay(trees)))
    record.walks_left -= n_rows * len(trees)
    if record.walks_left <= 0:
        record.walks_left = np.inf
        record.weigh(make_plan(trees))
    n_blocks = -(-n_rows // SET_ROWS)
    return record.plan if n_rows * record.row_saving > n_blocks * record.block_cost else None
