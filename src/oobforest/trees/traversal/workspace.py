"""What a thread needs in order to take tiles of rows through a forest."""

from collections.abc import Callable
from weakref import WeakKeyDictionary

from oobforest.compiled.buffers import Array
from oobforest.trees.nodes import Trees
from oobforest.trees.traversal.row_sets.dividing import NO_SUMS, Division, divide_rows
from oobforest.trees.traversal.row_sets.exits import queue_exits
from oobforest.trees.traversal.row_sets.plan import Plan
from oobforest.trees.traversal.tiles import Tile
from oobforest.trees.traversal.walkers import Walkers

_MOST_KEPT = 2**23  # bytes


class Workspace:
    def __init__(self, trees: Trees, plan: Plan | None, capacity: int) -> None:
        self.plan, self.capacity = plan, capacity
        self.tile, self.walkers = Tile.empty(trees.layout, capacity), Walkers.empty(capacity)
        self.division = None if plan is None else Division.empty(plan, trees, capacity)
        self.size = self.tile.keys.nbytes + self.walkers.rows.nbytes * 4
        if self.division:
            self.size += self.division.numbers.nbytes + self.division.answers.sets.nbytes
            self.walkers.queue_exits, self.walkers.division = queue_exits.address, self.division.address

    def run(self, trees: Trees, work: Callable[[Tile, Walkers], None], sums: Array | None) -> None:
        """Do some work on the tile. `sums` are given if all that it does is to add votes to them."""
        if self.division is None:
            work(self.tile, self.walkers)
            return
        divide_rows(trees, self.tile, self.division)
        self.division.sums = NO_SUMS if sums is None else sums
        work(self.tile, self.walkers)
        self.division.sums = NO_SUMS


# Those of the last forest to be used. Making them takes as long as predicting dozens of rows.
_kept: WeakKeyDictionary[Trees, list[Workspace]] = WeakKeyDictionary()


def take_workspaces(trees: Trees, plan: Plan | None, capacity: int, count: int) -> list[Workspace]:
    spaces = [space for space in _kept.pop(trees, []) if space.plan is plan and space.capacity >= capacity]
    return spaces + [Workspace(trees, plan, capacity) for _ in range(count - len(spaces))]


def keep_workspaces(trees: Trees, spaces: list[Workspace]) -> None:
    _kept.clear()
    if sum(space.size for space in spaces) <= _MOST_KEPT:
        _kept[trees] = spaces
