"""Growing many trees on threads, and joining them into one forest."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from queue import Empty, SimpleQueue

import numpy as np

from oobforest.compiled.buffers import Array
from oobforest.data.limits import check_memory
from oobforest.data.ranks import Ranks
from oobforest.runtime.growing_array import GrowingArray
from oobforest.runtime.scratch import scratch
from oobforest.runtime.threads import even_size, in_order, slices, with_scratch
from oobforest.tasks.response import Response
from oobforest.trees.growing.allocation import new_grower
from oobforest.trees.growing.grower import grow
from oobforest.trees.growing.nearby import nearby_grower
from oobforest.trees.nodes import LEAF, NODE, Layout, Leaves, Trees, narrowed
from oobforest.trees.splitting.state import Grower, TreeOptions

SHRINK = "Lower n_estimators or max_samples, or raise min_samples_leaf."
_ROWS_PER_TASK = 2**17
_WORK_FOR_THREADS = 150_000  # cells at the roots; less is done sooner than threads start
_JOINED = ("nodes", "channels", "amounts", "orders", "gains")


def _room(layout: Layout, response: Response, n_trees: int, bag_rows: int) -> tuple[Trees, Leaves]:
    """Space for the trees and leaves of bags that hold this many distinct rows between them."""
    per_row = response.leaf_width if response.summarize else response.outputs
    entries = 0 if response.leaf_width == 1 else bag_rows * per_row + n_trees * response.classes
    trees = Trees(
        layout=layout,
        width=response.leaf_width,
        nodes=scratch(2 * bag_rows, dtype=NODE),
        roots=np.zeros(n_trees + 1, np.int64),
        channels=scratch(entries, dtype=np.int32),
        amounts=scratch(entries),
        entry_starts=np.zeros(n_trees + 1, np.int64),
        orders=np.empty(n_trees * layout.order_starts[-1], np.int32),
        gains=scratch(bag_rows),
        leaves={},
    )
    return trees, Leaves(**{name: scratch(bag_rows, dtype=LEAF[name]) for name in Leaves.names})


def grow_trees(
    ranks: Ranks,
    make_response: Callable[[], Response],
    options: TreeOptions,
    draw: Callable[[range], Array],
    members: range,
    threads: int,
) -> Iterator[Trees]:
    """Yield the trees of these members in order, a few at a time. `draw` gives members' bags.

    The memory of each part is used again as soon as the next is asked for.
    """
    layout, stop = Layout.of(ranks.levels), np.zeros(1, np.uint8)

    spare: SimpleQueue[tuple[Trees, Leaves]] = SimpleQueue()  # fresh memory costs page faults

    def new_growers() -> tuple[Grower, Grower]:
        grower = new_grower(ranks, layout, make_response(), options, stop)
        return grower, nearby_grower(grower)

    def grow_some(task: range, growers: tuple[Grower, Grower]) -> tuple[Trees, Leaves]:
        bags = draw(task)
        bag_rows = int(np.count_nonzero(bags > 0))
        try:
            room = spare.get_nowait()
        except Empty:
            room = None
        if room is None or len(room[1].rows) < bag_rows:
            room = _room(layout, growers[0].response, per_task, bag_rows + bag_rows // 8)
        trees, leaves = room
        grow(*growers, bags, task.start, trees, leaves)
        n_leaves = (trees.roots[len(task)] + len(task)) // 2
        trees.leaves = {name: narrowed(getattr(leaves, name)[:n_leaves]) for name in Leaves.names}
        return room

    threads = threads if ranks.n_rows * options.max_features * len(members) > _WORK_FOR_THREADS else 1
    per_task = even_size(len(members), max(1, _ROWS_PER_TASK // ranks.n_rows), threads)
    tasks = slices(members.stop, per_task, members.start)
    cancel = (lambda: stop.fill(1)) if ranks.n_rows * options.max_features > 2**16 else None
    threads = min(threads, len(tasks))
    work = with_scratch(grow_some, new_growers, threads)
    for task, room in zip(tasks, in_order(work, tasks, threads, cancel), strict=True):
        yield room[0].part(range(len(task)))
        spare.put(room)


def join(parts: Iterator[Trees], n_trees: int) -> Trees:
    """One forest from parts that hold `n_trees` between them."""
    joined: dict[str, GrowingArray] = defaultdict(GrowingArray)
    roots, entry_starts = np.zeros((2, n_trees + 1), np.int64)
    done = size = 0
    for part in parts:
        roots[done : done + len(part) + 1] = roots[done] + part.roots
        entry_starts[done : done + len(part) + 1] = entry_starts[done] + part.entry_starts
        done += len(part)
        pieces = {name: getattr(part, name) for name in _JOINED} | part.leaves
        size += sum(piece.nbytes for piece in pieces.values())
        check_memory(size / done * n_trees, f"A forest of {n_trees:,} trees", SHRINK)
        for name, piece in pieces.items():
            joined[name].add(piece, done / n_trees)
    return Trees(
        layout=part.layout,
        width=part.width,
        roots=roots,
        entry_starts=entry_starts,
        leaves={name: joined[name].array for name in part.leaves},
        **{name: joined[name].array for name in _JOINED},
    )
