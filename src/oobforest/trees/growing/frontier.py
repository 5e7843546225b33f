"""The nodes that wait for children: a stack, or a heap by gain where the number of leaves is limited."""

from oobforest.compiled.kernels import inline, step
from oobforest.trees.splitting.state import Grower


@inline
def push(g: Grower, draft: int) -> None:
    place = g.n_frontier
    g.n_frontier += 1
    while g.options.max_leaves and place and _gain(g, (place - 1) // 2) < g.drafts[draft].gain:
        g.frontier[place] = g.frontier[(place - 1) // 2]
        place = (place - 1) // 2
    g.frontier[place] = draft


@inline
def pop(g: Grower) -> int:
    g.n_frontier -= 1
    return _pop_best(g) if g.options.max_leaves else g.frontier[g.n_frontier]


@step
def _pop_best(g: Grower) -> int:
    best, last, place = g.frontier[0], g.n_frontier, 0
    while 2 * place + 1 < last:
        first = 2 * place + 1
        child = first + 1 if first + 1 < last and _gain(g, first + 1) > _gain(g, first) else first
        if _gain(g, child) <= _gain(g, last):
            break
        g.frontier[place], place = g.frontier[child], child
    g.frontier[place] = g.frontier[last]
    return best


@inline
def _gain(g: Grower, place: int) -> float:
    return g.drafts[g.frontier[place]].gain
