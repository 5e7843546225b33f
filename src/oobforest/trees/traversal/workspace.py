"""What a thread needs in order to take tiles of rows through a forest."""

from weakref import WeakKeyDictionary

from oobforest.trees.nodes import Trees
from oobforest.trees.traversal.row_sets.dividing import Division
from oobforest.trees.traversal.row_sets.plan import Plan
from oobforest.trees.traversal.tiles import Tile
from oobforest.trees.traversal.walkers import Exits, Walkers

_MOST_KEPT = 2**23  # bytes


class Workspace:
    def __init__(self, trees: Trees, plan: Plan | None, capacity: int) -> None:
        self.plan, self.capacity = plan, capacity
        self.tile, self.walkers = Tile.empty(trees.layout, capacity), Walkers.empty(capacity)
        self.division = plan and Division.empty(plan, trees, capacity)
        self.size = self.tile.keys.nbytes + self.walkers.rows.nbytes * 4
        if plan and self.division:
            numbers, sets = self.division.numbers, plan.sets
            self.size += numbers.nbytes + self.division.answers.sets.nbytes
            self.walkers.exits = Exits(
                numbers=numbers,
                stride=self.division.stride,
                starts=sets.starts,
                nodes=sets.exits,
                values=plan.values,
            )


# Those of the last forest to be used. Making them takes as long as predicting dozens of rows.
_kept: WeakKeyDictionary[Trees, list[Workspace]] = WeakKeyDictionary()


def take_workspaces(trees: Trees, plan: Plan | None, capacity: int, count: int) -> list[Workspace]:
    spaces = [space for space in _kept.pop(trees, []) if space.plan is plan and space.capacity >= capacity]
    return spaces + [Workspace(trees, plan, capacity) for _ in range(count - len(spaces))]


def keep_workspaces(trees: Trees, spaces: list[Workspace]) -> None:
    _kept.clear()
    if sum(space.size for space in spaces) <= _MOST_KEPT:
        _kept[trees] = spaces
